"""Where platforms keep values of their own types, which the core need not know."""

from typing import Generic, TypeVar, cast, overload

T = TypeVar("T")


class Slot(Generic[T]):
    """Stands for one value and its type. Slots are compared by identity, so no two platforms can clash."""


class Memory:
    def __init__(self) -> None:
        self._values: dict[object, object] = {}

    def copy(self) -> "Memory":
        copy = Memory()
        copy._values = dict(self._values)
        return copy

    def __contains__(self, slot: Slot[T]) -> bool:
        return slot in self._values

    def __getitem__(self, slot: Slot[T]) -> T:
        return cast(T, self._values[slot])

    def __setitem__(self, slot: Slot[T], value: T) -> None:
        self._values[slot] = value

    @overload
    def get(self, slot: Slot[T]) -> T | None: ...
    @overload
    def get(self, slot: Slot[T], default: T) -> T: ...
    def get(self, slot: Slot[T], default: T | None = None) -> T | None:
        return cast("T | None", self._values.get(slot, default))

    def setdefault(self, slot: Slot[T], default: T) -> T:
        return cast(T, self._values.setdefault(slot, default))
