"""Partial dumps do not pass, and whole ones raise no false alarm."""

import pytest

import bayplan
from bayplan.findings.rule import Problem
from tests import builders as b

DENIED = 'admission webhook "images.example.com" denied the request'


def dumped(obj, **status):
    metadata = obj["metadata"] | {"uid": obj["metadata"]["name"]}
    return obj | {"metadata": metadata, "status": obj.get("status", {}) | status}


def owned(name, on, kind="StatefulSet", owner="db", namespace="default", controller=True):
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner, "controller": controller}
    return dumped(b.pod(name, on, {"app": owner}, {"ownerReferences": [reference], "namespace": namespace}))


def static(name, on):
    metadata = {"namespace": "kube-system", "annotations": {"kubernetes.io/config.mirror": "1"}}
    return b.pod(f"{name}-{on}", on, metadata=metadata, cpu="1")


NODES = [dumped(node) for node in b.nodes(3)]
REAL_NODES = [dumped(node, nodeInfo={"containerRuntimeVersion": "containerd://2"}) for node in NODES]
WEB = dumped(b.deployment(replicas=4), replicas=4)
DB = [dumped(b.stateful_set(), replicas=1), owned("db-0", "n1")]
AGENT = owned("agent-a", "n1", "DaemonSet", "agent", "kube-system")


@pytest.mark.parametrize(
    ("cluster", "change", "says"),
    [
        ([*NODES, WEB], {"drain": ["n1"]}, "counts pods that are not in the input"),
        ([*NODES, WEB], {"fail": ["n1"]}, "must leave n1"),
        ([*NODES, WEB], {"taint": [("n1", "a=b:NoExecute")]}, "must leave n1"),
        ([*NODES, WEB], {"delete": ["node/n1"]}, "must leave n1"),
        ([*NODES, WEB], {"cordon": ["n1"]}, None),
        ([*NODES, WEB], {"scale": {"deploy/web": 5}}, None),
        ([*b.nodes(3), WEB], {"drain": ["n1"]}, None),
        ([*REAL_NODES, *DB], {"drain": ["n2"]}, "only the pods of namespace default"),
        (REAL_NODES, {"replace": ["n2"]}, "has no pods"),
        ([*REAL_NODES, *DB], {"scale": {"sts/db": 2}}, None),
        ([*REAL_NODES, *DB, AGENT], {"drain": ["n1"]}, None),
        ([*NODES, DB[1]], {"drain": ["n1"]}, "statefulset/default/db without their owner"),
        ([*NODES, DB[1]], {"restart": ["sts/db"]}, "without their owner"),
        ([*NODES, DB[1]], {"drain": ["n2"]}, None),
    ],
)
def test_a_partial_dump_fails_only_the_changes_that_depend_on_what_it_lacks(cluster, change, says):
    plan = b.plan(cluster, **change)
    found = [each for each in plan.steps[0].findings if each.code == "plan-incomplete"]
    assert "plan-incomplete" not in b.codes(plan.start)
    assert [(each.severity, each.new, says in each.message) for each in found] == (
        [("error", True, True)] if says else []
    )


def test_a_table_in_a_folder_is_refused(tmp_path):
    (tmp_path / "node.yaml").write_text(str(b.node("n1")))
    (tmp_path / "pdbs.yaml").write_text("NAME   MIN AVAILABLE   AGE\nweb    1               3d\n")
    with pytest.raises(bayplan.InputError, match=r"pdbs\.yaml:1: this is a table"):
        b.plan([tmp_path])


def test_static_pods_go_with_their_node_and_appear_on_its_successor():
    state = b.after([*b.nodes(2), static("etcd", "n1")], replace=["n1"])
    (etcd,) = state.workloads
    (successor,) = etcd.nodes
    assert (etcd.ref, etcd.ready, state.findings) == (f"pod/kube-system/etcd-{successor}", 1, [])
    assert successor not in ("n1", "n2")


@pytest.mark.parametrize("change", [{"fail": ["n1"]}, {"delete": ["node/n1"]}, {"taint": [("n1", "a=b:NoExecute")]}])
def test_a_static_pod_is_never_lost(change):
    assert b.after([*b.nodes(2), static("etcd", "n1")], **change).findings == []


def test_a_pool_that_grows_gets_only_the_static_pods_that_all_its_nodes_have():
    cluster = [*b.nodes(2), static("proxy", "n1"), static("proxy", "n2"), static("etcd", "n1")]
    names = [each.ref.split("/")[2].split("-")[0] for each in b.after(cluster, resize={"workers": 3}).workloads]
    assert names == ["etcd", "proxy", "proxy", "proxy"]


def failing(message=DENIED):
    condition = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message}
    return [*NODES, dumped(b.deployment(replicas=2), conditions=[condition])]


