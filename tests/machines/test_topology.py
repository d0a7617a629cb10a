"""Clusters that a ClusterClass describes."""

import pytest

from tests.builders import after, budget, codes, deployment, finding, obj, plan, state_of
from tests.machines.builders import bootstrap, gaps, infrastructure, live_node, sizes, work

API, NEXT, PREFIX = "cluster.x-k8s.io/v1beta2", "v1.31.0", "topology.cluster.x-k8s.io/"
TAINT = {"key": "a", "effect": "NoSchedule", "propagation": "Always"}


def entry(name="md-0", replicas=2, **fields):
    return {"class": "worker", "name": name, "replicas": replicas} | fields


def cluster(*entries, version="v1.30.2", plane=1, pools=(), **fields):
    workers = {"machineDeployments": list(entries), "machinePools": list(pools)}
    topology = {"classRef": {"name": "standard"}, "version": version, "controlPlane": {"replicas": plane}}
    return obj(API, "Cluster", "edge", spec={"topology": topology | {"workers": workers} | fields})


def cluster_class(api="v1beta2", join="join", **fields):
    def ref(kind, name):
        return {"ref" if api == "v1beta1" else "templateRef": {"kind": kind, "name": name}}

    machines = ref("DevMachineTemplate", "machines")
    templates = {"bootstrap": ref("KubeadmConfigTemplate", join), "infrastructure": machines}
    worker = {"class": "worker"} | ({"template": templates} if api == "v1beta1" else templates)
    plane = ref("KubeadmControlPlaneTemplate", "plane") | {"machineInfrastructure": machines}
    spec = {"controlPlane": plane, "workers": {"machineDeployments": [worker], "machinePools": [worker]}}
    return [
        obj(f"cluster.x-k8s.io/{api}", "ClusterClass", "standard", spec=spec | fields),
        obj(f"controlplane.{API}", "KubeadmControlPlaneTemplate", "plane", spec={"template": {"spec": {}}}),
        infrastructure("machines"),
        bootstrap(join, node_labels="tier=web"),
    ]


def dump():
    labels = {f"{PREFIX}deployment-name": "md-0"}
    spec = {"clusterName": "edge", "replicas": 2, "template": {"spec": {"version": "v1.30.2"}}}
    nodes = [live_node(name) for name in ("a", "b")]
    for each in nodes:
        each["metadata"]["annotations"] = {"cluster.x-k8s.io/owner-name": "edge-md-0-x7-abcde"}
    made = obj(API, "MachineDeployment", "edge-md-0-x7", metadata={"labels": labels}, spec=spec)
    return [made, *nodes, live_node("c", control=True)]


@pytest.mark.parametrize("api", ["v1beta1", "v1beta2"])
def test_a_topology_and_its_class_give_nodes(api):
    web = deployment(nodeSelector={"tier": "web"})
    state = after([cluster(entry(), pools=[entry("mp-0", 3)]), *cluster_class(api), web])
    assert (sizes(state), state_of(state, "web").running) == ({"control-plane": 1, "md-0": 2, "mp-0": 3}, 1)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ([cluster(entry(replicas=3))], {"md-0": (1, 0, 0, False)}),
        ([cluster(entry(replicas=None))], {}),
        ([cluster(entry("md-1"))], {"md-0": (0, 0, 2, False), "md-1": (2, 0, 0, False)}),
        ([cluster(entry(), version=NEXT)], {"control-plane": (0, 1, 0, False), "md-0": (0, 2, 0, False)}),
        ([cluster(entry(failureDomain="b"))], {"md-0": (0, 2, 0, False)}),
        ([bootstrap(node_labels="tier=db")], {"md-0": (0, 2, 0, False)}),
        (cluster_class(join="same-contents"), {}),
    ],
)
def test_what_a_change_does(change, expected):
    state = after([cluster(entry()), *cluster_class()], apply=change)
    assert (work(state), codes(state) - {"control-plane-replaced"}) == (expected, set())


