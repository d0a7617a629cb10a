from typing import Any, Literal

import click

from bayplan.cli import options


@click.command()
@click.option(
    "--by", metavar="LABEL", default="node", help="What to lose at once: node, zone, pool, or a label's value."
)
@click.option("--drain", is_flag=True, help="Drain them under the pods' budgets; the default is sudden loss.")
@options.inputs_but_drain
@options.output()
@options.everything
@options.seed
@options.fail_on
def survive(
    by: str,
    drain: bool,
    output: str,
    everything: bool,
    seed: int,
    fail_on: Literal["error", "warning", "never"],
    **inputs: Any,
) -> None:
    """What breaks when any one node, zone or pool is lost, or drained?"""
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import survive_text

    with session() as listener:
        result = bayplan.survive(bayplan.Inputs(**inputs), by=by, drain=drain, seed=seed, listener=listener)
    show(result, output, survive_text.render, everything=everything)
    if fail_on != "never" and result.fails(fail_on):
        raise SystemExit(1)