def test_a_replica_failure_is_believed():
    plan = b.plan(failing(), scale={"deploy/web": 4})
    before, after = (b.finding(state, "pod-not-created") for state in (plan.start, plan.steps[0]))
    assert (before.severity, before.pods, after.severity, after.pods, after.new) == ("error", 2, "warning", 4, True)
    assert DENIED in after.message


def test_a_change_to_the_cause_of_a_replica_failure_may_cure_it():
    account = b.obj("v1", "ServiceAccount", "runner")
    for cluster, edit in ((failing(), b.deployment(image="app:2")), (failing('account "runner" not found'), account)):
        assert b.codes(b.after(cluster, apply=[edit])) == {"change-not-simulated"}
    assert "pod-not-created" in b.codes(b.after(failing(), apply=[account], restart=["deploy/web"]))


def test_only_a_controller_is_an_owner():
    state = b.after([*NODES, owned("db-0", "n1", controller=False)], drain=["n1"])
    assert b.finding(state, "pod-lost").object == "pod/default/db-0"


def test_a_webhook_is_mentioned_only_when_it_hears_of_a_new_pod():
    hook = {
        "name": "a.example.com",
        "rules": [{"resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"a": "b"}},
    }
    webhook = b.obj("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mesh", webhooks=[hook])

    def mentioned(labels, **change):
        namespace = b.obj("v1", "Namespace", "default", metadata={"labels": labels})
        return any("mesh" in gap.object for gap in b.plan([*NODES, *DB, webhook, namespace], **change).not_modelled)

    assert mentioned({"a": "b"}, scale={"sts/db": 2})
    assert not mentioned({"a": "b"}, cordon=["n1"])
    assert not mentioned({}, scale={"sts/db": 2})


def test_an_outage_is_new_each_time(tmp_path):
    cluster = [*b.nodes(1), b.deployment(replicas=2, spec={"strategy": {"type": "Recreate"}})]
    scenario = b.obj("bayplan/v1", "Scenario", "twice", cluster=cluster, steps=[{"restart": "deploy/web"}] * 2)
    (tmp_path / "twice.yaml").write_text(str(scenario))
    plan = bayplan.plan(bayplan.Inputs(scenario=tmp_path / "twice.yaml"))
    assert [b.finding(step, "downtime").new for step in plan.steps] == [True, True]


def test_the_suite_notices_a_blank(blanks):
    Problem("note", "cluster", "it waits for  to be ready")
    assert blanks.pop() == "it waits for  to be ready"


def why(cluster, *refs, **inputs):
    return bayplan.why(bayplan.Inputs(cluster=cluster, **inputs), refs).pods


def test_why_explains_an_evicted_pod():
    status = {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory. "}
    (past,) = why([*NODES, b.pod("old", "n1", status=status)], "pod/old")
    assert past.summary.startswith("It was evicted from n1: The node was low on resource: memory. It")
    (drained,) = why([*NODES, b.pod("lone", "n1")], "pod/lone", drain=["n1"])
    assert drained.summary == "It is evicted when n1 is drained. Nothing replaces it."
    urgent = [b.priority_class("high", 9), b.deployment(cpu="3", priorityClassName="high")]
    (victim,) = why([b.node("n1"), b.pod("lone", "n1", cpu="3")], "pod/lone", apply=urgent)
    assert victim.summary.startswith("It is preempted on n1, to make room for pod/default/web-")


def test_why_gives_the_autoscalers_reasons():
    def event(number, reason):
        about = {"kind": "Pod", "name": "big"}
        time = f"2025-01-01T00:00:0{number}Z"
        return b.obj("v1", "Event", f"e{number}", involvedObject=about, reason=reason, message="no", lastTimestamp=time)

    events = [event(0, "NotTriggerScaleUp"), *(event(number, "FailedScheduling") for number in range(1, 8))]
    (pod,) = why([b.node_group("pool", 1, maxCount=3), b.pod("big", cpu="9"), *events], autoscale=True)
    assert "adds no node for big" in pod.autoscaler[0]
    assert pod.observed.events[0] == "NotTriggerScaleUp: no"
    cluster = [b.node_group("pool", 1, maxCount=3), b.pod("first", "pool-1", cpu="3"), b.pod("second", cpu="3")]
    assert why(cluster, autoscale=True)[0].autoscaler == ["cluster-autoscaler grows nodegroup/pool for this workload"]


def test_a_guess_at_memory_is_mentioned_only_where_memory_is_tight():
    def mentioned(memory):
        web = b.deployment(containers=[{"name": "main", "image": "a", "resources": {"requests": {"memory": memory}}}])
        group = b.obj("bayplan/v1", "NodeGroup", "pool", spec={"instanceType": "m5.large"})
        return any("memory" in gap.reason for gap in b.plan([group], apply=[web]).not_modelled)

    assert [mentioned(memory) for memory in ("1Gi", "6Gi", "7Gi")] == [False, True, True]
