"""The lines of a file that a diff must not show."""

import re

from bayplan.edits.layout import Layout
from bayplan.kube.meta import value_at

_PASSWORD = re.compile(r"""(?i)pass_?(?:word|wd|phrase)["']?\s*[:=]\s*\S|://[^/\s:]+:[^/\s@]+@""")
_SECRET_FIELDS = (("data",), ("stringData",), ("metadata", "annotations"))  # last-applied repeats the data


def secret_lines(layout: Layout) -> set[int]:
    """Counted from 0: the contents of Secrets, and whatever looks like a password."""
    lines = "".join(layout.parts).split("\n")
    found = {number for number, line in enumerate(lines) if _PASSWORD.search(line)}
    first = 0
    for part, text in enumerate(layout.parts):
        if "Secret" in text:
            value = layout.value(part)
            for path, node in layout.syntax.tree(text).walk():
                owners = [path[: -len(field)] for field in _SECRET_FIELDS if path[-len(field) :] == field]
                if any(value_at(value, (*owner, "kind")) == "Secret" for owner in owners):
                    start = first + text.count("\n", 0, node.start)
                    found.update(range(start, start + text.count("\n", node.start, node.end) + 1))
        first += text.count("\n")
    return found
