"""Asking bayplan, and the result of comparing its answer with the real one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from conformance.harness import Json


@dataclass(frozen=True)
class Verdict:
    name: str
    problems: Sequence[str] = ()
    compared: int = 1  # how many values; with none, the case counts neither way
    left_out: int = 0  # values on which the real cluster disagreed with itself


class NoAnswerError(Exception):
    """bayplan crashed, or refused the input."""


def write_input(folder: Path, name: str, content: Json | list[Json]) -> Path:
    document = {"apiVersion": "v1", "kind": "List", "items": content} if isinstance(content, list) else content
    file = folder / f"{name}.json"
    file.write_text(json.dumps(document))
    return file


def bayplan(*arguments: object) -> Json:
    """The command's JSON output. It runs in this process, since starting Python would take most of the time."""
    from bayplan.cli import main  # recording and the benchmark do without it

    result = CliRunner().invoke(main, [*map(str, arguments), "-o", "json"])
    if result.exit_code not in (0, 1) or not result.stdout:
        raise NoAnswerError(f"exit {result.exit_code}, {result.exception!r}: {result.stderr.strip()[-300:]}")
    answer: Json = json.loads(result.stdout)
    return answer


def workloads_by_name(state: Json) -> dict[str, Json]:
    return {record["ref"].rpartition("/")[2]: record for record in state["workloads"]}
