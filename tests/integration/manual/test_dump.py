"""The dump script, on a cluster that has one add-on's kinds and lacks the others."""

import json
import subprocess

from bayplan import inputs
from tests.builders import definition, obj


def test_the_dump_has_the_custom_kinds_and_config_maps_that_exist(plane, desk):
    status = obj("v1", "ConfigMap", "cluster-autoscaler-status")
    status["metadata"]["namespace"] = "kube-system"
    pools = definition("karpenter.sh", "NodePool", "nodepools", "Cluster", "v1")
    added = [pools, status, obj("karpenter.sh/v1", "NodePool", "general")]
    for each in added:
        plane.kubectl("apply", "-f", "-", stdin=json.dumps(each))
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    subprocess.run(["sh", "deploy/dump.sh"], check=True, **desk)
    for each in reversed(added):
        plane.kubectl("delete", "-f", "-", stdin=json.dumps(each))
    found = {(document.kind, document.name) for document in inputs.read(desk["cwd"] / "dump.json")}
    assert {
        ("Node", "node-a"),
        ("NodePool.karpenter.sh", "general"),
        ("ConfigMap", status["metadata"]["name"]),
    } <= found
