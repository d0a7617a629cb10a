import os
from typing import Any

import click

from bayplan.cli import options

_MOST_JOBS = 4  # each may come to hold a copy of the cluster


@click.command()
@click.option(
    "--by", metavar="LABEL", default="node", help="What to lose at once: node, zone, pool, or a label's value."
)
@click.option("--drain", is_flag=True, help="Drain them under the pods' budgets; the default is sudden loss.")
@options.inputs_but_drain
@options.output()
@options.everything
@options.seed
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    default=lambda: min(os.cpu_count() or 1, _MOST_JOBS),
    help=f"Processes for a long sweep, on Linux. Default: one a core, up to {_MOST_JOBS}.",
)
@options.fail_on()
def survive(
    by: str,
    drain: bool,
    output: str,
    everything: bool,
    seed: int,
    jobs: int,
    fail_on: options.FailOn,
    **inputs: Any,
) -> None:
    """What breaks when any one node, zone or pool is lost, or drained?"""
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import survive_text

    with session() as listener:
        result = bayplan.survive(bayplan.Inputs(**inputs), by=by, drain=drain, seed=seed, jobs=jobs, listener=listener)
    show(result, output, survive_text.render, everything=everything)
    if fail_on != "never" and result.fails(fail_on):
        raise SystemExit(1)
