import re
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

from bayplan.cli.options import F


def _address(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[str, int] | None:
    if value is None:
        return None
    host, colon, port = value.rpartition(":")
    if not (colon and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise click.BadParameter(f"{value!r} is not HOST:PORT; leave HOST out for every interface, as in :8080")
    return host.strip("[]"), int(port)


def _name(value: str) -> str:
    """A bad one would otherwise show only as requests that fail for ever."""
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", value):
        raise ValueError(f"{value!r} is not a Kubernetes name")
    return value


def _number(name: str, default: int, least: int, help: str, metavar: str = "SECONDS") -> Callable[[F], F]:
    kind = click.IntRange(least, 10**6)
    return click.option(name, metavar=metavar, type=kind, default=default, show_default=True, help=help)


def _listener(name: str, default: str | None, help: str) -> Callable[[F], F]:
    return click.option(name, metavar="HOST:PORT", default=default, show_default=True, callback=_address, help=help)


@click.command()
@click.option("--scale-in/--no-scale-in", default=True, help="Act on bayplan/scale-in annotations. Default on.")
@click.option("--replicas/--no-replicas", default=True, help="Act on bayplan/replicas annotations. Default on.")
@click.option(
    "--pod-ip",
    type=click.Choice(["off", "on", "retire"]),
    default="off",
    help="Experimental: pod addresses as the resource bayplan/pod-ip. Default off; retire undoes on.",
)
@click.option("--pod-ip-declared", is_flag=True, help="Confirm that the node autoscaler knows of bayplan/pod-ip.")
@click.option(
    "-n", "--namespace", "namespaces", metavar="NAME", type=_name, multiple=True, help="Act only here. Repeatable."
)
@click.option("--dry-run", is_flag=True, help="Log what would be written, and write nothing.")
@_number("--stabilisation", 300, 0, "How long fewer replicas must be wanted before they are set.")
@_number("--recheck", 60, 1, "How often to look again for room that was lacking.")
@_number("--qps", 200, 1, "The most writes in a second.", "N")
@click.option("--kubeconfig", metavar="FILE", help="Default: as kubectl, else the pod's service account.")
@click.option("--context", metavar="NAME", help="Default: the current one.")
@click.option(
    "--own-namespace", metavar="NAME", type=_name, help="Holds the Lease. Default: the context's, or the pod's."
)
@click.option(
    "--lease-name", metavar="NAME", type=_name, default="bayplan", show_default=True, help="For the election."
)
@_number("--lease-seconds", 15, 1, "How long a silent leader is waited for.")
@_listener("--listen", None, "For /healthz, /readyz and /metrics. Default: 127.0.0.1:8080, or else a free port.")
@_listener("--webhook-listen", "127.0.0.1:8443", "For admission, with --pod-ip=on.")
@click.option("--tls-dir", metavar="FOLDER", help="Holds the webhook's tls.crt and tls.key.")
@_number("--shutdown-delay", 0, 0, "How long to go on serving after SIGTERM.")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning"]), default="info", help="Default info.")
def controller(kubeconfig: str | None, context: str | None, log_level: str, **chosen: Any) -> None:
    """Run the in-cluster controller.

    It does at run time what plans predict, and only for the Deployments and namespaces that opt in.

    \b
      bayplan controller --dry-run
      bayplan controller --no-replicas -n shop
    """
    if not (chosen["scale_in"] or chosen["replicas"] or chosen["pod_ip"] != "off"):
        raise click.UsageError("every duty is off, so there is nothing to do")
    if chosen["pod_ip"] == "on" and not (chosen["tls_dir"] or chosen["dry_run"]):
        raise click.UsageError("--pod-ip=on needs --tls-dir, for the webhook's certificate")

    # Starting takes a second or two, and as a container's first process it would meanwhile ignore SIGTERM.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, previous))

    from bayplan.in_cluster import logs, serving
    from bayplan.in_cluster.settings import Address, Settings
    from bayplan.kube.document import InputError
    from bayplan.live.kubeconfig import find_target
    from bayplan.live.transport import Transport

    chosen |= {name: Address(*chosen[name]) for name in ("listen", "webhook_listen") if chosen[name]}
    chosen["namespaces"] = tuple(dict.fromkeys(chosen["namespaces"]))
    logs.configure(log_level)
    try:
        serving.run(Settings(**chosen), Transport(find_target(kubeconfig, context)))
    except InputError as error:
        click.echo(f"error: {error}", err=True)
        raise SystemExit(2) from None
