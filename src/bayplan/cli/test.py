import click

from bayplan.cli import options


@click.command()
@click.argument("scenarios", metavar="SCENARIO...", nargs=-1, required=True, type=click.Path(readable=False))
@options.output()
@options.seed
@options.runs
def test(scenarios: tuple[str, ...], output: str, seed: int, runs: int) -> None:
    """Do these scenarios still meet their expectations? Files or folders."""
    import bayplan
    from bayplan.cli.session import session, show
    from bayplan.report import tests_text

    with session() as listener:
        result = bayplan.test(scenarios, seed=seed, runs=runs, listener=listener)
    show(result, output, tests_text.render)
    if not result.passed:
        raise SystemExit(1)
