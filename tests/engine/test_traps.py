"""What a change leaves for later is a warning, in the step that sets it."""

import pytest

from tests.builders import (
    HOST,
    ZONE,
    after,
    budget,
    codes,
    daemon_set,
    deployment,
    finding,
    node,
    nodes,
    spread,
)
from tests.eks.builders import cluster_config
from tests.engine.test_starting import database, reads, secret, storage_class

BLOCKS = "budget-blocks-evictions"


@pytest.mark.parametrize(
    ("spec", "blocks"),
    [
        ({"maxUnavailable": 0}, True),
        ({"minAvailable": 4}, True),
        ({"minAvailable": "80%"}, True),
        ({"minAvailable": "75%"}, False),
        ({"minAvailable": 3}, False),
        ({"maxUnavailable": "1%"}, False),
    ],
)
def test_a_budget_that_allows_no_eviction(spec, blocks):
    state = after([*nodes(2), deployment(replicas=4)], apply=[budget(**spec)])
    assert codes(state) == ({BLOCKS} if blocks else set())


def test_fewer_replicas_use_up_a_budgets_slack():
    state = after([*nodes(2), deployment(replicas=3), budget(minAvailable=2)], scale={"deploy/web": 2})
    assert "needs 2 ready of 2" in finding(state, BLOCKS).message


def test_a_budget_that_blocked_before_or_blocks_nothing_is_quiet():
    assert not codes(after([*nodes(2), deployment(replicas=2), budget(minAvailable=2)], restart=["deploy/web"]))
    assert not codes(after([*nodes(2), daemon_set()], apply=[budget("agent", maxUnavailable=0)]))
    assert not codes(after(nodes(2), apply=[budget("nobody", maxUnavailable=0)]))
    assert not codes(after([*nodes(2), deployment(replicas=2), budget(minAvailable=1)], scale={"deploy/web": 0}))


def test_overlapping_budgets():
    cluster, second = [*nodes(2), deployment(replicas=3), budget(maxUnavailable=1)], budget(name="b", minAvailable=1)
    assert "budgets b and web" in finding(after(cluster, apply=[second]), "budgets-overlap").message
    assert not codes(after([*cluster, second], scale={"deploy/web": 4}))


def test_a_storage_class_deleted_in_use():
    cluster = [*nodes(1), storage_class("disk.csi.example.com")]
    assert not codes(after(cluster, delete=["sc/fast"]))
    state = after([*cluster, database()], delete=["sc/fast"])
    assert "statefulset/default/db" in finding(state, "storage-class-removed-in-use").message


@pytest.mark.parametrize(
    "change", [{"delete": ["secret/login"]}, {"apply": [secret(token="a")]}, {"apply": [secret() | {"stringData": {}}]}]
)
def test_a_secret_or_key_that_goes_while_needed(change):
    cluster = [*nodes(1), secret(), reads()]
    state = after(cluster, **change)
    assert (codes(state), state.changes[0].effect) == ({"config-removed-in-use"}, "simulated")
    assert codes(after(cluster, restart=["deploy/api"], **change)) == {"config-missing"}


@pytest.mark.parametrize("new", [secret(password="other"), secret(password="hunter2", unused="a")])
def test_values_and_unused_keys_have_no_effect(new):
    state = after([*nodes(1), secret(), reads()], apply=[new])
    assert (codes(state), state.changes[0].effect) == (set(), "none")


def test_a_secret_that_is_pruned_from_a_cluster_that_shows_none():
    assert codes(after([*nodes(1), reads()], previous=[secret(), reads()], apply=[reads()])) == {
        "config-removed-in-use"
    }


NOWHERE = "next-pod-unschedulable"


@pytest.mark.parametrize(
    "change", [{"apply": [node("n1", labels={"disk": "hdd"})]}, {"taint": [("n1", "a=b:NoSchedule")]}]
)
def test_a_label_or_taint_leaves_the_next_pod_nowhere(change):
    cluster = [node("n1", labels={"disk": "ssd"}), node("n2"), deployment(nodeSelector={"disk": "ssd"})]
    assert codes(after(cluster, **change)) == {NOWHERE}
    assert NOWHERE not in codes(after([*cluster, node("n3", labels={"disk": "ssd"})], **change))


def test_a_cordon_is_no_trap():
    assert not codes(after([node("n1"), deployment()], cordon=["n1"]))


def test_a_fargate_profile_that_stops_selecting_a_workload():
    def profile(*namespaces):
        selectors = [{"namespace": name} for name in namespaces]
        return cluster_config(fargateProfiles=[{"name": "p", "selectors": selectors}])

    cluster = [profile("default"), deployment()]
    assert "fargate-scheduler" in finding(after(cluster, apply=[profile("shop")]), NOWHERE).message
    assert NOWHERE not in codes(after([*cluster, node("n1")], apply=[profile("shop")]))
    assert NOWHERE not in codes(after(cluster, apply=[profile("default", "shop")]))


SOFT = spread(key=HOST, whenUnsatisfiable="ScheduleAnyway")
AWAY = {"weight": 1, "podAffinityTerm": {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "web"}}}}


@pytest.mark.parametrize(
    "rule",
    [
        {"topologySpreadConstraints": SOFT},
        {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [AWAY]}}},
    ],
)
def test_replicas_that_end_on_one_node(rule):
    web, lopsided = deployment(replicas=3, cpu="500m", **rule), [node("n1"), node("n2", cpu="100m")]
    assert "end on n1" in finding(after(lopsided, apply=[web]), "replicas-not-spread").message
    assert not codes(after(nodes(2), apply=[web]))
    assert not codes(after(nodes(1), apply=[web]))
    assert not codes(after([*lopsided, web], restart=["deploy/web"]))


def test_a_scale_down_ignores_a_hard_spread():
    cluster = [node("a1", zone="a"), *nodes(3, "b", cpu="1", zone="b")]
    state = after(
        [*cluster, deployment(replicas=6, cpu="1", topologySpreadConstraints=spread())], scale={"deploy/web": 3}
    )
    assert ZONE in finding(state, "replicas-not-spread").message
