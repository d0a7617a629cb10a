import click

NAMES = ("scenario", "nodegroup", "waiver", "workloadkind", "plan")


@click.command()
@click.argument("name", type=click.Choice(NAMES))
def schema(name: str) -> None:
    """Print the JSON Schema of one of bayplan's own formats."""
    from bayplan.cli.session import write
    from bayplan.planning.schemas import json_schema
    from bayplan.report import json

    write(json.render(json_schema(name)))
