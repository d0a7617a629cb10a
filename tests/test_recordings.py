"""Replays what a real control plane did. docs/accuracy.md says how the recordings are made."""

from copy import deepcopy
from pathlib import Path

import pytest
from click.testing import CliRunner

from conformance import recordings
from conformance.__main__ import main
from conformance.suites import SUITES

FOLDER = Path(__file__).parent / "recordings"
CASES = {suite: recordings.load(FOLDER, suite) for suite in SUITES}


def problems(suite, case, folder):
    return [f"{v.name}: {problem}" for v in SUITES[suite].judge(case, folder) for problem in v.problems]


@pytest.mark.parametrize(
    ("suite", "case"), [pytest.param(suite, case, id=case["name"]) for suite in SUITES for case in CASES[suite]]
)
def test_bayplan_agrees_with_the_real_cluster(suite, case, tmp_path):
    assert problems(suite, case, tmp_path) == []


def decision(case, wanted):
    return next(real for real in case["observed"].values() if wanted(real))


def change_a_score(case):
    next(iter(decision(case, lambda real: len(real["feasible"]) > 1)["feasible"].values()))["ImageLocality"] = 101


def drop_a_feasible_node(case):
    decision(case, lambda real: len(real["feasible"]) > 1)["feasible"].popitem()


def change_a_message(case):
    decision(case, lambda real: "message" in real)["message"] = "0/1 nodes are available: 1 Too many pods."


def spare_a_victim(case):
    decision(case, lambda real: real.get("preemption"))["preemption"]["victims"].pop()


def forget_a_preemption(case):
    decision(case, lambda real: real.get("preemption"))["preemption"] = None


def add_a_running_pod(case, runs=None):
    for run in case["runs"][:runs]:
        next(iter(run[0]["workloads"].values()))["running"] += 1


def roll_without_a_change(case):
    case["changes"] = [case["changes"][0] | {"rolls": {"deployment-0": True}}]


def empty_the_preferred_nodes(case):
    case["placed"] = {}


def reverse_a_verdict(case):
    answer = case["answers"][0]
    case["answers"] = [answer | {"refusal": "" if answer["refusal"] else "forbidden"}]


@pytest.mark.parametrize(
    ("suite", "falsify"),
    [
        ("decisions", change_a_score),
        ("decisions", drop_a_feasible_node),
        ("decisions", change_a_message),
        ("decisions", spare_a_victim),
        ("decisions", forget_a_preemption),
        ("outcomes", add_a_running_pod),
        ("applies", roll_without_a_change),
        ("admission", reverse_a_verdict),
        ("sampling", empty_the_preferred_nodes),
    ],
)
def test_a_falsified_recording_fails_the_command(suite, falsify, tmp_path):
    case = deepcopy(CASES[suite][0])
    falsify(case)
    recordings.save(tmp_path, suite, [case])
    result = CliRunner().invoke(main, [suite, "--replay", str(tmp_path)])
    assert result.exit_code == 1
    assert result.stdout.count(case["name"]) == 1


def test_a_value_on_which_real_runs_differ_is_left_out_and_counted(tmp_path):
    case = deepcopy(CASES["outcomes"][0])
    [before] = SUITES["outcomes"].judge(case, tmp_path)
    add_a_running_pod(case, runs=1)
    [after] = SUITES["outcomes"].judge(case, tmp_path)
    assert (after.problems, after.compared, after.left_out) == ([], before.compared - 1, before.left_out + 1)


def test_missing_binaries_fail_the_command(tmp_path):
    result = CliRunner().invoke(main, ["decisions"], env={"BAYPLAN_K8S_BIN": str(tmp_path)})
    assert result.exit_code == 2
    assert "lacks etcd, kube-apiserver" in result.stderr
