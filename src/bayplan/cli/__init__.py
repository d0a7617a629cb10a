"""Arguments in, exit status out. Commands import the engine only when they run, so that `--help` is instant."""

import click

from bayplan.cli.capacity import capacity
from bayplan.cli.completion import completion
from bayplan.cli.controller import controller
from bayplan.cli.explain import explain
from bayplan.cli.fix import fix
from bayplan.cli.max_pods import max_pods
from bayplan.cli.plan import plan
from bayplan.cli.savings import savings
from bayplan.cli.schema import schema
from bayplan.cli.snapshot import snapshot
from bayplan.cli.survive import survive
from bayplan.cli.test import test
from bayplan.cli.why import why

_COMMANDS = (
    plan,
    why,
    fix,
    test,
    capacity,
    survive,
    savings,
    max_pods,
    explain,
    snapshot,
    controller,
    completion,
    schema,
)


def _with_summary(command: click.Command) -> click.Command:
    """click wraps a summary that it is given, and cuts short one that it derives."""
    command.short_help = (command.help or "").partition("\n")[0]
    return command


@click.group(commands=list(map(_with_summary, _COMMANDS)), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bayplan")
def main() -> None:
    """See where every pod will end up, what will get stuck and why, before you apply a change.

    Exit status: 0 fine, 1 a new error was found or an expectation failed, 2 bad input or usage.
    """
