"""What eksctl refuses, and what a plan admits that it does not know of a ClusterConfig."""

from pathlib import Path

import pytest
import yaml

from bayplan.kube.coverage import effect_on
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.platforms.eks.eksctl.coverage import TABLE, UNLISTED
from tests.builders import after, codes, finding, obj, plan, state_of, stateful_set
from tests.eks.builders import cluster_config, dumped, ec2, gaps, managed, pool, self_managed


def at_version(version, config):
    return config | {"metadata": config["metadata"] | {"version": version}}


def bottlerocket(**settings):
    return {"amiFamily": "Bottlerocket", "bottlerocket": {"settings": {"kubernetes": settings}}}


REFUSED = {
    "node-role": managed(labels={"node-role.kubernetes.io/edge": ""}),
    "example.k8s.io": self_managed(labels={"example.k8s.io/a": "b"}),
    "AmazonLinux2 ends": at_version("1.33", managed(amiFamily="AmazonLinux2")),
    "go to 1.33 first": at_version("1.34", managed()),
    "go to 1.31 first": at_version("1.30", managed()),
    "node-taints": managed(**bottlerocket(**{"node-taints": {"a": "b:NoSchedule"}})),
    "maxPodsPerNode": self_managed(**bottlerocket(**{"max-pods": 12})),
    "above maxSize": managed(maxSize=3, updateConfig={"maxUnavailable": 4}),
    "kubeletExtraConfig": managed(kubeletExtraConfig={"maxPods": 20}),
    "needs amiFamily": managed(ami="ami-1"),
    "beside a launchTemplate": managed(launchTemplate={"id": "lt-1"}, instanceType="m5.large"),
    "beside availabilityZones": managed(subnets=["a"], availabilityZones=["us-west-2a"]),
}
ACCEPTED = [
    managed(labels={"node.kubernetes.io/role": "edge", "notkubernetes.io/a": "b"}),
    at_version("1.33", managed()),
    at_version("1.31", managed()),
    at_version("1.32", managed(amiFamily="AmazonLinux2")),
    managed(**bottlerocket(**{"max-pods": 12})),
    managed(maxSize=4, updateConfig={"maxUnavailable": 4}),
    managed(iam={"withAddonPolicies": {"ebs": True}}, tags={"team": "shop"}),
    managed({"WARM_IP_TARGET": "2"}),
    self_managed(overrideBootstrapCommand="bootstrap.sh --node-labels=${NODE_LABELS}"),
]
UNKNOWN = {
    "preBootstrapCommands": managed(preBootstrapCommands=["./tune"]),
    "podsPerCore": self_managed(kubeletExtraConfig={"podsPerCore": 2}),
    "overrideBootstrapCommand": self_managed(overrideBootstrapCommand="bootstrap.sh --max-pods=$(calculate)"),
    "tomorrow": managed(tomorrow=True),
    "kubeSchedulerConfig": managed() | {"kubeSchedulerConfig": {"nodeResourcesFit": {"a": "b"}}},
    "addons[0].name": managed() | {"addons": [{"name": "adot"}]},
    "configurationValues": managed() | {"addons": [{"name": "coredns", "configurationValues": "nodeSelector: {a: b}"}]},
}


@pytest.mark.parametrize(("words", "config"), REFUSED.items(), ids=REFUSED)
def test_a_refused_config_changes_nothing(words, config):
    result = after([at_version("1.32", managed(desiredCapacity=1))], apply=[config])
    assert words in finding(result, "change-refused").message
    assert pool(result).nodes == 1


@pytest.mark.parametrize("config", ACCEPTED)
def test_an_accepted_config_is_neither_refused_nor_flagged(config):
    assert not {"change-refused", "change-not-simulated"} & codes(
        after([at_version("1.32", managed())], apply=[config])
    )


@pytest.mark.parametrize(("words", "config"), UNKNOWN.items(), ids=UNKNOWN)
def test_a_field_that_is_not_read_is_flagged(words, config):
    assert words in finding(after([managed()], apply=[config]), "change-not-simulated").message


def test_a_fault_that_was_there_is_only_noted():
    role = {"node-role.kubernetes.io/edge": ""}
    result = plan([managed(labels=role)], apply=[managed(labels=role, desiredCapacity=3)])
    assert pool(result.steps[-1]).nodes == 3
    assert "eksctl would refuse" in gaps(result)


def test_a_group_that_only_moves_up_the_list_is_not_flagged():
    tuned = {"name": "tuned", "preBootstrapCommands": ["./tune"]}
    old, new = (cluster_config(managedNodeGroups=groups) for groups in ([{"name": "plain"}, tuned], [tuned]))
    assert "change-not-simulated" not in codes(after([old], apply=[new]))


def test_a_group_that_a_dump_shows_running_is_not_flagged():
    nodes = [dumped(ec2(labels={"eks.amazonaws.com/nodegroup": "workers"}))]
    assert "change-not-simulated" not in codes(after(nodes, apply=[managed(preBootstrapCommands=["./tune"])]))


@pytest.mark.parametrize(("size", "nodes"), [(5, 2), (4, 4), (1, 1), (0, 2)])
def test_resizing_keeps_to_the_bounds(size, nodes):
    result = after([managed(desiredCapacity=2, minSize=1, maxSize=4)], resize={"workers": size})
    assert (pool(result).nodes, "change-refused" in codes(result)) == (nodes, size != nodes)


def test_the_default_metrics_server_is_mentioned():
    assert "addon/metrics-server" in gaps(plan([managed()]))
    assert "addon/metrics-server" not in gaps(plan([managed() | {"addonsConfig": {"disableDefaultAddons": True}}]))


@pytest.mark.parametrize(
    ("group", "running"),
    [
        ({"instanceType": "m5.4xlarge"}, 25),
        ({"instanceType": "m5.4xlarge", "additionalVolumes": [{"volumeName": "/dev/sdb"}]}, 24),
        ({"instanceType": "m7i.4xlarge"}, 31),
        ({"instanceType": "m7i.16xlarge"}, 33),
    ],
)
def test_volumes_take_ebs_slots(group, running):
    gp3 = obj("storage.k8s.io/v1", "StorageClass", "gp3", provisioner="ebs.csi.aws.com")
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "gp3", "resources": {"requests": {"storage": "1Gi"}}}
    db = stateful_set("db", replicas=33)
    db["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    state = after([managed(desiredCapacity=1, **group), gp3 | {"volumeBindingMode": "WaitForFirstConsumer"}, db])
    assert state_of(state, "db").running == running


def test_every_field_of_the_examples_is_accounted_for():
    texts = [path.read_text() for path in (Path(__file__).parents[2] / "examples").rglob("*.yaml")]
    loaded = [each for text in texts if "eksctl.io/v1alpha5" in text for each in yaml.safe_load_all(text)]
    loaded += [each for scenario in loaded for each in scenario.get("cluster", ()) if isinstance(each, dict)]
    configs = [Document.of(each) for each in loaded if each["kind"] == "ClusterConfig"]
    found = [field for config in configs for field in Diff(config.id, "create", None, config).fields]
    assert len(found) > 20
    assert [field for field in found if effect_on(TABLE, field) == UNLISTED] == []
