"""A command's dealings with the terminal: warnings and progress on stderr, the result on stdout."""

import gc
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO, TypeVar

import click

from bayplan.kube.document import InputError
from bayplan.planning.inputs import Listener
from bayplan.report import json
from bayplan.report.escaping import printable
from bayplan.report.page import Page
from bayplan.results.base import Record

if TYPE_CHECKING:
    from rich.progress import Progress

R = TypeVar("R", bound=Record)

_BAR_AFTER_SECONDS = 1.0
_WIDEST = 120
_PIPED_WIDTH = 100  # fixed, so that piped output is the same everywhere


class Terminal(Listener):
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._bar_from = time.monotonic() + _BAR_AFTER_SECONDS if _takes_escapes(sys.stderr) else float("inf")

    def warn(self, message: str) -> None:
        click.echo(f"warning: {printable(message)}", err=True)

    def progress(self, task: str, done: int, total: int) -> None:
        if self._bar is None:
            if time.monotonic() < self._bar_from:
                return
            from rich.console import Console  # slow to import, and most runs are over before a bar is due
            from rich.progress import Progress, TextColumn

            columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task(printable(task))
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=printable(task), completed=done, total=total)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


@contextmanager
def session() -> Iterator[Listener]:
    """Turns bad input into a message and exit status 2."""
    terminal, collecting = Terminal(), gc.isenabled()
    gc.disable()  # a large plan makes millions of objects that all live until it ends
    try:
        try:
            yield terminal
        finally:
            terminal.close()
    except InputError as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        raise SystemExit(2) from None
    finally:
        if collecting:
            gc.freeze()  # with the next line, this counts them as old, or the first collection would walk them all
            gc.unfreeze()
            gc.enable()


def show(result: R, output: str, as_text: Callable[[R, Page], str], *, everything: bool = False) -> None:
    if output == "json":
        write(json.render(result))
        return
    write(as_text(result, Page(_width(), _takes_escapes(sys.stdout) and not os.environ.get("NO_COLOR"), everything)))


def write(text: str) -> None:
    """As UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def _takes_escapes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _width() -> int:
    columns = shutil.get_terminal_size().columns
    # In a pipe, only a COLUMNS below 80 is a wish: programs that load readline export 80 unasked.
    return min(columns, _WIDEST) if sys.stdout.isatty() or columns < 80 else _PIPED_WIDTH
