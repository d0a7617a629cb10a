"""Comparing whether bayplan refuses a request with whether the API server does, and for the same kind of cause."""

from pathlib import Path

from conformance.harness import Json
from conformance.verdicts import NoAnswerError, Verdict, bayplan, write_input

# What the server's message has in it, and what bayplan's then must.
_CAUSES = {
    "ValidatingAdmissionPolicy": "ValidatingAdmissionPolicy",
    "violates PodSecurity": "Pod Security",
    "quota": "quota",
}


def judge(recording: Json, folder: Path) -> list[Verdict]:
    cluster = write_input(folder, recording["name"], recording["cluster"])
    return [_judge_answer(cluster, answer["request"], answer["refusal"]) for answer in recording["answers"]]


def _judge_answer(cluster: Path, request: Json, real: str) -> Verdict:
    name = f"{cluster.stem}-{request['metadata']['name']}"
    try:
        plan = bayplan("plan", "-c", cluster, "-f", write_input(cluster.parent, name, request))
    except NoAnswerError as error:
        return Verdict(name, [str(error)])
    code = "pod-not-created" if request["kind"] == "Pod" else "change-refused"
    predicted = next((each["message"] for each in plan["steps"][0]["findings"] if each["code"] == code), "")
    cause = next((ours for theirs, ours in _CAUSES.items() if theirs in real), "")
    agrees = bool(predicted) == bool(real) and cause in predicted
    return Verdict(name, [] if agrees else [f"real: {real or 'admitted'}; predicted: {predicted or 'admitted'}"])
