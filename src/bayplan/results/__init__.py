"""The answers, exactly as the JSON shows them. Fields are only ever added."""
