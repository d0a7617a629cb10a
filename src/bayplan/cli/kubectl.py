"""The two programs that kubectl looks for on PATH: the plugin, and its completion."""

import sys

import click
from click.shell_completion import ShellComplete

from bayplan.cli import main, process

# The last line of a completion tells kubectl what the shell should do besides.
_OFFER_FILES, _OFFER_NO_FILES = ":0", ":4"


def plugin() -> None:
    process.run("kubectl bayplan")


def complete() -> None:
    """The arguments are the words so far; the last, which may be empty, is the one to complete."""
    *words, typed = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "bayplan", "").get_completions(words, typed)
    for item in items:
        if item.type == "plain":
            click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    click.echo(_OFFER_FILES if any(item.type != "plain" for item in items) else _OFFER_NO_FILES)
