from typing import Any

import click

from bayplan.cli import options


@click.command()
@click.argument("ref")
@options.inputs
@options.output()
@options.group_by
@options.everything
@options.seed
def capacity(ref: str, output: str, group_by: str | None, everything: bool, seed: int, **inputs: Any) -> None:
    """How many more replicas fit, and what runs out first?

    REF is a workload, such as deploy/web. Replicas are placed until no more run, with no preemption and no new nodes.
    """
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import capacity_text

    with session() as listener:
        result = bayplan.capacity(bayplan.Inputs(**inputs), ref, seed=seed, group_by=group_by, listener=listener)
    show(result, output, capacity_text.render, everything=everything)
