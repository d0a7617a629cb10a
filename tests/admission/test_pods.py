"""Pod Security, accounts, classes and quota. tests/recordings holds the real server's word on single pods."""

import pytest

from tests.admission.builders import account, namespace, quota, refusal, running
from tests.builders import (
    after,
    codes,
    deployment,
    finding,
    node,
    nodes,
    obj,
    pod,
    priority_class,
    state_of,
    stateful_set,
)

WEB = "deployment/default/web"
RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True}
RESTRICTED["seccompProfile"] = {"type": "RuntimeDefault"}
DUMPED = node("n1") | {"metadata": {"name": "n1", "uid": "1"}}


def live_pod(**options):
    """Of `web`, with the ReplicaSet that made it."""
    owned = {"uid": "2", "ownerReferences": [{"kind": "Deployment", "name": "web", "controller": True}]}
    replica_set = deployment() | {"kind": "ReplicaSet", "metadata": {"name": "web-abc"} | owned}
    owner = {"uid": "3", "ownerReferences": [{"kind": "ReplicaSet", "name": "web-abc", "controller": True}]}
    return [replica_set, pod("web-abc-1", "n1", {"app": "web"}, owner, {"phase": "Running"}, **options)]


def test_a_stricter_label_is_a_trap_for_what_runs_and_only_then():
    cluster = [*nodes(1), namespace(), deployment(hostPID=True), deployment("api")]
    state = after(cluster, apply=[namespace("baseline")])
    trap = finding(state, "next-pod-refused")
    assert (trap.object, trap.severity, running(state)) == (WEB, "warning", 1)
    assert "host namespaces (hostPID)" in trap.message
    assert not codes(after(cluster, apply=[namespace(labels={"pod-security.kubernetes.io/warn": "restricted"})]))


def test_an_old_revision_is_judged_by_its_own_template():
    cluster = [*nodes(2), namespace("baseline"), deployment(replicas=2)]
    state = after(cluster, apply=[deployment(replicas=2, hostPID=True)], drain=["n1"])
    assert (state_of(state, "web").nodes, state_of(state, "web").rollout) == ({"n2": 2}, "stalled")


