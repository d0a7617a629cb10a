"""Timing a whole bayplan process."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

_PROGRAM = Path(sys.executable).with_name("bayplan")


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    cpu_seconds: float


class Job(NamedTuple):
    args: tuple[str | Path, ...]
    expect: str  # in its output
    program: Path = _PROGRAM


def bayplan(*args: str | Path, expect: str, repeat: int) -> Cost:
    """The median time and the highest peak memory. The output must say that the job was done."""
    costs = [_once(args, expect) for _ in range(repeat)]
    return _typical(costs)


def in_turns(*jobs: Job, repeat: int) -> list[Cost]:
    """The cost of each job. They take turns, so that a change in the machine's speed bears on all alike."""
    rounds = [[_once(job.args, job.expect, job.program) for job in jobs] for _ in range(repeat)]
    return [_typical(costs) for costs in zip(*rounds, strict=True)]


def _typical(costs: Sequence[Cost]) -> Cost:
    seconds, mebibytes, cpu_seconds = zip(*costs, strict=True)
    return Cost(median(seconds), max(mebibytes), median(cpu_seconds))


def yardstick() -> float:
    """Seconds for a fixed piece of plain Python, so that tables from different machines can be compared."""
    return median(timeit.repeat("sum(n * n for n in range(1_000_000))", number=1, repeat=15))


def _once(args: tuple[str | Path, ...], expect: str, program: Path = _PROGRAM) -> Cost:
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen([program, *args], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = " ".join(output.read().decode().split())
    if process.returncode not in (0, 1) or expect not in text:
        raise SystemExit(f"bayplan {args[0]} did not print {expect!r}, but: ...{text[-300:]}")
    return Cost(
        seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), usage.ru_utime + usage.ru_stime
    )
