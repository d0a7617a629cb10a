import click

from bayplan.cli import options


@click.command()
@click.argument("scenarios", metavar="SCENARIO...", nargs=-1, required=True, type=click.Path(readable=False))
@options.output("junit")
@options.seed
@options.runs()
def test(scenarios: tuple[str, ...], output: str, seed: int, runs: int) -> None:
    """Do these scenarios still meet their expectations?

    A SCENARIO is a file, or a folder of them.
    """
    import bayplan
    from bayplan.cli.session import session, show, write
    from bayplan.report import junit, tests_text

    with session() as listener:
        try:
            result = bayplan.test(scenarios, seed=seed, runs=runs, listener=listener)
        except bayplan.InputError as error:
            if output == "junit":
                write(junit.render_error(str(error), error.file))
            raise
    if output == "junit":
        write(junit.render(result))
    else:
        show(result, output, tests_text.render)
    if not result.passed:
        raise SystemExit(1)
