import pytest
import yaml

import bayplan
from tests.builders import after, codes, deployment, finding, node_group, obj, plan, state_of
from tests.eks.builders import (
    COMPUTE,
    CUSTOM,
    MANAGED,
    PREFIXES,
    agents,
    cluster_config,
    dumped,
    ec2,
    gaps,
    managed,
    pool,
    self_managed,
)

SIZES = {  # nodes, and each one's millicores, MiB and pods
    "the defaults": (self_managed(), (2, 1930, 6903, 29)),
    "minSize stands in for desiredCapacity": (self_managed(minSize=3), (3, 1930, 6903, 29)),
    "self-managed nodes are uncapped": (self_managed(instanceType="m5.8xlarge"), (2, 31850, 118312, 234)),
    "and blind to prefixes": (self_managed(PREFIXES), (2, 1930, 6903, 29)),
    "managed nodes follow prefixes": (managed(PREFIXES), (2, 1930, 6012, 110)),
    "unless the image is custom": (managed(PREFIXES, ami="ami-1"), (2, 1930, 6903, 29)),
    "a mixed group takes its least": (managed(instanceTypes=["m5.large", "t3.medium"]), (2, 1930, 3246, 17)),
    "maxPodsPerNode leaves the reservation": (self_managed(maxPodsPerNode=110), (2, 1930, 6903, 110)),
    "but not on Bottlerocket": (self_managed(maxPodsPerNode=110, amiFamily="Bottlerocket"), (2, 1930, 6012, 110)),
    "a bootstrap script's max-pods counts": (
        self_managed(overrideBootstrapCommand="x --max-pods=20"),
        (2, 1930, 6903, 20),
    ),
    "kubeletExtraConfig reserves more": (
        self_managed(kubeletExtraConfig={"kubeReserved": {"cpu": "300m"}, "systemReserved": {"memory": "100Mi"}}),
        (2, 1700, 6803, 29),
    ),
}


