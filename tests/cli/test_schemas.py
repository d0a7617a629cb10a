import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from bayplan.cli.schema import NAMES
from tests.builders import deployment, node, node_group, obj
from tests.cli.running import CHANGE, CLUSTER, ROOT, run, save, scenario, waiver


def validator(name):
    return Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.json").read_text()))


def step(**fields):
    return scenario([node_group("g", 2), deployment()], fields)


def expecting(**fields):
    return step(expect={"workloads": {"deploy/web": fields}})


def verdicts(tmp_path, written):
    """Whether the schema takes it, and whether bayplan does."""
    flag = "-s" if written["kind"] == "Scenario" else "-c"
    status = run("plan", flag, save(tmp_path / "file.yaml", written)).exit_code
    return validator(written["kind"].lower()).is_valid(written), status != 2


@pytest.mark.parametrize("name", NAMES)
def test_the_published_schema_is_current(name):
    assert (ROOT / "schemas" / f"{name}.json").read_text() == run("schema", name).stdout, "run make docs"
    Draft202012Validator.check_schema(validator(name).schema)


@pytest.mark.parametrize("kind", ["Scenario", "NodeGroup", "Waiver"])
def test_the_examples_are_valid(kind):
    texts = (text for path in (ROOT / "examples").rglob("*.yaml") if f"kind: {kind}\n" in (text := path.read_text()))
    documents = [each for text in texts for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    ours = [each for each in documents if (each.get("apiVersion"), each.get("kind")) == ("bayplan/v1", kind)]
    assert ours
    for each in ours:
        validator(kind.lower()).validate(each)


@pytest.mark.parametrize(
    "inputs",
    [
        CLUSTER,
        [*CLUSTER, *CHANGE, "-c", ROOT / "examples/ci/waivers.yaml", "--drain", "general-1", "--runs", 3],
        [*CLUSTER, "-c", ROOT / "examples/ci/waivers.yaml"],
        ["-s", ROOT / "examples/bare-metal/first-worker.yaml"],
    ],
)
def test_real_plans_are_valid(inputs):
    validator("plan").validate(json.loads(run("plan", *inputs, "-o", "json").stdout))


@pytest.mark.parametrize(
    ("old", "new"),
    [('"formatVersion": 1', '"formatVersion": 2'), ('"error"', '"fatal"'), ('"running"', '"up"'), ('"steps"', '"s"')],
)
def test_a_wrong_plan_is_not(old, new):
    text = run("plan", *CLUSTER, *CHANGE, "-o", "json").stdout
    assert not validator("plan").is_valid(json.loads(text.replace(old, new)))


@pytest.mark.parametrize(
    "written",
    [
        node_group(
            "g", 0, cpu=1.5, memory="1e9", zones=["a"], taints=["a=b:NoSchedule", {"key": "c", "effect": "NoExecute"}]
        ),
        obj("bayplan/v1", "NodeGroup", "g", spec={"instanceType": "m5.large", "minCount": 0, "maxCount": 3}),
        waiver(),
        *(step(**{action: "g-1"}) for action in ("cordon", "uncordon", "drain", "fail", "replace")),
        *(step(**{action: ["deploy/web"]}) for action in ("delete", "restart")),
        step(apply=node("n9"), expect={"findings": "downtime", "noFindings": ["downtime"], "drained": {"g-1": True}}),
        step(scale={"deploy/web": 2}, expect={"machines": {"m": {"create": [0, 1], "blocked": False}}}),
        step(resize=[{"g": 3}]),
        step(taint={"g-1": "a:NoSchedule"}),
        expecting(running=[1, 2], withoutIP=0, rollout="complete", placed={"a=b": 0}),
    ],
)
def test_what_bayplan_reads_is_valid(tmp_path, written):
    assert verdicts(tmp_path, written) == (True, True)


@pytest.mark.parametrize(
    "written",
    [
        node_group("g", -1),
        node_group("g", "two"),
        node_group("g", 1, memory="16GB"),
        node_group("g", 1, zone="a"),
        node_group("g", 1, taints=["a=b"]),
        obj("bayplan/v1", "NodeGroup", "g", spec={"size": {"cpu": 1}}),
        waiver(reason=""),
        waiver() | {"metadata": {}},
        waiver() | {"expires": "soon"},
        obj("bayplan/v1", "Scenario", "s", steps=[]),
        step(),
        step(drian="g-1"),
        step(drain="g-1", fail="g-2"),
        step(scale={"deploy/web": -1}),
        expecting(),
        expecting(running=[1, 2, 3]),
        expecting(rollout="done"),
    ],
)
def test_what_bayplan_refuses_is_not(tmp_path, written):
    assert verdicts(tmp_path, written) == (False, False)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Step", step(zzzzzz=1)),
        ("Expect", step(expect={"zzzzzz": 1})),
        ("WorkloadExpect", expecting(zzzzzz=1)),
        ("MachinesExpect", step(expect={"machines": {"m": {"zzzzzz": 1}}})),
    ],
)
def test_the_scenario_schema_has_the_fields_that_the_reader_offers(tmp_path, name, written):
    offered = run("test", save(tmp_path / "s.yaml", written)).stderr.partition("expected one of ")[2]
    assert set(offered.strip().split(", ")) == set(validator("scenario").schema["$defs"][name]["properties"])
