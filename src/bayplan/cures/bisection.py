"""Finding the least number that works in few tries, since each is a simulation."""

from collections.abc import Callable


def least(works: Callable[[int], bool], most: int, near: int | None = None) -> int | None:
    """From 1 to `most`, supposing that all above it work. `near` is a guess that is rarely too high.

    A large guess is taken as it is if it works, and is otherwise improved only to within a sixteenth.
    """
    fails, slack = 0, max((near or 0) // 16, 1)
    for passes in _upper_bounds(most, near, slack):
        if works(passes):
            break
        fails = passes
    else:
        return None
    if passes == near:
        if near == 1 or slack > 1 or not works(near - 1):
            return near
        passes = near - 1
    while passes - fails > slack:
        middle = (fails + passes) // 2
        if near is None or passes == most:
            middle = min(middle, 2 * fails or 1)  # small answers are the usual ones
        fails, passes = (fails, middle) if works(middle) else (middle, passes)
    return passes


def _upper_bounds(most: int, near: int | None, stride: int) -> list[int]:
    """They soon reach `most`, so that a hopeless search costs little."""
    if near is None:
        return [most]
    return [number for number in range(near, near + 6 * stride, stride) if number < most] + [most]
