"""Looking into JSON whose shape no schema vouches for."""

from collections.abc import Iterable, Iterator
from typing import Any

from bayplan.kube.meta import Json


def under(value: Any, key: str) -> Iterator[Any]:
    """Every value that has this key, at any depth."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from [item] if name == key else under(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from under(item, key)


def mappings(values: Any) -> Iterator[Json]:
    return (each for each in values if isinstance(each, dict)) if isinstance(values, Iterable) else iter(())


def mappings_under(value: Any, key: str) -> Iterator[Json]:
    """The items of every list that has this key."""
    for items in under(value, key):
        yield from mappings(items)
