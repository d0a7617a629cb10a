"""A command's dealings with the terminal: warnings and progress on stderr, the result on stdout."""

import gc
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from bayplan.kube.document import InputError
from bayplan.planning.inputs import Listener
from bayplan.report import json
from bayplan.report.page import Page, printable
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
        self._bar_from = time.monotonic() + _BAR_AFTER_SECONDS if sys.stderr.isatty() else float("inf")

    def warn(self, message: str) -> None:
        click.echo(f"warning: {printable(message)}", err=True)

    def progress(self, task: str, done: int, total: int) -> None:
        if self._bar is None:
            if time.monotonic() < self._bar_from:
                return
            from rich.console import Console  # slow to import, and most runs are over before a bar is due
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task(task)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=task, completed=done, total=total)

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
            gc.freeze()  # or the first collection would walk them all
            gc.enable()


def show(result: R, output: str, as_text: Callable[[R, Page], str], *, everything: bool = False) -> None:
    if output == "json":
        write(json.render(result))
        return
    on_screen = sys.stdout.isatty()
    colour = on_screen and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = min(shutil.get_terminal_size().columns, _WIDEST) if on_screen else _PIPED_WIDTH
    write(as_text(result, Page(width, colour, everything)))


def write(text: str) -> None:
    """As UTF-8, whatever the locale. A reader that stops early, as `head` does, leaves the exit status alone."""
    try:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
