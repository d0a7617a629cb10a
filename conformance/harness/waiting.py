"""Waiting for something real to happen, and giving up."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class HarnessError(Exception):
    """The real cluster could not be started or driven. It says nothing about bayplan."""


def wait_for(what: str, look: Callable[[], T | None], timeout: float = 120, pause: float = 0.05) -> T:
    """The first truthy value that `look` returns."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        if time.monotonic() > deadline:
            raise HarnessError(f"gave up waiting for {what} after {timeout:g} s")
        time.sleep(pause)
    return found
