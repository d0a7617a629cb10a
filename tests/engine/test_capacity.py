import pytest

import bayplan
from tests.builders import (
    after,
    apart,
    daemon_set,
    deployment,
    job,
    node_group,
    nodes,
    obj,
    pod,
    priority_class,
    spread,
    state_of,
    stateful_set,
)


def capacity(cluster, ref="deploy/web", **change):
    return bayplan.capacity(bayplan.Inputs(cluster=cluster, **change), ref)


QUOTA = obj("v1", "ResourceQuota", "team", spec={"hard": {"pods": 7}})
UNEVEN_ZONES = [node_group("a", 1, cpu="1", zones=["a"]), node_group("b", 1, cpu="8", zones=["b"])]


@pytest.mark.parametrize(
    ("cluster", "more", "runs_out"),
    [
        ([*nodes(3), deployment(cpu="100m")], 119, "cpu"),
        ([*nodes(3, pods=5), deployment()], 14, "pod slots"),
        ([*nodes(3), deployment(port=80)], 2, "host ports"),
        ([*nodes(3), deployment(affinity=apart())], 2, "pod affinity"),
        ([*nodes(3), QUOTA, deployment()], 6, "quota team"),
        ([*UNEVEN_ZONES, deployment(cpu="500m", topologySpreadConstraints=spread())], 4, "topology spread"),
        ([*nodes(1), deployment(replicas=5, cpu="1")], 0, "cpu"),
        ([*nodes(1), deployment(nodeSelector={"no": "such"})], 0, "node selection"),
    ],
)
def test_the_answer_is_what_scaling_would_reach(cluster, more, runs_out):
    result = capacity(cluster)
    assert result.more == sum(pool.more for pool in result.pools) == more
    assert runs_out in result.runs_out
    assert state_of(after(cluster, scale={"deploy/web": 500}), "web").running == result.running + more


@pytest.mark.parametrize(
    ("workload", "ref"),
    [(stateful_set(cpu="1"), "sts/db"), (job(cpu="1"), "job/batch"), (pod("p", "n1", cpu="1"), "pod/p")],
)
def test_other_kinds_count_too(workload, ref):
    assert capacity([*nodes(2), workload], ref).more == 7


def test_it_does_not_count_what_preemption_would_take():
    cluster = [
        *nodes(1),
        priority_class("high", 9),
        pod("low", "n1", cpu="2"),
        deployment(cpu="1", priorityClassName="high"),
    ]
    assert capacity(cluster).more == 1


def test_it_is_asked_after_the_change_and_answers_by_pool():
    cluster = [node_group("big", 1), node_group("small", 1, cpu="1")]
    result = capacity(cluster, apply=[deployment(replicas=0, cpu="1")], resize={"small": 2})
    assert [(pool.pool, pool.more) for pool in result.pools] == [("big", 4), ("small", 2)]


def test_a_daemon_set_has_no_replicas():
    with pytest.raises(bayplan.InputError, match="one pod on each node"):
        capacity([*nodes(1), daemon_set()], "ds/agent")
