"""What cluster-autoscaler takes a group's next node to be, and which groups it treats as one."""

import pytest

from tests.autoscalers.builders import added, asked_for
from tests.builders import after, deployment, finding, node, node_group
from tests.eks.builders import managed, self_managed
from tests.machines.builders import machine_deployment

TAG = "k8s.io/cluster-autoscaler/node-template/"
EMPTY = {"desiredCapacity": 0, "minSize": 0, "maxSize": 4, "labels": {"team": "x"}}
PICKY = deployment(nodeSelector={"team": "x"})
BASE = node("base", labels={"pool": "base", "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"})
BALANCE = "--balance-similar-node-groups"


@pytest.mark.parametrize(
    ("config", "grows"),
    [
        (self_managed(**EMPTY), False),
        (self_managed(**EMPTY, tags={f"{TAG}label/team": "x"}), True),
        (self_managed(**EMPTY, tags={f"{TAG}label/team": "x", f"{TAG}taint/only": "batch:NoSchedule"}), False),
        (self_managed(**EMPTY, tags={f"{TAG}label/team": "x", f"{TAG}resources/cpu": "10m"}), False),
        (self_managed(**EMPTY, propagateASGTags=True), True),
        (managed(**EMPTY), True),
    ],
)
def test_an_empty_group_is_known_by_its_tags(config, grows):
    state = after([config, BASE, asked_for()], apply=[PICKY])
    assert added(state) == ({"workers": 1} if grows else {})
    if not grows:
        assert "node-template" in finding(state, "scale-up-blocked").message


def test_a_group_with_a_node_needs_no_tags():
    config = self_managed(**EMPTY | {"desiredCapacity": 1})
    assert added(after([config, asked_for()], apply=[deployment(replicas=2, cpu="1", nodeSelector={"team": "x"})]))


@pytest.mark.parametrize(("capacity", "grows"), [({"cpu": "4", "memory": "8Gi"}, True), ({"cpu": "4"}, False)])
def test_an_empty_machine_deployment_is_known_by_its_annotations(capacity, grows):
    bound, known = "cluster.x-k8s.io/cluster-api-autoscaler-node-group", "capacity.cluster-autoscaler.kubernetes.io"
    group, _ = machine_deployment(replicas=0, infrastructureRef={"kind": "DockerMachineTemplate", "name": "w"})
    annotations = {f"{known}/{name}": amount for name, amount in capacity.items()}
    group["metadata"]["annotations"] = annotations | {f"{bound}-min-size": "0", f"{bound}-max-size": "3"}
    state = after([group, node("other", "10m"), asked_for()], apply=[deployment()])
    assert sum(added(state).values()) == grows


@pytest.mark.parametrize(
    ("flags", "labels", "expected"),
    [
        ([BALANCE], {}, {"a": 3, "b": 1}),
        ([BALANCE, "--balancing-ignore-label=rack"], {"rack": "2"}, {"a": 3, "b": 1}),
    ],
)
def test_similar_groups_are_evened_out(flags, labels, expected):
    groups = [node_group("a", 1, maxCount=9, zones=["a"]), node_group("b", 3, maxCount=9, zones=["b"], labels=labels)]
    assert added(after([*groups, asked_for(*flags)], apply=[deployment(replicas=8, cpu="3")])) == expected


def test_a_similar_group_that_does_not_suit_the_pods_is_left_out():
    groups = [node_group("a", 1, maxCount=9, zones=["a"]), node_group("b", 3, maxCount=9, zones=["b"])]
    web = deployment(replicas=5, cpu="3", nodeSelector={"topology.kubernetes.io/zone": "b"})
    assert added(after([*groups, asked_for(BALANCE)], apply=[web])) == {"b": 2}


@pytest.mark.parametrize("flag", ["--status-taint=held", "--startup-taint=held", "--startup-taint-prefix=he"])
def test_a_taint_that_a_flag_names_is_not_copied(flag):
    old = node("n", labels={"pool": "web"}, taints=[{"key": "held", "effect": "NoSchedule"}])
    assert added(after([old, asked_for(flag, "--nodes=1:3:web")], apply=[deployment()])) == {"web": 1}


@pytest.mark.parametrize(("flags", "expected"), [([], {}), (["--enforce-node-group-min-size"], {"web": 2})])
def test_a_minimum_is_enforced_only_on_request(flags, expected):
    assert added(after([node("n", labels={"pool": "web"}), asked_for("--nodes=3:5:web", *flags)])) == expected
