"""kOps' defaults, merges and refusals, and the account of each field."""

from pathlib import Path

import pytest

from bayplan.kube.coverage import effect_on
from bayplan.kube.diff import Diff
from bayplan.platforms.kops.effects import coverage
from tests.builders import after, budget, codes, deployment, finding, node, plan, state_of
from tests.kops.test_kops import cluster, group, masters, pool
from tests.machines.builders import documents_in, gaps, sizes, work


def test_without_drain_and_terminate_a_group_only_surges():
    site = [cluster(rollingUpdate={"drainAndTerminate": False}), group(), deployment(), budget(minAvailable=1)]
    state = after(site, apply=[group(image="next")])
    assert (work(state), sizes(state), codes(state)) == ({"nodes": (1, 0, 0, False)}, {"nodes": 3}, set())


@pytest.mark.parametrize(("cloud", "blocked"), [("aws", False), ("gce", True), ({"azure": {"id": "a"}}, True)])
def test_only_aws_surges_by_default(cloud, blocked):
    """With one node and no surge, the first pod that is evicted has nowhere to go, so the budget holds the second."""
    site = [cluster(cloudProvider=cloud), group(size=1), deployment(replicas=2), budget(minAvailable=1)]
    assert work(after(site, apply=[group(size=1, image="next")]))["nodes"][3] == blocked


@pytest.mark.parametrize(("unavailable", "at_once"), [(0, 1), ("1%", 2)])
def test_a_percentage_of_unavailable_nodes_is_at_least_one(unavailable, at_once):
    site = [cluster(), group(size=3), deployment(replicas=3), budget(minAvailable=3)]
    state = after(site, apply=[group(size=3, image="next", rollingUpdate={"maxUnavailable": unavailable})])
    assert pool(state).cordoned == at_once


def test_a_mixed_policy_rolls_nothing():
    old, new = (group(mixedInstancesPolicy={"instances": types}) for types in (["m5.large"], ["c5.large", "m5.large"]))
    assert work(after([cluster(), old], apply=[new])) == {}


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        (masters(rollingUpdate={"maxSurge": "1%"}), True),
        (masters(rollingUpdate={"maxSurge": 0}), False),
        (masters(subnets=[]), True),
        (cluster(rollingUpdate={"maxSurge": 2}), False),
        (cluster(rollingUpdate={"maxSurge": 0, "maxUnavailable": 0}), True),
        (group(rollingUpdate={"maxSurge": "0%", "maxUnavailable": 0}), True),
        (group(rollingUpdate={"maxUnavailable": 0}), False),
    ],
)
def test_what_validation_refuses(change, refused):
    assert ("change-refused" in codes(after([cluster(), masters(), group()], apply=[change]))) == refused


@pytest.mark.parametrize(
    ("networking", "kubelet", "pods"),
    [
        ({"amazonvpc": {}}, {}, 29),
        ({"amazonvpc": {}}, {"maxPods": 200}, 200),
        ({"cilium": {"ipam": "eni"}}, {}, 29),
        ({"cilium": {}}, {}, 110),
    ],
)
def test_the_eni_formula_is_only_a_default(networking, kubelet, pods):
    state = after([cluster(networking=networking, kubelet=kubelet), group(size=1)])
    assert (
        pool(state).pods.allocatable
        == pool(after([cluster(), group(size=1, kubelet={"maxPods": pods})])).pods.allocatable
    )


@pytest.mark.parametrize(
    ("type_", "enabled", "runs"), [("g4dn.xlarge", True, 0), ("g4dn.xlarge", False, 1), ("m5.large", True, 1)]
)
def test_a_gpu_group_is_tainted_and_labelled(type_, enabled, runs):
    site = [cluster(containerd={"nvidiaGPU": {"enabled": enabled}}), group(machineType=type_), deployment()]
    gpu = deployment("gpu", nodeSelector={"kops.k8s.io/gpu": "1"}, tolerations=[{"key": "nvidia.com/gpu"}])
    state = after([*site, gpu])
    assert (state_of(state, "web").running, state_of(state, "gpu").running) == (runs, 1 - runs)


def test_a_group_without_subnets_has_all_but_the_utility_ones():
    subnets = [{"name": zone, "zone": zone, "type": type_} for zone, type_ in (("a", "Utility"), ("b", "Private"))]
    web = deployment(replicas=1, nodeSelector={"topology.kubernetes.io/zone": "b"})
    assert state_of(after([cluster(subnets=subnets), group(size=1, subnets=[]), web]), "web").running == 1


def test_beside_api_server_nodes_the_control_plane_has_their_label_too():
    web = deployment(nodeSelector={"node-role.kubernetes.io/api-server": ""}, tolerations=[{"operator": "Exists"}])
    assert state_of(after([cluster(), masters(), group("api", 0, "APIServer"), web]), "web").running == 1


def test_an_arm_type_gives_arm_nodes():
    web = deployment(nodeSelector={"kubernetes.io/arch": "arm64"})
    assert state_of(after([cluster(), group(machineType="m6g.large"), web]), "web").running == 1


def test_kubelet_settings_merge_by_key_and_the_control_plane_has_its_own():
    shared = {"kubeReserved": {"cpu": "500m"}, "taints": ["a:NoSchedule"]}
    own = {"kubeReserved": {"memory": "1Gi"}, "taints": ["b:NoSchedule"]}
    state = after(
        [cluster(kubelet=shared), masters(), group(size=1, kubelet=own), deployment(tolerations=[{"key": "b"}])]
    )
    assert (pool(state).cpu.allocatable, pool(state, "masters").cpu.allocatable) == (1500, 2000)
    assert state_of(state, "web").pending == 1


@pytest.mark.parametrize(
    ("change", "effect"),
    [
        (group(image="next"), "simulated"),
        (group("more", kubelet={"maxPods": 50, "logLevel": 2}), "simulated"),
        (group(instanceProtection=True), "none"),
        (group(guestAccelerators=[{"acceleratorCount": 1}]), "unknown"),
        (group(kubelet={"cpuManagerPolicy": "static"}), "unknown"),
        (group("more", fromNextRelease=1), "unknown"),
        (cluster(sshAccess=["192.0.2.0/24"]), "none"),
        (cluster(kubeAPIServer={"auditLogPath": "-"}), "simulated"),
        (cluster(kubeAPIServer={"appendAdmissionPlugins": ["PodNodeSelector"]}), "unknown"),
        (cluster(metricsServer={"enabled": True}), "unknown"),
    ],
)
def test_a_field_is_read_or_harmless_or_makes_the_change_unknown(change, effect):
    assert [each.effect for each in after([cluster(), masters(), group()], apply=[change]).changes] == [effect]


def test_an_unread_setting_is_named_at_rest():
    assert "registerSchedulable" in gaps(plan([cluster(kubelet={"registerSchedulable": False}), group()]))


def test_a_group_whose_current_spec_is_missing_is_not_passed():
    state = after([node("n1", labels={"kops.k8s.io/instancegroup": "nodes"})], apply=[group(size=1)])
    assert "its current spec is not" in finding(state, "change-not-simulated").message


def test_every_field_of_the_examples_is_accounted_for():
    documents = [each for each in documents_in(Path("examples/kops")) if ".kops" in each.kind]
    fields = [(each, field) for each in documents for field in Diff(each.id, "create", after=each).fields]
    assert len(fields) > 20
    assert [field for each, field in fields if effect_on(coverage(each), field).name == "unknown"] == []
