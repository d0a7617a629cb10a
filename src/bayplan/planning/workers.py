"""Spreading independent simulations over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, TypeVar

R = TypeVar("R")

_FEWEST_TASKS_EACH = 25
_CHUNK = 5

_task: Callable[[int], Any]  # in a worker. A fork inherits it, so neither it nor its cluster is ever pickled


def in_order(task: Callable[[int], R], count: int, jobs: int) -> Iterator[R]:
    """`task(0)`, `task(1)` and so on, on up to `jobs` processes. Only on Linux is a fork safe enough for that."""
    jobs = min(jobs, count // _FEWEST_TASKS_EACH) if sys.platform == "linux" else 1
    gc.collect(0)  # before any fork, or each worker would walk, and so copy, all that has been loaded
    task = partial(_tidily, task)
    if jobs < 2:
        yield from map(task, range(count))
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _begin, (task,))
    try:
        yield from pool.map(_run, range(count), chunksize=_CHUNK)
    except BrokenProcessPool:
        raise MemoryError("A worker process was killed, which most often means that. Try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _tidily(task: Callable[[int], R], number: int) -> R:
    """The command line turns the collector off, and a simulation may leave cycles that hold its fork of the cluster."""
    result = task(number)
    gc.collect(0)
    return result


def _begin(task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(number: int) -> Any:
    return _task(number)
