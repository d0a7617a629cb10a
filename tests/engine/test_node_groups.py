"""Whose node is whose, and what a new node takes from an old one."""

import json
import re

import pytest

import bayplan
from tests.builders import HOST, after, apart, codes, daemon_set, deployment, node, node_group, nodes, obj, state_of
from tests.machines.builders import control_plane, hardware, live_node, machine_deployment, sizes

LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"


def advice(cluster, **change):
    result = bayplan.fix(bayplan.Inputs(cluster=cluster, **change), runs=1)
    return [option.summary for each in result.fixes for option in each.advice]


def follow_advice(cluster, web):
    """The group and number that `fix` names, and the state once `plan` has resized as it says."""
    (summary,) = {each for each in advice(cluster, apply=[web]) if "making" in each}
    more, group, size = re.fullmatch(r"add (\d+) nodes? to (\S+), making (\d+)", summary).groups()
    state = after(cluster, apply=[web], resize={group: int(size)})
    assert state_of(state, "web").pending == 0
    assert sum(pool.added for pool in state.pools) == int(more)
    return (group, int(more), int(size)), state


def test_a_sketch_and_a_pool_of_one_name_are_one_group():
    cluster = [*nodes(2, labels={"pool": "general"}), node_group("general", 1)]
    said, state = follow_advice(cluster, deployment(replicas=6, cpu="3"))
    assert said == ("general", 3, 6)
    assert sizes(state) == {"general": 6}


def test_a_sketch_counts_and_deletes_only_its_own_nodes():
    cluster = [*nodes(2, labels={"pool": "general"}), node_group("general", 1)]
    assert sizes(after(cluster, apply=[node_group("general", 2)])) == {"general": 4}
    assert sizes(after(cluster, delete=["nodegroup/general"])) == {"general": 2}


@pytest.mark.parametrize("replicas", [2, 5])
def test_advice_names_a_machine_deployment_and_counts_its_unlisted_machines(replicas):
    taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    live = [live_node("cp", control=True, taints=[taint]), live_node("w1"), live_node("w2")]
    cluster = [*control_plane(), *machine_deployment(replicas=replicas), *live, *hardware(cp=1, worker=9)]
    said, state = follow_advice(cluster, deployment(replicas=3, cpu="3"))
    assert said == ("pool", 1, replicas + 1)
    assert [(each.group, each.create, each.delete) for each in state.machines] == [("pool", 1, 0)]


def test_a_pool_can_be_resized_by_its_label_though_machines_own_its_nodes():
    cluster = [*machine_deployment(), live_node("w1", labels={"pool": "x"}), live_node("w2", labels={"pool": "x"})]
    assert sizes(after(cluster, resize={"x": 3})) == {"pool": 3}


@pytest.mark.parametrize(
    ("key", "value", "inherited"),
    [
        ("karpenter.sh/disrupted", "", False),
        ("karpenter.sh/disruption", "disrupting", False),
        ("node.cilium.io/agent-not-ready", "true", False),
        ("aws-node-termination-handler/spot-itn", "x", False),
        ("eks.amazonaws.com/nodegroup", "unschedulable", False),
        ("dedicated", "batch", True),
    ],
)
def test_a_new_node_has_its_group_s_taints_but_not_those_of_one_node_s_state(key, value, inherited):
    old = node("old", taints=[{"key": key, "value": value, "effect": "NoSchedule"}])
    for change in ({"replace": ["old"]}, {"resize": {"workers": 2}}):
        assert state_of(after([old, deployment()], **change), "web").pending == inherited


@pytest.mark.parametrize(
    ("labels", "running"),
    [({"team": "old"}, 1), ({"alpha.eksctl.io/instance-id": "i-1"}, 0), ({"topology.topolvm.io/node": "old"}, 0)],
)
def test_a_new_node_lacks_the_labels_that_identify_the_old_one(labels, running):
    cluster = [node("old", labels=labels), deployment(nodeSelector=labels)]
    assert state_of(after(cluster, replace=["old"]), "web").running == running


def test_a_hold_on_one_node_does_not_pass_to_its_copy(tmp_path):
    held = node("old", labels={"karpenter.sh/nodepool": "default"})
    held["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    steps = [{"resize": {"default": 2}}, {"replace": "karpenter.sh/nodepool=default"}]
    scenario = tmp_path / "scenario.json"
    scenario.write_text(json.dumps(obj("bayplan/v1", "Scenario", "s", cluster=[held], steps=steps)))
    last = bayplan.plan(bayplan.Inputs(scenario=scenario)).steps[-1]
    assert last.drained == {"old": False, "default-new1": True}


@pytest.mark.parametrize(("selector", "cpu"), [({}, "9"), ({"gpu": "yes"}, "9"), ({"gpu": "no"}, "8")])
def test_a_node_made_to_fit_is_charged_only_the_daemon_sets_that_would_run_on_it(selector, cpu):
    cluster = [node("n1", labels={"gpu": "no"}), daemon_set(cpu="1", nodeSelector=selector)]
    big = deployment(cpu="8", nodeSelector={"gpu": "yes"})
    assert f"add 1 node with {cpu} cpu allocatable and the label gpu=yes" in advice(cluster, apply=[big])


def legacy_zones(**labels):
    return [node(zone, labels={LEGACY_ZONE: zone} | labels) for zone in "ab"]


def test_a_pool_grows_evenly_over_legacy_zones():
    web = deployment(replicas=4, affinity=apart(), nodeSelector={LEGACY_ZONE: "a"})
    assert state_of(after([*legacy_zones(), web], resize={"workers": 6}), "web").running == 3


def test_a_node_with_a_legacy_zone_is_in_its_group_s_zones():
    cluster = [*legacy_zones(**{"bayplan/node-group": "g"}), node_group("g", 2, zones=["a", "b"])]
    assert after(cluster, apply=[node_group("g", 3, zones=["a", "b"])]).drained == {}


def test_a_node_with_no_hostname_label_can_be_relabelled():
    bare = node("n1", labels={"bayplan/node-group": "g"})
    del bare["metadata"]["labels"][HOST]
    cluster = [bare, node_group("g", 1), deployment(nodeSelector={"tier": "web"})]
    state = after(cluster, apply=[node_group("g", 1, labels={"tier": "web"})])
    assert state_of(state, "web").nodes == {"n1": 1}
    assert not codes(state)
