from typing import Any

import click

from bayplan.cli import options


@click.command()
@click.argument("refs", metavar="[REF]...", nargs=-1)
@options.inputs
@options.output()
@options.group_by
@options.everything
@options.seed
def why(refs: tuple[str, ...], output: str, group_by: str | None, everything: bool, seed: int, **inputs: Any) -> None:
    """Why is this pod stuck, or why on that node?

    REF is a pod or a workload, such as pod/web-1 or deploy/shop/web. With none, it explains every pending pod.
    """
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import why_text

    with session() as listener:
        given, every_node = bayplan.Inputs(**inputs), output == "json"
        result = bayplan.why(given, refs, seed=seed, group_by=group_by, every_node=every_node, listener=listener)
    show(result, output, why_text.render, everything=everything)
