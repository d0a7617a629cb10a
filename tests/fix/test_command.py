import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.builders import node_group, nodes
from tests.cli.running import run, waiver
from tests.fix.fixing import saved

MANIFEST = """\
# The front door.
apiVersion: apps/v1
kind: Deployment
metadata: {name: "web"}   # quoted on purpose
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: 'app:1', ports: [{containerPort: 80, hostPort: 80}]}]
""".replace("\n", "\r\n").encode()
ADDED = b"  strategy:\r\n    rollingUpdate:\r\n      maxUnavailable: 1\r\n"


@pytest.fixture
def inputs():
    Path("web.yaml").write_bytes(MANIFEST)
    return ["-c", saved("cluster.yaml", *nodes(2)), "-f", "web.yaml"]


def test_the_default_is_a_diff_that_git_applies(inputs):
    result = run("fix", *inputs)
    assert (result.exit_code, Path("web.yaml").read_bytes()) == (0, MANIFEST)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=result.stdout_bytes, check=True)
    assert Path("web.yaml").read_bytes().replace(ADDED, b"") == MANIFEST != Path("web.yaml").read_bytes()


def test_write_adds_only_its_lines_and_a_second_run_is_idle(inputs):
    assert "Wrote web.yaml" in run("fix", *inputs, "--write").stdout
    once = Path("web.yaml").read_bytes()
    assert once.replace(ADDED, b"") == MANIFEST != once
    assert "Nothing to fix" in run("fix", *inputs, "--write").stdout
    assert Path("web.yaml").read_bytes() == once


def test_stdin_gets_a_patch_and_its_manager_is_named(inputs):
    rendered = b"---\n# Source: shop/templates/web.yaml\n" + MANIFEST
    output = run("fix", *inputs[:2], "-f", "-", "--write", stdin=rendered).stdout
    assert yaml.safe_load(output)["spec"] == {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    assert "kubectl patch deployment web" in output
    assert "managed by Helm" in output


def test_a_runner_up_can_be_picked_and_a_slip_writes_nothing(inputs):
    result = run("fix", *inputs, "--write", "--pick", "recreat")
    assert (result.exit_code, Path("web.yaml").read_bytes()) == (2, MANIFEST)
    assert "recreate" in result.stderr
    run("fix", *inputs, "--write", "--pick", "deploy/web=recreate")
    assert b"type: Recreate" in Path("web.yaml").read_bytes()


def test_an_error_that_is_left_fails_the_command(inputs):
    arguments = ["fix", "-c", saved("one.yaml", node_group("workers", 1)), *inputs[2:]]
    result = run(*arguments, "-o", "json")
    assert result.exit_code == 1
    assert [each["code"] for each in json.loads(result.stdout)["remaining"]] == ["replicas-exceed-eligible-nodes"]
    assert run(*arguments, "--fail-on", "never").exit_code == 0


def test_a_waived_finding_is_left_alone(inputs):
    assert "Nothing to fix" in run("fix", *inputs, "-c", saved("waiver.yaml", waiver("next-rollout-stalls"))).stdout
