"""Text from the input, made safe to show: it acts on no terminal, no CI runner and no Markdown renderer."""

import re

# Control characters, those that reorder text or hide in it, and those that UTF-8 or XML cannot hold.
_INVISIBLE = (
    "\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
    "\U000e0000-\U000e007f"
)
# Runners obey `::name` at the start of a line, where wrapping may put it, and `##[name]` or `##vso[name]` anywhere.
RUNNER_BRACKET = r"(?<=##)\[|(?<=##vso)\["
_UNSAFE = re.compile(rf"[{_INVISIBLE}]|(?<![\w:]):(?=:[A-Za-z])|{RUNNER_BRACKET}")

# What cannot stand in a code span, in a table's cell, or safely next to HTML.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "|": "&#124;", "`": "&#96;"}
_WORD = re.compile(r"[<>|`]|[^ <>|`]+")
_PHRASE = re.compile(r"[<>|`]|[^ <>|`]([^<>|`]*[^ <>|`])?")
_PUNCTUATED = re.compile(r"(\(?)(.+?)(\)?[.,:;?]?)")
# Letters and digits, with the punctuation of `eu-west-1a`, `role=edge` and `1.5Gi`. GitHub links `GH-12` to an issue.
_INERT = re.compile(r"(?!.*gh-\d)[^\W_]([^\W_]|[-,'%=/]|(?<=\d)\.(?=\d))*|→", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d+)([.)])(?= |$)")


def printable(text: str) -> str:
    """One line, with whatever could act on a terminal or a runner spelt out as in a Python string."""
    return _UNSAFE.sub(lambda match: _spelt_out(match[0]), text)


def markdown(text: str) -> str:
    """Any word that might mean something goes in a code span: a backslash does not stop GitHub's mentions or links."""
    return _LIST_MARKER.sub(r"\1\\\2", _WORD.sub(lambda match: _word(match[0]), printable(text).strip()))


def markdown_code(text: str) -> str:
    """All of it in code style, for a name."""
    return _PHRASE.sub(lambda match: _ENTITIES.get(match[0], f"`{match[0]}`"), printable(text).strip())


def _spelt_out(character: str) -> str:
    return f"\\x{ord(character):x}" if character in ":[" else ascii(character)[1:-1]


def _word(word: str) -> str:
    if word in _ENTITIES:
        return _ENTITIES[word]
    parts = _PUNCTUATED.fullmatch(word)
    assert parts is not None
    return word if _INERT.fullmatch(parts[2]) else f"{parts[1]}`{parts[2]}`{parts[3]}"
