"""Counts and lists as they read in a sentence."""

import re
from collections.abc import Iterable

_VOWEL_SOUND = re.compile(r"[AEIO]|U(?!ni|s|[A-Z])|[FHLMNRSX][A-Z0-9]")  # the last is a letter said by its name


def count(number: int, noun: str) -> str:
    return f"{number:,} {agree(number, noun, noun + 's')}"


def agree(number: int, singular: str, plural: str) -> str:
    return singular if number == 1 else plural


def with_article(kind: str) -> str:
    """`a Job`, `an InstanceManager`, `an MPIJob`."""
    return f"an {kind}" if _VOWEL_SOUND.match(kind) else f"a {kind}"


def listed(items: Iterable[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
