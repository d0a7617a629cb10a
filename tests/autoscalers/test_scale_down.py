import pytest

from tests.autoscalers.builders import SAFE, asked_for, errors, node_pool, owned_pod
from tests.builders import after, budget, codes, daemon_set, finding, node, node_group

BUSY = owned_pod("busy", "general-2", cpu="2500m", created="12:00")
GROUP = node_group("general", 2, minCount=1, maxCount=5)
SCRATCH = [{"name": "tmp", "emptyDir": {}}]
STRICT = budget("web", minAvailable=1)
OLD = "v1.28.0"


def web(**options):
    return owned_pod("web", "general-1", **options)


def review(objects, *flags, version=""):
    state = after([GROUP, BUSY, *objects, asked_for(*flags, version=version)])
    assert errors(state) == set()
    assert not any(pool.removed for pool in state.pools)
    return state


KEPT = {
    "a pod with no controller": ([web(kind=None)], {}, "warning", "has no controller"),
    "a custom controller's pod": ([web(kind="Workflow")], {}, "warning", "belongs to a Workflow"),
    "an emptyDir": ([web(volumes=SCRATCH)], {}, "warning", "volume tmp"),
    "a hostPath": ([web(volumes=[{"name": "logs", "hostPath": {"path": "/x"}}])], {}, "warning", "volume logs"),
    "safe-to-evict false": ([web(annotations={SAFE: "false"})], {}, "warning", "safe-to-evict"),
    "safe-to-evict on-completion": ([web(annotations={SAFE: "on-completion"})], {}, "note", "on completion"),
    "a budget with nothing to spare": ([web(), STRICT], {}, "warning", "PodDisruptionBudget web"),
    "before 1.29, even if safe to evict": (
        [web(annotations={SAFE: "true"}), STRICT],
        {"version": OLD},
        "warning",
        "Budget",
    ),
    "a system pod before 1.33": ([web(namespace="kube-system")], {"version": "v1.32.7"}, "warning", "kube-system"),
    "a young system pod from 1.33": ([web(namespace="kube-system", created="11:30")], {}, "note", "60 minutes old"),
    "a pod too large for the other node": ([web(cpu="1800m")], {}, "note", "fits on no other node: 300m cpu short"),
    "a host port that is taken elsewhere": (
        [web(port=5473, annotations={SAFE: "true"}), owned_pod("other", "general-2", port=5473)],
        {},
        "note",
        "host port 5473",
    ),
}


@pytest.mark.parametrize(("objects", "options", "severity", "words"), KEPT.values(), ids=KEPT)
def test_a_node_is_kept_by(objects, options, severity, words):
    state = review(objects, **options)
    found = finding(state, "node-blocks-scale-down")
    assert (found.object, found.severity) == ("node/general-1", severity)
    assert "/web " in found.message
    assert words in found.message
    assert "underused-nodes" not in codes(state)


SYSTEM_BUDGET = budget("web", maxUnavailable=1) | {"metadata": {"name": "web", "namespace": "kube-system"}}
FREE = {
    "an empty node": ([], (), ""),
    "an ordinary pod": ([web()], (), ""),
    "a high priority": ([web(priority=2_000_000_000)], (), ""),
    "an expendable pod": ([web(kind=None, priority=-11)], (), ""),
    "a DaemonSet with local data": ([daemon_set(volumes=SCRATCH)], (), ""),
    "a mirror pod": ([web(kind=None, annotations={"kubernetes.io/config.mirror": "x"})], (), ""),
    "a pod that is safe to evict": ([web(kind=None, volumes=SCRATCH, annotations={SAFE: "true"}), STRICT], (), ""),
    "an emptyDir in memory": ([web(volumes=[{"name": "tmp", "emptyDir": {"medium": "Memory"}}])], (), ""),
    "a volume listed as safe": ([web(volumes=SCRATCH, annotations={f"{SAFE}-local-volumes": "a,tmp"})], (), ""),
    "local data, when the flag allows": ([web(volumes=SCRATCH)], ["--skip-nodes-with-local-storage=false"], ""),
    "a system pod, when the flag allows": (
        [web(namespace="kube-system")],
        ["--skip-nodes-with-system-pods=false"],
        OLD,
    ),
    "a system pod with a budget": ([web(namespace="kube-system"), SYSTEM_BUDGET], (), OLD),
    "an old system pod from 1.33": ([web(namespace="kube-system", created="10:00")], (), "v1.33.0"),
}


