"""The manual's pages, and the commands that they show."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: str
    line: int
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks(language, pages=PAGES):
    found = []
    for page in pages:
        text = page.read_text()
        for fence in FENCE.finditer(text):
            if fence[1] == language:
                found.append(Block(page.name, text.count("\n", 0, fence.start()) + 1, fence[2]))
    return found


def transcript(block):
    """The (command, output) pairs of a console block."""
    _, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
    return list(zip(parts[::2], parts[1::2], strict=True))


def shows(shown, printed):
    """A line of `...` stands for any lines."""
    lines = shown.strip("\n").splitlines()
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line.rstrip()) + " *\n" for line in lines)
    return bool(re.fullmatch(pattern, printed.strip("\n") + "\n" * bool(printed.strip())))