def test_what_a_webhook_gave_the_live_pods_is_judged_too():
    main = {"name": "main", "image": "app:1", "securityContext": RESTRICTED}
    cluster = [DUMPED, namespace("restricted"), deployment()]
    assert not refusal([*cluster, *live_pod(containers=[main])], restart=[WEB])
    setup = {"name": "setup", "image": "mesh:1", "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}
    assert "container setup" in refusal([*cluster, *live_pod(containers=[main], initContainers=[setup])], restart=[WEB])


@pytest.mark.parametrize(
    ("accounts", "brought", "refused"),
    [
        ([account("default")], [], True),
        ([account("default")], [account("runner")], False),
        ([account("other")], [], False),
        ([account("default", "elsewhere")], [], False),
        ([], [account("default")], False),
    ],
)
def test_an_account_is_missing_only_where_the_input_lists_them(accounts, brought, refused):
    said = refusal([DUMPED, *accounts], apply=[deployment(serviceAccountName="runner"), *brought])
    assert ("no ServiceAccount named runner" in said) == refused


def test_a_new_namespace_has_only_the_accounts_that_come_with_it():
    web = deployment(serviceAccountName="runner", metadata={"namespace": "new"})
    assert "runner" in refusal([DUMPED, namespace(), account("default")], apply=[namespace(name="new"), web])


@pytest.mark.parametrize(
    ("needed", "field"),
    [
        (account("gold"), "serviceAccountName"),
        (priority_class("gold", 10), "priorityClassName"),
        (obj("node.k8s.io/v1", "RuntimeClass", "gold", handler="runc"), "runtimeClassName"),
    ],
)
def test_what_is_pruned_is_gone_though_the_dump_never_listed_it(needed, field):
    web = deployment(**{field: "gold"})
    assert (
        "named gold" in finding(after([DUMPED, web], apply=[web], previous=[web, needed]), "next-pod-refused").message
    )
    assert "named gold" in refusal([DUMPED, web], apply=[web], previous=[web, needed], restart=[WEB])
    assert not codes(after([DUMPED, web], apply=[deployment(**{field: "silver"})], previous=[web, needed]))


def test_a_class_that_was_learnt_from_live_pods_can_be_deleted():
    cluster = [DUMPED, deployment(priorityClassName="gold"), *live_pod(priorityClassName="gold", priority=10)]
    assert "named gold" in refusal(cluster, delete=["priorityclass/gold"], restart=[WEB])


def test_gke_admits_a_system_priority_only_under_a_quota_for_it():
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    spec = {"hard": {"pods": "9"}, "scopeSelector": {"matchExpressions": [scope]}}
    sign = obj("v1", "ResourceQuota", "gcp-critical-pods", metadata={"namespace": "kube-system"}, spec=spec)
    web = deployment(priorityClassName="system-node-critical")
    assert "GKE admits" in refusal([*nodes(1), sign, quota({"pods": "9"})], apply=[web])
    assert not refusal([*nodes(1), sign], apply=[web, obj("v1", "ResourceQuota", "own", spec=spec)])
    assert not refusal(nodes(1), apply=[web])


def test_a_claim_over_quota_stops_a_stateful_set():
    claim = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
    claim["spec"]["resources"] = {"requests": {"storage": "10Gi"}}
    cluster = [DUMPED, quota({"requests.storage": "25Gi"}), stateful_set(spec={"volumeClaimTemplates": [claim]})]
    state = after(cluster, scale={"sts/db": 4})
    assert running(state, "db") == 2
    assert "has 20Gi of 25Gi requests.storage in use" in finding(state, "pod-not-created").message


def test_old_replica_sets_count_and_a_rollback_reuses_one():
    cluster = [DUMPED, quota({"count/replicasets.apps": "2"}), deployment(), *live_pod()]
    old = live_pod()[0] | {"spec": deployment(replicas=0, image="app:0")["spec"]}
    old["metadata"]["name"] = "web-old"
    assert not refusal(cluster, apply=[deployment(image="app:2")])
    assert "its new ReplicaSet" in refusal([*cluster, old], apply=[deployment(image="app:2")])
    assert not refusal([*cluster, old], apply=[deployment(image="app:0")])


def test_a_quota_s_status_counts_what_the_input_leaves_out():
    name = "count/replicasets.apps"
    cluster = [*nodes(1), deployment()]
    assert name in refusal([*cluster, quota({name: "5"}, status={"used": {name: "5"}})], restart=[WEB])


def test_a_count_refuses_a_new_object_and_no_update():
    cluster = [*nodes(1), quota({"count/deployments.apps": "1"}), deployment()]
    assert "Deployment api needs 1" in refusal(cluster, apply=[deployment("api")])
    assert not refusal(cluster, apply=[deployment(image="app:2")])


@pytest.mark.parametrize(("cpu", "warned"), [("200m", True), ("300m", False)])
def test_a_quota_below_use_is_a_trap(cpu, warned):
    state = after([*nodes(1), quota({"cpu": "1"}), deployment(replicas=3)], apply=[quota({"cpu": cpu})])
    assert (codes(state), running(state)) == ({"quota-below-use"} if warned else set(), 3)


@pytest.mark.parametrize(
    ("own", "said"), [({}, "1 pod on other nodes"), ({"pool": "b"}, "contradicts"), ({"pool": "a"}, None)]
)
def test_a_namespace_s_node_selector_only_warns(own, said):
    confined = namespace(annotations={"scheduler.alpha.kubernetes.io/node-selector": "pool=a"})
    cluster = [node("n1", labels={"pool": "a"}), node("n2", labels={"pool": "b"}), confined]
    state = after(cluster, apply=[deployment(replicas=2, nodeSelector=own)])
    assert running(state) == 2
    assert said in finding(state, "namespace-node-selector").message if said else not codes(state)
