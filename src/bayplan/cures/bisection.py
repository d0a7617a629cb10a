"""Searching for a number by simulation."""

from collections.abc import Callable


def least(works: Callable[[int], bool], most: int) -> int | None:
    """The least number from 1 to `most` that works, supposing that all above it do. A hopeless search costs one try."""
    if most < 1 or not works(most):
        return None
    fails, passes = 0, most
    while passes - fails > 1:
        middle = min((fails + passes) // 2, 2 * fails or 1)  # small answers are the usual ones
        fails, passes = (fails, middle) if works(middle) else (middle, passes)
    return passes
