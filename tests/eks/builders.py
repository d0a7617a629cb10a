"""Builders for EKS clusters."""

import json

from tests.builders import daemon_set, node, obj, pod

TYPE = "node.kubernetes.io/instance-type"
COMPUTE = "eks.amazonaws.com/compute-type"
MANAGED = "eks.amazonaws.com/nodegroup"
CUSTOM = {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}
PREFIXES = {"ENABLE_PREFIX_DELEGATION": "true"}
EVERYWHERE = [{"operator": "Exists"}]


def ec2(name="n1", instance="m5.large", pods=29, labels=None, zone="us-west-2a"):
    return node(name, cpu="64", pods=pods, zone=zone, labels={TYPE: instance} | (labels or {}))


def dumped(item, **fields):
    """As a server would show it."""
    return item | {"metadata": item["metadata"] | {"uid": item["metadata"]["name"]}} | fields


def seen_pods(count, on="n1", prefix="old", phase="Running", **options):
    return [dumped(pod(f"{prefix}{n}", on=on, status={"phase": phase}, **options)) for n in range(count)]


def host_agent(name, **options):
    return daemon_set(name, metadata={"namespace": "kube-system"}, hostNetwork=True, tolerations=EVERYWHERE, **options)


def aws_node(env=None, **options):
    made = host_agent("aws-node", **options)
    made["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": k, "value": v} for k, v in (env or {}).items()]
    return made


def agents(env=None):
    return [aws_node(env), host_agent("kube-proxy")]


def eni_config(name="default", subnet="subnet-pods"):
    return obj("crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", name, spec={"subnet": subnet})


def subnet(name, free, zone="us-west-2a", cidr="10.0.0.0/24", **more):
    return {"SubnetId": name, "AvailabilityZone": zone, "AvailableIpAddressCount": free, "CidrBlock": cidr} | more


def aws_file(folder, key, records):
    path = folder / f"{key}.json"
    path.write_text(json.dumps({key: records}, indent=1))
    return path


def cluster_config(env=None, zones=("us-west-2a",), **fields):
    addons = [{"name": "vpc-cni", "configurationValues": json.dumps({"env": env})}] if env else []
    fields = {"availabilityZones": list(zones), "addons": addons} | fields
    return obj("eksctl.io/v1alpha5", "ClusterConfig", "shop", metadata={"region": "us-west-2"}, **fields)


def managed(env=None, zones=("us-west-2a",), **group):
    return cluster_config(env, zones, managedNodeGroups=[{"name": "workers"} | group])


def self_managed(env=None, **group):
    return cluster_config(env, nodeGroups=[{"name": "workers"} | group])


def pool(state, name="workers"):
    (found,) = (each for each in state.pools if each.name == name)
    return found


def gaps(plan):
    return " | ".join(f"{gap.object}: {gap.reason}" for gap in plan.not_modelled)
