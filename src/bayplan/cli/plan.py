from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayplan.cli import options

if TYPE_CHECKING:
    from bayplan import Inputs, Plan


@click.command()
@options.inputs
@options.output("markdown", "html", "sarif")
@options.group_by
@options.everything
@options.seed
@options.runs()
@options.fail_on()
def plan(
    output: str,
    group_by: str | None,
    everything: bool,
    seed: int,
    runs: int,
    fail_on: options.FailOn,
    **inputs: Any,
) -> None:
    """What will this change do? With none: what is wrong now?

    \b
      bayplan plan -c dump.json -f web.yaml
      helm template shop ./chart | bayplan plan -c dump.json -f -
      bayplan plan -c dump.json --drain topology.kubernetes.io/zone=eu-west-1a
    """
    import bayplan
    from bayplan.cli.session import session, show, write
    from bayplan.report import plan_text

    given = bayplan.Inputs(**inputs)
    with session() as listener:
        if output == "html":
            from bayplan.planning.picture import picture
            from bayplan.report import html

            drawn = picture(given, seed=seed, runs=runs, group_by=group_by, listener=listener)
            result = drawn.plan
        else:
            result = bayplan.plan(given, seed=seed, runs=runs, group_by=group_by, listener=listener)
    if output == "html":
        write(html.render(drawn))
    elif output == "markdown":
        from bayplan.report import plan_markdown

        write(plan_markdown.render(result))
    elif output == "sarif":
        write(_sarif(result, given))
    else:
        show(result, output, plan_text.render, everything=everything)
    if output != "text":  # text has them on the screen already
        for waiver in result.unused_waivers:
            listener.warn(str(waiver))
    if fail_on != "never" and result.fails(fail_on):
        raise SystemExit(1)


def _sarif(result: "Plan", given: "Inputs") -> str:
    from importlib.metadata import version

    from bayplan.planning.explain import explain
    from bayplan.report import sarif
    from bayplan.results.plan import Location

    first = _first_file(given) or Path("cluster")
    fallback = Location.of(first.name, None, str(first))
    return sarif.render(result, explain(), version=version("bayplan"), root=Path.cwd(), fallback=fallback)


def _first_file(given: "Inputs") -> Path | None:
    named = (given.scenario, *given.apply, given.repo, *given.cluster)
    for path in (Path(item) for item in named if isinstance(item, str)):
        if path.is_file():
            return path
        if inside := [file for file in path.rglob("*") if file.suffix in (".yaml", ".yml", ".json")]:
            return min(inside)
    return None
