"""What a release offered and stored still works. Each folder holds files made by that release; never rewrite them."""

import inspect
import json
from pathlib import Path

import msgspec
import pytest

import bayplan
from bayplan.cli import main
from bayplan.findings.rules import CODES
from tests.builders import state_of
from tests.cli.running import run

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
CHANGE = ["-c", "cluster.yaml", "-c", "nodegroup.yaml", "-f", "change.yaml"]
WAIVED = [*CHANGE, "-c", "waivers.yaml"]
ANSWERS = {
    "plan": (bayplan.Plan, WAIVED),
    "why": (bayplan.Why, WAIVED),
    "fix": (bayplan.Fixes, CHANGE),
    "capacity": (bayplan.Capacity, ["deploy/api", *WAIVED]),
    "survive": (bayplan.Survival, WAIVED),
    "test": (bayplan.TestReport, ["scenario.yaml"]),
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name, autouse=True)
def release(request, monkeypatch):
    monkeypatch.chdir(request.param)


def stored(name):
    return json.loads(Path(f"{name}.json").read_text())


def fields(value, path=""):
    """Every path to a value, with the items of a list taken together."""
    if isinstance(value, dict):
        return {path}.union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return {path}.union(*(fields(item, f"{path}[]") for item in value))
    return {path}


def test_commands_and_flags_remain():
    for name, flags in stored("interface")["commands"].items():
        offered = {flag for each in main.commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(flags) <= offered


def test_finding_codes_remain():
    assert set(stored("interface")["codes"]) <= set(CODES)


def test_public_names_remain_with_their_parameters():
    for name, parameters in stored("interface")["api"].items():
        assert name in bayplan.__all__
        if parameters:
            now = inspect.signature(getattr(bayplan, name)).parameters
            assert set(parameters) <= now.keys()
            positional = [each for each in parameters if now[each].kind != inspect.Parameter.KEYWORD_ONLY]
            assert list(now)[: len(positional)] == positional


@pytest.mark.parametrize("command", ANSWERS)
def test_a_stored_answer_opens_whole(command):
    opened = msgspec.convert(stored(command), ANSWERS[command][0])
    assert fields(stored(command)) <= fields(msgspec.to_builtins(opened))


@pytest.mark.parametrize("command", ANSWERS)
def test_stored_inputs_give_an_answer_with_every_field(command):
    result = run(command, *ANSWERS[command][1], "-o", "json")
    assert result.exit_code == 0
    assert fields(stored(command)) <= fields(json.loads(result.stdout))


def test_stored_inputs_give_the_same_placement():
    now = json.loads(run("plan", *WAIVED, "-o", "json").stdout)
    for was, workload in zip(stored("plan")["steps"][0]["workloads"], now["steps"][0]["workloads"], strict=True):
        assert was.items() <= workload.items()


def test_a_kind_that_a_stored_snapshot_never_held_is_not_taken_to_be_absent():
    """Its pods use a ServiceAccount and a ConfigMap, which the cluster had."""
    plan = bayplan.plan(bayplan.Inputs(cluster=["snapshot.json"], restart=["deploy/web"]))
    web = state_of(plan.steps[0], "web")
    assert (web.created, web.running, web.rollout) == (2, 2, "complete")
    assert not plan.fails("warning")
    assert any("lacks validating policies" in gap.reason for gap in plan.not_modelled)
