"""Running the same mutate rules through bayplan's evaluator and the real kyverno CLI."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from bayplan.kube.meta import Json
from bayplan.platforms.kyverno import evaluate
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.matching import Request, selects
from bayplan.platforms.kyverno.patterns import like
from bayplan.platforms.kyverno.policy import Rule
from bayplan.platforms.kyverno.scope import Get
from conformance.harness.waiting import HarnessError

FOLDER = Path(__file__).parents[2] / "tests" / "kyverno"
RECORDED = FOLDER / "recorded.json"
FAILS = "the rule fails"
_BATCH = 25  # the CLI's work grows with policies times resources
_BASE_RULE = {
    "name": "rule",
    "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
    "mutate": {"patchStrategicMerge": {"metadata": {"labels": {"selected": "yes"}}}},
}
_BINDING_VALUES = {
    "apiVersion": "cli.kyverno.io/v1alpha1",
    "kind": "Values",
    "metadata": {"name": "values"},
    "subresources": [
        {
            "subresource": {"name": "pods/binding", "kind": "Binding", "version": "v1"},
            "parentResource": {"name": "pods", "kind": "Pod", "version": "v1"},
        }
    ],
}


class Case(NamedTuple):
    title: str
    rule: Json
    resource: Json

    @property
    def name(self) -> str:
        """Also that of its namespace and its Policy, so that one run of the CLI can hold many cases."""
        return self.resource["metadata"]["name"]

    @property
    def target(self) -> Json | None:
        config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"labels": {"rank": "7"}}}
        return _named(config_map, self.name) if "targets" in self.rule["mutate"] else None


def cases() -> list[Case]:
    table = yaml.safe_load((FOLDER / "cases.yaml").read_text())
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {}, "target": {"kind": "Node", "name": "node-a"}}
    found = [(title, rule, table["pod"]) for title, rule in _pod_rules(table)]
    found += [(title, rule, binding) for title, rule in table["bindings"].items()]
    return [case_of(number, *each) for number, each in enumerate(found)]


def case_of(number: int, title: str, rule: Json, resource: Json) -> Case:
    return Case(title, _BASE_RULE | rule, _named(resource, f"case-{number}"))


def no_cluster(path: str) -> Json:
    raise Unsupported(path)


def ours(case: Case, get: Get = no_cluster) -> Any:
    def find(kind: str, namespace: str, name: str) -> list[Json]:
        return [case.target] if case.target and like(case.name, namespace) and like(case.name, name) else []

    rule, request = msgspec.convert(case.rule, Rule), Request(case.resource, {})
    try:
        if not selects(rule, request):
            return {}
        if case.target:
            return _changes(case.target, next(evaluate.mutated_targets(rule, request, get, find), case.target))
        return _changes(case.resource, evaluate.mutated(rule, request, get))
    except RuleError:
        return FAILS


def theirs(program: Path, batch: list[Case], kubeconfig: Path | None = None) -> dict[str, Any]:
    """With a kubeconfig, the resources must be in that cluster. Without, it makes no apiCall and targets no Pod."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "out").mkdir()
        files = {
            "policies.yaml": [_policy(case, reads_cluster=bool(kubeconfig)) for case in batch],
            "resources.yaml": [case.resource for case in batch],
            "targets.yaml": [case.target for case in batch if case.target],
            "values.yaml": [_BINDING_VALUES],
        }
        for name, documents in files.items():
            (folder / name).write_text(yaml.safe_dump_all(documents))
        command = [str(program), "apply", "policies.yaml", "--output=out"]
        command += ["--continue-on-fail", "--policy-report", "--output-format=json"]
        command += ["--cluster", f"--kubeconfig={kubeconfig}"] if kubeconfig else ["--resource=resources.yaml"]
        if batch[0].target:
            command.append("--target-resource=targets.yaml")
        if batch[0].resource["kind"] == "Binding":
            command.append("--values-file=values.yaml")
        environment = {"HOME": temporary, "KUBECONFIG": os.devnull}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        reports = [json.loads(text) for text in re.findall(r'\{"kind":.*', done.stdout)]
        if (done.returncode and not reports) or "skipped" in done.stdout.partition("{")[0].lower():
            raise HarnessError(f"kyverno could not run the cases:\n{done.stdout[:2000]}{done.stderr[-2000:]}")
        results = [result for report in reports for result in report.get("results") or ()]
        failed = {result["policy"].rpartition("/")[2] for result in results if result["result"] == "error"}
        return {
            c.title: FAILS if c.name in failed else _changes(c.target or c.resource, _output(folder, c)) for c in batch
        }


def answers(program: Path, every: list[Case]) -> dict[str, Any]:
    """The CLI's answer to each case, by its title."""
    alone = [case for case in every if _runs_alone(case)]
    together = [case for case in every if case not in alone]
    batches = [together[start : start + _BATCH] for start in range(0, len(together), _BATCH)]
    found: dict[str, Any] = {}
    for batch in batches + [[case] for case in alone]:
        found |= theirs(program, batch)
    return found


def _runs_alone(case: Case) -> bool:
    return bool(case.target) or case.resource["kind"] == "Binding"


def _pod_rules(table: Json) -> Iterator[tuple[str, Json]]:
    for short in table["expressions"]:
        text = "= {{ " + re.sub(r"\bo\.", "request.object.", short) + " }}"
        yield short, {"mutate": {"patchStrategicMerge": {"metadata": {"annotations": {"result": text}}}}}
    for key, operator, value in table["conditions"]:
        condition = {"key": key, "operator": operator, "value": value}
        yield f"{key!r} {operator} {value!r}", {"preconditions": {"all": [condition]}}
    yield from (table["rules"] | table["targets"]).items()


def _policy(case: Case, *, reads_cluster: bool) -> Json:
    """A namespaced one may not have a variable for its targets' namespace, nor read outside its own."""
    metadata = {"name": case.name, "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}
    kind, rule = "ClusterPolicy", case.rule
    if reads_cluster:
        rule = rule | {"match": {"any": [{"resources": {"kinds": ["Pod"], "names": [case.name]}}]}}
    elif not _runs_alone(case):
        kind, metadata = "Policy", metadata | {"namespace": case.name}
    return {"apiVersion": "kyverno.io/v1", "kind": kind, "metadata": metadata, "spec": {"rules": [rule]}}


def _named(resource: Json, name: str) -> Json:
    return resource | {"metadata": resource.get("metadata", {}) | {"name": name, "namespace": name}}


def _output(folder: Path, case: Case) -> Json:
    """The CLI prints the resource again after each policy."""
    paths = sorted((folder / "out").glob(f"{case.name}-mutated*"))
    documents = [each for path in paths for each in yaml.load_all(path.read_text(), yaml.CSafeLoader) if each]
    subject = case.target or case.resource
    return next((each for each in reversed(documents) if each["kind"] == subject["kind"]), subject)


def _changes(before: Json, after: Json) -> Json:
    """The leaves that differ, by path; None for one that is gone."""
    old, new = dict(_leaves(before, "")), dict(_leaves(after, ""))
    return {path: new.get(path) for path in sorted(old | new) if old.get(path) != new.get(path)}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Items with names go by those, since the two merges order them differently."""
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _leaves(each, f"{path}/{key}")
    elif isinstance(value, list) and value:
        for index, each in enumerate(value):
            yield from _leaves(each, f"{path}/{each.get('name', index) if isinstance(each, dict) else index}")
    else:
        yield path, value