@pytest.mark.parametrize(("objects", "flags", "version"), FREE.values(), ids=FREE)
def test_a_node_is_not_kept_by(objects, flags, version):
    state = review(objects, *flags, version=version)
    assert codes(state) == {"underused-nodes"}
    assert finding(state, "underused-nodes").message.endswith("can remove 1 underused node: general-1")


UNDERUSED = {
    "half is not under half through 1.34": ([web(kind=None, cpu="2")], (), "v1.34.0", False),
    "it is from 1.35": ([web(kind=None, cpu="2")], (), "v1.35.0", True),
    "the threshold is a flag": ([web(kind=None, cpu="1")], ["--scale-down-utilization-threshold=0.2"], "", False),
    "DaemonSets count": ([web(kind=None, cpu="1"), daemon_set(cpu="1200m")], (), "", False),
    "unless ignored": (
        [web(kind=None, cpu="1"), daemon_set(cpu="1200m")],
        ["--ignore-daemonsets-utilization"],
        "",
        True,
    ),
    "scale-down can be off": ([web(kind=None)], ["--scale-down-enabled=false"], "", False),
}


@pytest.mark.parametrize(("objects", "flags", "version", "underused"), UNDERUSED.values(), ids=UNDERUSED)
def test_what_is_underused(objects, flags, version, underused):
    assert ("node-blocks-scale-down" in codes(review(objects, *flags, version=version))) == underused


def test_the_minimum_size_holds():
    found = finding(after([node_group("general", 3, minCount=2, maxCount=5), asked_for()]), "underused-nodes")
    assert found.message.endswith("1 underused node: general-1")
    assert found.details == ["general-2 and general-3 stay: group general may not go below 2"]


def test_room_is_not_promised_twice():
    pods = [owned_pod(f"p{n}", f"general-{n}", cpu="1500m") for n in (1, 2, 3, 4)]
    state = after([node_group("general", 4, minCount=0, maxCount=5), *pods, asked_for()])
    assert codes(state) == {"underused-nodes"}
    assert "can remove 2 underused nodes" in finding(state, "underused-nodes").message


def test_a_node_may_be_marked_to_stay():
    marked = node("n1")
    marked["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    assert "scale-down-disabled" in finding(after([marked, asked_for()]), "node-blocks-scale-down").message


def karpenter(*objects, **disruption):
    own = [node(f"general-{n}", labels={"karpenter.sh/nodepool": "default"}) for n in (1, 2)]
    return after([*own, BUSY, node_pool(disruption=disruption), *objects])


def test_karpenter_honours_do_not_disrupt():
    state = karpenter(web(annotations={"karpenter.sh/do-not-disrupt": "true"}))
    assert (
        "pod default/web is annotated karpenter.sh/do-not-disrupt" in finding(state, "node-blocks-scale-down").message
    )


CONSOLIDATION = {
    "local data and bare pods do not stop it": ([web(kind=None, volumes=SCRATCH)], {}, "can remove 1"),
    "WhenEmpty spares a node with a pod": ([web()], {"consolidationPolicy": "WhenEmpty"}, "removes no node"),
    "but not an empty one": ([], {"consolidationPolicy": "WhenEmpty"}, "can remove 1"),
    "Never spares all": ([], {"consolidateAfter": "Never"}, "removes no node"),
    "so does a budget of 0": ([], {"budgets": [{"nodes": "0"}]}, "removes no node"),
    "unless it is for drift": ([], {"budgets": [{"nodes": "0", "reasons": ["Drifted"]}]}, "can remove 1"),
}


@pytest.mark.parametrize(("objects", "disruption", "words"), CONSOLIDATION.values(), ids=CONSOLIDATION)
def test_karpenter_consolidation(objects, disruption, words):
    assert words in finding(karpenter(*objects, **disruption), "underused-nodes").message


def test_a_system_pod_of_unknown_age_is_not_taken_to_be_old():
    state = review([web(namespace="kube-system")], version="v1.34.0")
    assert "until it is 60 minutes old" in finding(state, "node-blocks-scale-down").message
