"""The command: record or replay, compare, and print a table."""

import sys
import tempfile
from pathlib import Path

import click

from conformance import recordings
from conformance.harness import HarnessError, Json
from conformance.suites import SUITES, Suite, Tally

_FOLDER = click.Path(file_okay=False, path_type=Path)
_PROBLEMS_SHOWN = 3


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SUITES)), metavar="[SUITE]...")
@click.option("--full", is_flag=True, help="Run the published sizes, not the slice of a few minutes.")
@click.option("--first-seed", default=0, help="Start from this seed, to meet new cases.")
@click.option("--seeds", type=click.IntRange(min=1), help="Use this many seeds in each suite.")
@click.option("--save", type=_FOLDER, help="Save what the real cluster did in this folder.")
@click.option("--replay", type=_FOLDER, help="Compare with the recordings in this folder. Needs no binaries.")
@click.option("--inputs", type=_FOLDER, help="Keep the files given to bayplan in this folder, for debugging.")
def main(
    names: tuple[str, ...],
    full: bool,
    first_seed: int,
    seeds: int | None,
    save: Path | None,
    replay: Path | None,
    inputs: Path | None,
) -> None:
    """Compare with real Kubernetes. SUITE is decisions, sampling, outcomes, applies or admission (default: all).

    Exits with 1 if a suite is below its target, and with 2 if it could not be run.
    """
    tallies = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = inputs or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in names or SUITES:
            suite = SUITES[name]
            count = seeds or (suite.full_seeds if full else suite.slice_seeds)
            try:
                if replay:
                    cases = recordings.load(replay, name)
                else:
                    cases = _record(name, suite, range(first_seed, first_seed + count), folder)
                if save:
                    recordings.save(save, name, cases)
            except (HarnessError, OSError) as error:
                click.echo(f"error: {error}", err=True)
                sys.exit(2)
            tallies[name] = Tally([verdict for case in cases for verdict in suite.judge(case, folder)])
            _print_disagreements(tallies[name])
    _print_table(tallies)
    sys.exit(not all(tally.meets(SUITES[name].target_percent) for name, tally in tallies.items()))


def _record(name: str, suite: Suite, seeds: range, folder: Path) -> list[Json]:
    with click.progressbar(suite.record(seeds), len(seeds), f"Recording {name}", file=sys.stderr) as progress:
        cases = {case["name"]: case for case in progress}
    if suite.look_again:
        doubted = [case for case in cases.values() if any(verdict.problems for verdict in suite.judge(case, folder))]
        if doubted:
            click.echo(f"Running {len(doubted)} of them some more", err=True)
            cases |= {case["name"]: case for case in suite.look_again(doubted)}
    return list(cases.values())


def _print_disagreements(tally: Tally) -> None:
    for verdict in tally.verdicts:
        if verdict.problems:
            click.echo(f"{verdict.name}: {'; '.join(verdict.problems[:_PROBLEMS_SHOWN])}")


def _print_table(tallies: dict[str, Tally]) -> None:
    click.echo(f"\n{'Suite':<10} {'Agree':>6} {'Of':>6} {'Share':>8} {'Target':>7}  Left out")
    for name, tally in tallies.items():
        share, target = tally.agreed / (tally.judged or 1), SUITES[name].target_percent
        row = f"{name:<10} {tally.agreed:>6} {tally.judged:>6} {share:>8.2%} {target:>6}%  {tally.left_out()}"
        click.echo(row.rstrip())


if __name__ == "__main__":
    main()
