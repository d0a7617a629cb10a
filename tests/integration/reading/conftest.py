import importlib
import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from bayplan.cli import main
from conformance.harness import ControlPlane, control_plane, wait_for
from conformance.harness.control_plane import ADMIN
from conformance.harness.kubelet import Stage, stage
from tests import builders
from tests.integration.controller.chart import loopback_certificate
from tests.integration.reading import shop

ROLE = Path(__file__).parents[3] / "deploy" / "reader.yaml"
CERTIFIED = "test"  # the common name in the loopback certificate
_PODS = 13  # of shop.objects(), one of which fits nowhere


class Audited(ControlPlane):
    """Its API server also takes client certificates, and logs what the readers ask for."""

    def _start(self, program, *flags, **options):
        if program == "kube-apiserver":
            self.kubeconfig = self.write_kubeconfig(ADMIN, self.tokens[ADMIN])  # helm makes the certificates
            rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
            policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
            (self.folder / "audit.json").write_text(json.dumps(policy | {"rules": rules}))
            flags += (
                f"--audit-policy-file={self.folder / 'audit.json'}",
                f"--audit-log-path={self.log('audit')}",
                f"--client-ca-file={loopback_certificate(self) / 'ca.crt'}",
            )
        super()._start(program, *flags, **options)

    def requests(self):
        return [json.loads(line) for line in self.log("audit").read_text().split("\n")[:-1]]

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def reader(self, name, without=""):
        """The kubeconfig of a service account with the shipped role, or that role less one resource."""
        role = yaml.safe_load(ROLE.read_text())
        role["rules"] = [rule for rule in role["rules"] if rule["resources"] != [without]]
        role["metadata"]["name"] = name
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
        subjects += [] if without else [{"kind": "User", "name": CERTIFIED}]
        reference = {"kind": "ClusterRole", "name": name, "apiGroup": "rbac.authorization.k8s.io"}
        binding = builders.obj(role["apiVersion"], "ClusterRoleBinding", name, roleRef=reference, subjects=subjects)
        self.apply(role, binding, builders.obj("v1", "ServiceAccount", name))
        return self.write_kubeconfig(name, self.service_account_token("default", name))

    def is_still(self):
        stages = [stage(pod) for pod in self.api.items("Pod", shop.NAMESPACE)]
        sets, (agents,) = (self.api.items(kind, shop.NAMESPACE) for kind in ("StatefulSet", "DaemonSet"))
        reported = sets[0]["status"].get("readyReplicas") == 2 and agents["status"]["numberReady"] == 3
        return reported and sorted(stages, key=str) == [Stage.READY] * (_PODS - 1) + [Stage.UNSCHEDULABLE]


@pytest.fixture(scope="session")
def plane():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(importlib.import_module("conformance.harness.control_plane"), "ControlPlane", Audited)
        with control_plane() as running:
            running.api.create_all(builders.nodes(3))
            running.apply(builders.obj("v1", "Namespace", shop.NAMESPACE), *shop.DEFINITIONS)
            running.kubectl("wait", "--for=condition=Established", "crd", "--all")
            running.apply(*shop.objects())
            wait_for("the pods", running.is_still, pause=0.2)
            yield running


@pytest.fixture(scope="session")
def kubeconfig(plane):
    return plane.reader("bayplan-reader")


@pytest.fixture(scope="session")
def snapshot(plane, kubeconfig):
    out = plane.folder / "snapshot.json.gz"
    assert bayplan("snapshot", "--kubeconfig", kubeconfig, "--out", out).exit_code == 0
    return out


def bayplan(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
