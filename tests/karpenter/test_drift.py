import pytest

import bayplan
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.report import outline, plan_markdown
from tests.autoscalers.builders import added, errors
from tests.builders import HOST, after, budget, codes, deployment, finding, node, obj, plan, state_of
from tests.karpenter.builders import AWS, DO_NOT_DISRUPT, POOL, TYPE, Outcome, app, member, node_class, pool
from tests.snapshot.saving import both_plans

M5, M6 = {TYPE: ["m5.xlarge"]}, {TYPE: ["m6i.xlarge"]}
NODES = [member("k1", "a"), member("k2", "b")]
WEB = app(replicas=2, cpu="3")
BASE = [node_class(), pool(M5), *NODES, WEB]
A, B = ({"key": key, "effect": "PreferNoSchedule"} for key in "ab")
GRACE = {"terminationGracePeriod": "1h"}


def gone(state):
    return [name for each in state.disruptions for name in each.nodes]


def budgets(*each):
    return {"disruption": {"budgets": list(each)}}


def ids(*names):
    return [{"id": name} for name in names]


def claim(name, *conditions, spec=None, **status):
    labels = {POOL: "default", TYPE: "m5.xlarge"}
    status["conditions"] = [{"type": each, "status": "True"} for each in conditions]
    return obj("karpenter.sh/v1", "NodeClaim", name, metadata={"labels": labels}, spec=spec or {}, status=status)


def karpenter(replicas=1, **env):
    made = deployment("karpenter", replicas, image="example.com/karpenter/controller:1.8.0", nodeSelector={HOST: "own"})
    made["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": k, "value": v} for k, v in env.items()]
    return [node("own", cpu="1"), made]


BOTH = ["k1", "k2"]
# The object before and after, the nodes that go, and a word of the cause.
EDITS = {
    "a template label": (pool(M5), pool(M5, labels={"a": "b"}), BOTH, "metadata.labels"),
    "with a namespace from kustomize": (
        pool(M5),
        pool(M6) | {"metadata": {"name": "default", "namespace": "x"}},
        BOTH,
        "m6i",
    ),
    "a startup taint": (pool(M5), pool(M5, claim={"startupTaints": [A]}), BOTH, "startupTaints"),
    "expireAfter": (pool(M5), pool(M5, claim={"expireAfter": "Never"}), BOTH, "expireAfter"),
    "its default in another spelling": (pool(M5), pool(M5, claim={"expireAfter": "720h0m0s"}), [], ""),
    "the order of taints": (pool(M5, taints=[A, B]), pool(M5, taints=[B, A]), [], ""),
    "weight and limits": (pool(M5), pool(M5, weight=5, limits={"cpu": 1}), [], ""),
    "a zone less": (pool(M5), pool(M5 | {"topology.kubernetes.io/zone": ["a"]}), ["k2"], "zone=a"),
    "a requirement that the type meets": (pool(M5), pool(M5 | {f"{AWS}generation": ("Gt", "4")}), [], ""),
    "a label that the nodes lack": (pool(M5), pool(M5 | {"team": ("Exists",)}), BOTH, "team"),
    "NotIn on a label that they lack": (pool(M5), pool(M5 | {"team": ("NotIn", "x")}), [], ""),
    "user data": (node_class(userData="a"), node_class(userData="b"), BOTH, "userData"),
    "a default of the class": (node_class(), node_class(metadataOptions={"httpTokens": "required"}), [], ""),
    "ipPrefixCount": (node_class(), node_class(ipPrefixCount=2), [], ""),
    "the family that the alias implies": (node_class(), node_class(amiFamily="AL2023"), [], ""),
    "another family": (node_class(), node_class(amiSelectorTerms=[{"alias": "bottlerocket@latest"}]), BOTH, "ami"),
    "another AMI": (*(node_class(amiSelectorTerms=ids(each)) for each in ("ami-1", "ami-2")), BOTH, "amiSelector"),
    "a subnet less": (node_class(), node_class(subnetSelectorTerms=ids("subnet-a", "subnet-c")), ["k2"], "subnet"),
    "a subnet more": (*(node_class(subnetSelectorTerms=ids(*each)) for each in ("x", "xy")), [], ""),
    "a security group more": (*(node_class(securityGroupSelectorTerms=ids(*x)) for x in ("x", "xy")), BOTH, "security"),
}


@pytest.mark.parametrize(("was", "now", "replaced", "cause"), EDITS.values(), ids=EDITS)
def test_what_an_edit_replaces(was, now, replaced, cause):
    state = after([*BASE, was], apply=[now])
    assert (gone(state), state_of(state, "web").running) == (replaced, 2)
    assert "change-not-simulated" not in codes(state)
    assert not replaced or cause in finding(state, "nodes-disrupted").message


