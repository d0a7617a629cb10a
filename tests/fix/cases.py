"""Problems that plain Kubernetes has, each with the cure that should win. conformance/cures tries them for real."""

from typing import NamedTuple

from tests.builders import (
    apart,
    daemon_set,
    deployment,
    node,
    nodes,
    obj,
    prefers,
    priority_class,
    rolling,
    spread,
)

ROLE = "node-role.kubernetes.io/control-plane"
COMPUTE_TYPE = "eks.amazonaws.com/compute-type"


class Case(NamedTuple):
    code: str
    cure: str
    cluster: list
    change: list
    name: str = "web"  # of the workload that is in trouble


def taint(key, value=""):
    return {"key": key, "value": value, "effect": "NoSchedule"}


def zones(*names, **options):
    return [node(f"in-{name}", zone=name, **options) for name in names]


def either(*pools):
    terms = [{"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]} for pool in pools]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def typha(replicas):
    selector, tolerations = {ROLE: "", "os": "linux"}, [{"key": ROLE, "operator": "Exists"}]
    return deployment("typha", replicas, rolling(0, 1), port=5473, nodeSelector=selector, tolerations=tolerations)


def upgrade(**options):
    """A Deployment that runs, and its next version."""
    return deployment(**options), deployment(image="app:2", **options)


def _rollout(code, cure, cluster, **options):
    old, new = upgrade(**options)
    return Case(code, cure, [*cluster, old], [new])


FARGATE = node(
    "fargate-1", pods=1, labels={COMPUTE_TYPE: "fargate", "pool": "b"}, taints=[taint(COMPUTE_TYPE, "fargate")]
)
ON_FARGATE = deployment("task", nodeSelector={COMPUTE_TYPE: "fargate"}, tolerations=[{"operator": "Exists"}])
MASTERS = nodes(3, "master", labels={ROLE: "", "os": "linux"}, taints=[taint(ROLE)])
HOG = deployment("hog", cpu="1", affinity=prefers("pool", "small"))
QUOTA = obj("v1", "ResourceQuota", "tight", spec={"hard": {"pods": "2"}})

CASES = {
    "a DaemonSet on Fargate": Case(
        "daemonset-cannot-run",
        "exclude-nodes",
        [*nodes(2, labels={"pool": "a"}), FARGATE, ON_FARGATE],
        [daemon_set(tolerations=[{"operator": "Exists"}], affinity=either("a", "b"))],
        "agent",
    ),
    "replicas pinned to too few nodes": Case(
        "replicas-exceed-eligible-nodes",
        "prefer-role",
        [*MASTERS, *nodes(3, labels={"os": "linux"}), typha(3)],
        [typha(4)],
        "typha",
    ),
    "a rollout against anti-affinity": _rollout(
        "rollout-stalled", "max-unavailable", nodes(3), replicas=3, affinity=apart()
    ),
    "a rollout against a host port": _rollout("rollout-stalled", "max-unavailable", nodes(2), replicas=2, port=80),
    "a rollout against a quota": _rollout("pod-not-created", "no-surge", [*nodes(2), QUOTA], replicas=2),
    "a spread that counts a tainted zone": Case(
        "unschedulable",
        "honor-taints",
        [*zones("a", "b"), *zones("c", taints=[taint("gpu")])],
        [deployment(replicas=4, topologySpreadConstraints=spread())],
    ),
    "a spread that waits for a third zone": Case(
        "unschedulable",
        "min-domains",
        zones("a", "b"),
        [deployment(replicas=4, topologySpreadConstraints=spread(minDomains=3))],
    ),
    "a DaemonSet on full nodes": Case(
        "daemonset-cannot-run",
        "priority-class",
        [node("small", cpu="1", labels={"pool": "small"}), node("large"), priority_class("high", 1000), HOG],
        [daemon_set()],
        "agent",
    ),
}
