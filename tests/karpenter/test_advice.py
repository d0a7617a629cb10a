"""What the other questions say about a cluster that Karpenter grows."""

import pytest

import bayplan
from tests.autoscalers.builders import node_pool
from tests.builders import after, deployment, finding

POOL = node_pool(requirements={"node.kubernetes.io/instance-type": ["m6i.xlarge"]}, limits={"cpu": 8})


def test_the_type_that_would_do_is_like_those_that_the_pool_has():
    pool = node_pool(requirements={"node.kubernetes.io/instance-type": ["m6i.xlarge"]})
    assert "rules out m6i.2xlarge" in finding(after([pool], apply=[deployment(cpu="5")]), "scale-up-blocked").message


def test_why_does_not_promise_a_node_to_a_pod_that_gets_none():
    grown, blocked = bayplan.why(bayplan.Inputs(cluster=[POOL, deployment(replicas=3, cpu="3")])).pods[0].autoscaler[:2]
    assert grown.endswith("for other pods of this workload")
    assert "adds no node" in blocked


@pytest.mark.parametrize(("replicas", "could_grow"), [(1, True), (2, False)])
def test_capacity_says_when_more_nodes_would_come(replicas, could_grow):
    result = bayplan.capacity(bayplan.Inputs(cluster=[POOL, deployment(replicas=replicas, cpu="3")]), "deploy/web")
    assert result.more == 0
    assert any("an autoscaler would add more" in gap.reason for gap in result.not_modelled) == could_grow
