"""An even sample of what cluster-autoscaler's own tests assert. Keys begin with the draw; see docs/accuracy.md."""

import pytest

from tests.autoscalers.builders import added, asked_for, config_map, owned_pod
from tests.builders import after, budget, deployment, node, node_group, obj, pod

GROUP = "eks.amazonaws.com/nodegroup"
BALANCE = "--balance-similar-node-groups"
LEAVING = [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]


def full(group, count=1, most=9, cpu="1", labels=None, **options):
    """A group whose nodes have no CPU left, and its flag."""
    names = [f"{group}{number}" for number in range(count)]
    members = [node(name, cpu, labels={GROUP: group} | (labels or {}), **options) for name in names]
    return [*members, *(owned_pod(name, name, cpu=cpu) for name in names), f"--nodes=1:{most}:{group}"]


def favouring(group):
    return [config_map("cluster-autoscaler-priority-expander", priorities=f"9: [^{group}$]"), "--expander=priority"]


def pair(a=None, b=None, **options):
    """The expander picks b, so the smaller a grows only if they are similar."""
    return [*full("a", labels=a), *full("b", 2, labels=b, **options), *favouring("b"), BALANCE]


def tainted(key, created=None):
    found = node("a0", "1", labels={GROUP: "a"}, taints=[{"key": key, "effect": "NoSchedule"}])
    found["metadata"]["creationTimestamp"] = created
    return [found, "--nodes=1:9:a"]


def settled(items, **change):
    flags = [item for item in items if isinstance(item, str)]
    objects = [item for item in items if not isinstance(item, str)]
    return after([*objects, asked_for(*flags, version="v1.35.0")], **change)


# The cluster, the new pods and the CPU of each, and the nodes that are added.
GROWTH = {
    "56: only the group with room for the pod grows": ([*full("a", cpu="100m"), *full("b")], 1, "500m", {"b": 1}),
    "64: the limit on cores cuts a scale-up short": (
        [*full("a", cpu="2"), *full("b", cpu="4"), *favouring("a"), "--cores-total=0:9"],
        *(2, "2", {"a": 1}),
    ),
    "72: two like groups take a node each": ([*full("a"), *full("b"), BALANCE], 2, "1", {"a": 1, "b": 1}),
    "80: a GPU group is an option for a pod without GPUs": (
        [*full("a"), *full("gpu", **{"nvidia.com/gpu": 1}), *favouring("gpu")],
        *(1, "1", {"gpu": 1}),
    ),
    "88: nothing grows for a pod that no node would take": (full("a", cpu="100m"), 1, "500m", {}),
    "96: balancing fills the smallest groups that have room": (
        [*full("a", most=1), *full("b", most=2), *full("c", most=5), *full("d", 3, 5), *favouring("d"), BALANCE],
        *(2, "800m", {"b": 1, "c": 1}),
    ),
    "112: ten pods, two to a node": ([node_group("a", 0, "1", maxCount=20)], 10, "350m", {"a": 5}),
    "136: the higher of two priorities wins": (
        [
            *(*full("a"), *full("b"), "--expander=priority"),
            config_map("cluster-autoscaler-priority-expander", priorities="10: ['^a']\n50: ['^b']"),
        ],
        *(1, "1", {"b": 1}),
    ),
    "144: instance ids may differ": (pair(*({"alpha.eksctl.io/instance-id": x} for x in "xy")), 1, "1", {"a": 1}),
    "152: the ENIConfig label may be empty": (pair(*[{"k8s.amazonaws.com/eniConfig": ""}] * 2), 1, "1", {"a": 1}),
    "160: only one may have the EBS zone label": (pair({"topology.ebs.csi.aws.com/zone": "x"}), 1, "1", {"a": 1}),
    "168: a group of larger nodes is not similar": (pair(cpu="2"), 1, "1", {"b": 1}),
    "176: nor is one with half the allocatable": (pair(memory="8Gi"), 1, "1", {"b": 1}),
    "184: nor are two that lack the balancing label": ([*pair(), "--balancing-label=tier"], 1, "1", {"b": 1}),
    "328: a node with a startup taint is still to come": (
        [*tainted("warming", "2026-01-01T12:00:00Z"), "--startup-taint=warming"],
        *(1, "1", {}),
    ),
    "344: any other taint is copied to new nodes": (tainted("readiness.k8s.io/not-ready"), 1, "1", {}),
}


