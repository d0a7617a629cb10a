import re
from typing import Any

import click

from bayplan.cli import options

_FIRST_WITH_PREFIXES = (1, 9)
_NO_IMDS = (
    "bayplan does not ask the instance metadata service. Pass the type instead, as in:\n"
    "  bayplan max-pods \"$(ec2-metadata --instance-type | cut -d' ' -f2)\""
)


def _version(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (match := re.match(r"v?([0-9]{1,4})\.([0-9]{1,4})\b", value)):
        raise click.BadParameter(f"{value!r} is not a version such as 1.19.2")
    return int(match[1]), int(match[2])


@click.command("max-pods")
@click.argument("types", nargs=-1, metavar="[TYPE]...")
@click.option("--all", "everything", is_flag=True, help="Every known instance type.")
@click.option("--custom-networking", "--cni-custom-networking-enabled", is_flag=True, help="No pods on the first ENI.")
@click.option("--prefix-delegation", "--cni-prefix-delegation-enabled", is_flag=True, help="A /28 for each address.")
@click.option("--pod-eni", is_flag=True, help="Security groups for pods: a trunk takes one ENI.")
@click.option("--max-eni", "--cni-max-eni", metavar="N", type=int, default=0, help="Use at most N ENIs.")
@click.option("--ipv6", is_flag=True, help="An IPv6 cluster.")
@click.option(
    "--host-network-pods",
    metavar="N",
    type=click.IntRange(0, 10_000),
    default=2,
    help="Pods on each node that need no address. Default 2.",
)
@click.option("--uncapped", "--show-max-allowed", is_flag=True, help="Do not cap at 110, or 250 above 30 vCPUs.")
@click.option(
    "--types-file",
    "type_files",
    metavar="PATH",
    multiple=True,
    help="The JSON of aws ec2 describe-instance-types, for newer types.",
)
@click.option("--instance-type", metavar="TYPE", multiple=True, help="The same as TYPE.")
@click.option("--instance-type-from-imds", is_flag=True, hidden=True)
@click.option("--cni-version", metavar="VERSION", callback=_version, help="Before 1.9 there are no prefixes.")
@options.output()
def max_pods(
    types: tuple[str, ...],
    instance_type: tuple[str, ...],
    instance_type_from_imds: bool,
    everything: bool,
    cni_version: tuple[int, int] | None,
    output: str,
    **mode: Any,
) -> None:
    """Pod IPs and the right max-pods for EC2 instance types.

    One type prints the bare number. The flags of AWS's max-pods-calculator.sh work too.

    \b
      bayplan max-pods t2.medium --custom-networking
      bayplan max-pods m5.large m5.xlarge --prefix-delegation
    """
    if instance_type_from_imds:
        raise click.UsageError(_NO_IMDS)
    names = types + instance_type
    if bool(names) == everything:
        raise click.UsageError("Give instance types, such as m5.large, or else --all.")

    from bayplan.cli.session import session, show
    from bayplan.planning.max_pods import max_pods
    from bayplan.report import max_pods_text

    with session() as listener:
        if mode["prefix_delegation"] and cni_version and cni_version < _FIRST_WITH_PREFIXES:
            listener.warn("the VPC CNI has no prefix delegation before 1.9")
            mode["prefix_delegation"] = False
        result = max_pods(names, listener=listener, **mode)
    show(result, output, max_pods_text.render)
