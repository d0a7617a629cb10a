"""KubeadmControlPlane and MachineDeployment, and dumps of rollouts that are stuck."""

import pytest

from bayplan.kube.document import InputError
from tests.builders import after, budget, codes, deployment, finding, obj, plan, state_of
from tests.machines.builders import (
    control_plane,
    gaps,
    hardware,
    infrastructure,
    live_node,
    machine,
    machine_deployment,
    machine_hardware,
    machine_template,
    sizes,
    spec,
    work,
    workers,
)

both_versions = pytest.mark.parametrize("api", ["v1beta1", "v1beta2"])
NEXT = "v1.31.0"


@both_versions
def test_empty_taints_are_not_absent_taints(api):
    cluster = [*control_plane(api, taints=[]), *hardware(cp=2), deployment()]
    state = after(cluster, apply=control_plane(api))
    assert "taints of KubeadmControlPlane edge is now absent" in finding(state, "control-plane-replaced").message
    assert state_of(state, "web").pending == 1


@both_versions
@pytest.mark.parametrize(
    ("edit", "rolls"),
    [
        ({"version": NEXT}, True),
        ({"config": {"files": [{"path": "/etc/a", "content": "secret"}]}}, True),
        ({"config": {"files": [], "users": None, "format": "cloud-config"}}, False),
        ({"config": {"clusterConfiguration": {"controlPlaneEndpoint": "a"}}}, False),
    ],
)
def test_what_rolls_a_control_plane(api, edit, rolls):
    state = after([*control_plane(api), *hardware(cp=2)], apply=control_plane(api, **edit))
    assert work(state) == ({"control-plane": (0, 1, 0, False)} if rolls else {})
    assert "secret" not in repr(state)


def test_moving_to_the_next_api_version_changes_nothing():
    old, new = ([*control_plane(api), *machine_deployment(api)] for api in ("v1beta1", "v1beta2"))
    state = after(old, apply=new)
    assert (state.machines, state.findings) == ([], [])


@both_versions
@pytest.mark.parametrize(
    ("edit", "said"),
    [({"surge": 0}, "at least 3"), ({"replicas": 2}, "must be odd"), ({"version": "v1.32.0"}, "one minor version")],
)
def test_what_the_webhook_refuses(api, edit, said):
    assert said in finding(after(control_plane(api), apply=control_plane(api, **edit)), "change-refused").message


@both_versions
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (None, (0, 4, 0, True)),
        ({"rollingUpdate": {"maxUnavailable": "25%"}}, (0, 4, 0, False)),
        ({"rollingUpdate": {"maxUnavailable": "24%"}}, (0, 4, 0, True)),
        ({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "10%"}}, (0, 4, 0, False)),
        ({"type": "OnDelete"}, (0, 0, 0, False)),
    ],
)
def test_a_deployments_strategy_with_no_spare(api, strategy, expected):
    old, new = (machine_deployment(api, 4, version, strategy) for version in ("v1.30.2", NEXT))
    assert work(after([*old, *hardware(worker=4)], apply=new)) == {"pool": expected}


@pytest.mark.parametrize(
    ("api", "timeout"),
    [("v1beta1", {"nodeDrainTimeout": "5m"}), ("v1beta2", {"deletion": {"nodeDrainTimeoutSeconds": 300}})],
)
def test_a_drain_timeout_overrules_a_budget(api, timeout):
    cluster = [*machine_deployment(api), *hardware(worker=3), deployment(), budget(minAvailable=1)]
    result = plan(cluster, apply=machine_deployment(api, version=NEXT, **timeout))
    assert work(result.steps[0]) == {"pool": (0, 2, 0, False)}
    assert "drain-blocked" not in codes(result.steps[0])
    assert "until its timeout" in gaps(result)


def test_a_role_label_reaches_the_nodes_in_place():
    label = {"node-role.kubernetes.io/gpu": ""}
    state = after([*machine_deployment(), deployment(nodeSelector=label)], apply=machine_deployment(labels=label))
    assert (state.machines, state_of(state, "web").running) == ([], 1)


