"""Comparing `bayplan plan` with recorded runs, on the values that all the runs share."""

from pathlib import Path

from conformance.harness import Json
from conformance.verdicts import NoAnswerError, Verdict, bayplan, workloads_by_name, write_input


def judge(recording: Json, folder: Path) -> list[Verdict]:
    name, runs = recording["name"], [_values(run) for run in recording["runs"]]
    try:
        plan = bayplan("plan", "-s", write_input(folder, name, recording["scenario"]))
    except NoAnswerError as error:
        return [Verdict(name, [str(error)])]
    if len(runs) < 2:  # nothing to tell luck from law by; bayplan only had to come to an end
        return [Verdict(name, compared=0)]
    certain = {key: value for key, value in runs[0].items() if all(run[key] == value for run in runs)}
    predicted = _values([_as_observed(state) for state in plan["steps"]])
    problems = [
        f"{key}: real {value} in {len(runs)} runs, predicted {predicted.get(key)}"
        for key, value in certain.items()
        if predicted.get(key) != value
    ]
    return [Verdict(name, problems, compared=len(certain), left_out=len(runs[0]) - len(certain))]


def _as_observed(state: Json) -> Json:
    workloads = {name: w | {"complete": w["rollout"] == "complete"} for name, w in workloads_by_name(state).items()}
    return {"workloads": workloads, "drained": state.get("drained") or {}}


def _values(steps: list[Json]) -> Json:
    values: Json = {}
    for number, step in enumerate(steps, 1):
        for name, counts in step["workloads"].items():
            values |= {f"step {number} {name} {field}": counts[field] for field in ("running", "pending", "complete")}
        values |= {f"step {number} {node} drained": done for node, done in step["drained"].items()}
    return values