DOUBTS = {
    "reworded tags": (BASE, node_class(subnetSelectorTerms=[{"tags": {"a": "b"}}])),
    "the latest AMI": (BASE, node_class(amiSelectorTerms=[{"alias": "al2023@latest"}])),
    "the input lacks the class": (BASE[1:], node_class()),
    "the input lacks the pool": ([*NODES, WEB], pool(M5)),
    "consolidation is turned on": ([*BASE, pool(M5, disruption={"consolidateAfter": "Never"})], pool(M5)),
}


@pytest.mark.parametrize(("cluster", "edit"), DOUBTS.values(), ids=DOUBTS)
def test_what_only_might_drift_is_not_passed_off_as_simulated(cluster, edit):
    state = after(cluster, apply=[edit])
    assert (gone(state), [each.effect for each in state.changes]) == ([], ["unknown"])


def test_the_previous_manifest_stands_in_for_a_pool_that_the_input_lacks():
    edited = pool(M5, claim={"expireAfter": "1h"})
    assert gone(after([*NODES, WEB], apply=[edited], previous=[pool(M5)])) == BOTH


def test_the_plan_leads_with_what_is_replaced_and_what_blocks():
    result = plan([*BASE, member("k3", annotations=DO_NOT_DISRUPT, cpu="1")], apply=[pool(M6)])
    headline = "This replaces 2 nodes and moves 2 pods. 1 node should go and cannot: the node is annotated"
    assert outline.disruption(result).startswith(headline)
    assert plan_markdown.render(result).split("\n\n")[1].startswith(headline)