def test_editing_a_template_under_its_name_rolls_nothing():
    result = plan(machine_deployment(), apply=[machine_template("w", "other")])
    assert result.steps[0].machines == []
    assert "refer to a copy with a new name" in gaps(result)


def test_the_last_preferred_term_that_matches_ranks_the_hardware():
    def term(weight, rack):
        return {"weight": weight, "hardwareAffinityTerm": {"labelSelector": {"matchLabels": rack}}}

    template = machine_template(
        "w", "worker", preferred=[term(90, {"a": "1"}), term(50, {"b": "1"}), term(5, {"c": "1"})]
    )
    spare = [
        machine_hardware("ac", "worker", labels={"a": "1", "c": "1"}),
        machine_hardware("b", "worker", labels={"b": "1"}),
    ]
    cluster = [machine_deployment(replicas=0)[0], template, *spare, deployment()]
    assert state_of(after(cluster, apply=machine_deployment(replicas=1)[:1]), "web").nodes == {"b": 1}


def test_machines_made_on_demand_need_no_hardware():
    old, new = (machine_deployment(infrastructureRef={"kind": "AWSMachineTemplate", "name": name}) for name in "ab")
    templates = [infrastructure(name, "AWSMachineTemplate", ami={"id": name}) for name in "ab"]
    state = after([*old, *templates], apply=new)
    assert (work(state), codes(state)) == ({"pool": (0, 2, 0, False)}, set())


def test_a_paused_deployment_waits():
    state = after(machine_deployment(), apply=machine_deployment(version=NEXT, spec={"paused": True}))
    assert (work(state), state.drained) == ({"pool": (0, 2, 0, True)}, {})


def test_deleting_a_deployment_deletes_its_machines():
    state = after([*control_plane(), *machine_deployment()], delete=["machinedeployment/pool"])
    assert (work(state), sizes(state)) == ({"pool": (0, 0, 2, False)}, {"control-plane": 1})


def test_an_unknown_field_is_reported():
    state = after(machine_deployment(), apply=machine_deployment(newFeature=1))
    assert "spec.template.spec.newFeature" in finding(state, "machine-change-unknown").message


def test_a_malformed_surge_is_bad_input():
    with pytest.raises(InputError, match=r"rolloutStrategy\.rollingUpdate\.maxSurge"):
        plan(control_plane(surge="one"))


def stalled(api="v1beta1"):
    current = "updatedReplicas" if api == "v1beta1" else "upToDateReplicas"
    return [
        *control_plane(api, status={"replicas": 2, "readyReplicas": 1, current: 1}),
        live_node("cp-1", control=True),
    ]


OLD, NEW = machine("old", on="cp-1"), machine("new", created="2026-01-01T09:00:00Z")
OWNED = machine_hardware("cp-1", "cp", "old-infra")
STARVED = obj(
    "infrastructure.cluster.x-k8s.io/v1beta1",
    "TinkerbellMachine",
    "new-infra",
    status={"conditions": [{"type": "Ready", "status": "False", "message": "no hardware available"}]},
)


@both_versions
@pytest.mark.parametrize(
    "evidence",
    [[OLD, NEW, OWNED], [OWNED], hardware(cp=1), [OLD, NEW, STARVED], [OLD, NEW, OWNED, *spec(workers(count=0))]],
    ids=["machines and hardware", "hardware", "hardware without owners", "a condition", "the spec too"],
)
def test_a_dump_of_a_stalled_control_plane_says_why_and_how_to_recover(api, evidence):
    result = plan([*stalled(api), *evidence])
    shortage = finding(result.start, "no-spare-hardware")
    assert "stuck waiting for hardware: 1 machine with type=cp is missing" in shortage.message
    assert "Do not delete the old Machine" in shortage.help
    assert "get the taint" in finding(result.start, "control-plane-replaced").message
    assert (result.fails(), sum(sizes(result.start).values())) == (True, 1)


