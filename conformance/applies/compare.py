"""Comparing whether bayplan rolls a workload with whether the real apply changes its pod template."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from conformance.harness import Json
from conformance.verdicts import NoAnswerError, Verdict, bayplan, workloads_by_name, write_input


def judge(recording: Json, folder: Path) -> list[Verdict]:
    dump = write_input(folder, recording["name"], _without_failures(recording["dump"]))
    return [verdict for change in recording["changes"] for verdict in _judge_change(dump, change)]


def _without_failures(dump: list[Json]) -> list[Json]:
    """The question is which templates change. A roll shows only in pods, so none may be taken for refused."""
    items = deepcopy(dump)
    for status in (item.get("status", {}) for item in items):
        status["conditions"] = [each for each in status.get("conditions", ()) if each["type"] != "ReplicaFailure"]
    return items


def _judge_change(dump: Path, change: Json) -> Iterator[Verdict]:
    name = f"{dump.stem}-{change['edit']}"
    try:
        plan = bayplan("plan", "-c", dump, "-f", write_input(dump.parent, name, change["manifest"]))
    except NoAnswerError as error:
        yield from (Verdict(f"{name} {workload}", [str(error)]) for workload in change["rolls"])
        return
    records = workloads_by_name(plan["steps"][0])
    for workload, rolls in change["rolls"].items():
        created, deleted, desired = (records[workload][field] for field in ("created", "deleted", "desired"))
        agrees = created == deleted == (desired if rolls else 0)
        problem = f"real {'rolls' if rolls else 'does not roll'}, predicted {created} created and {deleted} deleted"
        yield Verdict(f"{name} {workload}", [] if agrees else [problem])
