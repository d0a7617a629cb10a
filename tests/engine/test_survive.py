import pytest

import bayplan
from tests.builders import after, budget, daemon_set, deployment, node, node_group, nodes, pod, state_of


def survive(cluster, **options):
    return bayplan.survive(bayplan.Inputs(cluster=cluster), **options)


def test_losses_are_ranked_by_what_they_break():
    special = node("special", labels={"gpu": "y"})
    homes = [deployment("lone"), pod("lone-1", "n2", {"app": "lone"}), deployment("pinned", nodeSelector={"gpu": "y"})]
    result = survive([*nodes(2), special, daemon_set(), *homes])
    assert [(loss.name, loss.severity, loss.down, loss.interrupted) for loss in result.losses] == [
        ("special", "error", ["deployment/default/pinned"], []),
        ("n2", "note", [], ["deployment/default/lone"]),
        ("n1", None, [], []),
    ]
    assert result.fails()


@pytest.mark.parametrize("by", ["zone", "topology.kubernetes.io/zone"])
def test_a_zone_sweep_agrees_with_planning_that_failure(by):
    cluster = [node_group("g", 4, zones=["a", "b"]), deployment(replicas=12, cpu="1")]
    planned = state_of(after(cluster, fail=["topology.kubernetes.io/zone=a"]), "web")
    first = survive(cluster, by=by).losses[0]
    assert (first.name, first.nodes, first.unplaced) == ("a", 2, {"deployment/default/web": planned.pending})
    assert planned.pending == 4


def test_a_budget_blocks_a_drain_but_not_a_failure():
    cluster = [*nodes(2), deployment(replicas=2), budget(minAvailable=2)]
    assert [loss.blocked for loss in survive(cluster, drain=True).losses] == [["n1"], ["n2"]]
    assert not survive(cluster).fails()


def test_an_old_problem_is_not_blamed_on_a_loss():
    assert not survive([*nodes(2), deployment(cpu="9")]).fails()


def test_a_label_that_no_node_has_is_bad_input():
    with pytest.raises(bayplan.InputError, match="no node has a rack label"):
        survive(nodes(1), by="rack")


@pytest.mark.parametrize("drain", [False, True])
def test_several_processes_give_the_same_answer_as_one(drain):
    cluster = [node_group("g", 60, zones=["a", "b"]), deployment(replicas=59, cpu="3"), pod("lone", "g-7"), budget()]
    alone, shared = (survive(cluster, drain=drain, jobs=jobs) for jobs in (1, 2))
    assert alone == shared
    assert any(loss.findings for loss in shared.losses)
