"""Keeping the values that a tool was given out of what it says when it fails."""

import base64
import re
from typing import Any

_SHORTEST = 4  # masking less would garble line numbers
_LONGEST_MESSAGE = 600
# Go's ways of printing a whole object.
_DUMP = re.compile(r"(map\[|\{|\[\]\w|\[\d+ \d+ |\bapiVersion:|\bpatch: ?\").*", re.DOTALL)


class Secrets:
    def __init__(self) -> None:
        self._texts: set[str] = set()

    def add(self, value: Any) -> None:
        """Every scalar in it, each of their lines, and their base64."""
        if isinstance(value, dict | list):
            items = value.values() if isinstance(value, dict) else value
            for item in items:
                self.add(item)
        elif value is not None and not isinstance(value, bool) and len(text := str(value)) >= _SHORTEST:
            lines = [line.strip() for line in text.splitlines()]
            self._texts.update(lines, (line.partition("=")[2] for line in lines))
            self._texts.add(base64.b64encode(text.encode(errors="replace")).decode())

    def masked(self, message: str) -> str:
        found = [text for text in self._texts if len(text) >= _SHORTEST and text in message]
        for text in sorted(found, key=lambda text: (-len(text), text)):
            message = re.sub(
                rf"(?<![\w/]){re.escape(text)}(?![\w/])" if len(text) < 8 else re.escape(text), "***", message
            )
        return message

    def summary(self, errors: str) -> str:
        """The error itself, without warnings, advice or any object that is printed after it."""
        start = re.search(r"(?im)^(error|fatal): ", errors)
        said = re.sub(r"`[^`]*`", "...", self.masked(errors[start.end() if start else 0 :]))
        paragraph = said.strip().partition("\n\n")[0]
        return " ".join(_DUMP.sub("...", paragraph).split())[:_LONGEST_MESSAGE] or "it gave no reason"
