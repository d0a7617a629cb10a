"""Each folder has a repository before and after a change, and the verdict that the change deserves."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from bayplan import Inputs, plan
from bayplan.cli import main

CASES = Path(__file__).parent / "repositories"
SEVERITIES = {"error": {"error"}, "flagged": {"error", "warning"}, "clean": {None}}


def check_out(repo, case):
    shutil.copytree(case / "base", repo.root, dirs_exist_ok=True)
    repo.commit({})
    repo.git("rm", "-r", "--quiet", ".")
    shutil.copytree(case / "head", repo.root, dirs_exist_ok=True)


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_the_verdict(repo, case):
    expected = json.loads((case / "expected.json").read_text())
    check_out(repo, case)
    step = plan(Inputs(cluster=[case / "cluster.yaml"], repo=expected["dir"], base="main")).steps[0]
    new = [each for each in step.findings if each.new and each.severity != "note"]
    assert min((each.severity for each in new), default=None) in SEVERITIES[expected["verdict"]]
    assert all(expected["says"] in each.message for each in new)
    counts = {each.ref: {"running": each.running, "pending": each.pending} for each in step.workloads}
    assert {ref: counts[ref] for ref in expected["workloads"]} == expected["workloads"]


@pytest.mark.parametrize(
    ("name", "file", "line"),
    [
        ("argo-helm-values", "values/prod/checkout.yaml", 1),
        ("argo-remote-chart", "clusters/prod/edge-proxy.yaml", 12),
        ("argo-set-list", "apps/api/overlays/prod/kustomization.yaml", 11),
        ("flux-substitution", "clusters/prod/apps.yaml", 13),
    ],
)
def test_sarif_points_at_the_edit(repo, name, file, line):
    check_out(repo, CASES / name)
    words = ["plan", "-c", str(CASES / name / "cluster.yaml"), "--repo", "clusters/prod", "--base", "main"]
    results = json.loads(CliRunner().invoke(main, [*words, "-o", "sarif"]).stdout)["runs"][0]["results"]
    place = results[0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (file, line)


def test_fix_gives_a_patch_for_a_rendered_object_and_writes_nothing(repo):
    case = CASES / "argo-set-list"
    check_out(repo, case)
    before = {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}
    words = [
        "fix",
        "-c",
        str(case / "cluster.yaml"),
        "--repo",
        "clusters/prod",
        "--base",
        "main",
        "--write",
        "--pick=smaller-requests",
    ]
    said = " ".join(CliRunner().invoke(main, words).output.replace("#", "").split())
    assert "it is rendered, so make the edit in apps/api/overlays/prod/kustomization.yaml" in said
    assert {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()} == before
