import json

import pytest
import yaml
from click.testing import CliRunner

from bayplan.cli import main
from tests.builders import after, deployment
from tests.eks.builders import agents, pool
from tests.iac.builders import (
    GROUP,
    SECRET,
    edited,
    group,
    new_template_version,
    preview,
    replaced,
    resource,
    saved,
    scaling,
    step,
    terraform,
    user_data,
    workers,
)

CLUSTER = [*workers(), *agents(), deployment(replicas=2, cpu="2500m")]
DESCRIBED = {"nodegroupName": "general", "instanceTypes": ["m5.large"], "scalingConfig": {"desiredSize": 3}}
STORED = {"address": f"module.a.{GROUP}", "type": "aws_eks_node_group", "values": group(scaling_config=scaling(3))}
EXPORTED = {"urn": "urn:pulumi:a::b::c::d", "type": "aws:eks/nodeGroup:NodeGroup"}
STATES = {
    "state": {
        "format_version": "1.0",
        "terraform_version": "1.11.5",
        "values": {"root_module": {"child_modules": [{"resources": [STORED]}]}},
    },
    "export": {
        "version": 3,
        "deployment": {"resources": [EXPORTED | {"outputs": DESCRIBED | {"nodeGroupName": "general"}}]},
    },
    "describe-nodegroup": {"nodegroup": DESCRIBED},
}


def run(folder, command, given, *more):
    text = given if isinstance(given, str | bytes) else json.dumps(given)
    cluster = saved(folder, CLUSTER, "cluster.json")
    return CliRunner().invoke(main, [command, *more, "-c", str(cluster), "-f", "-"], input=text, catch_exceptions=False)


@pytest.mark.parametrize("name", STATES)
def test_a_state_is_a_cluster_and_no_change(tmp_path, name):
    state = saved(tmp_path, STATES[name])
    assert pool(after([state]), "general").nodes == 3
    assert pool(after([*CLUSTER, state]), "general").nodes == 2
    refused = run(tmp_path, "plan", STATES[name])
    assert (refused.exit_code, "give it with -c" in refused.output) == (2, True)


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (b"PK\x03\x04" + bytes(26) + b"tfplan", "terraform show -json tfplan"),
        ('{"@level":"info","@module":"tofu.ui"}\n{"@level":"info"}\n', "terraform show -json tfplan"),
        ("\nTerraform used the selected providers to generate", "terraform show -json tfplan"),
        ({"version": 4, "terraform_version": "1.9.0", "lineage": "a"}, "terraform show -json"),
        ("[command]/bin/terraform show\n{}", "terraform_wrapper: false"),
        (terraform(errored=True), "the plan failed"),
        (terraform(format_version="2.0"), "format_version"),
        (terraform({"address": 1}), "resource_changes[0].address"),
        (terraform(edited(labels=[SECRET])), f"stdin:1: {GROUP}: labels"),
        (json.dumps(terraform(edited(labels={"a": SECRET})))[:-9], "cut short"),
        (preview() | {"diagnostics": [{"severity": "error", "message": SECRET}]}, "the preview failed"),
    ],
)
def test_bad_input_says_what_to_do(tmp_path, given, says):
    result = run(tmp_path, "plan", given)
    assert (result.exit_code, says in " ".join(result.output.split()), SECRET in result.output) == (2, True, False)


def test_a_plan_that_changes_nothing_passes(tmp_path):
    assert run(tmp_path, "plan", terraform(resource(GROUP, group(), group(), ["no-op"]))).exit_code == 0


def secrets():
    """One in each place that is read."""

    def marked(address, now, **marks):
        return resource(address, None, now, after_sensitive=marks)

    web = deployment("app", image=SECRET, nodeSelector={"token": SECRET})
    pod = {"containers": [{"image": True}], "nodeSelector": {"token": True}}
    release = {"set_sensitive": [{"value": SECRET}], "manifest": json.dumps({"a": deployment("chart", image=SECRET)})}
    script = user_data(2, f"ARGS=--node-labels=token={SECRET}")
    values = {"addon_name": "vpc-cni", "configuration_values": f"env: [{SECRET}"}
    other = group(node_group_name="other", labels={"token": SECRET}, instance_types=[SECRET])
    return terraform(
        *new_template_version({}, {"user_data": script}, after_sensitive={"user_data": True}),
        marked("aws_eks_node_group.other", other, labels={"token": True}, instance_types=True),
        marked("aws_eks_addon.cni", values, configuration_values=True),
        marked("kubernetes_manifest.app", {"manifest": web}, manifest={"spec": {"template": {"spec": pod}}}),
        marked("kubectl_manifest.bad", {"yaml_body": yaml.dump(deployment("bad", cpu=SECRET))}, yaml_body=True),
        marked("helm_release.chart", release, set_sensitive=[{"value": True}]),
    )


@pytest.mark.parametrize(
    "words",
    [
        *(["plan", "-o", form] for form in ("text", "json", "markdown", "html", "sarif")),
        *(
            [*question, "-o", form]
            for question in (["why"], ["fix"], ["survive"], ["capacity", "deploy/app"])
            for form in ("text", "json")
        ),
    ],
    ids=" ".join,
)
def test_no_sensitive_value_reaches_any_output(tmp_path, words):
    result = run(tmp_path, words[0], secrets(), *words[1:])
    assert result.exit_code in (0, 1), result.output
    assert result.stdout
    assert SECRET not in result.output


def test_nor_the_report_of_a_test(tmp_path):
    saved(tmp_path, secrets())
    steps = [{"apply": ["plan.json"], "expect": {"noFindings": ["change-not-simulated"]}}]
    scenario = saved(
        tmp_path, {"apiVersion": "bayplan/v1", "kind": "Scenario", "cluster": CLUSTER, "steps": steps}, "s.yaml"
    )
    result = CliRunner().invoke(main, ["test", str(scenario), "-o", "junit"])
    assert ("<failure" in result.output, SECRET in result.output) == (True, False)


CUSTOM = [{"addon_name": "vpc-cni", "configuration_values": each} for each in ("", '{"env":{"MAX_ENI":"2"}}')]
TOO_MANY = step("create", "kubernetes:apps/v1:Deployment", "big", new=deployment("big", replicas=3, port=80))


@pytest.mark.parametrize(
    ("given", "says", "more"),
    [
        (terraform(replaced(instance_types=["m5.large"])), f'set instance_types of {GROUP} back to ["m5.xlarge"]', []),
        (terraform(replaced(instance_types=["m5.2xlarge"])), f"set lifecycle.create_before_destroy on {GROUP}", []),
        (terraform(edited(scaling_config=scaling(1, most=1))), "desired_size and scaling_config.max_size of", []),
        (terraform(resource("aws_eks_addon.cni", *CUSTOM)), "in configuration_values of aws_eks_addon.cni", []),
        (terraform(resource("aws_eks_addon.cni", *CUSTOM), edited(tags={})), f"a launch template for {GROUP}", []),
        (preview(TOO_MANY), "Deployment::big; set spec.replicas and", ["--pick", "fewer-replicas"]),
    ],
)
def test_fix_names_the_attribute_and_leaves_the_plan_alone(tmp_path, given, says, more):
    files = saved(tmp_path, CLUSTER, "cluster.json"), saved(tmp_path, given)
    written = files[1].read_text()
    result = CliRunner().invoke(
        main, ["fix", "-c", str(files[0]), "-f", str(files[1]), "--write", "--runs", "1", *more]
    )
    assert says in " ".join(result.output.replace("#", "").split()), result.output
    assert files[1].read_text() == written
