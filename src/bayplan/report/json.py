"""Any result as JSON."""

import json

import msgspec


def render(result: object) -> str:
    """Always ASCII, so that no text from the input can act on a terminal that shows it."""
    try:
        text = msgspec.json.format(msgspec.json.encode(result), indent=2).decode("ascii")
    except UnicodeError:  # also the stray bytes of a file's name
        text = json.dumps(msgspec.to_builtins(result), indent=2)
    return text.replace("\x7f", "\\u007f") + "\n"
