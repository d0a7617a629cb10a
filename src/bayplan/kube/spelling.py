"""Suggestions for misspelt names."""

from collections.abc import Iterable


def closest(word: str, choices: Iterable[str], most: int = 4) -> str | None:
    """The choice that this word is most likely a slip for, if any is at `most` so many edits away."""
    allowed = min(most, 1 if len(word) < 6 else 2 if len(word) < 20 else 4)
    near = (choice for choice in choices if abs(len(choice) - len(word)) <= allowed + 2)
    distance, best = min(((_distance(_fold(word), _fold(choice)), choice) for choice in near), default=(0, None))
    return best if distance <= allowed else None


def advice(word: str, choices: Iterable[str]) -> str:
    """`did you mean x?`, or failing that, the choices."""
    names = [choice for choice in choices if choice]
    match = closest(word, names)
    return f"did you mean {match}?" if match else f"expected one of {', '.join(names)}"


def quoted(value: object) -> str:
    """A user's value for a message: escaped, and short."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _fold(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def _distance(a: str, b: str) -> int:
    """Edit distance, where swapping two neighbours is one edit."""
    rows = [list(range(len(b) + 1))]
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (x != y))
            if i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
