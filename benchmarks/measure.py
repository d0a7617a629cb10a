"""Timing a whole bayplan process."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def bayplan(*args: str | Path, expect: str, repeat: int) -> Cost:
    """The median time and the highest peak memory. The output must say that the job was done."""
    costs = [_once(args, expect) for _ in range(repeat)]
    return Cost(median(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))


def yardstick() -> float:
    """Seconds for a fixed piece of plain Python, so that tables from different machines can be compared."""
    return median(timeit.repeat("sum(n * n for n in range(1_000_000))", number=1, repeat=15))


def _once(args: tuple[str | Path, ...], expect: str) -> Cost:
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen([Path(sys.executable).with_name("bayplan"), *args], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = " ".join(output.read().decode().split())
    if process.returncode not in (0, 1) or expect not in text:
        raise SystemExit(f"bayplan {args[0]} did not print {expect!r}, but: ...{text[-300:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
