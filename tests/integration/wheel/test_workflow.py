"""The shell steps of the example GitHub Actions workflow, in a repository laid out as it expects."""

import json
import shutil
from xml.etree import ElementTree

import pytest
import yaml

from tests.manual import ROOT

WORKFLOW = yaml.safe_load((ROOT / "examples/github-actions/manifests.yaml").read_text())
STEPS = {step["name"]: step["run"] for step in WORKFLOW["jobs"]["plan"]["steps"] if "run" in step}
RUNNER = {"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_OUTPUT": "outputs", "NUMBER": "7"}


@pytest.fixture
def checkout(from_wheel):
    root = from_wheel.folder
    for folder, file in (("cluster", "cluster.yaml"), ("manifests", "change.yaml")):
        (root / folder).mkdir()
        shutil.copy(root / "shop" / file, root / folder)
    (root / "shop").rename(root / "scenarios")
    from_wheel.env |= RUNNER
    return from_wheel


def test_a_failing_change_leaves_every_report(checkout):
    root = checkout.folder
    assert "1 new error" in checkout.output(STEPS["Plan"], status=1)
    assert (root / "outputs").read_text() == "written=true\n"
    assert (root / "summary.md").read_text().startswith("### bayplan: 1 new error")
    (result,) = json.loads((root / "plan.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "manifests/change.yaml"
    checkout.output(STEPS["Test the scenarios"])
    assert ElementTree.parse(root / "junit.xml").getroot().get("tests") == "1"
    assert checkout.output(f'gh() {{ cat "$5"; }}; {STEPS["Comment"]}') == (root / "summary.md").read_text()


def test_a_waiver_beside_the_cluster_lets_it_pass(checkout):
    shutil.copy(checkout.folder / "ci/waivers.yaml", checkout.folder / "cluster")
    assert "1 waived" in checkout.output(STEPS["Plan"])


def test_bad_input_publishes_nothing(checkout):
    (checkout.folder / "manifests/change.yaml").write_text("apiVersion: apps/v1\nkind: Deployment\nmetadata: [\n")
    checkout.output(STEPS["Plan"], status=2)
    assert not (checkout.folder / "outputs").exists()
