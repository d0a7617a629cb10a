from typing import Any, Literal

import click

from bayplan.cli import options


@click.command()
@options.inputs
@options.output()
@options.group_by
@options.everything
@options.seed
@options.runs
@options.fail_on
def plan(
    output: str,
    group_by: str | None,
    everything: bool,
    seed: int,
    runs: int,
    fail_on: Literal["error", "warning", "never"],
    **inputs: Any,
) -> None:
    """What will this change do? With none: what is wrong now?

    \b
      bayplan plan -c dump.json -f web.yaml
      helm template shop ./chart | bayplan plan -c dump.json -f -
      bayplan plan -c dump.json --drain topology.kubernetes.io/zone=eu-west-1a
    """
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import plan_text

    with session() as listener:
        result = bayplan.plan(bayplan.Inputs(**inputs), seed=seed, runs=runs, group_by=group_by, listener=listener)
    show(result, output, plan_text.render, everything=everything)
    if fail_on != "never" and result.fails(fail_on):
        raise SystemExit(1)
