"""The flags that commands share."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

import click

F = TypeVar("F", bound=Callable[..., Any])
FailOn = Literal["error", "warning", "never"]
_PATH = click.Path(allow_dash=True, readable=False)


def _counts(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, int]:
    counts = {}
    for value in values:
        name, _, number = value.rpartition("=")
        if not (name and number.isascii() and number.isdigit() and len(number) < 19):
            raise click.BadParameter(f"{value!r} is not {parameter.metavar}, with N a whole number")
        counts[name] = int(number)
    return counts


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _many(*names: str, metavar: str, help: str, **more: Any) -> Callable[[F], F]:
    return click.option(*names, metavar=metavar, help=help, multiple=True, **more)


context = click.option("--context", metavar="NAME", help="Read the live cluster of this kubeconfig context.")
kubeconfig = click.option(
    "--kubeconfig", metavar="FILE", type=click.Path(readable=False), help="Read a live cluster, with this kubeconfig."
)
request_timeout = click.option(
    "--request-timeout", metavar="SECONDS", type=float, help="The most that a live request may take. Default 60."
)


def inputs(command: F) -> F:
    """A cluster and a change. The command gets them as keyword arguments for `Inputs`."""
    return _inputs(command, _many("--drain", metavar="NODES", help="Drain nodes, under the pods' budgets."))


def inputs_but_drain(command: F) -> F:
    """For a command that gives `--drain` a meaning of its own."""
    return _inputs(command, _together())


def _inputs(command: F, drain: Callable[[F], F]) -> F:
    decorate: Callable[[F], F] = _together(
        _many(
            "-c",
            "--cluster",
            metavar="PATH",
            type=_PATH,
            help="The cluster: manifests, a dump, or Terraform's or Pulumi's JSON. A file, a folder or -. Repeatable.",
        ),
        click.option("--live", is_flag=True, help="Read the live cluster of the current context; -c adds to it."),
        context,
        kubeconfig,
        request_timeout,
        click.option(
            "--ask-server", is_flag=True, help="Put the change through the live server's admission, as dry runs."
        ),
        _many(
            "-f",
            "--filename",
            "apply",
            metavar="PATH",
            type=_PATH,
            help="Manifests to apply, or the JSON of a Terraform plan or a Pulumi preview. Repeatable.",
        ),
        _many(
            "--previous", metavar="PATH", type=_PATH, help="The manifests applied last time; what is gone is pruned."
        ),
        click.option(
            "--repo", metavar="DIR", type=click.Path(readable=False), help="The Git folder that the cluster syncs from."
        ),
        click.option("--base", metavar="GITREF", help="With --repo: plan from this commit to the working tree."),
        click.option("--fetch", is_flag=True, help="With --repo: download the remote charts and bases that it needs."),
        _many("--delete", metavar="REF", help="Delete an object, such as deploy/web."),
        _many("--scale", metavar="REF=N", callback=_counts, help="Set a workload's replicas."),
        _many("--restart", metavar="REF", help="Restart a workload's pods by rolling it."),
        _many("--cordon", metavar="NODES", help="Cordon nodes, by name or label selector."),
        _many("--uncordon", metavar="NODES", help="Uncordon nodes."),
        drain,
        _many("--fail", metavar="NODES", help="Lose nodes without warning."),
        _many("--replace", metavar="NODES", help="Replace nodes with new ones, as in an upgrade."),
        _many("--resize", metavar="GROUP=N", callback=_counts, help="Set the size of a node group or pool."),
        _many("--taint", metavar="NODES TAINT", nargs=2, help="Add key=value:Effect; a trailing - removes it."),
        click.option("--peak", is_flag=True, help="Take every HPA and ScaledObject to its maximum, together."),
        click.option("--autoscale", is_flag=True, help="Plan as if cluster-autoscaler ran with its defaults."),
        click.option("--prices", metavar="FILE", type=_PATH, help="A CSV of hourly prices, over the list prices."),
        click.option("-n", "--namespace", metavar="NAME", help="For objects and references that name none."),
        click.option("-s", "--scenario", metavar="FILE", type=_PATH, help="A Scenario, for cluster and change both."),
    )
    return decorate(command)


def output(*formats: str) -> Callable[[F], F]:
    return click.option("-o", "--output", type=click.Choice(["text", "json", *formats]), default="text", help="Format.")


seed = click.option("--seed", metavar="N", type=int, default=0, help="Decides ties. Default 0.")
group_by = click.option("--group-by", metavar="LABEL", help="Group nodes by this label, not by pool.")
everything = click.option("--all", "everything", is_flag=True, help="Do not cut long lists short.")


def runs(default: int = 1, help: str = "Repeat with N seeds, to see what depends on ties.") -> Callable[[F], F]:
    return click.option("--runs", metavar="N", type=click.IntRange(min=1), default=default, help=help)


def fail_on(which: str = "new finding") -> Callable[[F], F]:
    help = f"The least severe {which} that makes the exit status 1. Default error."
    return click.option("--fail-on", type=click.Choice(get_args(FailOn)), default="error", help=help)
