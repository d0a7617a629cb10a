import copy
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayplan
from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.kube.patch import outline, three_way
from bayplan.live import snapshot_file
from bayplan.planning.inputs import read_scenario
from tests.builders import codes, job, nodes, obj, plan, state_of
from tests.snapshot.saving import both_plans, save

HERE = Path(__file__).parent
# Written by the first release from a real control plane. Never rewrite it; add another with each new format.
STORED, MANIFEST = HERE / "format-1.json", HERE / "web.json"


def edited(edit):
    manifest = json.loads(MANIFEST.read_text())
    edit(manifest["spec"], manifest["spec"]["template"]["spec"]["containers"][0])
    return manifest


@pytest.mark.parametrize(
    ("edit", "created", "running"),
    [
        (lambda spec, container: None, 0, 2),
        (lambda spec, container: spec.pop("replicas"), 0, 1),
        (lambda spec, container: container["env"][0].update(value="other"), 2, 2),
        (lambda spec, container: container["env"].pop(), 2, 2),
        (lambda spec, container: container["args"].reverse(), 2, 2),
        (lambda spec, container: spec["template"]["metadata"].pop("annotations"), 2, 2),
    ],
)
def test_the_first_format_still_tells_what_rolls(edit, created, running):
    web = state_of(plan([STORED], apply=[edited(edit)]).steps[0], "web")
    assert (web.created, web.running) == (created, running)


def test_the_first_format_still_tells_what_it_lacks():
    assert "plan-incomplete" in codes(plan([STORED], drain=["n1"]).steps[0])


def test_a_scenario_opens_a_snapshot(tmp_path):
    scenario = obj("bayplan/v1", "Scenario", "s", cluster=[str(STORED)], steps=[{"apply": [str(MANIFEST)]}])
    (tmp_path / "scenario.yaml").write_text(json.dumps(scenario))
    assert state_of(bayplan.plan(bayplan.Inputs(scenario=tmp_path / "scenario.yaml")).steps[0], "web").created == 0
    assert read_scenario(tmp_path / "scenario.yaml", bayplan.Listener()).name == "s"


def test_a_file_can_stand_in_for_an_object_of_a_snapshot():
    assert state_of(plan([STORED, MANIFEST]).start, "web").created == 0


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "later.json").write_text(STORED.read_text().replace('"formatVersion":1', '"formatVersion":3'))
    with pytest.raises(bayplan.InputError, match=r"later.json:2: .* is 3, and this bayplan reads up to 2"):
        plan([tmp_path / "later.json"])


@pytest.mark.parametrize(("value", "refused"), [("one", False), ("two", True)])
def test_hidden_values_that_are_immutable_are_still_compared(tmp_path, value, refused):
    def objects(text):
        batch = job()
        batch["spec"]["template"]["spec"]["containers"][0]["args"] = [text]
        return [batch, obj("storage.k8s.io/v1", "StorageClass", "fast", provisioner="x", parameters={"a": text})]

    cluster, change = inputs.documents(nodes(1) + objects("one")), inputs.documents(objects(value), manifest=True)
    live, saved = both_plans(tmp_path, cluster, [Change(apply=change)])
    assert saved == live
    assert [each["code"] for each in saved["steps"][0]["findings"]] == ["change-refused"] * 2 * refused


_items = st.lists(st.fixed_dictionaries({"name": st.sampled_from("abc")}, optional={"value": st.sampled_from("xy")}))
_trees = st.recursive(
    st.none() | st.sampled_from("xy") | _items,
    lambda inner: st.dictionaries(st.sampled_from(["env", "args", "volumes", "name", "spec"]), inner),
    max_leaves=6,
).map(lambda tree: {"env": tree} if isinstance(tree, list) else {"spec": tree})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(_trees, _trees, _trees, st.booleans())
def test_an_outline_merges_as_the_manifest_does(live, last, new, strategic):
    wanted = three_way(copy.deepcopy(live), last, new, strategic=strategic)
    assert three_way(live, outline(last), new, strategic=strategic) == wanted


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def failing():
        yield b"half"
        raise OSError(28, "No space left on device")

    (tmp_path / "saved.json").write_text("old")
    with pytest.raises(bayplan.InputError, match="cannot be written: No space left"):
        snapshot_file.save(tmp_path / "saved.json", failing())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"saved.json": "old"}


def test_a_link_is_written_through_and_a_pipe_is_not_replaced(tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    save(tmp_path / "link.json", [])
    assert json.loads((tmp_path / "real.json").read_text())["kind"] == "List"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    save(tmp_path / "pipe", [])
    assert json.loads(os.read(reader, 4096))["kind"] == "List"
    os.close(reader)
