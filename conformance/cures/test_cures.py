"""Each problem is first seen to be real. Then `fix --write` edits the manifest, and kubectl applies that."""

from contextlib import contextmanager

import pytest

from bayplan import Inputs, fix
from conformance.harness import control_plane, wait_for
from conformance.outcomes.settle import observe, settle
from tests.builders import obj
from tests.fix.cases import CASES
from tests.fix.fixing import saved

_BACKOFF = {"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}  # `settle` waits just longer than this


@pytest.fixture(scope="module")
def plane():
    with control_plane(scheduler_configuration=_BACKOFF) as running:
        yield running


class Trial:
    def __init__(self, plane, namespace, case):
        self.plane, self.namespace, self.case = plane, namespace, case

    def apply(self, file):
        self.plane.kubectl("apply", "-n", self.namespace, "-f", file)
        settle(self.plane, self.namespace, any(each["kind"] == "ResourceQuota" for each in self.case.cluster))
        return observe(self.plane, self.namespace)

    def change(self):
        return self.apply("change.yaml")[self.case.name]

    def cure(self, *pick):
        inputs = Inputs(cluster=["cluster.yaml"], apply=["change.yaml"])
        return fix(inputs, write=True, pick=pick).fixes[0].cure


@pytest.fixture
def running(plane, tmp_path, monkeypatch):
    """A case's cluster, in a namespace of its own, for the length of a `with`."""
    monkeypatch.chdir(tmp_path)

    @contextmanager
    def running(case):
        namespace = plane.api.create(obj("v1", "Namespace", "", metadata={"generateName": "case-"}))["metadata"]["name"]
        trial = Trial(plane, namespace, case)
        plane.api.create_all(each for each in case.cluster if each["kind"] == "Node")
        saved("cluster.yaml", *case.cluster)
        saved("change.yaml", *case.change)
        try:
            if others := [each for each in case.cluster if each["kind"] != "Node"]:
                trial.apply(saved("others.yaml", *others))
            yield trial
        finally:
            for kind in ("Deployment", "DaemonSet", "ReplicaSet"):
                plane.api.delete_all(kind, namespace)
            wait_for(
                "its pods to go", lambda: plane.api.delete_all("Pod", namespace) or not plane.kubelet.pods(namespace)
            )
            plane.api.delete_all("Node")

    return running


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_problem_is_real_and_the_cure_ends_it(running, case):
    with running(case) as trial:
        assert not trial.change()["complete"]
        assert trial.cure().name == case.cure
        assert trial.change()["complete"]
        assert not any(each["pending"] for each in observe(trial.plane, trial.namespace).values())


@pytest.mark.parametrize("pick", ["prefer-role", "prefer-role-recreate"])
def test_as_many_preferred_nodes_are_used_as_the_trade_off_says(running, pick):
    with running(CASES["replicas pinned to too few nodes"]) as trial:
        promise = trial.cure(pick).trade_off
        used = sum(name.startswith("master") for name in trial.change()["nodes"])
        assert f"{used} of 3 preferred nodes" in promise
