"""Sections of Markdown, cut to fit a pull-request comment."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayplan.results.words import count, listed

# GitHub counts characters. Bytes are never fewer, however it counts those.
LIMIT = 65_536
_ROOM_FOR_NOTICE = 1_000


class Item(NamedTuple):
    """A list's item or a table's row, which is kept whole or left out."""

    text: str
    noun: str  # what the notice calls it


class Section(NamedTuple):
    """It is shown if any of its items are."""

    opening: str
    items: Sequence[Item]
    closing: str = ""


def fitted(head: str, sections: Sequence[Section], nouns: Sequence[str]) -> str:
    """`nouns` are those of all items, the most important first. Once an item does not fit, no lesser one is taken."""
    room = LIMIT - _ROOM_FOR_NOTICE - _size(head)
    places = [(number, index) for number, section in enumerate(sections) for index in range(len(section.items))]
    kept: dict[int, set[int]] = {}
    left_out: Counter[str] = Counter()
    for number, index in sorted(places, key=lambda place: nouns.index(sections[place[0]].items[place[1]].noun)):
        opening, items, closing = sections[number]
        room -= _size(items[index].text) + (0 if number in kept else _size(opening, closing, ""))
        if room < 0:
            left_out[items[index].noun] += 1
        else:
            kept.setdefault(number, set()).add(index)
    shown = (_section(sections[number], kept[number]) for number in sorted(kept))
    return "\n\n".join(filter(None, (head, _notice(left_out), *shown))) + "\n"


def _section(section: Section, indexes: Iterable[int]) -> str:
    return "\n".join([section.opening, *(section.items[i].text for i in sorted(indexes)), section.closing]).rstrip()


def _notice(left_out: Counter[str]) -> str:
    if not left_out:
        return ""
    what = listed((count(number, noun) for noun, number in left_out.items()), len(left_out))
    return f"> **Cut to fit in a comment.** Left out: {what}. `bayplan plan --all` shows everything."


def _size(*lines: str) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
