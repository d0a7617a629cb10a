import sys

import click

from bayplan.cli import options

_PROTECTION = {
    "keyed": "Hidden values are keyed digests: comparing or guessing them needs BAYPLAN_SNAPSHOT_KEY.",
    "salted": "Hidden values are salted digests: a short one can be guessed. To stop that, set BAYPLAN_SNAPSHOT_KEY.",
}


@click.command()
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(allow_dash=True, readable=False),
    default="-",
    help="Where to write it; gzipped if the name ends in .gz. Default: standard output.",
)
@click.option("--live", is_flag=True, expose_value=False, help="Use the current context, which is the default.")
@options.context
@options.kubeconfig
@options.request_timeout
@options.output()
def snapshot(out: str, context: str | None, kubeconfig: str | None, request_timeout: float | None, output: str) -> None:
    """Save a live cluster for offline use.

    It writes a Kubernetes List that gives the same plans as the cluster. Secrets are never read; env values,
    arguments and annotations are replaced by digests. Set BAYPLAN_SNAPSHOT_KEY, now and when you plan, so that nobody
    can test guesses against them. With --out, -o is the format of the summary.

    \b
      bayplan snapshot --context prod --out prod.json.gz
      bayplan plan -c prod.json.gz -f web.yaml
    """
    from bayplan.cli.session import session, show
    from bayplan.planning.snapshot import snapshot as save
    from bayplan.report.escaping import printable
    from bayplan.results.words import count

    with session() as listener:
        target = sys.stdout.buffer if out == "-" else out
        result = save(
            target, context=context, kubeconfig=kubeconfig, request_timeout=request_timeout, listener=listener
        )
    protection = _PROTECTION[result.digests]
    if out == "-":
        sys.stdout.buffer.flush()
        click.echo(protection, err=True)
    else:
        nodes, pods = (count(result.objects.get(kind, 0), kind.lower()) for kind in ("Node", "Pod"))
        total = count(sum(result.objects.values()), "object")
        saved = f"Saved {nodes} and {pods}, {total} in all, to {printable(out)}"
        show(result, output, lambda *_: f"{saved}\n{protection}\n")
