import pytest

from tests.builders import daemon_set, deployment, node, obj, prefers
from tests.fix.fixing import cured, fixed, names, saved

CODE = "max-pods-exceeds-ips"
CUSTOM = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
SYSTEM = {"metadata": {"namespace": "kube-system"}, "hostNetwork": True, "tolerations": [{"operator": "Exists"}]}
AWS_NODE = {"name": "aws-node", "image": "cni", "env": [{"name": CUSTOM, "value": "true"}]}
AGENTS = [daemon_set("aws-node", containers=[AWS_NODE], **SYSTEM), daemon_set("kube-proxy", **SYSTEM)]


def eksctl(key="nodeGroups", **group):
    addons = [{"name": "vpc-cni", "configurationValues": f"env:\n  {CUSTOM}: 'true'\n"}]
    groups = [{"name": "workers", "desiredCapacity": 2} | (group if "instanceTypes" in group else T2 | group)]
    return obj("eksctl.io/v1alpha5", "ClusterConfig", "shop", addons=addons, **{key: groups})


T2 = {"instanceType": "t2.medium"}


def group(instance_type, **spec):
    return obj("bayplan/v1", "NodeGroup", "workers", spec={"count": 1, "instanceType": instance_type} | spec)


def ec2(name="ec2", image="", instance_type="t2.medium"):
    data = node(name, pods=17, labels={"node.kubernetes.io/instance-type": instance_type, "pool": "workers"})
    data["metadata"]["uid"], data["status"]["nodeInfo"] = name, {"osImage": image}
    return data


@pytest.mark.parametrize(
    ("config", "lines"),
    [
        (eksctl(), ["+maxPodsPerNode: 12"]),
        (eksctl("managedNodeGroups", maxPodsPerNode=17), ["-maxPodsPerNode: 17", "+maxPodsPerNode: 12"]),
        (eksctl(kubeletExtraConfig={"maxPods": 20}), ["-maxPods: 20", "+maxPods: 12"]),
        (
            eksctl(overrideBootstrapCommand="boot --max-pods=17 --v=17"),
            [
                "-overrideBootstrapCommand: boot --max-pods=17 --v=17",
                '+overrideBootstrapCommand: "boot --max-pods=12 --v=17"',
            ],
        ),
        # The smallest type, c5.large, would allow 20.
        (eksctl("managedNodeGroups", instanceTypes=["c5.large", "t2.large"], maxPodsPerNode=40), None),
    ],
)
def test_an_eksctl_file_gets_the_value_where_it_sets_it(config, lines):
    found, changed = cured(CODE, cluster=[saved("eks.yaml", config)])
    assert found.cure.name == "max-pods"
    assert changed == (lines or ["-maxPodsPerNode: 40", "+maxPodsPerNode: 20"])


def test_a_node_group():
    _, changed = cured(CODE, cluster=[saved("all.yaml", group("t2.medium", size={"pods": "17"}), *AGENTS)])
    assert changed == ["-pods: '17'", "+pods: '12'"]


def test_a_kops_instance_group():
    cluster = obj("kops.k8s.io/v1alpha2", "Cluster", "shop", spec={"networking": {"amazonvpc": {}}})
    nodes = obj("kops.k8s.io/v1alpha2", "InstanceGroup", "nodes", spec={"role": "Node", "machineType": "t2.medium"})
    _, changed = cured(CODE, cluster=[saved("kops.yaml", cluster, nodes, *AGENTS)])
    assert changed == ["+kubelet:", "+maxPods: 12"]


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ("Amazon Linux 2023.6", "kind: NodeConfig"),
        ("Amazon Linux 2", "--max-pods=12"),
        ("Bottlerocket OS 1.26", "max-pods = 12"),
        ("Ubuntu 24.04", "kind: KubeletConfiguration\nmaxPods: 12"),
    ],
)
def test_a_dump_gets_a_snippet_for_its_image(image, words):
    result, found = fixed(CODE, cluster=[saved("dump.yaml", ec2(image=image), *AGENTS)])
    assert (result.files, result.patches, result.remaining) == ([], [], [])
    assert words in found.cure.snippets[0].text


def test_a_managed_group_with_its_own_image_gets_a_snippet_since_eksctl_refuses_the_field():
    result, found = fixed(CODE, cluster=[saved("eks.yaml", eksctl("managedNodeGroups", ami="ami-1"))])
    assert (result.files, "maxPods: 12" in found.cure.snippets[0].text) == ([], True)


def test_prefix_delegation_is_offered_only_where_the_type_allows():
    for instance_type, offered in (("t2.medium", []), ("m5.large", ["prefix-delegation"])):
        _, found = fixed(CODE, cluster=[saved("all.yaml", group(instance_type), *AGENTS)])
        assert names(found.runners_up + found.rejected) == offered


@pytest.mark.parametrize(
    "cluster", [[eksctl(instanceType="m5.large", desiredCapacity=1)], [group("m5.large"), *AGENTS]]
)
def test_prefix_delegation_wins_when_fewer_slots_would_leave_pods_pending(cluster):
    inputs = {"cluster": [saved("all.yaml", *cluster)], "apply": [saved("web.yaml", deployment(replicas=24, cpu=None))]}
    found, changed = cured("pod-without-ip", **inputs)
    assert found.cure.name == "prefix-delegation"
    assert "ENABLE_PREFIX_DELEGATION" in "".join(changed)


def test_stranded_pods_start_on_a_node_that_has_addresses():
    big = obj("bayplan/v1", "NodeGroup", "big", spec={"count": 1, "instanceType": "m5.large", "size": {"pods": 20}})
    cluster = saved("all.yaml", group("t2.medium"), big, *AGENTS)
    web = deployment(replicas=14, cpu=None, affinity=prefers("bayplan/node-group", "workers"))
    found, changed = cured("pod-without-ip", cluster=[cluster], apply=[saved("web.yaml", web)])
    assert (found.cure.name, changed[:2]) == ("max-pods", ["+size:", "+pods: 12"])
