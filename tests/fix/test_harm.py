from pathlib import Path

import pytest

from tests.builders import budget, daemon_set, nodes, obj, pod, stateful_set
from tests.fix.fixing import fixed, names, saved
from tests.operators.dumps import kafka, owned_by, pool

FULL = nodes(3, cpu="1", labels={"pool": "small"})
SPARE = nodes(3, "spare", cpu="1")
AGENT = daemon_set(nodeSelector={"pool": "small"})


def brokers(owner, homes=("n1", "n2", "n3"), labels=None):
    labels = {"app": "kafka"} | (labels or {})
    return [pod(f"kafka-{n}", on, labels, owner and owned_by(owner), cpu="1") for n, on in enumerate(homes)]


def in_a_set(*homes):
    owner = stateful_set("kafka", len(homes), {"podManagementPolicy": "Parallel"}, cpu="1")
    return [owner, *brokers(owner, homes)]


POD_SET = obj("core.strimzi.io/v1beta2", "StrimziPodSet", "events-brokers", metadata=owned_by(pool()))
STRIMZI = {"strimzi.io/cluster": "events", "strimzi.io/pool-name": "brokers"}
HARMED = {
    "a StatefulSet": [*FULL, *in_a_set("n1", "n2", "n3")],
    "an unknown operator's pods": [*FULL, *brokers(obj("example.com/v1", "Brokers", "kafka"))],
    "Strimzi's pods": [*FULL, kafka(), pool(), POD_SET, *brokers(POD_SET, labels=STRIMZI)],
    "pods with no owner": [*FULL, *brokers(None)],
    "all at once, though they come back": [*FULL, *SPARE, *in_a_set("n1", "n2", "n3")],
    "over a budget": [*FULL, *SPARE, *in_a_set("n1", "n2", "spare1"), budget("kafka", maxUnavailable=1)],
}


def fix_agent(cluster, **options):
    inputs = {"cluster": [saved("cluster.yaml", *cluster)], "apply": [saved("agent.yaml", AGENT)]}
    _, found = fixed("daemonset-cannot-run", write=True, **inputs, **options)
    return found, "priorityClassName" in Path("agent.yaml").read_text()


@pytest.mark.parametrize("cluster", HARMED.values(), ids=HARMED)
def test_a_cure_that_harms_another_workload_waits_to_be_picked(cluster):
    found, written = fix_agent(cluster)
    assert not written
    assert "node-critical" in names([*found.runners_up, *found.rejected])
    assert "default" not in {each.offer for each in found.runners_up}
    found, written = fix_agent(cluster, pick=["node-critical"])
    assert written
    assert found.cure.trade_off.startswith(("it leaves", "it takes"))


def test_pods_that_move_within_their_budget_are_not_harmed():
    cluster = [*FULL, *SPARE, *in_a_set("n1", "spare1", "spare2"), budget("kafka", maxUnavailable=1)]
    found, written = fix_agent(cluster)
    assert (written, found.cure.name) == (True, "node-critical")
