import pytest

from bayplan.edits import Set, applied
from tests.builders import budget, deployment, node_group, obj, pod
from tests.fix.fixing import cured, fixed, names, saved

CODE = "node-blocks-scale-down"
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
AUTOSCALER = obj("bayplan/v1", "ClusterAutoscaler", "default", spec={"version": "v1.32.0"})
ELASTIC = node_group("elastic", 2, cpu="8", minCount=0, maxCount=5, labels={"pool": "elastic"})
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
SYSTEM = {"metadata": {"namespace": "kube-system"}}


def stable(**labels):
    return node_group("base", 1, cpu="1", minCount=1, maxCount=1, labels=labels)


def annotated(workload, key, value):
    return applied(workload, [Set(("spec", "template", "metadata", "annotations", key), value)])


def cluster(*more):
    return [saved("cluster.yaml", AUTOSCALER, ELASTIC), saved("more.yaml", *more)]


def test_stable_nodes_come_before_eviction():
    found, changed = cured(CODE, cluster=cluster(stable(pool="base"), deployment(**SCRATCH)))
    assert names([found.cure, *found.runners_up]) == ["prefer-stable-nodes", "allow-eviction"]
    assert {"+- key: pool", "+- base"} <= set(changed)


def test_a_label_that_only_bayplan_knows_is_not_written_unasked():
    _, found = fixed(CODE, cluster=cluster(stable(), deployment(**SCRATCH)))
    assert [(each.name, each.offer) for each in found.runners_up] == [("prefer-stable-nodes", "on-request")]


@pytest.mark.parametrize(
    ("workload", "line"),
    [
        (deployment(**SCRATCH), f"+{SAFE}-local-volumes: scratch"),
        (annotated(deployment(), SAFE, "false"), f"+{SAFE}: 'true'"),
        (deployment(**SYSTEM), "+kind: PodDisruptionBudget"),
        (deployment(**SYSTEM, **SCRATCH), f'+{SAFE}: "true"'),
    ],
)
def test_the_rule_that_keeps_the_node_is_lifted(workload, line):
    assert line in cured(CODE, cluster=cluster(workload))[1]


@pytest.mark.parametrize("objects", [[deployment(), budget(minAvailable=1)], [pod("lone")]])
def test_a_budget_or_a_lone_pod_is_given_up_only_if_picked(objects):
    result, found = fixed(CODE, cluster=cluster(*objects))
    assert (found.cure, result.files, names(found.runners_up)) == (None, [], ["allow-eviction"])
    cured(CODE, cluster=cluster(*objects), pick=["allow-eviction"])


def test_karpenter():
    pool = obj("karpenter.sh/v1", "NodePool", "default", spec={"template": {"spec": {}}})
    launched = node_group("launched", 1, cpu="8", labels={"karpenter.sh/nodepool": "default"})
    web = annotated(deployment(), "karpenter.sh/do-not-disrupt", "true")
    found, changed = cured(CODE, cluster=[saved("all.yaml", pool, launched, stable(), web)])
    assert {"+- key: karpenter.sh/nodepool", "+operator: DoesNotExist"} <= set(changed)
    assert [each.summary for each in found.runners_up] == ["remove karpenter.sh/do-not-disrupt from web"]


def test_a_maximum_is_raised_only_if_picked_and_no_further_than_needed():
    inputs = {"cluster": cluster(deployment(replicas=7, cpu="5"))}
    assert fixed("unschedulable", **inputs)[0].files == []
    assert cured("unschedulable", pick=["raise-maximum"], **inputs)[1] == ["-maxCount: 5", "+maxCount: 7"]
