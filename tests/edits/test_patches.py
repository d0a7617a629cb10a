"""Patches and managers. conformance/patches hands the same kinds of patch to the real kubectl and kustomize."""

import json
import shlex

import pytest
import yaml

from bayplan import inputs
from bayplan.edits import Append, Edit, PathError, Remove, Set, applied, deliver, manager_of
from bayplan.kube.digests import digest
from bayplan.kube.document import Document
from tests.builders import deployment, node_group, obj

POD = ("spec", "template", "spec")


def patch_of(data, *operations):
    (patch,) = deliver([Edit(Document.of(data), operations)]).patches
    return patch


def test_applying_leaves_the_original_alone():
    data = {"a": {"b": [1]}, "c": None}
    operations = [Append(("a", "b"), 2), Append(("a", "b"), 1), Set(("c", "d"), 3), Remove(("x", "y"))]
    assert applied(data, operations) == {"a": {"b": [1, 2]}, "c": {"d": 3}}
    assert data == {"a": {"b": [1]}, "c": None}
    with pytest.raises(PathError, match=r"there is no a\.b\[1\]"):
        applied(data, [Set(("a", "b", 1), 0)])


def test_the_command_survives_a_shell():
    text = "it's $(here) `now`"
    patch = patch_of(deployment(metadata={"namespace": "shop"}), Set(("metadata", "annotations", "a"), text))
    *words, body = shlex.split(patch.command)
    assert words == ["kubectl", "patch", "deployment", "web", "-n", "shop", "-p"]
    assert json.loads(body) == {"metadata": {"annotations": {"a": text}}}
    named = {"name": "web", "namespace": "shop", "annotations": {"a": text}}
    assert yaml.safe_load(patch.text) == {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": named}


def test_a_patch_holds_no_other_variable():
    data = deployment(containers=[{"name": "main", "image": "a", "env": [{"name": "TOKEN", "value": "hunter2"}]}])
    patch = patch_of(data, Append((*POD, "containers", 0, "env"), {"name": "A", "value": "1"}))
    assert patch.data["spec"]["template"]["spec"] == {
        "containers": [{"name": "main", "env": [{"name": "A", "value": "1"}]}]
    }


def test_a_custom_kind_gets_a_merge_patch_and_a_file_kind_no_command():
    thing = obj("example.com/v1", "Thing", "a", spec={"env": [{"name": "a"}], "gone": 1})
    patch = patch_of(thing, Append(("spec", "env"), {"name": "b"}), Remove(("spec", "gone")))
    assert patch.command.startswith("kubectl patch thing.example.com a --type merge -p ")
    assert patch.data["spec"] == {"env": [{"name": "a"}, {"name": "b"}], "gone": None}
    assert patch_of(node_group("a", 1), Set(("spec", "count"), 2)).command == ""


def test_no_command_would_write_a_snapshots_digest_into_the_cluster():
    thing = obj("example.com/v1", "Thing", "a", spec={"groups": [{"key": digest("salt", "text")}]})
    patch = patch_of(thing, Set(("spec", "groups", 0, "size"), 1))
    assert (patch.command, "hides values" in patch.reason) == ("", True)


HELM = {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "shop"}
MANAGERS = {
    "Helm release prod": {"labels": HELM, "annotations": {"meta.helm.sh/release-name": "prod"}},
    "Helm release shop": {"labels": HELM},
    "Argo CD application app": {
        "labels": HELM,
        "annotations": {"argocd.argoproj.io/tracking-id": "app:apps/Deployment:a/b"},
    },
    "Argo CD application shop": {"labels": HELM, "managedFields": [{"manager": "argocd-controller"}]},
    "Flux HelmRelease flux/web": {
        "labels": HELM | {"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "flux"}
    },
    "Flux Kustomization apps": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
    "EKS add-on vpc-cni": {"name": "aws-node", "labels": HELM, "managedFields": [{"manager": "eks"}]},
    "EKS add-on coredns": {"labels": {"eks.amazonaws.com/component": "coredns"}},
    "kOps add-on calico": {"labels": {"addon.kops.k8s.io/name": "calico"}},
    "Installation default": {"labels": HELM, "ownerReferences": [{"kind": "Installation", "name": "default"}]},
    None: {"labels": {"app.kubernetes.io/instance": "shop"}, "managedFields": [{"manager": "kubectl-edit"}]},
}


@pytest.mark.parametrize(("name", "metadata"), MANAGERS.items(), ids=map(str, MANAGERS))
def test_the_outermost_manager_is_named(name, metadata):
    manager = manager_of(Document.of(deployment(metadata=metadata)))
    assert (manager and manager.name) == name


def test_rendered_charts_name_their_template(tmp_path):
    text = "".join(f"---\n{head}{yaml.safe_dump(deployment())}" for head in ("# Source: shop/templates/web.yaml\n", ""))
    (tmp_path / "all.yaml").write_text(text)
    rendered, other = map(manager_of, inputs.read(tmp_path / "all.yaml"))
    assert ("shop/templates/web.yaml" in rendered.advice, other) == (True, None)


def test_a_list_that_goes_whole_does_not_show_its_env_values():
    container = {"name": "main", "env": [{"name": "DB_PASSWORD", "value": "hunter2"}], "resources": {"cpu": 2}}
    custom = obj("example.com/v1", "Cache", "hot", spec={"containers": [container]})
    patch = patch_of(custom, Set(("spec", "containers", 0, "resources", "cpu"), 1))
    assert patch.data["spec"]["containers"][0]["resources"] == {"cpu": 1}
    assert "hunter2" not in patch.text
    assert (patch.command, "put those back first" in patch.reason) == ("", True)
