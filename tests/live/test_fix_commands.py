"""The commands that `fix` prints are for the cluster that it read."""

import os
import shlex

import pytest

import bayplan
from bayplan.live.kubeconfig import find_target
from tests.builders import deployment, nodes
from tests.live.stand_in import stand_in


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stand_in(tmp_path) as server:
        yield server


def test_a_patch_names_the_context_and_the_kubeconfig(api):
    api.add(*nodes(2), deployment(replicas=2, port=80))
    (patch,) = bayplan.fix(bayplan.Inputs(kubeconfig=api.kubeconfig), runs=1).patches
    wanted = ["kubectl", "--context", "test", "--kubeconfig", str(api.kubeconfig), "patch"]
    assert shlex.split(patch.command)[:6] == wanted


def test_several_kubeconfigs_are_named_in_the_environment(api, tmp_path, monkeypatch):
    other = tmp_path / "my contexts"
    other.write_text("{}")
    files = os.pathsep.join([str(other), str(api.kubeconfig)])
    monkeypatch.setenv("KUBECONFIG", files)
    assert shlex.split(find_target().kubectl)[:3] == [f"KUBECONFIG={files}", "kubectl", "--context"]
