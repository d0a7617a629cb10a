import json

import pytest

from tests.iac.builders import SECRET
from tests.manual import blocks


@pytest.fixture(scope="module")
def gate(shell):
    """The manual's own commands, with a dump in place of the live cluster. They leave tfplan and plan.json."""
    commands = next(block.text for block in blocks("sh") if block.page == "terraform.md")
    return shell(commands.replace("--live", "-c cluster.json").replace("| bayplan", "| tee plan.json | bayplan"))


def test_the_manuals_commands_stop_an_outage(gate):
    assert (gate.returncode, gate.stderr) == (1, "")
    assert "error: node-group-outage  nodegroup/general" in gate.stdout


def test_a_new_group_finds_its_template_and_subnet_without_their_ids(gate, shell):
    done = shell("bayplan plan -c cluster.json -f plan.json -o json")
    (step,) = json.loads(done.stdout)["steps"]
    (batch,) = (pool for pool in step["pools"] if pool["name"] == "batch-new")
    assert (batch["nodes"], batch["pods"]["allocatable"], batch["cpu"]["allocatable"]) == (3, 3 * 12, 3 * 3920)
    assert {each["object"].removeprefix("resource/terraform/"): each["effect"] for each in step["changes"]} == {
        "aws_eks_node_group.batch[0]": "simulated",
        "aws_eks_node_group.general": "simulated",
        "aws_launch_template.bastion[0]": "none",
        "aws_launch_template.batch[0]": "simulated",
        "aws_subnet.batch[0]": "none",
    }
    assert SECRET in shell("cat plan.json").stdout
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["tfplan", "main.tf"])
def test_the_tools_other_files_get_the_right_command(gate, shell, name):
    done = shell(f"bayplan plan -c cluster.json -f {name}")
    assert (done.returncode, "terraform show -json" in " ".join(done.stderr.split())) == (2, True)
