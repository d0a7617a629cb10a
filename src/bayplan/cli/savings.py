from typing import Any

import click

from bayplan.cli import options


@click.command()
@options.inputs
@options.output()
@options.everything
@options.seed
def savings(output: str, everything: bool, seed: int, **inputs: Any) -> None:
    """Which nodes can go or be swapped for cheaper ones, and what is in the way?"""
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import savings_text

    with session() as listener:
        result = bayplan.savings(bayplan.Inputs(**inputs), seed=seed, listener=listener)
    show(result, output, savings_text.render, everything=everything)
