"""Each patch must do to the object what the edit does: as a command, as a patch file, and in a kustomization."""

import os
import subprocess

import pytest
import yaml

from bayplan.edits import Append, Edit, NewObject, Remove, Set, applied, deliver
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from conformance.harness import wait_for
from tests.builders import (
    HOST,
    ZONE,
    budget,
    daemon_set,
    definition,
    deployment,
    obj,
    prefers,
    priority_class,
    rolling,
    spread,
)

POD = ("spec", "template", "spec")
SPREAD = (*POD, "topologySpreadConstraints")
TERMS = (*POD, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
OFF_FARGATE = {"key": "eks.amazonaws.com/compute-type", "operator": "NotIn", "values": ["fargate"]}
RECREATE = [Set(("spec", "strategy"), {"type": "Recreate"})]
CONTAINERS = [{"name": name, "image": "a", "env": [{"name": key, "value": "1"} for key in "AB"]} for name in "ab"]
THING = obj("example.com/v1", "Thing", "a", spec={"groups": [{"name": "a"}, {"name": "b"}], "gone": 1})
CRD = definition("example.com", "Thing", "things", "Namespaced", "v1")


def two_terms():
    terms = [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in "ab"]
    return applied(daemon_set(), [Set(TERMS, terms)])


CASES = {
    "every term": (two_terms(), [Append((*TERMS, index, "matchExpressions"), OFF_FARGATE) for index in (0, 1)]),
    "a selector becomes a preference": (
        deployment(nodeSelector={"role": "a", "os": "b"}),
        [Remove((*POD, "nodeSelector", "role")), Set((*POD, "affinity"), prefers("role", "a"))],
    ),
    "Recreate": (deployment(spec=rolling(1, 0)), RECREATE),
    "Recreate in place of the default": (deployment(), RECREATE),
    "one of two constraints": (
        deployment(topologySpreadConstraints=spread(key=ZONE) + spread(key=HOST)),
        [Set((*SPREAD, 1, "nodeTaintsPolicy"), "Honor")],
    ),
    "two constraints on one key": (
        deployment(topologySpreadConstraints=spread(minDomains=3) + spread(whenUnsatisfiable="ScheduleAnyway")),
        [Remove((*SPREAD, 0, "minDomains"))],
    ),
    "a constraint is softened": (
        deployment(topologySpreadConstraints=spread()),
        [Set((*SPREAD, 0, "whenUnsatisfiable"), "ScheduleAnyway")],
    ),
    "variables": (
        daemon_set(containers=CONTAINERS),
        [
            Append((*POD, "containers", 1, "env"), {"name": "C", "value": "true"}),
            Remove((*POD, "containers", 1, "env", 0)),
        ],
    ),
    "a host port": (deployment(port=80), [Remove((*POD, "containers", 0, "ports", 0, "hostPort"))]),
    "awkward text": (deployment(), [Set(("metadata", "annotations", "a"), 'it\'s "$HOME" `x`\nno: é')]),
    "a budget": (budget(minAvailable=1), [Set(("spec", "maxUnavailable"), 1), Remove(("spec", "minAvailable"))]),
    "a custom kind": (THING, [Set(("spec", "groups", 1, "size"), 0), Remove(("spec", "gone"))]),
}
each_case = pytest.mark.parametrize("title", CASES)


def prepared(title, suffix=""):
    """The object under a name of its own, its patch, and what it should become."""
    data, operations = CASES[title]
    data = applied(
        data, [Set(("metadata",), {"name": f"case-{list(CASES).index(title)}{suffix}", "namespace": "default"})]
    )
    edit = Edit(Document.of(data), tuple(operations))
    (patch,) = deliver([edit]).patches
    return data, patch, edit.data


def essence(data):
    """Items with names go by those, since a merge may put the ones that it touches first."""

    def by_name(value):
        if isinstance(value, dict):
            return {key: by_name(item) for key, item in value.items()}
        if isinstance(value, list) and value and all(value_at(item, ("name",)) for item in value):
            return {item["name"]: by_name(item) for item in value}
        return value

    annotations = data["metadata"].get("annotations", {})
    return by_name(data["spec"]), annotations.get("a")


def create(plane, data, *flags):
    return yaml.safe_load(plane.kubectl("create", "-f", "-", "-o", "yaml", *flags, stdin=yaml.safe_dump(data)))


def in_a_shell(plane, command, home):
    environment = {"PATH": f"{plane.binaries}:{os.defpath}", "KUBECONFIG": str(plane.kubeconfig), "HOME": str(home)}
    done = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def custom_kind(plane):
    create(plane, CRD)
    wait_for("the custom kind", lambda: "things" in plane.kubectl("api-resources", "--api-group=example.com"))


@each_case
def test_kubectl_takes_the_command_and_the_file(plane, title, tmp_path):
    data, patch, wanted = prepared(title)
    wanted = create(plane, wanted, "--dry-run=server")
    create(plane, data)
    (tmp_path / "patch.yaml").write_text(patch.text)
    flags = ["--type", patch.type, "--patch-file", str(tmp_path / "patch.yaml"), "--dry-run=server", "-o", "yaml"]
    by_file = plane.kubectl("patch", data["kind"], data["metadata"]["name"], *flags)
    assert essence(yaml.safe_load(by_file)) == essence(wanted)
    assert essence(yaml.safe_load(in_a_shell(plane, f"{patch.command} -o yaml", tmp_path))) == essence(wanted)
    assert "(no change)" in in_a_shell(plane, patch.command, tmp_path)


@each_case
def test_kustomize_takes_the_file(plane, title, tmp_path):
    data, patch, wanted = prepared(title)
    (tmp_path / "base.yaml").write_text(yaml.safe_dump(data))
    (tmp_path / "patch.yaml").write_text(patch.text)
    (tmp_path / "kustomization.yaml").write_text("resources: [base.yaml]\npatches: [{path: patch.yaml}]\n")
    assert essence(yaml.safe_load(in_a_shell(plane, f"kustomize build {tmp_path}", tmp_path))) == essence(wanted)


def test_a_new_object_is_created(plane, tmp_path):
    (patch,) = deliver([NewObject(priority_class("agents", 1000, description="$HOME\nEOF"))]).patches
    in_a_shell(plane, patch.command, tmp_path)
    assert plane.kubectl("get", "priorityclass", "agents", "-o", "jsonpath={.description}") == "$HOME\nEOF"
