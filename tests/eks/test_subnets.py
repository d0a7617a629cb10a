import pytest

import bayplan
from tests.builders import after, codes, deployment, finding, obj, plan, state_of
from tests.eks.builders import CUSTOM, PREFIXES, agents, aws_file, dumped, ec2, eni_config, seen_pods, subnet

TAGGED = [{"Key": "kubernetes.io/role/cni", "Value": "1"}]
SHUT = [{"Key": "kubernetes.io/role/cni", "Value": "0"}]


def workers(count=1):
    return obj(
        "bayplan/v1", "NodeGroup", "workers", spec={"count": count, "instanceType": "m5.large", "zones": ["us-west-2a"]}
    )


CASES = {
    "each ENI costs an address of its own": ({}, [subnet("a", 20)], 18),
    "a roomy subnet sets no limit": ({}, [subnet("a", 200)], 27),
    "a tagged subnet adds to the node's": ({}, [subnet("a", 10), subnet("b", 10, Tags=TAGGED)], 18),
    "unless discovery is off": (
        {"ENABLE_SUBNET_DISCOVERY": "false"},
        [subnet("a", 10), subnet("b", 9, Tags=TAGGED)],
        9,
    ),
    "a tagged subnet in another zone does not": ({}, [subnet("a", 10), subnet("b", 99, "us-west-2b", Tags=TAGGED)], 9),
    "nor does one tagged 0": ({}, [subnet("a", 10), subnet("b", 9, Tags=SHUT)], 9),
    "prefixes come sixteen at a time": (PREFIXES, [subnet("a", 30)], 16),
    "custom networking draws on the ENIConfig's": (CUSTOM, [subnet("a", 200), subnet("subnet-pods", 8)], 7),
}


@pytest.mark.parametrize(("env", "subnets", "running"), CASES.values(), ids=CASES)
def test_27_pods_on_one_node(tmp_path, env, subnets, running):
    cluster = [aws_file(tmp_path, "Subnets", subnets), workers(), eni_config(), *agents(env)]
    state = after(cluster, apply=[deployment(replicas=27, cpu=None)])
    web = state_of(state, "web")
    assert (web.running, web.without_ip) == (running, 27 - running)
    assert ("subnet-exhausted" in codes(state)) == (running < 27)


@pytest.mark.parametrize(("others", "running"), [([], 0), ([subnet("b", 200, Tags=TAGGED)], 18)])
def test_a_nodes_own_subnet_can_be_shut_to_pods(tmp_path, others, running):
    subnets = aws_file(tmp_path, "Subnets", [subnet("a", 200, Tags=SHUT), *others])
    state = after([subnets, workers(), *agents()], apply=[deployment(replicas=27, cpu=None)])
    assert state_of(state, "web").running == running
    assert "a tagged kubernetes.io/role/cni=0" in finding(state, "pod-without-ip").message


def test_idle_warm_pools_starve_a_busy_node_until_warm_ip_target_shrinks_them(tmp_path):
    busy = deployment(replicas=15, cpu=None, nodeSelector={"kubernetes.io/hostname": "workers-1"})
    cluster = [aws_file(tmp_path, "Subnets", [subnet("a", 40)]), workers(4), *agents(), busy]
    result = plan(cluster, apply=agents({"WARM_IP_TARGET": "2"}))
    found = finding(result.start, "pod-without-ip")
    assert (found.pods, found.source.file) == (6, "Subnets.json")
    assert "a has no free address" in found.message
    assert state_of(result.steps[0], "web").running == 15


def test_a_node_cannot_launch_in_an_empty_subnet(tmp_path):
    cluster = [aws_file(tmp_path, "Subnets", [subnet("a", 10)]), workers(), *agents()]
    assert (
        "workers-2 never becomes Ready"
        in finding(after(cluster, resize={"workers": 2}), "node-without-network").message
    )


def test_a_dumps_nodes_are_already_counted_and_found_by_their_address(tmp_path):
    path = aws_file(tmp_path, "Subnets", [subnet("a", 200), subnet("b", 3, cidr="10.0.1.0/24")])
    found = dumped(ec2())
    found["status"] |= {"addresses": [{"type": "InternalIP", "address": "10.0.1.7"}]}
    result = plan([path, found, *agents(), *seen_pods(5)], apply=[deployment(replicas=20)])
    assert result.start.findings == []
    assert state_of(result.steps[0], "web").running == 13 + 2  # its spares, and what a third ENI can still get


def test_an_eni_config_in_the_wrong_zone_is_a_fault(tmp_path):
    path = aws_file(tmp_path, "Subnets", [subnet("a", 200), subnet("subnet-pods", 200, "us-west-2b")])
    assert (
        "another zone"
        in finding(after([path, workers(), eni_config(), *agents(CUSTOM)]), "node-without-network").message
    )


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (subnet("a", "many"), "AvailableIpAddressCount"),
        (subnet("a", 1, cidr="10/8"), "not a CIDR"),
        ({}, "needs SubnetId"),
    ],
)
def test_a_broken_subnet_is_bad_input(tmp_path, record, cause):
    with pytest.raises(bayplan.InputError, match=cause) as raised:
        plan([aws_file(tmp_path, "Subnets", [record]), workers(), *agents()])
    assert raised.value.line