@pytest.mark.parametrize(("config", "expected"), SIZES.values(), ids=SIZES)
def test_a_groups_nodes(config, expected):
    found = pool(after([config]))
    each = (found.cpu.allocatable, found.memory.allocatable // 2**20, found.pods.allocatable)
    assert (found.nodes, *(amount // found.nodes for amount in each)) == expected


def test_a_node_groups_own_size_wins_over_its_instance_type():
    group = obj("bayplan/v1", "NodeGroup", "workers", spec={"instanceType": "m6g.large", "size": {"pods": 50}})
    state = after([group, deployment(nodeSelector={"kubernetes.io/arch": "arm64"})])
    assert (pool(state).pods.allocatable, pool(state).cpu.allocatable, state_of(state, "web").running) == (50, 1930, 1)


def test_an_instance_selector_picks_from_the_table():
    config = managed(instanceSelector={"vCPUs": 4, "memory": "32GiB", "gpus": 1}, desiredCapacity=1)
    web = deployment(replicas=2)
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    assert state_of(after([config, web]), "web").running == 1


@pytest.mark.parametrize(
    "taints", [{"a": "b:NoSchedule"}, {"a": ":NoSchedule"}, {"a": "NoSchedule"}, [{"key": "a", "effect": "NoSchedule"}]]
)
def test_every_way_to_write_a_taint_keeps_pods_off(taints):
    state = after([self_managed(taints=taints)])
    assert (state_of(state, "coredns").pending, state_of(state, "aws-node").running) == (2, 2)


def test_hybrid_nodes_get_kube_proxy_and_no_aws_node():
    config = managed() | {"remoteNetworkConfig": {"remoteNodeNetworks": []}}
    assert "does not describe hybrid nodes" in gaps(plan([config]))
    result = plan([config, node_group("lab", 3, labels={COMPUTE: "hybrid"})])
    assert (state_of(result.start, "kube-proxy").running, state_of(result.start, "aws-node").running) == (5, 2)
    assert "hybrid" not in gaps(result)


def test_a_finding_points_at_the_line_that_sets_max_pods(tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text(yaml.safe_dump(self_managed(CUSTOM, maxPodsPerNode=25)))
    line = finding(after([path]), "max-pods-exceeds-ips").source.line
    assert "maxPodsPerNode" in path.read_text().splitlines()[line - 1]


BAD = {
    "instanceType: m5.huge is not a known": self_managed(instanceType="m5.huge"),
    "maxSize: must not be below": self_managed(desiredCapacity=5, maxSize=2),
    "desiredCapacity": self_managed(desiredCapacity="many"),
    "maxPodsPerNode: cannot be set": managed(maxPodsPerNode=20, launchTemplate={"id": "lt-1"}),
    "taints: a managed group takes a list": managed(taints={"a": "NoSchedule"}),
    "is not a taint": self_managed(taints={"a": "b:Never"}),
    "not a valid label value": self_managed(labels={"a": "b c"}),
    "another node group is named a": cluster_config(nodeGroups=[{"name": "a"}], managedNodeGroups=[{"name": "a"}]),
    "neither JSON nor YAML": cluster_config(addons=[{"name": "vpc-cni", "configurationValues": "{env: ["}]),
    "configurationValues: cannot be read": cluster_config(
        addons=[{"name": "vpc-cni", "configurationValues": "env: 3"}]
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_config_is_named_with_its_line(tmp_path, cause):
    path = tmp_path / "cluster.yaml"
    path.write_text(yaml.safe_dump(BAD[cause]))
    with pytest.raises(bayplan.InputError, match=cause) as raised:
        plan([path])
    assert raised.value.line > 1


CHANGES = {  # nodes added and removed
    "the same config changes nothing": (managed(), managed(), (0, 0)),
    "more capacity adds nodes": (managed(), managed(desiredCapacity=5), (3, 0)),
    "less removes some": (managed(), managed(desiredCapacity=1), (0, 1)),
    "a new type replaces them": (managed(), managed(instanceType="m6g.large"), (2, 2)),
    "so does a new release": (managed(), managed(releaseVersion="2"), (2, 2)),
    "a managed group's labels change in place": (managed(), managed(labels={"a": "b"}), (0, 0)),
    "a self-managed group's do not": (self_managed(), self_managed(labels={"a": "b"}), (2, 2)),
    "the CNI's values replace no node": (managed(), managed(PREFIXES), (0, 0)),
}


@pytest.mark.parametrize(("old", "new", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_changed_config(old, new, expected):
    state = after([old], apply=[new])
    assert (pool(state).added, pool(state).removed) == expected
    assert state_of(state, "coredns").running == 2


def test_a_renamed_group_is_created_before_the_old_one_goes():
    state = after([managed()], apply=[managed(name="next")])
    assert (pool(state).nodes, pool(state, "next").nodes, state_of(state, "coredns").lowest_available) == (0, 2, 1)


def test_new_cni_values_roll_aws_node_and_take_effect():
    state = after([managed()], apply=[managed(CUSTOM)])
    assert state_of(state, "aws-node").created == 2
    assert finding(state, "max-pods-exceeds-ips").new


def test_another_ip_family_is_refused():
    ipv6 = managed(desiredCapacity=5) | {"kubernetesNetworkConfig": {"ipFamily": "IPv6"}}
    state = after([managed()], apply=[ipv6])
    assert (codes(state), pool(state).nodes) == ({"change-refused"}, 2)


DUMP = [*(dumped(ec2(f"ip-{n}", labels={MANAGED: "workers"})) for n in range(3)), *agents()]


def test_beside_a_dump_the_config_adds_nothing_and_keeps_the_size_that_it_has():
    result = plan([*DUMP, managed(maxSize=5)], apply=[managed(maxSize=6)])
    assert [(each.name, each.nodes) for each in result.steps[0].pools] == [("workers", 3)]
    assert len(result.steps[0].workloads) == 2


@pytest.mark.parametrize(
    ("group", "replaced"), [({}, 0), ({"instanceType": "m5.xlarge"}, 3), ({"maxPodsPerNode": 20}, 3)]
)
def test_applied_to_a_dump_it_replaces_only_nodes_that_differ(group, replaced):
    found = pool(after(DUMP, apply=[managed(desiredCapacity=3, **group)]))
    assert (found.nodes, found.added, found.removed) == (3, replaced, replaced)


@pytest.mark.parametrize(
    ("script", "pods", "mib"),
    [
        ('maxPodsExpression: "((default_enis - 1) * (ips_per_eni - 1)) + 2"', 20, 7002),
        ("maxPodsExpression: max_pods / 2", 14, 7068),
        ("maxPodsExpression: max_pods / 2\nmaxPods: 20", 20, 7068),
    ],
)
def test_an_expression_sets_max_pods_and_the_reservation(script, pods, mib):
    group = pool(after([self_managed(desiredCapacity=1, overrideBootstrapCommand=script)]))
    assert (group.pods.allocatable, group.memory.allocatable // 2**20) == (pods, mib)


@pytest.mark.parametrize("expression", ["max_pods > 20 ? 20 : max_pods", "1 / 0", "9 ** 9 ** 9", "cores", "0", ""])
def test_any_other_expression_is_a_gap(expression):
    config = self_managed(overrideBootstrapCommand=f"maxPodsExpression: {expression}")
    assert "maxPodsExpression" in gaps(plan([config]))


def test_the_remedy_is_not_a_field_that_the_script_overrules():
    state = after([self_managed(CUSTOM, overrideBootstrapCommand="x --max-pods=29")])
    assert finding(state, "max-pods-exceeds-ips").help.startswith("Set the kubelet's maxPods to 20")


def test_a_change_that_eksctl_rejects_is_refused_and_moves_nothing():
    state = after([managed()], apply=[managed(desiredCapacity=5, maxSize=3)])
    assert "maxSize" in finding(state, "change-refused").message
    assert pool(state).nodes == 2
