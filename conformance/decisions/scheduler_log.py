"""Reading a decision from kube-scheduler's verbose log, the only place where it shows its scores."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TextIO

from conformance.harness import HarnessError, Json, wait_for

FLAGS = ("--vmodule=schedule_one=10,default_preemption=5,preemption=5,default_binder=3,binder=4",)
_LINE = re.compile(r'\] "([^"]*)"(.*)')
_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)')


def read_decision(log: TextIO, pod: str) -> Json:
    """The first attempt at `pod` (namespace/name), in the shape that the comparison takes."""
    entries = _entries(log)
    next(fields for text, fields in entries if text == "Attempting to schedule pod" and fields["pod"] == pod)
    feasible: dict[str, Json] = defaultdict(dict)
    victims: dict[str, list[str]] = defaultdict(list)
    decision: Json = {"feasible": {}, "preemption": None}
    # Preemption goes on in another goroutine, so its line may come before the failure's or after it.
    while "message" not in decision or (victims and not decision["preemption"]):
        text, fields = next(entries)
        if text == "Pod is a potential preemption victim on node":
            victims[fields["node"]].append(f"pod/{fields['pod']}")
        elif pod not in (fields.get("pod"), fields.get("preemptor")):
            continue
        elif text == "Plugin scored node for pod":
            feasible[fields["node"]][fields["plugin"]] = int(fields["score"])
        elif text in ("Attempting to bind pod to node", "BindPodVolumes"):
            feasible.setdefault(fields["node"], {})  # a lone feasible node is not scored
        elif text == "Start the preemption asynchronously":
            decision["preemption"] = {"node": fields["node"], "victims": sorted(victims[fields["node"]])}
        elif text == "Unable to schedule pod; no fit; waiting":
            decision["message"] = fields["err"]
        elif text == "Error scheduling pod; retrying":  # the refused binding
            if not feasible:
                raise HarnessError(f"the scheduler failed on {pod}: {fields['err']}")
            return {"feasible": dict(feasible)}
    return decision


def _entries(log: TextIO) -> Iterator[tuple[str, dict[str, str]]]:
    while True:
        line = ""
        while not line.endswith("\n"):
            line += wait_for("the scheduler's decision", log.readline, timeout=60, pause=0.002)
        if match := _LINE.search(line):
            yield match[1], {key: _unquote(value) for key, value in _FIELD.findall(match[2])}


def _unquote(value: str) -> str:
    if not value.startswith('"'):
        return value
    return str(json.loads(value)) if "\\" in value else value[1:-1]
