"""A cluster, and a folder with the files that the manual's commands name."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from conformance.harness import control_plane
from tests.builders import definition, deployment, node, node_group, obj
from tests.eks.test_max_pods import NEW_TYPE
from tests.gitops.repos import Repo
from tests.manual import ROOT

KINDS = {
    "KubeadmControlPlane": "kubeadmcontrolplanes",
    "MachineDeployment": "machinedeployments",
    "Machine": "machines",
    "TinkerbellMachineTemplate": "tinkerbellmachinetemplates",
    "Hardware": "hardware",
}
WORKERS = {"eks.amazonaws.com/nodegroup": "workers"}


def eksctl(count):
    groups = [{"name": "workers", "instanceType": "m5.large", "desiredCapacity": count}]
    return obj(
        "eksctl.io/v1alpha5", "ClusterConfig", "prod", metadata={"region": "us-west-2"}, managedNodeGroups=groups
    )


FILES = {
    "web.yaml": deployment(replicas=3),
    "manifests/web.yaml": deployment(replicas=3),
    "chart/Chart.yaml": {"apiVersion": "v2", "name": "shop", "version": "1.0.0"},
    "chart/templates/web.yaml": deployment("{{ .Release.Name }}"),
    "groups.yaml": node_group("workers", 1, maxCount=5),
    "new-pool.yaml": node_group("new", 2),
    "cluster.yaml": eksctl(2),
    "cluster-new.yaml": eksctl(3),
    "instance-types.json": {"InstanceTypes": [NEW_TYPE]},
    "pkg/aws/vpc/limits.go": "",
    "zz_generated.pricing_aws.go": 'generated at 2026-07-20 for us-east-1 "m5.large": 0.096',
}


@pytest.fixture(scope="package")
def plane():
    with control_plane() as running:
        running.api.create_all(node(f"node-{z}", zone=f"us-west-2{z}", labels=WORKERS) for z in "ab")
        objects = [definition("example.com", kind, plural, "Namespaced", "v1") for kind, plural in KINDS.items()]
        objects += [obj("v1", "Namespace", "shop"), deployment(replicas=2)]
        running.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(objects))
        running.kubectl("wait", "--for=condition=Established", "crd", "--all")
        running.kubectl("config", "rename-context", "loopback", "prod")
        yield running


def _make_repository(folder):
    repo = Repo(folder)
    repo.write({"clusters/prod/web.yaml": deployment(replicas=2)})
    repo.commit({})
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    repo.write({"clusters/prod/web.yaml": deployment(replicas=3)})


@pytest.fixture
def desk(plane, tmp_path):
    """The options with which to start a command there."""
    for name in ("deploy", "examples", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "examples/eks/subnets.json", tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content) if name.endswith(".json") else yaml.safe_dump(content))
    _make_repository(tmp_path)
    (tmp_path / "dump.json").write_text(plane.kubectl("get", "nodes,deploy,rs,pods", "-o", "json"))
    path = os.pathsep.join([str(Path(sys.executable).parent), str(plane.binaries), os.defpath])
    return {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig)}}
