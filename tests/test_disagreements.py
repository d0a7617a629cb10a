"""One small case for each way in which bayplan has differed from a real control plane."""

import pytest

from conformance.verdicts import bayplan, write_input
from tests.builders import (
    HOST,
    ZONE,
    after,
    apart,
    budget,
    codes,
    daemon_set,
    deployment,
    finding,
    node,
    obj,
    pod,
    rolling,
    spread,
    state_of,
    stateful_set,
    workload,
)

DRIVER = "disk.example.com"
SURGE = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
URGENT = {"priorityClassName": "system-cluster-critical"}


@pytest.fixture
def why(tmp_path):
    """The decision on the cluster's one pending pod."""
    return lambda *cluster: bayplan("why", "-c", write_input(tmp_path, "cluster", list(cluster)))["pods"][0]


def volume(name, mode="ReadWriteOnce"):
    shared = {"accessModes": [mode], "storageClassName": ""}
    source = {"capacity": {"storage": "1Gi"}, "csi": {"driver": DRIVER, "volumeHandle": name}}
    request = {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    return [
        obj("v1", "PersistentVolume", name, spec=shared | source),
        obj("v1", "PersistentVolumeClaim", name, spec=shared | request),
    ]


def mounting(name, claim, **options):
    return pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": claim}}], **options)


def victims(decision):
    return {each["node"]: sorted(each["victims"]) for each in decision["preemption"]["candidates"]}


def test_the_fit_score_overlooks_the_pod_level_requests_of_the_pod_being_placed(why):
    big = pod("big", cpu=None, resources={"requests": {"cpu": "3", "memory": "12Gi"}})
    scores = why(node("a"), node("b"), big)["nodes"][0]["scores"]
    assert scores["NodeResourcesFit"] == 97  # as for the assumed 100m and 200Mi; 25 with the requests


def test_a_volume_that_two_pods_share_is_detached_only_when_both_are_evicted(why):
    limit = {"drivers": [{"name": DRIVER, "nodeID": "a", "allocatable": {"count": 1}}]}
    cluster = [node("a"), obj("storage.k8s.io/v1", "CSINode", "a", spec=limit), *volume("shared"), *volume("own")]
    cluster += [mounting("one", "shared", on="a"), mounting("two", "shared", on="a")]
    assert victims(why(*cluster, mounting("urgent", "own", priority=10))) == {
        "a": ["pod/default/one", "pod/default/two"]
    }


def test_evicting_any_user_of_a_read_write_once_pod_claim_is_taken_to_free_it(why):
    cluster = [node("a"), node("b"), *volume("sole", "ReadWriteOncePod")]
    cluster += [mounting("one", "sole", on="a"), mounting("two", "sole", on="b", priority=100)]
    assert victims(why(*cluster, mounting("urgent", "sole", priority=10))) == {"a": ["pod/default/one"]}


def test_a_stored_pod_that_names_no_owner_gets_no_default_spread(why):
    orphan = pod("web-1", labels={"app": "web"}, metadata={"uid": "1"})
    decision = why(node("a"), node("b"), workload("ReplicaSet", "web"), orphan)
    assert "PodTopologySpread" not in decision["nodes"][0]["scores"]


def test_quota_freed_by_an_eviction_goes_to_the_evicted_pods_owner_before_one_in_backoff():
    quota = obj("v1", "ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    running = pod("web-1", on="a", labels={"app": "web"})
    state = after([node("a"), node("b"), quota, deployment("web"), running, stateful_set("db")], drain=["a"])
    assert (state_of(state, "web").running, state_of(state, "db").running) == (1, 0)


def test_preemptions_in_one_burst_all_see_the_budget_as_it_was_before_them():
    cluster = [node("a", pods=2), node("b", pods=2), deployment("web", 2), budget("web", maxUnavailable=1)]
    for name in "ab":
        cluster += [
            pod(f"old-{name}", on=name, status={"startTime": "2025-01-01T00:00:00Z"}),
            pod(f"web-{name}", on=name, labels={"app": "web"}, status={"startTime": "2025-01-02T00:00:00Z"}),
        ]
    state = after(cluster, apply=[deployment("urgent", 2, **URGENT)])
    assert (state_of(state, "urgent").running, state_of(state, "web").running) == (2, 0)


def test_a_surging_daemon_set_removes_an_old_pod_that_is_not_ready_without_waiting_for_the_new_one():
    state = after([node("a"), daemon_set(spec=SURGE, cpu="5")], apply=[daemon_set(spec=SURGE, cpu="6")])
    assert state_of(state, "agent").pending == 1


def test_a_pending_pod_that_is_deleted_gives_its_quota_back_once():
    quota = obj("v1", "ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    parallel = {"podManagementPolicy": "Parallel"}
    cluster = [node("a"), quota, stateful_set("db", spec=parallel, cpu="5"), stateful_set("web")]
    state = after(cluster, apply=[stateful_set("db", spec=parallel, cpu="6")])
    assert sum(each.running + each.pending for each in state.workloads) == 1


def test_a_budgets_pods_are_evicted_one_by_one_so_the_second_still_counts_towards_the_spread():
    web = deployment("web", 3, topologySpreadConstraints=spread())
    cluster = [node("a", zone="x"), node("b", zone="y"), web, budget("web", maxUnavailable=2)]
    cluster += [pod(f"web-{number}", on=name, labels={"app": "web"}) for number, name in enumerate("aab")]
    web = state_of(after(cluster, drain=["a"]), "web")
    assert (web.running, web.pending) == (2, 1)


@pytest.mark.parametrize("victim", [deployment("web"), daemon_set("web", spec=SURGE)], ids=["deployment", "surge"])
def test_preempting_for_anti_affinity_never_ends_if_the_replacement_comes_before_the_victim_has_gone(victim):
    state = after([node("a"), victim], apply=[deployment("api", affinity=apart("web"), **URGENT)])
    assert (state_of(state, "api").pending, state_of(state, "web").running) == (1, 1)
    assert "default/web on a again and again" in finding(state, "does-not-settle").message


@pytest.mark.parametrize(
    "victim",
    [daemon_set("web"), stateful_set("web"), deployment("web", affinity=apart("api"))],
    ids=["daemon set", "stateful set", "matching rule"],
)
def test_preempting_for_anti_affinity_ends_if_the_replacement_waits_or_keeps_away(victim):
    state = after([node("a"), victim], apply=[deployment("api", affinity=apart("web"), **URGENT)])
    assert (state_of(state, "api").running, state_of(state, "web").pending) == (1, 1)
    assert "does-not-settle" not in codes(state)


def test_preempting_for_a_spread_over_other_pods_is_cut_short():
    only_x = {"nodeSelector": {ZONE: "x"}}
    counting_all = spread("web", nodeAffinityPolicy="Ignore")
    api = deployment("api", topologySpreadConstraints=counting_all, **only_x, **URGENT)
    state = after([node("a", zone="x"), node("b", zone="y"), deployment("web", 2, **only_x)], apply=[api])
    assert state_of(state, "api").pending == 1
    assert finding(state, "does-not-settle").object == "deployment/default/api"


def test_a_daemon_set_does_not_roll_while_one_of_its_pods_is_refused():
    quota = obj("v1", "ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    agent = state_of(after([node("a"), node("b"), quota, daemon_set(cpu="5")], apply=[daemon_set()]), "agent")
    assert (agent.running, agent.pending) == (0, 1)


@pytest.mark.parametrize(("others_cpu", "left"), [("4", {"b": 1}), ("1m", {"a": 1})], ids=["all run", "one is stuck"])
def test_a_surging_daemon_set_leaves_a_tainted_node_once_the_others_have_their_pods(others_cpu, left):
    tainted = node("a", taints=[{"key": "repair", "effect": "NoSchedule"}])
    cluster = [tainted, node("b", cpu=others_cpu), daemon_set(spec=SURGE), pod("old", "a", {"app": "agent"})]
    assert state_of(after(cluster, apply=[daemon_set(spec=SURGE, image="app:2")]), "agent").nodes == left


def test_a_rollouts_first_pod_is_placed_while_the_old_ones_still_count_towards_the_spread():
    def web(image):
        return deployment("web", 1, rolling(1, 1), image=image, topologySpreadConstraints=spread())

    cluster = [node("a", cpu="64", memory="256Gi", zone="x"), node("b", cpu="1", zone="y"), web("app:1")]
    assert state_of(after(cluster), "web").nodes == {"a": 1}
    assert state_of(after(cluster, apply=[web("app:2")]), "web").nodes == {"b": 1}


def test_a_victim_that_is_still_terminating_does_not_wake_its_pending_siblings():
    barred = node("b", taints=[{"key": "dedicated", "effect": "NoSchedule"}])
    db = stateful_set("db", 3, {"podManagementPolicy": "Parallel"}, topologySpreadConstraints=spread("db", HOST))
    state = after([node("a"), barred, db], apply=[deployment("api", affinity=apart("db"), **URGENT)])
    assert (state_of(state, "api").running, state_of(state, "db").running) == (1, 0)
