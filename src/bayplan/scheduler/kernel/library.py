"""Calling `choose.c`, which `hatch_build.py` compiles."""

import ctypes
from array import array
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files
from itertools import chain
from random import Random
from typing import Any

import numpy as np
from msgspec.structs import astuple

from bayplan.scheduler.kernel.rules import Rules, Tally

_FILE = files(__package__) / "choose.bin"
# A source tree that was never installed has none. `_pack` takes pointers to be 8 bytes.
AVAILABLE = _FILE.is_file() and ctypes.sizeof(ctypes.c_void_p) == 8

_Draw = ctypes.CFUNCTYPE(ctypes.c_double)
_Bytes = ctypes.c_char * 0

if AVAILABLE:
    _choose = ctypes.PyDLL(str(_FILE)).choose
    _choose.restype = ctypes.c_int64
    _choose.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, _Draw, ctypes.c_void_p, ctypes.c_void_p]


def choose(rules: Rules, pods: int, start: int, rng: Random) -> tuple[list[int], list[int], int]:
    """The row and the code of the missed preference for each pod that fits, and where the next search begins."""
    lists: list[array[int]] = []
    packed, turn = _pack(astuple(rules), array("q"), lists), array("q", [start])
    rows, missed = array("q", bytes(8 * pods)), array("q", bytes(8 * pods))
    placed = _choose(_address(packed), pods, _address(turn), _draw(rng), _address(rows), _address(missed))
    if placed < 0:
        raise MemoryError
    return rows[:placed].tolist(), missed[:placed].tolist(), turn[0]


@lru_cache(maxsize=1)
def _draw(rng: Random) -> object:
    return _Draw(rng.random)


def _pack(fields: Iterable[Any], words: "array[int]", lists: list["array[int]"]) -> "array[int]":
    """Lay fields out as C does. `lists` keeps alive what the words point to."""
    for field in fields:
        if type(field) is np.ndarray:
            words.append(ctypes.addressof(_Bytes.from_buffer(field)))  # type: ignore[arg-type]
        elif field is None:
            words.append(0)
        elif isinstance(field, int):
            words.append(field)
        elif isinstance(field, Tally):
            _pack(astuple(field), words, lists)
        elif field:
            items = _pack(chain.from_iterable(map(astuple, field)), array("q"), lists)
            lists.append(items)
            words.extend((_address(items), len(field)))
        else:
            words.extend((0, 0))  # an empty list
    return words


def _address(words: "array[int]") -> int:
    return words.buffer_info()[0]
