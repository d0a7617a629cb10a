import pytest

from bayplan import InputError
from tests.builders import (
    ZONE,
    after,
    budget,
    codes,
    deployment,
    finding,
    node,
    node_group,
    nodes,
    obj,
    plan,
    pod,
    spread,
    state_of,
    stateful_set,
)

UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


def web_on(*homes, unready=()):
    pods = [pod(f"w{i}", on, {"app": "web"}, status=UNREADY if i in unready else None) for i, on in enumerate(homes)]
    return [deployment(replicas=len(homes)), *pods]


@pytest.mark.parametrize(
    ("budgets", "unready", "drained", "lowest"),
    [
        ([], (), True, 1),
        ([budget(maxUnavailable=1)], (), True, 2),
        ([budget(minAvailable="100%")], (), False, 3),
        ([budget(minAvailable=1), budget(name="other", minAvailable=1)], (), False, 3),
        ([budget(maxUnavailable=1)], (2,), False, 2),
        ([budget(minAvailable=2)], (0,), True, 2),
        ([budget(minAvailable=2)], (0, 1), False, 1),
        ([budget(minAvailable=2, unhealthyPodEvictionPolicy="AlwaysAllow")], (0, 1), True, 1),
    ],
)
def test_a_drain_goes_as_far_as_budgets_allow(budgets, unready, drained, lowest):
    state = after([*nodes(2), *web_on("n1", "n1", "n2", unready=unready), *budgets], drain=["n1"])
    assert state.drained == {"n1": drained}
    assert state_of(state, "web").lowest_available == lowest
    assert ("drain-blocked" in codes(state)) != drained


def test_a_drain_blocks_once_replacements_have_nowhere_to_go():
    state = after([*nodes(1), *web_on("n1", "n1"), budget(maxUnavailable=1)], drain=["n1"])
    assert "1 replacement cannot be placed" in finding(state, "drain-blocked").message


def test_a_drain_loses_a_bare_pod_and_leaves_a_static_one():
    static = pod("etcd", "n1", metadata={"annotations": {"kubernetes.io/config.mirror": "x"}})
    state = after([*nodes(2), pod("bare", "n1"), static], drain=["n1"])
    assert (state_of(state, "bare").running, state_of(state, "etcd").running) == (0, 1)
    assert finding(state, "pod-lost").object == "pod/default/bare"


def test_a_failed_zone_still_counts_for_spread():
    web = deployment(replicas=6, topologySpreadConstraints=spread())
    state = after([node_group("g", 3, zones=["a", "b", "c"]), web], fail=[f"{ZONE}=a"])
    assert (state_of(state, "web").running, state_of(state, "web").pending) == (4, 2)
    assert any("the spread counts a" in line for line in finding(state, "unschedulable").details)


@pytest.mark.parametrize("cluster", [[node_group("g", 1)], [node("n1", labels={"eks.amazonaws.com/nodegroup": "g"})]])
def test_resizing_a_group_or_a_pool_places_what_was_pending(cluster):
    result = plan([*cluster, deployment(replicas=3, cpu="3")], resize={"g": 3})
    assert (state_of(result.start, "web").pending, state_of(result.steps[0], "web").pending) == (2, 0)
    assert [(pool.name, pool.added) for pool in result.steps[0].pools] == [("g", 2)]


def test_shrinking_a_group_drains_its_newest_nodes():
    state = after([node_group("g", 3), deployment(replicas=3)], resize={"g": 1})
    assert state_of(state, "web").nodes == {"g-1": 3}
    assert state.drained == {"g-2": True, "g-3": True}


def test_replacing_nodes_keeps_their_zones_and_moves_every_pod():
    cluster = [node("a1", zone="a"), node("b1", zone="b"), deployment(replicas=2, topologySpreadConstraints=spread())]
    state = after([*cluster, budget(maxUnavailable=1)], replace=["a1", "b1"])
    assert state_of(state, "web").nodes == {"workers-new1": 1, "workers-new2": 1}
    assert state_of(state, "web").lowest_available == 1


def test_a_node_group_of_a_new_size_gets_new_nodes():
    state = after([node_group("g", 2, cpu="1"), deployment(cpu="2")], apply=[node_group("g", 2, cpu="4")])
    assert state_of(state, "web").running == 1
    assert [(pool.added, pool.removed) for pool in state.pools] == [(2, 2)]


CLAIMS = {
    "volumeClaimTemplates": [
        {
            "metadata": {"name": "data"},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        }
    ]
}
DISKS = obj(
    "storage.k8s.io/v1",
    "StorageClass",
    "disks",
    metadata={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    provisioner="disks.example.com",
    volumeBindingMode="WaitForFirstConsumer",
    allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["a", "b"]}]}],
)


def test_a_provisioned_volume_ties_its_pod_to_the_zone_of_its_first_node():
    cluster = [*(node(zone, zone=zone) for zone in "abc"), DISKS, stateful_set(spec=CLAIMS)]
    (home,) = state_of(after(cluster), "db").nodes
    assert home in "ab"
    stranded = finding(after(cluster, drain=[home]), "unschedulable")
    assert f"the volume of claim data-db-0 needs {ZONE}={home}" in stranded.message


def test_a_sketch_assumes_storage_and_says_so_but_written_nodes_do_not():
    sketched = plan([node_group("g", 1)], apply=[stateful_set(spec=CLAIMS)])
    assert state_of(sketched.steps[0], "db").running == 1
    assert [gap.object for gap in sketched.not_modelled] == ["statefulset/default/db"]
    assert (
        "has no storage class" in finding(after(nodes(1), apply=[stateful_set(spec=CLAIMS)]), "unschedulable").message
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"drain": ["n11"]}, "did you mean n1?"),
        ({"cordon": ["pool=("]}, "is not a label selector"),
        ({"scale": {"deploy/wbe": 1}}, "did you mean deployment/default/web?"),
        ({"restart": ["web"]}, "is not a reference"),
        ({"resize": {"nope": 1}}, "there are: workers"),
        ({"taint": [("n1", "x:Never")]}, "is not a taint"),
        ({"delete": ["pdb/web"]}, "is not in the cluster"),
    ],
)
def test_a_change_that_names_nothing_is_bad_input(change, cause):
    with pytest.raises(InputError) as caught:
        plan([*nodes(1), deployment()], **change)
    assert cause in str(caught.value)


def test_pods_stuck_terminating_on_a_failed_node_stop_holding_back_a_spread():
    in_x = {"nodeSelector": {ZONE: "x"}, "topologySpreadConstraints": spread("old", nodeAffinityPolicy="Ignore")}
    cluster = [node("a", zone="x"), node("b", zone="x"), node("c", zone="y"), deployment(**in_x)]
    cluster += [pod(name, "a", {"app": "old"}) for name in ("one", "two")]
    assert state_of(after(cluster), "web").pending == 1
    assert state_of(after(cluster, fail=["a"]), "web").nodes == {"b": 1}