def test_a_deferred_group_keeps_its_version():
    deferred = entry(metadata={"annotations": {f"{PREFIX}defer-upgrade": ""}})
    state = after([cluster(entry()), *cluster_class()], apply=[cluster(deferred, version=NEXT)])
    assert list(work(state)) == ["control-plane"]


def test_a_blocked_group_holds_the_upgrade_of_the_next():
    entries = [entry(metadata={"labels": {"node.cluster.x-k8s.io/db": "yes"}}), entry("md-1")]
    pinned = [deployment(nodeSelector={"node.cluster.x-k8s.io/db": "yes"}), budget(minAvailable=1)]
    state = after([cluster(*entries), *cluster_class(), *pinned], apply=[cluster(*entries, version=NEXT)])
    assert "it waits for md-0 to reach the new version" in state.machines[-1].causes


def test_an_entry_taints_its_nodes():
    state = after([cluster(entry()), *cluster_class()], apply=[cluster(entry(taints=[TAINT])), deployment()])
    assert (work(state), state_of(state, "web").pending) == ({}, 1)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (cluster(entry(), version="v1.30.1"), "cannot be decreased"),
        (cluster(entry(), version="v1.32.0"), "one minor version"),
        (cluster(entry(), plane=2), "must be odd"),
        (cluster(entry(**{"class": "gpu"})), "no such worker class"),
    ],
)
def test_what_the_webhook_refuses(change, said):
    state = after([cluster(entry()), *cluster_class()], apply=[change])
    assert (said in finding(state, "change-refused").message, state.machines) == (True, [])


@pytest.mark.parametrize("with_class", [True, False])
def test_in_a_dump_the_topology_overrules_the_objects_made_from_it(with_class):
    site = [cluster(entry()), *dump(), *(cluster_class() if with_class else [])]
    state = after(site, apply=[cluster(entry(replicas=3))])
    assert (work(state), sizes(state)) == ({"edge-md-0-x7": (1, 0, 0, False)}, {"control-plane": 1, "edge-md-0-x7": 3})
    assert codes(state) == set()


def test_a_class_that_the_dump_lacks_rolls_nothing_and_is_not_passed():
    state = after([cluster(entry()), *dump()], apply=cluster_class())
    assert (state.machines, codes(state)) == ([], {"change-not-simulated"})


def test_a_changed_variable_is_unknown():
    old, new = (cluster(entry(), variables=[{"name": "size", "value": value}]) for value in "ab")
    state = after([old, *cluster_class()], apply=[new])
    assert codes(state) == {"machine-change-unknown", "change-not-simulated"}


@pytest.mark.parametrize(("path", "said"), [("joinConfiguration/nodeRegistration/taints", True), ("ntp", False)])
def test_a_patch_that_bears_on_placement_is_named(path, said):
    selector = {"kind": "KubeadmConfigTemplate", "matchResources": {"machineDeploymentClass": {"names": ["worker"]}}}
    definition = {"selector": selector, "jsonPatches": [{"op": "add", "path": f"/spec/template/spec/{path}"}]}
    site = [cluster(entry()), *cluster_class(patches=[{"name": "a", "definitions": [definition]}])]
    assert ("spec.patches[0]" in gaps(plan(site))) == said


def test_new_bounds_for_the_autoscaler_are_not_passed_as_simulated():
    size = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
    old, new = (
        cluster(entry(replicas=None, metadata={"annotations": {size.format("min"): "2", size.format("max"): most}}))
        for most in "39"
    )
    state = after([old, *cluster_class()], apply=[new])
    assert (sizes(state)["md-0"], codes(state)) == (2, {"change-not-simulated"})


def test_without_its_class_a_taint_that_an_entry_drops_is_unknown():
    state = after([cluster(entry(taints=[TAINT])), *dump()], apply=[cluster(entry())])
    assert codes(state) == {"change-not-simulated"}
