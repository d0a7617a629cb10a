"""MachinePools, taints, preflight checks, the default count, and the account of each field."""

from pathlib import Path

import pytest

from bayplan.kube.coverage import effect_on
from bayplan.kube.diff import Diff
from bayplan.kube.digests import digest
from bayplan.platforms.machines.cluster_api.coverage import coverage
from tests.builders import after, codes, deployment, finding, obj, plan, spread, state_of
from tests.machines.builders import bootstrap, control_plane, documents_in, gaps, infrastructure, live_node, sizes, work

SKIP = "machineset.cluster.x-k8s.io/skip-preflight-checks"
BOUNDS = {
    f"cluster.x-k8s.io/cluster-api-autoscaler-node-group-{end}-size": n for end, n in (("min", "3"), ("max", "5"))
}
SITE = [*control_plane(), bootstrap(), infrastructure("a")]


def workers(replicas=2, kind="MachineDeployment", annotations=None, spec=None, join="join", on="a", **machine):
    refs = {
        "bootstrap": {"configRef": {"kind": "KubeadmConfigTemplate", "name": join} if join else None},
        "infrastructureRef": {"kind": "DevMachineTemplate", "name": on},
    }
    template = {"spec": {"version": "v1.30.2"} | refs | machine}
    spec = {"clusterName": "edge", "replicas": replicas, "template": template} | (spec or {})
    return obj("cluster.x-k8s.io/v1beta2", kind, "md", metadata={"annotations": annotations or {}}, spec=spec)


def test_a_machine_pool_spreads_over_its_failure_domains_and_grows():
    old, new = (workers(size, "MachinePool", spec={"failureDomains": ["a", "b", "c"]}) for size in (2, 3))
    web = deployment(replicas=3, topologySpreadConstraints=spread("web", minDomains=3))
    state = after([*SITE, old], apply=[new, web])
    assert (work(state), state_of(state, "web").running, codes(state)) == ({"md": (1, 0, 0, False)}, 3, set())


def test_how_a_machine_pool_rolls_is_unknown():
    state = after([*SITE, workers(kind="MachinePool")], apply=[workers(kind="MachinePool", version="v1.30.3")])
    assert "its provider decides" in finding(state, "machine-change-unknown").message


@pytest.mark.parametrize(("propagation", "running"), [("Always", 0), ("OnInitialization", 1)])
def test_only_a_taint_that_is_always_propagated_reaches_existing_nodes(propagation, running):
    tainted = workers(taints=[{"key": "a", "effect": "NoExecute", "propagation": propagation}])
    state = after([*SITE, workers(), deployment()], apply=[tainted])
    assert (work(state), state_of(state, "web").running) == ({}, running)


def test_the_kubelets_flag_taints_too():
    state = after([*SITE, bootstrap(register_with_taints="a=b:NoSchedule"), workers(), deployment()])
    assert state_of(state, "web").pending == 1


@pytest.mark.parametrize(
    ("fields", "fails"),
    [
        ({"version": "v1.30.9"}, ""),
        ({"version": "v1.31.0"}, "KubernetesVersionSkew"),
        ({"version": "v1.29.0"}, "KubeadmVersionSkew"),
        ({"version": "v1.27.0", "join": ""}, ""),
        ({"version": "v1.26.0", "join": ""}, "KubernetesVersionSkew"),
        ({"version": "v1.31.0", "annotations": {SKIP: "KubeadmVersionSkew"}}, "KubernetesVersionSkew"),
        ({"version": "v1.31.0", "annotations": {SKIP: "All"}}, ""),
    ],
)
def test_preflight_checks_hold_new_machines(fields, fails):
    state = after([*SITE, workers(**fields)], apply=[workers(3, **fields)])
    assert sizes(state)["md"] == (2 if fails else 3)
    assert [fails in each.message for each in state.findings] == ([True] if fails else [])


def test_what_an_older_snapshot_hid_is_not_misread():
    hidden = digest("salt", "All")
    old, new = (workers(size, annotations={SKIP: hidden}, version="v1.29.0") for size in (2, 3))
    result = plan([*SITE, bootstrap(register_with_taints=hidden), old], apply=[new])
    assert work(result.steps[0]) == {"md": (1, 0, 0, False)}
    assert "kubeletExtraArgs[0]" in gaps(result)


def test_a_group_that_is_behind_may_shrink():
    state = after([*SITE, workers(version="v1.29.0")], apply=[workers(1, version="v1.29.0")])
    assert (work(state), codes(state)) == ({"md": (0, 0, 1, False)}, set())


@pytest.mark.parametrize(("old", "new"), [(None, 3), (2, 3), (4, 4), (7, 5)])
def test_without_replicas_the_size_is_brought_within_the_autoscalers_bounds(old, new):
    state = after([*SITE, workers(old)] if old else SITE, apply=[workers(None, annotations=BOUNDS)])
    assert sizes(state)["md"] == new


def test_a_smaller_instance_type_strands_a_large_pod():
    types = [infrastructure(name, instanceType=name) for name in ("m5.xlarge", "m5.large")]
    state = after([*SITE, *types, workers(on="m5.xlarge"), deployment(cpu="3")], apply=[workers(on="m5.large")])
    assert state_of(state, "web").pending == 1


@pytest.mark.parametrize(
    ("change", "effect"),
    [
        ([workers(3)], "simulated"),
        ([workers(spec={"remediation": {"maxInFlight": 1}})], "none"),
        ([workers(spec={"rollout": {"fromNextRelease": 1}})], "unknown"),
        ([workers(readinessGates=[{"conditionType": "A"}])], "unknown"),
        ([workers(annotations={"cluster.x-k8s.io/replicas-managed-by": "other"})], "unknown"),
        ([workers(on="absent")], "unknown"),
        ([workers(on="b"), infrastructure("b", image="next")], "simulated"),
        ([workers(on="b"), infrastructure("b", vmSize="small")], "unknown"),
        ([workers(join="b"), bootstrap("b", v="4")], "simulated"),
        ([workers(join="b"), bootstrap("b", kube_reserved="memory=4Gi")], "unknown"),
    ],
)
def test_a_field_is_read_or_harmless_or_makes_the_change_unknown(change, effect):
    effects = {each.object: each.effect for each in after([*SITE, workers()], apply=change).changes}
    assert effects["machinedeployment/default/md"] == effect


def test_every_field_of_the_examples_is_accounted_for():
    documents = [each for each in documents_in(Path("examples/bare-metal")) if each.kind.endswith("x-k8s.io")]
    fields = [(each.kind, field) for each in documents for field in Diff(each.id, "create", after=each).fields]
    assert len(fields) >= 5
    assert [field for kind, field in fields if effect_on(coverage(kind, deleted=False), field).name == "unknown"] == []


def test_the_pools_of_a_dump_are_its_machine_deployments():
    site = [*SITE, workers(), live_node("cp", control=True), live_node("a"), live_node("b")]
    assert sizes(after(site)) == {"control-plane": 1, "md": 2}
    assert sizes(after(site, resize={"md": 3})) == {"control-plane": 1, "md": 3}
    assert sum(sizes(after(site, resize={"workers": 3})).values()) == 4
