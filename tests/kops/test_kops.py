"""Nodes and Typha from kOps' files, and changes to them."""

import pytest

from bayplan.kube.document import InputError
from tests.builders import after, budget, codes, deployment, finding, node, obj, plan, spread, state_of
from tests.machines.builders import gaps, sizes, work

API = "kops.k8s.io/v1alpha2"
MASTER, CONTROL_PLANE = "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"


def cluster(version="1.30.2", typha=0, network="calico", **spec):
    subnets = [{"name": f"private-{zone}", "zone": f"eu-west-1{zone}"} for zone in "ab"]
    fields = {"kubernetesVersion": version, "subnets": subnets, "networking": {network: {"typhaReplicas": typha}}}
    return obj(API, "Cluster", "demo.example", spec=fields | spec)


def group(name="nodes", size=2, role="Node", **spec):
    fields = {"role": role, "machineType": "m5.large", "minSize": size, "maxSize": size, "subnets": ["private-a"]}
    return obj(API, "InstanceGroup", name, spec=fields | spec)


def masters(size=1, role="Master", **spec):
    return group("masters", size, role, **spec)


def pool(state, name="nodes"):
    return next(each for each in state.pools if each.name == name)


@pytest.mark.parametrize("role", ["Master", "ControlPlane"])
@pytest.mark.parametrize(
    ("version", "label", "taint", "runs"),
    [
        ("1.18.8", MASTER, MASTER, True),
        ("1.18.8", CONTROL_PLANE, MASTER, False),
        ("1.22.0", CONTROL_PLANE, MASTER, True),
        ("v1.30.2", CONTROL_PLANE, CONTROL_PLANE, True),
        ("v1.30.2", CONTROL_PLANE, MASTER, False),
        ("v1.30.2", MASTER, CONTROL_PLANE, False),
    ],
)
def test_the_control_plane_has_the_label_and_taint_of_its_time(role, version, label, taint, runs):
    web = deployment(nodeSelector={label: ""}, tolerations=[{"key": taint, "operator": "Exists"}])
    assert state_of(after([cluster(version), masters(role=role), group(), web]), "web").running == runs


def test_a_bastion_is_no_node_and_sizes_have_defaults():
    unsized = {"minSize": None, "maxSize": None}
    state = after([cluster(), masters(**unsized), group(**unsized), group("bastion", 1, "Bastion")])
    assert sizes(state) == {"masters": 1, "nodes": 2}


def test_labels_taints_and_zones_come_from_the_group():
    own = {"nodeLabels": {"tier": "db"}, "taints": ["db=yes:NoSchedule"], "subnets": ["private-a", "private-b"]}
    options = {"nodeSelector": {"tier": "db"}, "topologySpreadConstraints": spread("db", minDomains=2)}
    db = deployment("db", 2, tolerations=[{"key": "db", "value": "yes"}], **options)
    state = after([cluster(), group(**own), db, deployment()])
    assert (state_of(state, "db").nodes, state_of(state, "web").pending) == ({"nodes-1": 1, "nodes-2": 1}, 1)


@pytest.mark.parametrize(
    ("shared", "own", "cpu", "pods"),
    [
        ({}, {}, 2000, 110),
        ({"kubelet": {"maxPods": 50}}, {}, 2000, 50),
        ({"kubelet": {"maxPods": 50, "kubeReserved": {"cpu": "200m"}}}, {"kubelet": {"maxPods": 20}}, 1800, 20),
        ({"masterKubelet": {"maxPods": 20}}, {}, 2000, 110),
        ({"networking": {"amazonvpc": {}}}, {}, 2000, 29),
        ({}, {"mixedInstancesPolicy": {"instances": ["m5.xlarge", "m5.large"]}}, 4000, 110),
    ],
)
def test_a_node_reserves_only_what_its_kubelet_is_told_to(shared, own, cpu, pods):
    found = pool(after([cluster(**shared), group(size=1, **own)]))
    assert (found.cpu.allocatable, found.pods.allocatable) == (cpu, pods)


def test_an_unknown_machine_type_is_a_marked_guess():
    assert "the size of n2-standard-2 is not known" in gaps(plan([cluster(), group(machineType="n2-standard-2")]))


def test_real_nodes_are_not_doubled_and_new_ones_are_like_them():
    real = node("ip-1", cpu="1900m", labels={"kops.k8s.io/instancegroup": "nodes"})
    result = plan([cluster(), group(size=1), real], apply=[group(size=3)])
    assert (sizes(result.start), pool(result.steps[0]).cpu.allocatable) == ({"nodes": 1}, 5700)


@pytest.mark.parametrize("network", ["calico", "canal"])
@pytest.mark.parametrize(("version", "running"), [("1.17.9", 1), ("1.18.8", 3), ("1.30.2", 3)])
def test_typha_takes_a_node_each_and_was_once_pinned_to_the_masters(network, version, running):
    typha = state_of(after([cluster(version, 4, network), masters(), group()]), "calico-typha")
    assert (typha.desired, typha.running) == (4, running)


