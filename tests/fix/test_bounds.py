import pytest

import bayplan
from bayplan.cures.bisection import least
from bayplan.planning.fix import replay
from bayplan.planning.picture import picture
from tests.builders import deployment, node_group, plan
from tests.cli.running import run
from tests.fix.fixing import names, saved

WORKERS = node_group("workers", 2)


def crowd(count):
    return [deployment(f"app-{number}", 2, cpu="1900m") for number in range(count)]


def fix(change, **options):
    return bayplan.fix(bayplan.Inputs(cluster=[WORKERS], apply=change), runs=1, **options)


@pytest.mark.parametrize("near", [None, 1, 2, 7, 19, 25])
def test_the_least_number_is_found_whatever_the_guess(near):
    found = [least(lambda number, answer=answer: number >= answer, 20, near) for answer in range(1, 22)]
    assert found == [*range(1, 21), None]


def test_a_large_number_works_and_is_within_a_sixteenth():
    for answer in (160, 171, 400):
        assert answer <= least(lambda number, answer=answer: number >= answer, 1000, 160) < answer + 10


def test_workloads_that_wait_for_the_same_nodes_are_told_one_number_that_is_enough_for_all():
    result = fix(crowd(7))
    assert [each.advice[0].summary for each in result.fixes] == ["add 5 nodes to workers, making 7"] * 5
    assert plan([WORKERS], apply=crowd(7), resize={"workers": 6}).fails()
    assert not plan([WORKERS], apply=crowd(7), resize={"workers": 7}).fails()


def test_a_workload_that_no_such_node_would_help_does_not_spoil_the_number():
    result = fix([*crowd(4), deployment("huge", cpu="9")])
    told = [each.advice[0].summary for each in result.fixes if "huge" not in each.finding.object]
    assert told == ["add 2 nodes to workers, making 4"] * 2


def test_simulations_do_not_grow_with_the_findings(monkeypatch):
    steps, step = [], replay.step
    monkeypatch.setattr(replay, "step", lambda *arguments: steps.append(1) or step(*arguments))
    result = fix(crowd(30), trials=5)
    assert len(steps) <= 5
    assert [(names(each.advice), each.untried) for each in result.fixes] == [(["add-nodes"], ["smaller-requests"])] * 28


def test_what_is_left_untried_is_said_and_can_be_picked():
    inputs = ["-c", saved("cluster.yaml", WORKERS), "-f", saved("web.yaml", deployment(replicas=9, cpu="1"))]
    output = run("fix", *inputs, "--trials", "1").stdout
    assert "untried:    add-nodes" in output
    assert "no edit helps" not in output
    assert "Cured" in run("fix", *inputs, "--trials", "1", "--pick", "smaller-requests").stdout


def test_the_picture_of_many_findings_has_their_cures():
    drawn = picture(bayplan.Inputs(cluster=[WORKERS], apply=crowd(45)))
    assert len(drawn.fixes) >= 43  # other seeds leave other workloads out
    assert all(names(each.advice) == ["add-nodes"] for each in drawn.fixes)