def test_registering_a_spare_lets_the_stalled_rollout_finish():
    state = after([*stalled(), OLD, NEW, OWNED], apply=[machine_hardware("cp-2", "cp")])
    assert (work(state), state.drained) == ({"control-plane": (0, 1, 0, False)}, {"cp-1": True})


def test_a_stall_that_was_there_before_does_not_fail_another_change():
    assert not plan([*stalled(), OLD, NEW, OWNED], apply=[deployment()]).fails()


@pytest.mark.parametrize(
    ("evidence", "said"),
    [
        ([OWNED, machine_hardware("cp-2", "cp", "new-infra")], "after 3 hours, though it has the hardware cp-2"),
        ([], "most likely no hardware with type=cp is spare"),
    ],
)
def test_a_machine_that_never_joined_is_named(evidence, said):
    state = after([*stalled(), OLD, NEW, *evidence])
    assert said in finding(state, "machine-rollout-stalled").message
    assert "no-spare-hardware" not in codes(state)


def test_deleting_that_machine_tries_again():
    cluster = [*stalled(), OLD, NEW, OWNED, machine_hardware("cp-2", "cp", "new-infra")]
    assert work(after(cluster, delete=["machine/new"])) == {"control-plane": (0, 1, 0, False)}


def test_a_machine_that_was_just_made_is_expected_to_join():
    young = machine("new", created="2026-01-01T11:55:00Z")
    assert not plan([*stalled(), OLD, young, OWNED, machine_hardware("cp-2", "cp", "new-infra")]).fails()


def test_a_healthy_dump_has_nothing_to_do():
    status = {"replicas": 1, "readyReplicas": 1, "updatedReplicas": 1}
    state = after([*control_plane(status=status), OLD, OWNED, live_node("cp-1", control=True), *spec()])
    assert (state.machines, state.findings, sizes(state)) == ([], [], {"control-plane": 1})


def test_the_machines_of_another_cluster_do_not_touch_this_ones_nodes():
    cluster = [*control_plane(), OLD, OWNED, machine_hardware("cp-2", "cp"), live_node("manager", control=True)]
    state = after(cluster, apply=control_plane(version=NEXT))
    assert (work(state), state.drained) == ({"edge/control-plane": (0, 1, 0, False)}, {})


ROLLING = {"type": "MachinesSpecUpToDate", "status": "False"}
SURGED = {"replicas": 2, "readyReplicas": 1}


@pytest.mark.parametrize(
    "status",
    [SURGED, SURGED | {"conditions": [ROLLING]}, {"conditions": [ROLLING]}],
    ids=["counts", "counts and a condition", "a condition"],
)
def test_a_trimmed_status_still_shows_the_stall(status):
    state = after([*control_plane(status=status), OLD, OWNED])
    assert work(state) == {"control-plane": (0, 1, 0, True)}
    assert "stuck waiting for hardware" in finding(state, "no-spare-hardware").message


@pytest.mark.parametrize("evidence", ["hardware", "condition"])
def test_the_stall_is_found_without_the_machine_template(evidence):
    said = [{"type": "MachinesReady", "status": "False", "message": "no hardware available"}]
    plane, _ = control_plane(status=SURGED | {"updatedReplicas": 1, "conditions": said * (evidence == "condition")})
    state = after([plane, OLD, *[OWNED] * (evidence == "hardware")])
    assert work(state) == {"control-plane": (0, 1, 0, True)}
    assert "no-spare-hardware" in codes(state)


def test_going_back_in_a_stalled_rollout_is_said_to_be_unknown():
    result = plan([*stalled(), OLD, NEW, OWNED], apply=control_plane(taints=[]))
    assert "if this goes back to that, they stay" in gaps(result)
    assert "any workload may then run" not in finding(result.steps[0], "control-plane-replaced").message
