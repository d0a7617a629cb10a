import subprocess

import yaml

from tests.manual import ROOT


def test_the_workflow_plans_a_pull_request_against_the_live_cluster(plane, desk):
    workflow = yaml.safe_load((ROOT / "examples/github-actions/gitops.yaml").read_text())
    env = {"PATH": desk["env"]["PATH"], "READER": plane.kubectl("config", "view", "--raw", "--flatten")}
    env |= {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": "summary.md"}
    step = workflow["jobs"]["plan"]["steps"][-1]["run"]
    subprocess.run(["bash", "-e", "-c", step], cwd=desk["cwd"], env=env, check=True)
    assert "deployment/default/web" in (desk["cwd"] / "summary.md").read_text()
