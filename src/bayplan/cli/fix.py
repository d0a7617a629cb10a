from typing import Any

import click

from bayplan.cli import options


@click.command()
@options.inputs
@click.option("--write", is_flag=True, help="Edit the input files, changing only the lines concerned.")
@click.option(
    "--pick", metavar="[REF=]CURE", multiple=True, help="Take this cure in place of the first in rank. Repeatable."
)
@click.option(
    "--trials",
    metavar="N",
    type=click.IntRange(min=1),
    help="Simulations to spend on runners-up, and on advice. By default, fewer in a larger cluster.",
)
@options.output()
@options.everything
@options.seed
@options.runs(3, "Seeds to try each with. Default 3.")
@options.fail_on("finding left")
def fix(
    write: bool,
    pick: tuple[str, ...],
    trials: int | None,
    output: str,
    everything: bool,
    seed: int,
    runs: int,
    fail_on: options.FailOn,
    **inputs: Any,
) -> None:
    """Which edit cures it? Prints a diff that has been tried.

    An object from standard input, a dump or a live cluster gets a patch instead. No cluster is ever changed.

    \b
      bayplan fix -c dump.json -f manifests/ --write
      bayplan fix -c dump.json -f web.yaml | git apply
      bayplan fix --live --pick deploy/kube-system/calico-typha=prefer-role-recreate
    """
    from bayplan.cli.session import session, show
    from bayplan.planning import fix as fixing
    from bayplan.planning.inputs import Inputs
    from bayplan.report import fix_text

    with session() as listener:
        result = fixing.fix(
            Inputs(**inputs), seed=seed, runs=runs, pick=pick, write=write, trials=trials, listener=listener
        )
    show(result, output, fix_text.render, everything=everything)
    if fail_on != "never" and result.fails(fail_on):
        raise SystemExit(1)
