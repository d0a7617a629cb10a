"""Any result as JSON."""

import json
import re

import msgspec

from bayplan.report.escaping import RUNNER_BRACKET


def render(result: object) -> str:
    """Always ASCII, so that no text from the input can act on a terminal or a CI runner that shows it."""
    try:
        text = msgspec.json.format(msgspec.json.encode(result), indent=2).decode("ascii")
    except UnicodeError:  # also the stray bytes of a file's name
        text = json.dumps(msgspec.to_builtins(result), indent=2)
    if "##" in text:  # which can only be within a string
        text = re.sub(RUNNER_BRACKET, r"\\u005b", text)
    return text.replace("\x7f", "\\u007f") + "\n"
