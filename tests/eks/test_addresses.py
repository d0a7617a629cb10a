import pytest

from tests.builders import after, codes, deployment, finding, node, obj, plan, state_of
from tests.eks.builders import (
    COMPUTE,
    CUSTOM,
    MANAGED,
    PREFIXES,
    agents,
    aws_node,
    dumped,
    ec2,
    eni_config,
    gaps,
    host_agent,
    seen_pods,
    self_managed,
)

IPV6 = PREFIXES | {"ENABLE_IPv6": "true"}
BRANCHES = {"ENABLE_POD_ENI": "true"}


def counts(state, name="web"):
    found = state_of(state, name)
    return found.running, found.without_ip, found.pending


def ranged(cidr="10.0.0.0/27", **options):
    return node("n1", cpu="64", pods=40, **options) | {"spec": {"podCIDR": cidr}}


def config_map(name, **data):
    return obj("v1", "ConfigMap", name, metadata={"namespace": "kube-system"}, data=data)


FLOODS = {
    "the default mode fits the default max-pods": ([ec2(), *agents()], (27, 0, 23)),
    "custom networking takes an ENI": ([ec2(), *agents(CUSTOM)], (18, 9, 23)),
    "a trunk takes an ENI": ([ec2(), *agents(BRANCHES)], (18, 9, 23)),
    "a t3 has no trunk": ([ec2(instance="t3.medium", pods=17), *agents(BRANCHES)], (15, 0, 35)),
    "MAX_ENI is a ceiling": ([ec2(), *agents({"MAX_ENI": "1"})], (9, 18, 23)),
    "a negative MAX_ENI is ignored": ([ec2(), *agents({"MAX_ENI": "-1"})], (27, 0, 23)),
    "prefixes give plenty": ([ec2(pods=110), *agents(PREFIXES)], (50, 0, 0)),
    "Xen gets no prefixes": ([ec2(instance="t2.medium", pods=110), *agents(PREFIXES)], (15, 35, 0)),
    "IPv6 has no limit": ([ec2(instance="t3.nano", pods=110), *agents(IPV6)], (50, 0, 0)),
    "a minimum alone stops growth": ([ec2(), *agents({"MINIMUM_IP_TARGET": "5"})], (5, 22, 23)),
    "an unknown type is not guessed": ([ec2(instance="z9.large", pods=110), *agents()], (50, 0, 0)),
    "no aws-node, no limit": ([ec2(pods=110)], (50, 0, 0)),
    "aws-node that selects no node sets no limit": ([ec2(pods=110), aws_node(nodeSelector={"a": "b"})], (50, 0, 0)),
    "a hybrid node is outside the VPC": ([ec2(pods=110, labels={COMPUTE: "hybrid"}), *agents()], (50, 0, 0)),
    "a small pod CIDR is a limit": ([ranged()], (29, 11, 10)),
    "Calico ignores the pod CIDR": ([ranged(), host_agent("calico-node")], (39, 0, 11)),
    "Cilium's own range size counts": (
        [
            ranged("10.0.0.0/24"),
            config_map("cilium-config", ipam="cluster-pool", **{"cluster-pool-ipv4-mask-size": "28"}),
        ],
        (13, 27, 10),
    ),
}


@pytest.mark.parametrize(("cluster", "expected"), FLOODS.values(), ids=FLOODS)
def test_flooding_a_node_with_50_pods(cluster, expected):
    state = after(cluster, apply=[deployment(replicas=50)])
    assert counts(state) == expected
    assert ("pod-without-ip" in codes(state)) == ("max-pods-exceeds-ips" in codes(state)) == (expected[1] > 0)


def test_host_network_pods_take_a_slot_and_no_address():
    state = after([ec2(), *agents(CUSTOM), deployment(replicas=18)], apply=[deployment("host", 10, hostNetwork=True)])
    assert counts(state, "host") == (9, 0, 1)


def test_a_stranded_pod_starts_when_an_address_comes_free():
    cluster = [ec2(), *agents(CUSTOM), deployment("first", 18), deployment("second", 5)]
    result = plan(cluster, scale={"deploy/first": 15})
    assert counts(result.start, "second") == (0, 5, 0)
    assert counts(result.steps[0], "second") == (3, 2, 0)
    assert state_of(result.steps[0], "second").ready == 3


def test_turning_prefixes_on_starts_the_stranded():
    assert counts(after([ec2(), *agents(CUSTOM), deployment(replicas=27)], apply=[aws_node(CUSTOM | PREFIXES)])) == (
        27,
        0,
        0,
    )


