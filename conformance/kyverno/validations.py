"""Running the same validate rules through bayplan's evaluator and the real kyverno CLI."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import msgspec
import yaml

from bayplan.kube.meta import Json
from bayplan.platforms.kyverno import validate
from bayplan.platforms.kyverno.matching import Request
from bayplan.platforms.kyverno.policy import Rule
from conformance.harness.waiting import HarnessError
from conformance.kyverno.cli import FOLDER, no_cluster

# By title.
VALIDATIONS = {json.dumps(each): each for each in yaml.safe_load((FOLDER / "validations.yaml").read_text())}
_POD = yaml.safe_load((FOLDER / "cases.yaml").read_text())["pod"]
_POD["metadata"] |= {"name": "web", "namespace": "default"}


def we_refuse(title: str) -> bool:
    return validate.violation(msgspec.convert(_rule(title), Rule), Request(_POD, {}), no_cluster) is not None


def they_refuse(program: Path) -> dict[str, bool]:
    names = {f"case-{number}": title for number, title in enumerate(VALIDATIONS)}
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "policies.yaml").write_text(yaml.safe_dump_all(_policy(*each) for each in names.items()))
        Path(temporary, "pod.yaml").write_text(yaml.safe_dump(_POD))
        command = [str(program), "apply", "policies.yaml", "--resource=pod.yaml", "--continue-on-fail"]
        command += ["--policy-report", "--output-format=json"]
        environment = {"HOME": temporary, "KUBECONFIG": os.devnull}
        done = subprocess.run(command, cwd=temporary, env=environment, capture_output=True, text=True, check=False)
    results = [each for text in re.findall(r'\{"kind":.*', done.stdout) for each in json.loads(text)["results"]]
    if not results or "skipped" in done.stdout.partition("{")[0].lower():
        raise HarnessError(f"kyverno could not run the cases:\n{done.stdout[:2000]}{done.stderr[-2000:]}")
    refusing = {each["policy"] for each in results if each["result"] in ("fail", "error")}
    return {title: name in refusing for name, title in names.items()}


def _rule(title: str) -> Json:
    return {"name": "rule", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": VALIDATIONS[title]}


def _policy(name: str, title: str) -> Json:
    metadata = {"name": name, "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": metadata,
        "spec": {"rules": [_rule(title)]},
    }
