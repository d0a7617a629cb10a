"""What makes the engine quick changes no answer, and a search with no natural end has a stated one."""

import gc
import os
import weakref

import pytest

import bayplan
from bayplan.cluster import state
from bayplan.cluster.buckets import Buckets
from bayplan.kube.document import Document
from bayplan.planning import capacity, workers
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import advance, load
from bayplan.platforms.autoscalers import templates
from bayplan.scheduler.kernel import library
from bayplan.simulation import what_if
from tests.autoscalers.builders import added, asked_for, node_pool
from tests.builders import after, apart, deployment, finding, node, node_group, nodes, pod, prefers, spread


def cluster_of(objects):
    return load([Document.of(each) for each in objects])


@pytest.mark.parametrize(("size", "seed"), [(7, 0), (7, 1), (130, 2), (1100, 3)])
def test_a_run_of_pods_ends_up_as_it_would_one_by_one(size, seed, monkeypatch):
    machines = [node(f"n{n}", cpu=str(2 + n % 3), zone="abc"[n % 3], labels={"tier": "xy"[n % 2]}) for n in range(size)]
    given = cluster_of(
        [
            *machines,
            deployment("plain", 40, cpu="300m"),
            deployment("even", 20, topologySpreadConstraints=spread("even")),
            deployment("lone", 12, affinity=apart("lone")),
            deployment("picky", 25, cpu="700m", affinity=prefers("tier", "x")),
            deployment("port", 9, port=80),
        ]
    )

    def outcome():
        cluster = advance(given, None, seed, Listener()).cluster
        pods = [(each.name, each.node, each.missed_preference, each.ready_since) for each in cluster.pods]
        return pods, cluster.requested("cpu").tolist(), sorted(cluster.pods.unbound)

    together = outcome()
    monkeypatch.setattr(state, "_WORTH_BULK", 1000)
    monkeypatch.setattr(library, "AVAILABLE", False)
    assert together == outcome()


def test_forked_buckets_keep_their_order_and_never_see_each_others_edits():
    parent = Buckets()
    parent.edit("a")[1] = parent.edit("b")[2] = "old"
    first, second = parent.fork(), parent.fork()
    first.edit("c")[3] = first.edit("a")[1] = "first"
    parent.edit("b").clear()
    assert list(first.fork().items()) == [("a", {1: "first"}), ("b", {2: "old"}), ("c", {3: "first"})]
    assert list(second.items()) == [("a", {1: "old"}), ("b", {2: "old"})]
    assert (len(first), len(parent), parent["b"], parent["c"], "c" in parent) == (3, 2, {}, {}, False)


def test_live_pods_share_a_class_though_each_mounts_its_own_token():
    owner = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}]}
    pods = [pod(f"web-{n}", "n1", metadata=owner) for n in range(3)]
    for number, each in enumerate(pods):
        name = f"kube-api-access-{number}"
        each["spec"]["volumes"] = [{"name": name, "projected": {"sources": []}}]
        each["spec"]["containers"][0]["volumeMounts"] = [{"name": name, "mountPath": "/token"}]
    assert len({each.cls for each in cluster_of([*nodes(1), *pods]).pods}) == 1


def test_a_remembered_search_of_workloads_follows_their_templates():
    def is_new(workload):
        return workload.spec.template.spec.containers[0].image == "app:2"

    old, new = cluster_of([deployment()]), cluster_of([deployment(image="app:2")])
    assert not old.workloads.where(is_new)
    fork = what_if.WhatIf(old).cluster
    (ref,) = new.workloads
    fork.workloads[ref] = new.workloads[ref]
    assert (len(fork.workloads.where(is_new)), len(old.workloads.where(is_new))) == (1, 0)
    del fork.workloads[ref]
    assert not fork.workloads.where(is_new)


def test_why_can_leave_out_the_nodes_that_refuse_a_pod_and_still_sums_them_up():
    inputs = bayplan.Inputs(cluster=[*nodes(3), pod("big", cpu="9")])
    (full,), (brief,) = bayplan.why(inputs).pods, bayplan.why(inputs, every_node=False).pods
    assert (len(full.nodes), brief.nodes) == (3, [])
    assert brief.refused == full.refused
    assert len(brief.refused[0].nodes) == 3


@pytest.mark.parametrize(("slots", "more", "at_least"), [(10**9, 100, True), (100, 99, False)])
def test_capacity_says_when_it_stopped_looking(slots, more, at_least, monkeypatch):
    monkeypatch.setattr(what_if, "MOST_PODS", 100)
    monkeypatch.setattr(capacity, "MOST_PODS", 100)
    result = bayplan.capacity(bayplan.Inputs(cluster=[*nodes(1, pods=slots), deployment(cpu="1m")]), "deploy/web")
    assert (result.more, result.at_least, "the search" in result.runs_out) == (more, at_least, at_least)


@pytest.mark.parametrize("autoscaler", [[node_group("main", 1), asked_for()], [node_pool()]], ids=["ca", "karpenter"])
def test_an_autoscaler_with_no_limit_stops_at_ours(autoscaler, monkeypatch):
    monkeypatch.setattr(templates, "MOST_LAUNCHED", 4)
    last = after(autoscaler, apply=[deployment(replicas=9, affinity=apart())])
    assert sum(added(last).values()) == 4
    blocked = finding(last, "scale-up-blocked")
    assert "bayplan's limit on the nodes that autoscalers add is 4" in " ".join([blocked.message, *blocked.details])
    assert "the plan stops here" in blocked.help


def test_a_sweep_frees_each_trial_while_the_collector_is_off():
    class Trial:
        def __init__(self):
            self.itself = self

    gc.disable()
    try:
        assert [alive() for alive in workers.in_order(lambda _: weakref.ref(Trial()), 3, 1)] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only there is a sweep shared among processes")
def test_a_worker_that_vanishes_is_reported_as_lack_of_memory():
    with pytest.raises(MemoryError, match="worker process was killed"):
        list(workers.in_order(lambda _: os._exit(137), 100, 2))
