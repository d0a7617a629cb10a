"""The command line as a process: its standard streams, Ctrl-C, and the exit status whatever happens to them."""

import gc
import io
import os
import select
import shutil
import sys
from collections.abc import Iterable
from typing import Any, NoReturn, TextIO

import click

from bayplan.cli import main
from bayplan.report.escaping import printable

_INTERRUPTED = 130  # as shells report Ctrl-C; click's 1 would read as a finding
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # with the usual 700, the imports alone set off hundreds that find nothing


class _CannotWrite(Exception):
    """No OSError, so that nothing on the way up takes it for a fault in an input file."""


class _Outlet(io.FileIO):
    """A file or pipe that we write to. A reader that stops early, as `head` does, leaves the exit status alone."""

    essential = False  # losing the result is an error; losing a warning is not

    def write(self, data: Any) -> int:
        try:
            while (written := super().write(data)) is None:  # some CI runners hand over non-blocking pipes
                select.select([], [self], [])
        except OSError as error:
            if self.essential and not isinstance(error, BrokenPipeError):
                self.essential = False  # say it once
                raise _CannotWrite(error.strerror) from None
            return len(data)
        return written


class _Help(click.HelpFormatter):
    """On a narrow terminal, each description goes under its flag."""

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        rows = list(rows)
        cramped = min(max(len(term) for term, _ in rows), col_max) > self.width // 2
        super().write_dl(rows, 2 if cramped else col_max, col_spacing)


def run(name: str = "bayplan") -> NoReturn:
    # We use no linear algebra, and the threads that NumPy starts for it spin on every core for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.stdout, sys.stderr = _guarded(sys.stdout, essential=True), _guarded(sys.stderr, essential=False)
    click.Context.formatter_class = _Help
    try:
        status = _status(name)
        sys.stdout.flush()
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    except _CannotWrite as error:
        click.echo(f"error: cannot write the result: {error}", err=True)
        status = 2
    except MemoryError as error:
        error.__traceback__ = None  # it holds all that was built, and even the message needs a little room
        gc.collect()
        click.echo(f"error: out of memory, so there is no result. {error}".strip(), err=True)
        status = 2
    sys.stderr.flush()
    os._exit(status)  # a usual exit frees every object in turn, which takes seconds after a large plan


def _status(name: str) -> int:
    width = min(shutil.get_terminal_size().columns, 80) - 2
    try:
        return main(prog_name=name, standalone_mode=False, terminal_width=width) or 0
    except click.ClickException as error:
        # click repeats some arguments as they were typed. Our own messages indent their later lines.
        if not isinstance(error, click.exceptions.NoArgsIsHelpError):
            error.message = "\n  ".join(map(printable, error.message.split("\n  ")))  # type: ignore[misc]
        error.show()
        return error.exit_code
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        return stop.code


def _guarded(stream: TextIO | None, *, essential: bool) -> TextIO:
    if stream is not None and stream.isatty():
        return stream
    outlet = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")
    outlet.essential = essential
    return io.TextIOWrapper(io.BufferedWriter(outlet), "utf-8", "backslashreplace", line_buffering=True)