@pytest.mark.parametrize(("cluster", "pods", "cpu", "expected"), GROWTH.values(), ids=GROWTH)
def test_scale_up(cluster, pods, cpu, expected):
    assert added(settled(cluster, apply=[deployment("new", pods, cpu=cpu)])) == expected


def member(name, **options):
    return node(name, "1", labels={GROUP: "a"}, **options)


def web(**options):
    return owned_pod("web", "n1", **options)


def foreign(kind, api):
    found = web(kind=kind)
    found["metadata"]["ownerReferences"][0]["apiVersion"] = api
    return found


def deleted(found):
    found["metadata"]["deletionTimestamp"] = "2026-01-01T11:00:00Z"
    return found


N1, OUTSIDE = member("n1"), node("outside", "1", labels={GROUP: "unmanaged"})
TWO = [N1, OUTSIDE]
MIRROR = pod("static", "n2", cpu="500m", metadata={"annotations": {"kubernetes.io/config.mirror": "x"}})
DEVICES = obj("resource.k8s.io/v1", "ResourceSlice", "gpus", spec={"nodeName": "n1", "driver": "gpu.example.com"})

# The cluster, and the nodes of group a that can go.
SHRINKING = {
    "8: of a full node and an empty one, only one can go": (
        [N1, member("n2"), web(cpu="1"), "--scale-down-utilization-threshold=1"],
        1,
    ),
    "16: a leaving node's mirror pod needs no room": ([N1, node("n2", "2", taints=LEAVING), MIRROR], 1),
    "24: two go if their pods and a leaving node's fit on a third": (
        [*TWO, member("n2"), node("n4", "2", taints=LEAVING), web(cpu="250m"), owned_pod("b", "n4", cpu="500m")],
        2,
    ),
    "48: a node with a pod is drained": ([*TWO, web()], 1),
    "192: not if the other node is full": ([*TWO, web(), owned_pod("big", "outside", cpu="1")], 0),
    "200: DaemonSet pods need not move": ([*TWO, web(), owned_pod("agent", "n1", "DaemonSet")], 1),
    "208: a budget with room allows it": ([*TWO, web(), budget("web", minAvailable=0)], 1),
    "216: a ReplicationController's pod may move": ([*TWO, foreign("ReplicationController", "v1")], 1),
    "224: a failed pod needs no controller": (
        [*TWO, web(kind=None, restartPolicy="Never", status={"phase": "Failed"})],
        1,
    ),
    "232: a budget without a selector covers nothing": (
        [*TWO, foreign("ReplicationController", "v1"), obj("policy/v1", "PodDisruptionBudget", "none", spec={})],
        1,
    ),
    "240: an emptyDir keeps the node": ([*TWO, web(volumes=[{"name": "tmp", "emptyDir": {}}])], 0),
    "256: a replicated pod needs no annotation": ([*TWO, foreign("ReplicationController", "v1")], 1),
    "272: nor does another API group's DaemonSet": ([*TWO, foreign("DaemonSet", "example.com/v1")], 1),
    "280: nor another API group's StatefulSet": ([*TWO, foreign("StatefulSet", "example.com/v1")], 1),
    "288: a pod that is being deleted keeps nothing": ([*TWO, deleted(web())], 1),
    "296: a budget elsewhere does not free a system pod": (
        [*TWO, web(namespace="kube-system"), budget("web", minAvailable=0)],
        0,
    ),
    "304: unclaimed devices leave CPU the measure": ([*TWO, DEVICES, web(cpu="500m")], 1),
}


@pytest.mark.parametrize(("cluster", "expected"), SHRINKING.values(), ids=SHRINKING)
def test_scale_down(cluster, expected):
    findings = settled([*cluster, "--nodes=0:9:a"]).findings
    assert sum(each.pods for each in findings if each.code == "underused-nodes") == expected
