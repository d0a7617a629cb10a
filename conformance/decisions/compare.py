"""Comparing `bayplan why` with recorded decisions."""

from collections.abc import Iterator
from pathlib import Path

from conformance.harness import Json
from conformance.verdicts import NoAnswerError, Verdict, bayplan, write_input


def judge(recording: Json, folder: Path) -> list[Verdict]:
    name, observed = recording["name"], recording["observed"]
    try:
        answer = bayplan("why", "-c", write_input(folder, name, recording["state"]))
    except NoAnswerError as error:
        return [Verdict(f"{name} {ref}", [str(error)]) for ref in observed]
    predicted = {pod["ref"]: pod for pod in answer["pods"]}
    return [
        Verdict(f"{name} {ref}", list(differences(real, predicted[ref])) if ref in predicted else ["no answer"])
        for ref, real in observed.items()
    ]


def differences(real: Json, predicted: Json) -> Iterator[str]:
    feasible = {node["name"]: node.get("scores") or {} for node in predicted["nodes"] if node["feasible"]}
    if feasible.keys() != real["feasible"].keys():
        for node in predicted["nodes"]:
            if node["feasible"] != (node["name"] in real["feasible"]):
                yield f"{node['name']}: real says the opposite of {node['reasons'] or 'feasible'}"
        yield from (f"{name}: not listed" for name in real["feasible"].keys() - {n["name"] for n in predicted["nodes"]})
    elif feasible:
        yield from _score_differences(real["feasible"], feasible)
    else:
        yield from _failure_differences(real, predicted)


def _score_differences(real: dict[str, Json], predicted: dict[str, Json]) -> Iterator[str]:
    if len(real) == 1:  # the scheduler does not score a lone feasible node
        return
    for node, scores in real.items():
        for plugin in sorted(scores.keys() | predicted[node].keys()):
            want, got = scores.get(plugin, 0), predicted[node].get(plugin, 0)
            if want != got:
                yield f"{node} {plugin}: real {want}, predicted {got}"


def _failure_differences(real: Json, predicted: Json) -> Iterator[str]:
    sentence = real["message"].split(". ")[0].removesuffix(".") + "."
    if sentence != predicted["message"]:
        yield f"message: real {sentence!r}, predicted {predicted['message']!r}"
    tied = (predicted.get("preemption") or {}).get("candidates", [])
    candidates = [{"node": candidate["node"], "victims": sorted(candidate["victims"])} for candidate in tied]
    if (real["preemption"] or candidates) and real["preemption"] not in candidates:
        yield f"preemption: real {real['preemption']}, predicted {candidates or None}"
