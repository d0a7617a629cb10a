import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from bayplan.cli import main
from bayplan.findings.rules import RULES
from tests.builders import deployment, node, node_group, obj, pod

SHOP = Path(__file__).parents[2] / "examples" / "shop"
CLUSTER, CHANGE = ["-c", str(SHOP / "cluster.yaml")], ["-f", str(SHOP / "change.yaml")]


def run(*args, stdin=None):
    return CliRunner().invoke(main, args, input=stdin, catch_exceptions=False)


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (CLUSTER, 0),
        ([*CLUSTER, *CHANGE], 1),
        ([*CLUSTER, *CHANGE, "--fail-on", "never"], 0),
        ([*CLUSTER, "-c", CHANGE[1]], 1),
        ([*CLUSTER, "-c", CHANGE[1], "--restart", "deploy/api"], 0),
        ([*CLUSTER, "--drain", "role=edge", "--fail-on", "warning"], 1),
        ([*CLUSTER, "--scale", "deploy/api"], 2),
        ([*CLUSTER, "-s", str(SHOP / "scenario.yaml")], 2),
        (["-c", "missing.yaml"], 2),
        (CHANGE, 2),
    ],
)
def test_exit_status(args, status):
    result = run("plan", *args)
    assert result.exit_code == status
    assert bool(result.stdout) == (status != 2)


def test_a_finding_points_at_the_line_of_its_field():
    (found,) = json.loads(run("plan", *CLUSTER, *CHANGE, "-o", "json").stdout)["steps"][0]["findings"]
    assert found["source"]["file"] == "change.yaml"
    assert "containerPort: 443" in (SHOP / "change.yaml").read_text().splitlines()[found["source"]["line"] - 1]


def test_a_change_can_come_from_standard_input_into_a_namespace():
    result = run("plan", *CLUSTER, "-f", "-", "-n", "shop", stdin=yaml.safe_dump(deployment()))
    assert "+ deployment/shop/web" in result.stdout
    assert "deployment/default/api" not in result.stdout


def test_group_by_a_label():
    result = run("plan", *CLUSTER, "--scale", "deploy/api=6", "--group-by", "topology.kubernetes.io/zone")
    assert "eu-west-1a" in result.stdout


def test_a_plan_for_thousands_of_nodes_fits_a_few_screens():
    cluster = [node_group(f"pool-{n}", 100) for n in range(30)]
    cluster += [deployment(f"app-{n}", 3, cpu="9" if n % 2 else "1") for n in range(200)]
    text = run("plan", "-c", "-", stdin=yaml.safe_dump_all(cluster)).stdout
    assert len(text.splitlines()) < 150
    assert max(map(len, text.splitlines())) <= 100
    assert "more findings (--all shows them)" in text


def test_input_cannot_send_escapes_to_the_terminal():
    about = {"kind": "Pod", "name": "p"}
    event = obj("v1", "Event", "e", involvedObject=about, reason="Odd", message="\x1b[2J[bold]gone\u202e")
    text = run("why", "-c", "-", stdin=yaml.safe_dump_all([node("n1"), pod("p"), event])).stdout
    assert "\\x1b[2J[bold]gone\\u202e" in text


def test_the_same_bytes_whatever_the_path_or_the_hash_seed(tmp_path):
    outputs = set()
    for number, folder in enumerate([SHOP, shutil.copytree(SHOP, tmp_path / "elsewhere")]):
        command = [sys.executable, "-m", "bayplan", "plan", "-s", str(folder / "scenario.yaml"), "-o", "json"]
        outputs.add(
            subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONHASHSEED": str(number)}).stdout
        )
    (output,) = outputs
    assert json.loads(output)["formatVersion"] == 1


def test_help_loads_no_heavy_library():
    code = "import sys, bayplan.cli; print(*{'numpy', 'yaml', 'rich', 'msgspec', 'kubernetes'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    ("old", "new", "status", "text"),
    [
        ("", "", 0, "1 passed, 0 failed"),
        ("running: 2,", "running: [3, 5],", 1, "step 1: deployment/default/gateway running: expected 3 to 5, got 2"),
        ("role=edge: 3", "role=edge: 2", 1, "placed on role=edge: expected 2, got 3"),
        ("general-1: true", "general-1: false", 1, "drained general-1: expected false, got true"),
        ("noFindings: [replicas-exceed-eligible-nodes]", "findings: [downtime]", 1, "expected the finding downtime"),
        (
            "noFindings: [replicas-exceed-eligible-nodes]",
            "noFindings: [unschedulabel]",
            2,
            "did you mean unschedulable",
        ),
    ],
)
def test_test_compares_each_expectation(tmp_path, old, new, status, text):
    scenario = shutil.copytree(SHOP, tmp_path / "shop") / "scenario.yaml"
    scenario.write_text(scenario.read_text().replace(old, new))
    result = run("test", str(tmp_path))
    assert result.exit_code == status
    assert text in " ".join(result.output.split())


@pytest.mark.parametrize("code", [rule.code for rule in RULES])
def test_explain_documents_each_finding(code):
    assert code in run("explain").stdout
    assert len(run("explain", code).stdout.split()) > 25