def test_a_finding_on_typha_leads_to_the_line_of_typha_replicas(tmp_path):
    path = tmp_path / "cluster.yaml"
    head = f"apiVersion: {API}\nkind: Cluster\nmetadata: {{name: demo}}\n"
    path.write_text(head + "spec:\n  networking:\n    calico:\n      typhaReplicas: 3\n")
    assert str(finding(after([path, group()]), "replicas-exceed-eligible-nodes").source) == "cluster.yaml:7"


@pytest.mark.parametrize(("old", "new"), [(0, 2), (1, 2), (2, 0)])
def test_typha_follows_typha_replicas_and_no_node_is_replaced(old, new):
    state = after([cluster(typha=old), group()], apply=[cluster(typha=new)])
    assert (sum(workload.running for workload in state.workloads), state.machines) == (new, [])


def test_a_typha_in_the_input_is_kept_and_only_scaled():
    own = deployment("calico-typha", 1, metadata={"namespace": "kube-system"})
    typha = state_of(after([cluster(typha=1), group(), own], apply=[cluster(typha=5)]), "calico-typha")
    assert (typha.running, typha.deleted) == (5, 0)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ([group()], {}),
        ([group(size=3)], {"nodes": (1, 0, 0, False)}),
        ([group(size=1)], {"nodes": (0, 0, 1, False)}),
        ([group(maxSize=9)], {}),
        ([group("spot", 3)], {"spot": (3, 0, 0, False)}),
        ([group(nodeLabels={"a": "b"})], {"nodes": (0, 2, 0, False)}),
        ([group(image="next", rollingUpdate={"maxSurge": "100%"})], {"nodes": (0, 2, 0, False)}),
        ([group(image="next", rollingUpdate={"maxSurge": 0})], {"nodes": (0, 2, 0, False)}),
        ([cluster(kubeAPIServer={"logLevel": 4})], {"masters": (0, 1, 0, False)}),
        ([cluster("1.31.0")], {"masters": (0, 1, 0, False), "nodes": (0, 2, 0, False)}),
    ],
)
def test_what_a_change_does_to_each_group(change, expected):
    state = after([cluster(), masters(), group(), deployment(replicas=2)], apply=change)
    assert work(state) == expected
    assert sum(sizes(state).values()) == 3 + sum(create - delete for create, _, delete, _ in expected.values())
    assert state_of(state, "web").running == 2


def test_a_smaller_machine_type_strands_a_large_pod():
    state = after([cluster(), group(machineType="m5.xlarge"), deployment(cpu="3")], apply=[group()])
    assert (state_of(state, "web").pending, pool(state).cpu.allocatable) == (1, 4000)


def test_a_blocked_worker_group_fails_alone():
    pinned = deployment(nodeSelector={"kops.k8s.io/instancegroup": "a"})
    state = after([cluster(), group("a"), group("b"), pinned, budget(minAvailable=1)], apply=[cluster("1.31.0")])
    assert work(state) == {"a": (0, 2, 0, True), "b": (0, 2, 0, False)}
    assert "drain-blocked" in codes(state)


def test_a_blocked_control_plane_stops_the_update():
    pinned = deployment(nodeSelector={CONTROL_PLANE: ""}, tolerations=[{"operator": "Exists"}])
    state = after([cluster(), masters(), group(), pinned, budget(minAvailable=1)], apply=[cluster("1.31.0")])
    assert work(state) == {"masters": (0, 1, 0, True), "nodes": (0, 2, 0, True)}


def test_deleting_a_group_removes_its_nodes():
    state = after([cluster(), masters(), group()], delete=["instancegroup/nodes"])
    assert (work(state), sizes(state)) == ({"nodes": (0, 0, 2, False)}, {"masters": 1})


def test_a_new_role_is_refused():
    state = after([cluster(), group()], apply=[group(role="ControlPlane")])
    assert (codes(state), state.machines) == ({"change-refused"}, [])


def test_a_cluster_field_of_unknown_effect_is_reported():
    state = after([cluster(), group()], apply=[cluster(newFeature=True)])
    assert "spec.newFeature" in finding(state, "machine-change-unknown").message


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"role": "Worker"}, "spec.role: 'Worker' is not allowed"),
        ({"taints": ["db"]}, r"spec.taints\[0\]: 'db' is not a taint"),
        ({"minSize": 3}, "maxSize: must be at least minSize"),
        ({"subnets": ["public-a"]}, "no such subnet"),
        ({"kubelet": {"maxPods": "many"}}, "maxPods: expected a whole number"),
    ],
)
def test_a_malformed_group_is_bad_input(fields, said):
    with pytest.raises(InputError, match=said):
        plan([cluster(), group(**fields)])
