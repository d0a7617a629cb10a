import click

from bayplan.cli import options
from bayplan.cli.completion import finding_codes


@click.command()
@click.argument("code", required=False, shell_complete=finding_codes)
@options.output("markdown")
def explain(code: str | None, output: str) -> None:
    """What does a finding mean? With no CODE, list them all."""
    from bayplan.cli.session import session, show, write
    from bayplan.planning.explain import explain
    from bayplan.report import explain_text

    with session():
        result = explain(code)
    if output == "markdown":
        write(explain_text.markdown(result))
    else:
        show(result, output, explain_text.render)
