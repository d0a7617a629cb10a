import pytest

from tests.autoscalers.builders import added, asked_for
from tests.builders import after, budget, deployment, finding, obj, state_of
from tests.eks.builders import agents, pool
from tests.iac.builders import (
    GROUP,
    UNKNOWN,
    applied,
    edited,
    effects,
    group,
    new_codes,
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

WEB = deployment(replicas=4, nodeSelector={"pool": "general"})
CLUSTER = [*workers(), WEB]
FROZEN = [*CLUSTER, budget(maxUnavailable=0)]
NODE_GROUP = "aws:eks/nodeGroup:NodeGroup"
INPUTS = {"instanceTypes": ["m5.xlarge"], "labels": {"pool": "general"}, "scalingConfig": {"desiredSize": 2}}


def test_a_replacement_that_destroys_first_is_an_outage(tmp_path):
    state = applied(tmp_path, FROZEN, replaced(instance_types=["m5.2xlarge"]))
    outage = finding(state, "node-group-outage")
    assert (outage.severity, state_of(state, "web").running) == ("error", 4)
    assert f"the plan replaces {GROUP}, because of instance_types" in outage.details
    assert "drain-blocked" not in new_codes(state)


def test_it_is_none_where_the_pods_have_another_place(tmp_path):
    state = applied(tmp_path, [*CLUSTER, *workers(group="spare")], replaced(instance_types=["m5.2xlarge"]))
    assert "node-group-outage" not in new_codes(state)


def test_creating_first_needs_a_new_name(tmp_path):
    change = replaced(("create", "delete"), instance_types=["m5.2xlarge"])
    assert new_codes(applied(tmp_path, CLUSTER, change)) == {"change-refused"}
    change["change"] |= {"after_unknown": {"node_group_name": True, "disk_size": True}}
    state = applied(tmp_path, CLUSTER, change)
    assert (new_codes(state) - {"downtime"}, pool(state, "general-new").nodes) == (set(), 2)


def test_an_unrelated_deletion_and_creation_only_may_leave_a_gap(tmp_path):
    new = resource("aws_eks_node_group.next", None, group(node_group_name="next"))
    state = applied(tmp_path, CLUSTER, resource(GROUP, group(), None), new)
    assert finding(state, "node-group-outage").severity == "warning"


def test_a_budget_fails_an_update_unless_it_is_forced_and_never_a_shrink(tmp_path):
    blocked = applied(tmp_path, FROZEN, edited(version="1.34", scaling_config=scaling(6)))
    assert (blocked.machines[0].blocked, blocked.machines[0].create) == (True, 0)
    assert not applied(tmp_path, FROZEN, edited(version="1.34", force_update_version=True)).machines[0].blocked
    assert pool(applied(tmp_path, FROZEN, edited(scaling_config=scaling(1))), "general").nodes == 1


def test_new_nodes_of_the_same_type_are_like_the_running_ones(tmp_path):
    disk = "topology.ebs.csi.aws.com/zone"
    nodes = workers(labels={"set-elsewhere": "yes", disk: "eu-west-1b"})[1:]
    web = deployment(cpu="4", nodeSelector={"set-elsewhere": "yes", disk: "eu-west-1b"})
    state = applied(tmp_path, [*nodes, web], edited(version="1.34"))
    assert (state.machines[0].replace, state_of(state, "web").running) == (1, 1)


def test_labels_and_taints_change_in_place(tmp_path):
    state = applied(tmp_path, CLUSTER, edited(taint=[{"key": "a", "value": "", "effect": "NO_SCHEDULE"}]))
    assert (state.machines, state_of(state, "web").deleted) == ([], 0)
    state = applied(tmp_path, CLUSTER, edited(taint=[{"key": "a", "value": "b", "effect": "NO_EXECUTE"}]))
    assert finding(state, "unschedulable").details[-1] == f"the plan changes taint of {GROUP}"


def test_an_edit_that_leaves_the_size_alone_keeps_what_an_autoscaler_added(tmp_path):
    assert pool(applied(tmp_path, workers(4), edited(scaling_config=scaling(2, most=5))), "general").nodes == 4


@pytest.mark.parametrize(
    "change", [edited(scaling_config=scaling(2, least=3)), replaced(instance_types=["m7g.xlarge"])], ids=["min", "arm"]
)
def test_what_eks_refuses(tmp_path, change):
    assert "change-refused" in new_codes(applied(tmp_path, CLUSTER, change))


def test_a_template_reaches_the_nodes_only_with_a_new_version_of_the_group(tmp_path):
    template, follower = new_template_version({"user_data": user_data(58)}, {"user_data": user_data(1)})
    state = applied(tmp_path, CLUSTER, template, follower)
    assert (state_of(state, "web").pending, set(effects(state).values())) == (2, {"simulated"})
    pinned = resource(GROUP, follower["change"]["before"], follower["change"]["before"], ["no-op"])
    assert effects(applied(tmp_path, CLUSTER, template, pinned)) == {"aws_launch_template.general": "none"}


@pytest.mark.parametrize(
    ("resources", "says"),
    [
        ([edited(next_years_setting="on")], "next_years_setting"),
        ([resource(GROUP, group(), group(labels={}), after_unknown={"labels": True})], "labels is not known"),
        ([replaced(subnet_ids=["subnet-elsewhere"])], "zones of subnet_ids"),
        ([replaced(instance_types=["m5.xlarg"])], "m5.xlarg"),
        ([resource(GROUP, group(node_group_name="gone"), None)], "nodegroup=gone"),
        (new_template_version({}, {"cpu_options": [{"core_count": 1}]}), "cpu_options"),
        (new_template_version({}, {}, after_unknown={"user_data": True}), "user_data is not known"),
        (new_template_version({}, {"user_data": user_data("$PODS")}), "works out --max-pods"),
        (new_template_version({}, {})[1:], "launch template is not in the input"),
        ([resource("aws_eks_cluster.main", {"name": "shop"}, None)], "destroys the cluster"),
        ([resource("aws_eks_addon.ebs", None, {"addon_name": "aws-ebs-csi-driver"})], "aws-ebs-csi-driver"),
        ([resource("google_container_node_pool.a", {"node_count": 3}, {"node_count": 1})], "node_count"),
    ],
)
def test_what_is_not_simulated_says_so(tmp_path, resources, says):
    found = finding(applied(tmp_path, CLUSTER, *resources), "change-not-simulated")
    assert says in found.message
    assert found.help


@pytest.mark.parametrize(
    "change",
    [
        edited(tags={"team": "a"}, update_config=[{"max_unavailable": 2}]),
        resource("aws_iam_role.nodes", None, {"name": "nodes"}),
        resource("aws_eks_cluster.main", {"version": "1.33"}, {"version": "1.34"}),
        resource("aws_launch_template.bastion", {}, {"cpu_options": [{"core_count": 1}]}),
        resource("aws_autoscaling_group.bastion", {"desired_capacity": 1}, {"desired_capacity": 0}),
        resource("helm_release.a", {"timeout": 300}, {"timeout": 600}, after_unknown={"metadata": True}),
    ],
    ids=lambda change: change["address"],
)
def test_what_cannot_bear_on_placement_is_passed_over(tmp_path, change):
    state = applied(tmp_path, CLUSTER, change)
    assert (effects(state), new_codes(state)) == ({change["address"]: "none"}, set())


def test_a_waiver_names_a_resource_by_its_address(tmp_path):
    address = 'module.pool["a"].helm_release.this'
    spec = {"code": "change-not-simulated", "object": f"resource/terraform/{address}", "reason": "checked"}
    cluster = [*CLUSTER, obj("bayplan/v1", "Waiver", "helm", spec=spec)]
    found = finding(applied(tmp_path, cluster, resource(address, None, {"chart": "a"})), "change-not-simulated")
    assert found.waived
    assert found.message.startswith(f"creating {address} is not simulated")


def test_another_clusters_groups_are_left_alone(tmp_path):
    other = resource("aws_eks_node_group.test", group(cluster_name="test", node_group_name="test"), None)
    state = applied(tmp_path, CLUSTER, edited(scaling_config=scaling(3)), other)
    assert effects(state) == {GROUP: "simulated", "aws_eks_node_group.test": "none"}


def self_managed(version="1", template_version="1", **attributes):
    """A template whose second version has room for one pod, and its Auto Scaling group."""
    label = "ARGS=--node-labels=pool=general"
    old = {"id": "lt-1", "instance_type": "m5.xlarge", "latest_version": 1, "user_data": user_data(58, label)}
    new = old | {"latest_version": 2, "user_data": user_data(1, label)}
    own = {"name": "own", "desired_capacity": 2, "min_size": 0, "max_size": 4}
    sides = [own | {"launch_template": [{"id": "lt-1", "version": each}]} for each in (version, template_version)]
    actions = ["update"] if attributes or version != template_version else ["no-op"]
    change = resource("aws_autoscaling_group.own", sides[0], sides[1] | attributes, actions)
    return resource("aws_launch_template.own", old, new), change


@pytest.mark.parametrize(
    ("resources", "nodes", "running"),
    [
        (self_managed(desired_capacity=1), 1, 4),
        (self_managed(template_version="2"), 2, 4),
        (self_managed("$Latest", "$Latest"), 2, 4),
        (self_managed(template_version="2", instance_refresh=[{"strategy": "Rolling"}]), 2, 2),
    ],
)
def test_a_self_managed_group_ignores_budgets_and_rolls_only_with_a_refresh(tmp_path, resources, nodes, running):
    state = applied(tmp_path, [*workers(group=""), WEB, budget(maxUnavailable=0)], *resources)
    assert (pool(state, "own").nodes, state_of(state, "web").running) == (nodes, running)
    assert new_codes(state) <= {"unschedulable", "downtime"}


def test_the_cnis_values_reach_aws_node(tmp_path):
    custom = "env: {AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true'}\ntolerations: [{key: a}]"
    addon = [{"addon_name": "vpc-cni", "configuration_values": values} for values in ("", custom)]
    state = applied(tmp_path, [*CLUSTER, *agents()], resource("aws_eks_addon.cni", *addon))
    assert new_codes(state) == {"max-pods-exceeds-ips", "change-not-simulated"}
    assert "tolerations in its configuration_values" in finding(state, "change-not-simulated").message


def test_deleting_a_fargate_profile_deletes_its_pods(tmp_path):
    profile = {"fargate_profile_name": "all", "selector": [{"namespace": "default", "labels": None}]}
    cluster = [saved(tmp_path, terraform(resource("aws_eks_fargate_profile.all", None, profile)), "first.json")]
    assert state_of(after([*cluster, deployment()]), "web").running == 1
    state = applied(tmp_path, [*cluster, deployment()], resource("aws_eks_fargate_profile.all", profile, None))
    assert state_of(state, "web").pending == 1


@pytest.mark.parametrize(
    ("name", "ops", "outage"),
    [
        ({"nodeGroupName": "general"}, ["replace"], True),
        ({}, ["replace"], False),
        ({}, ["delete-replaced", "replace", "create-replacement"], True),
        ({}, ["create-replacement", "replace", "delete-replaced"], False),
    ],
)
def test_pulumi_creates_first_unless_it_cannot(tmp_path, name, ops, outage):
    old, new = INPUTS | name, INPUTS | name | {"instanceTypes": ["m5.2xlarge"]}
    steps = [step(op, NODE_GROUP, "general", old, new, {"nodeGroupName": "general"}) for op in ops]
    state = after(CLUSTER, apply=[saved(tmp_path, preview(*steps))])
    assert (new_codes(state) - {"downtime"}, state_of(state, "web").running) == (
        {"node-group-outage"} if outage else set(),
        4,
    )


def test_a_preview_says_how_to_get_the_template_that_it_leaves_out(tmp_path):
    old, new = (INPUTS | {"launchTemplate": {"id": "lt-1", "version": each}} for each in ("1", UNKNOWN))
    rolled = step("update", NODE_GROUP, "general", old, new, {"nodeGroupName": "general"})
    found = finding(after(CLUSTER, apply=[saved(tmp_path, preview(rolled))]), "change-not-simulated")
    assert ("launchTemplate" in found.message, "--show-sames" in found.help) == (True, True)
    data = [{"userData": user_data(pods)} for pods in (58, 1)]
    template = step("update", "aws:ec2/launchTemplate:LaunchTemplate", "t", *data, {"id": "lt-1", "latestVersion": 1})
    assert new_codes(after(CLUSTER, apply=[saved(tmp_path, preview(template, rolled))])) == {"unschedulable"}


@pytest.mark.parametrize(
    ("attribute", "references", "flagged"),
    [
        ("disk_size", ["each.value.disk_size", "each.value"], False),
        ("disk_size", ["random_integer.disk.result"], True),
        ("instance_types", [], False),
        ("instance_types", ["local.types"], True),
        ("labels", [], True),
    ],
)
def test_a_default_that_the_provider_fills_in_is_not_an_unknown(tmp_path, attribute, references, flagged):
    new = resource(f"module.pool[0].{GROUP}", None, group(node_group_name="next"), after_unknown={attribute: True})
    own = {"address": GROUP, "expressions": {attribute: {"references": ["var.given"]}}}
    call = {"expressions": {"given": {"references": references}}, "module": {"resources": [own]}}
    plan = terraform(
        new | {"module_address": "module.pool[0]"}, configuration={"root_module": {"module_calls": {"pool": call}}}
    )
    state = after(CLUSTER, apply=[saved(tmp_path, plan)])
    assert (new_codes(state), pool(state, "next").nodes) == ({"change-not-simulated"} if flagged else set(), 2)


@pytest.mark.parametrize(("name", "left"), [("general", 4), ("gone", 4), ("old", 2)])
def test_a_deposed_group_takes_only_nodes_of_its_own(tmp_path, name, left):
    deposed = resource(GROUP, group(node_group_name=name), None) | {"deposed": "a1"}
    state = applied(
        tmp_path, [*workers(), *workers(group="old")], resource(GROUP, group(), group(), ["no-op"]), deposed
    )
    assert (new_codes(state), sum(each.nodes for each in state.pools)) == (set(), left)


def test_a_version_that_is_pinned_by_hand_may_be_the_one_that_the_plan_makes(tmp_path):
    template, follower = new_template_version({"user_data": user_data(58)}, {"user_data": user_data(1)})
    pinned = resource(GROUP, follower["change"]["before"], group(launch_template=[{"id": "lt-1", "version": "2"}]))
    assert new_codes(applied(tmp_path, CLUSTER, template, pinned)) == {"unschedulable"}


@pytest.mark.parametrize(
    ("tags", "nodes"),
    [({}, 0), ({"label/pool": "general"}, 1), ({"label/pool": "general", "taint/only": "batch:NoSchedule"}, 0)],
)
def test_cluster_autoscaler_knows_an_empty_group_by_its_tags(tmp_path, tags, nodes):
    template = {"id": "lt-1", "instance_type": "m5.xlarge", "user_data": user_data(58, "A=--node-labels=pool=general")}
    own = {"name": "own", "desired_capacity": 0, "min_size": 0, "max_size": 4, "launch_template": [{"id": "lt-1"}]}
    own["tag"] = [{"key": f"k8s.io/cluster-autoscaler/node-template/{key}", "value": tags[key]} for key in tags]
    made = [resource("aws_launch_template.own", template, template, ["no-op"])]
    made.append(resource("aws_autoscaling_group.own", own, own, ["no-op"]))
    state = after([saved(tmp_path, terraform(*made)), asked_for(), *workers(1, labels={"pool": "base"})], apply=[WEB])
    assert added(state).get("own", 0) == nodes
