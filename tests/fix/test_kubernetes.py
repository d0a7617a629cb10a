from pathlib import Path

import pytest
import yaml

from tests.builders import apart, budget, deployment, node_group, nodes, stateful_set
from tests.fix.cases import CASES, COMPUTE_TYPE, ROLE
from tests.fix.fixing import cured, fixed, names, saved


def files(cluster, change=None):
    return {"cluster": [saved("cluster.yaml", *cluster)], "apply": [saved("change.yaml", *change)] if change else []}


def written(name):
    case = CASES[name]
    found, _ = cured(case.code, **files(case.cluster, case.change))
    return found, yaml.safe_load(Path("change.yaml").read_text())["spec"]["template"]["spec"]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_cure_that_loses_least_is_written(case):
    found, _ = cured(case.code, **files(case.cluster, case.change))
    assert found.cure.name == case.cure
    assert found.cure.trade_off


def test_an_exclusion_joins_every_term():
    _, spec = written("a DaemonSet on Fargate")
    terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert [[each["key"] for each in term["matchExpressions"]] for term in terms] == [["pool", COMPUTE_TYPE]] * 2


def test_only_the_role_becomes_a_preference_and_both_ways_to_roll_are_shown():
    found, spec = written("replicas pinned to too few nodes")
    assert spec["nodeSelector"] == {"os": "linux"}
    wishes = spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
    keys = [wish["preference"]["matchExpressions"][0]["key"] for wish in wishes]
    assert keys == [ROLE, "node-role.kubernetes.io/master"]
    assert "3 of 3" not in found.cure.trade_off
    recreate = next(each for each in found.runners_up if each.name == "prefer-role-recreate")
    assert "3 of 3 preferred nodes" in recreate.trade_off
    assert "gap in service" in recreate.trade_off


def test_a_priority_class_names_whom_it_preempts():
    found, _ = written("a DaemonSet on full nodes")
    assert "it preempts 1 pod of deployment/default/hog" in found.cure.trade_off


def test_a_shortage_is_told_in_nodes_and_nothing_is_dropped_unasked():
    inputs = files([node_group("workers", 2)], [deployment(replicas=5, cpu="3")])
    result, found = fixed("unschedulable", write=True, **inputs)
    assert (found.cure, result.files, result.fails()) == (None, [], True)
    assert found.advice[0].summary.startswith("add 3 nodes to workers")
    assert {each.offer for each in found.runners_up} == {"on-request"}
    assert cured("unschedulable", pick=["fewer-replicas"], **inputs)[1] == ["-replicas: 5", "+replicas: 2"]


def test_an_edit_that_brings_something_as_bad_is_rejected():
    case = CASES["a DaemonSet on full nodes"]
    small, _, high, hog = case.cluster
    result, found = fixed(case.code, **files([small, high, hog], case.change))
    assert (found.cure, result.files) == (None, [])
    assert "hog" in next(each.failure for each in found.rejected if each.name == "priority-class")


def test_a_budget_is_loosened_only_if_picked():
    inputs = files([*nodes(2), stateful_set(replicas=2), budget("db", maxUnavailable=0)]) | {"drain": ["n1"]}
    _, found = fixed("drain-blocked", **inputs)
    assert (found.cure, names(found.runners_up)) == (None, ["loosen-budget"])
    assert cured("drain-blocked", pick=["loosen-budget"], **inputs)[1] == ["-maxUnavailable: 0", "+maxUnavailable: 1"]


def test_a_stall_that_is_only_foreseen_is_cured_and_proved_by_a_restart():
    found, _ = cured("next-rollout-stalls", **files([*nodes(3), deployment(replicas=3, affinity=apart())]))
    assert names([found.cure, *found.runners_up]) == ["max-unavailable", "no-surge", "recreate"]


def test_cures_for_two_workloads_in_one_file_go_together():
    stalling = [deployment("a", 2, affinity=apart("a")), deployment("b", 2, port=80)]
    result, _ = fixed("next-rollout-stalls", **files(nodes(2), stalling))
    assert [each.cure.name for each in result.fixes] == ["max-unavailable"] * 2
    assert [each.diff.count("+      maxUnavailable: 1") for each in result.files] == [2]