@pytest.mark.parametrize(
    ("settings", "at_once"),
    [
        ({}, 1),
        (budgets({"nodes": "26%"}), 2),
        (budgets({"nodes": "3"}, {"nodes": "0", "reasons": ["Empty"]}), 3),
        (budgets({"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}), 4),
        (budgets({"nodes": "0", "schedule": "@daily", "duration": "24h"}), 0),
    ],
)
def test_budgets_set_the_pace(settings, at_once):
    cluster = [pool(M5), *(member(f"k{n}") for n in range(4)), app(replicas=4, cpu="3")]
    state = after(cluster, apply=[pool(M6, **settings)])
    assert (state.disruptions[0].at_once, state_of(state, "web").lowest_available) == (at_once, 4 - at_once)


GUARDED = app(replicas=2, cpu="3", annotations=DO_NOT_DISRUPT)
HELD = {
    "a budget without slack": ([budget(minAvailable=2)], pool(M6), "PodDisruptionBudget web"),
    "two budgets": ([budget(maxUnavailable=1), budget(name="b", maxUnavailable=1)], pool(M6), "b and web"),
    "a grace period that only the new nodes get": ([GUARDED], pool(M6, claim=GRACE), "do-not-disrupt"),
    "a pod that no new node takes": ([], pool({TYPE: ["m6i.large"]}), "rules out"),
    "a class that does not exist": ([], pool(M5, uses="typo"), "typo of NodePool default does not exist"),
    "a stopped controller": (karpenter(0), pool(M6), "has no ready pod"),
}


@pytest.mark.parametrize(("more", "edit", "reason"), HELD.values(), ids=HELD)
def test_a_drifted_node_stays_for(more, edit, reason):
    state = after([*BASE, *more], apply=[edit])
    assert (gone(state), added(state), state_of(state, "web").deleted) == ([], {}, 0)
    assert reason in finding(state, "disruption-blocked").message


def test_an_unready_node_uses_up_the_budget():
    down = member("k3")
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    assert "is used up by 1 node" in finding(after([*BASE, down], apply=[pool(M6)]), "disruption-blocked").message


def test_a_grace_period_overrules_a_budget():
    state = after([*BASE, pool(M5, claim=GRACE), budget(minAvailable=2)], apply=[pool(M6, claim=GRACE)])
    assert (gone(state), errors(state)) == (BOTH, set())
    assert "it deletes 2 pods" in finding(state, "nodes-disrupted").details[-1]


def test_held_drift_goes_on_in_the_step_that_frees_it_unless_it_is_undone():
    paused = pool(M5, labels={"a": "b"}, **budgets({"nodes": "0"}))
    assert Outcome(BASE, [paused], [pool(M5, labels={"a": "b"})]).labels("a") == ["b", "b"]
    assert [each.name for each in Outcome(BASE, [paused], [pool(M5)]).nodes] == BOTH


def test_drift_in_the_input_is_carried_out_only_by_the_step_that_frees_it():
    drifted = claim("c1", "Initialized", "Drifted", nodeName="k1")
    result = plan([*BASE, drifted], apply=[pool(M5, weight=3)])
    assert gone(result.steps[0]) == []
    assert "drifted already" in result.not_modelled[0].reason
    assert gone(after([*BASE, drifted, budget(minAvailable=2)], apply=[budget(minAvailable=1)])) == ["k1"]


def test_pruning_a_pool_moves_its_pods_to_another():
    other = pool(M6, name="other")
    state = after([*BASE, other], apply=[other], previous=[other, pool(M5)])
    assert (gone(state), added(state), state_of(state, "web").lowest_available) == (BOTH, {"other": 2}, 0)


def test_a_deleted_pools_nodes_wait_for_do_not_disrupt():
    state = after([*BASE, GUARDED], delete=["nodepool/default"])
    assert (gone(state), state_of(state, "web").running) == ([], 2)
    assert "cannot remove 2 nodes" in finding(state, "disruption-blocked").message


def test_deleting_a_claim_removes_its_node():
    state = after([*BASE, claim("c1", "Initialized", nodeName="k1")], delete=["nodeclaim/c1"])
    assert (gone(state), added(state), state.changes[0].effect) == (["k1"], {"default": 1}, "simulated")


def test_deleting_the_class_removes_nothing_and_stops_launches():
    state = after(BASE, delete=["ec2nodeclass/default"], scale={"deploy/web": 3})
    assert (gone(state), state_of(state, "web").pending) == ([], 1)
    assert finding(state, "nodepool-not-ready").new


def test_an_edit_may_mend_a_class_that_is_not_ready():
    broken = node_class(status={"conditions": [{"type": "Ready", "status": "False"}]})
    mended = {key: value for key, value in node_class(role="right").items() if key != "status"}
    assert added(after([broken, pool(M5)], apply=[WEB])) == {}
    assert added(after([broken, pool(M5)], apply=[mended, WEB])) == {"default": 2}


def test_a_claim_in_flight_is_a_node():
    starting = claim("c1", "Launched", allocatable={"cpu": "8", "memory": "16Gi", "pods": "58"})
    assert state_of(after([pool(M5), starting], apply=[WEB]), "web").nodes == {"c1": 2}


def test_a_static_pool_follows_its_replicas_and_drops_empty_nodes_first():
    cluster = [pool(M5, replicas=2), *NODES, app(nodeSelector={HOST: "k2"})]
    assert added(after(cluster, resize={"default": 5})) == {"default": 3}
    assert gone(after(cluster, apply=[pool(M5, replicas=1)])) == ["k1"]
    assert gone(after([*BASE, pool(M5, replicas=2)], apply=[pool(M6, replicas=2, limits={"nodes": 3})])) == BOTH


@pytest.mark.parametrize(("gates", "nodes"), [("StaticCapacity=true", {"default": 2}), ("NodeRepair=true", {})])
def test_a_static_pool_needs_its_feature_gate(gates, nodes):
    assert added(after(karpenter(FEATURE_GATES=gates), apply=[pool(M5, replicas=2)])) == nodes


@pytest.mark.parametrize("edit", [pool(M5, replicas=2), pool(M5, min_values=[2]), pool(M5, weight=101)])
def test_what_the_server_refuses_replaces_nothing(edit):
    state = after(BASE, apply=[edit])
    assert (gone(state), errors(state)) == ([], {"change-refused"})


@pytest.mark.parametrize(("user_data", "replaced"), [("secret one", 0), ("secret two", 1)])
def test_a_snapshot_hides_user_data_and_still_tells_drift(tmp_path, user_data, replaced):
    live = node_class(userData="secret one", role="r", metadataOptions={"httpTokens": "required"})
    change = Change(apply=[Document.of(node_class(userData=user_data, role="r"))])
    direct, saved = both_plans(tmp_path, [Document.of(each) for each in (live, *BASE[1:])], [change])
    assert saved == direct
    assert len(saved["steps"][0]["disruptions"]) == replaced
    assert "secret" not in (tmp_path / "snapshot.json").read_text()


@pytest.mark.parametrize(("more", "pools"), [({}, {"general-purpose": 1}), ({"nodePools": ["system"]}, {})])
def test_eksctl_brings_auto_modes_pools(more, pools):
    metadata = {"region": "eu-west-1"}
    config = obj("eksctl.io/v1alpha5", "ClusterConfig", "a", metadata=metadata, autoModeConfig={"enabled": True} | more)
    assert added(bayplan.plan(bayplan.Inputs(cluster=[config], apply=[app()])).steps[0]) == pools