def test_settings_can_come_from_a_config_map():
    agent = aws_node()
    agent["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "cni"}}]
    assert counts(after([ec2(), agent, config_map("cni", MAX_ENI="1"), deployment(replicas=10)])) == (9, 1, 0)
    assert "ConfigMap cni" in gaps(plan([ec2(), agent]))


def test_the_right_max_pods_counts_the_host_network_daemon_sets_of_that_node():
    elsewhere = host_agent("gpu-agent", nodeSelector={"gpu": "yes"})
    found = finding(after([ec2(), *agents(CUSTOM), host_agent("exporter"), elsewhere]), "max-pods-exceeds-ips")
    assert (found.severity, found.pods) == ("warning", 8)
    assert "to 21 (18 addresses and 3 hostNetwork pods)" in found.help


def test_prefixes_with_the_old_max_pods_waste_addresses():
    found = finding(after([ec2(), *agents(PREFIXES)]), "max-pods-wastes-ips")
    assert found.severity == "note"
    assert "to 110" in found.help


def test_a_full_and_healthy_dump_has_nothing_to_report():
    result = plan([dumped(ec2()), *agents(), *seen_pods(27)])
    assert (result.start.findings, result.not_modelled) == ([], [])


def test_running_pods_that_contradict_the_settings_keep_their_addresses():
    result = plan([dumped(ec2()), *agents(CUSTOM), eni_config(), *seen_pods(20)])
    assert result.start.findings == []
    assert "node/n1: it works in a way" in gaps(result)


def test_a_dumps_pod_that_waits_on_a_node_with_no_address_left_is_stranded():
    cluster = [dumped(ec2()), *agents(CUSTOM), *seen_pods(18), *seen_pods(1, prefix="late", phase="Pending")]
    result = plan(cluster, delete=["pod/old0"])
    assert finding(result.start, "pod-without-ip").object == "pod/default/late0"
    assert state_of(result.steps[0], "late0").ready == 1


ENI_CONFIGS = {
    "the name defaults to default": ({}, {}, "default"),
    "the usual label": ({}, {"k8s.amazonaws.com/eniConfig": "blue"}, "blue"),
    "a label of one's own": ({"ENI_CONFIG_LABEL_DEF": "topology.kubernetes.io/zone"}, {}, "us-west-2a"),
    "the external label wins": (
        {},
        {"k8s.amazonaws.com/eniConfig": "a", "vpc.amazonaws.com/externalEniConfig": "b"},
        "b",
    ),
}


@pytest.mark.parametrize(("env", "labels", "name"), ENI_CONFIGS.values(), ids=ENI_CONFIGS)
def test_a_node_is_not_ready_until_its_eni_config_exists(env, labels, name):
    cluster = [ec2(labels=labels), *agents(CUSTOM | env), eni_config("other"), deployment()]
    result = plan(cluster, apply=[eni_config(name)])
    assert f"no ENIConfig named {name}" in finding(result.start, "node-without-network").message
    assert (counts(result.start), counts(result.steps[0])) == ((0, 0, 1), (1, 0, 0))


def test_pods_with_a_security_group_are_limited_by_branch_enis_and_use_no_ordinary_address():
    policy = obj(
        "vpcresources.k8s.aws/v1beta1",
        "SecurityGroupPolicy",
        "db",
        spec={"podSelector": {"matchLabels": {"app": "db"}}},
    )
    state = after([ec2(), *agents(BRANCHES), policy, deployment(replicas=17)], apply=[deployment("db", 10)])
    assert (counts(state), counts(state, "db")) == ((17, 0, 0), (9, 0, 1))


def test_windows_pods_wait_for_an_address_in_the_scheduler():
    windows = self_managed(amiFamily="WindowsServer2022CoreContainer", desiredCapacity=1)
    state = after([windows, deployment(replicas=12, nodeSelector={"kubernetes.io/os": "windows"})])
    assert counts(state) == (9, 0, 3)


def test_an_eks_dump_without_kube_system_says_that_addresses_are_not_counted():
    nodes = [dumped(ec2(labels={MANAGED: "workers"}))]
    assert "pod addresses are not counted" in gaps(plan(nodes))
    assert gaps(plan([*nodes, host_agent("cilium")])) == ""


def test_the_ipv4_range_is_found_among_pod_cidrs():
    dual = ranged() | {"spec": {"podCIDRs": ["fd00::/64", "10.0.0.0/27"]}}
    assert counts(after([dual], apply=[deployment(replicas=40)])) == (29, 11, 0)


def test_nodes_whose_addresses_are_not_counted_are_a_gap():
    assert "does not select every EC2 node" in gaps(plan([ec2(), aws_node(nodeSelector={"cni": "vpc"})]))
    assert "a /27 pod CIDR is too small" in gaps(plan([ranged(), host_agent("cilium")]))
