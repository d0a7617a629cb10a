import pytest

from tests.builders import (
    after,
    apart,
    codes,
    daemon_set,
    deployment,
    finding,
    job,
    node,
    nodes,
    obj,
    plan,
    pod,
    priority_class,
    rolling,
    state_of,
    stateful_set,
)

NO_SCHEDULE = {"key": "dedicated", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("strategy", "lowest"),
    [
        ({}, 6),
        (rolling(1, 0), 8),
        (rolling(0, 3), 5),
        (rolling("100%", "50%"), 4),
        ({"strategy": {"type": "Recreate"}}, 0),
    ],
)
def test_a_rollout_dips_as_far_as_its_strategy_allows(strategy, lowest):
    cluster = [*nodes(3), deployment(replicas=8, spec=strategy)]
    state = after(cluster, apply=[deployment(replicas=8, spec=strategy, image="app:2")])
    web = state_of(state, "web")
    assert (web.rollout, web.created, web.deleted, web.lowest_available) == ("complete", 8, 8, lowest)
    assert ("downtime" in codes(state)) == (lowest == 0)


def test_a_terminating_pod_holds_its_port_against_its_replacement():
    cluster = [*nodes(2), deployment(port=80, spec=rolling(0, 1))]
    result = plan(cluster, restart=["deploy/web"])
    assert state_of(result.steps[0], "web").nodes.keys().isdisjoint(state_of(result.start, "web").nodes)


def test_a_paused_deployment_keeps_its_old_pods_and_says_so_in_a_note():
    state = after([*nodes(1), deployment(replicas=2)], apply=[deployment(replicas=2, spec={"paused": True}, image="b")])
    assert state_of(state, "web").outdated == 2
    assert finding(state, "rollout-stalled").severity == "note"


def test_a_deadlocked_rollout_is_foreseen_and_then_reported():
    web = deployment(replicas=3, affinity=apart())
    result = plan([*nodes(3), web], restart=["deploy/web"])
    assert codes(result.start) == {"next-rollout-stalls"}
    assert codes(result.steps[0]) == {"rollout-stalled"}
    assert "maxUnavailable" in finding(result.steps[0], "rollout-stalled").help


@pytest.mark.parametrize(
    ("update", "lowest", "outdated"),
    [
        ({}, 4, 0),
        ({"rollingUpdate": {"maxUnavailable": "50%"}}, 2, 0),
        ({"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 2}}, 5, 0),
        ({"type": "OnDelete"}, 5, 5),
    ],
)
def test_a_daemon_set_rolls_within_its_window(update, lowest, outdated):
    spec = {"updateStrategy": update}
    agent = state_of(after([*nodes(5), daemon_set(spec=spec)], apply=[daemon_set(spec=spec, image="app:2")]), "agent")
    assert (agent.running, agent.lowest_available, agent.outdated) == (5, lowest, outdated)


@pytest.mark.parametrize(
    ("change", "running"),
    [
        ({"cordon": ["n1"]}, 2),
        ({"drain": ["n1"]}, 2),
        ({"taint": [("n1", "x:NoSchedule")]}, 2),
        ({"taint": [("n1", "x:NoExecute")]}, 1),
        ({"fail": ["n1"]}, 1),
        ({"delete": ["node/n1"]}, 1),
        ({"apply": [node("n3")]}, 3),
        ({"apply": [node("n3", taints=[NO_SCHEDULE])]}, 2),
    ],
)
def test_a_daemon_set_follows_its_nodes(change, running):
    state = after([*nodes(2), daemon_set()], **change)
    agent = state_of(state, "agent")
    assert (agent.desired, agent.running, agent.rollout, codes(state)) == (running, running, "complete", set())


@pytest.mark.parametrize(("policy", "pending"), [("OrderedReady", 1), ("Parallel", 3)])
def test_an_ordered_stateful_set_stops_at_its_first_stuck_pod(policy, pending):
    db = state_of(after([*nodes(2), stateful_set(replicas=5, cpu="3", spec={"podManagementPolicy": policy})]), "db")
    assert (db.running, db.pending) == (2, pending)


def test_a_partition_holds_back_the_lower_ordinals():
    spec = {"updateStrategy": {"rollingUpdate": {"partition": 3}}}
    state = after([*nodes(1), stateful_set(replicas=5)], apply=[stateful_set(replicas=5, spec=spec, image="app:2")])
    db = state_of(state, "db")
    assert (db.outdated, db.created, db.lowest_available) == (3, 2, 4)
    assert finding(state, "rollout-stalled").severity == "note"


def test_a_failed_node_sheds_deployment_pods_but_traps_a_stateful_one():
    cluster = [node("a", cpu="16", labels={"x": "y"}), node("b"), deployment(replicas=2), stateful_set(cpu="1")]
    home = next(iter(state_of(after(cluster), "db").nodes))
    state = after(cluster, fail=[home])
    assert state_of(state, "web").running == 2
    assert home not in state_of(state, "web").nodes
    assert state_of(state, "db").running == 0
    assert "termination never ends" in finding(state, "rollout-stalled").message
    freed = after(cluster, fail=[home], taint=[(home, "node.kubernetes.io/out-of-service:NoExecute")])
    assert state_of(freed, "db").running == 1


def test_a_job_runs_no_more_pods_than_it_has_completions_and_its_queue_is_no_error():
    state = after([*nodes(1), job(spec={"parallelism": 9, "completions": 6}, cpu="1")])
    assert (state_of(state, "batch").running, state_of(state, "batch").pending) == (4, 2)
    assert finding(state, "unschedulable").severity == "note"


def test_scale_in_takes_the_cheapest_pod_first():
    def live(name, on, cost):
        annotations = {"controller.kubernetes.io/pod-deletion-cost": cost}
        return pod(name, on, {"app": "web"}, {"annotations": annotations})

    cluster = [*nodes(2), deployment(replicas=3), live("a", "n1", "5"), live("b", "n1", "5"), live("c", "n2", "-1")]
    assert state_of(after(cluster, scale={"deploy/web": 2}), "web").nodes == {"n1": 2}


def test_a_toleration_that_expires_is_reported_as_a_loop():
    toleration = {"key": "x", "operator": "Exists", "tolerationSeconds": 10, "effect": "NoExecute"}
    state = after([*nodes(1), deployment(tolerations=[toleration])], taint=[("n1", "x:NoExecute")])
    assert "does-not-settle" in codes(state)


def test_preemption_spares_more_important_pods_and_names_the_loser():
    classes = [priority_class("low", 1), priority_class("mid", 5), priority_class("high", 9)]
    residents = [deployment(name, cpu="2", priorityClassName=name) for name in ("low", "mid")]
    state = after([*nodes(1), *classes, *residents], apply=[deployment(cpu="2", priorityClassName="high")])
    assert [state_of(state, name).running for name in ("low", "mid", "web")] == [0, 1, 1]
    assert finding(state, "pod-preempted").object == "deployment/default/low"


LIMITS = obj("v1", "LimitRange", "caps", spec={"limits": [{"type": "Container", "max": {"cpu": "1"}}]})
RUNTIME = obj("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": "1"}})


def quota(**hard):
    return obj("v1", "ResourceQuota", "team", spec={"hard": hard})


@pytest.mark.parametrize(
    ("policy", "options", "running", "reason"),
    [
        ([quota(cpu="250m")], {}, 2, "quota team has 200m of 250m cpu in use"),
        ([quota(**{"limits.memory": "1Gi"})], {}, 0, "makes every container set limits.memory"),
        ([LIMITS], {"cpu": "2"}, 0, "above the default limit of 1"),
        ([], {"priorityClassName": "gold"}, 0, "no PriorityClass named gold"),
        ([], {"runtimeClassName": "vm"}, 0, "no RuntimeClass named vm"),
    ],
)
def test_admission_refuses_pods_and_says_why(policy, options, running, reason):
    state = after([*nodes(1), *policy], apply=[deployment(replicas=4, **options)])
    assert (state_of(state, "web").running, state_of(state, "web").not_created) == (running, 4 - running)
    assert codes(state) == {"pod-not-created"}
    assert reason in finding(state, "pod-not-created").message


def test_a_runtime_class_adds_its_overhead():
    assert state_of(after([*nodes(1), RUNTIME, deployment(replicas=4, runtimeClassName="vm")]), "web").running == 3


def test_a_pod_that_names_its_node_passes_a_cordon_but_not_a_lack_of_room():
    state = after(nodes(2), cordon=["n2"], apply=[deployment(replicas=3, cpu="2", nodeName="n2")])
    assert (state_of(state, "web").nodes, state_of(state, "web").pending) == ({"n2": 2}, 1)


@pytest.mark.parametrize(
    ("options", "severity"),
    [({"schedulingGates": [{"name": "example.com/hold"}]}, "note"), ({"schedulerName": "x"}, "warning")],
)
def test_a_pod_that_the_scheduler_never_sees_is_no_error(options, severity):
    state = after(nodes(1), apply=[deployment(**options)])
    assert state_of(state, "web").pending == 1
    assert finding(state, "unschedulable").severity == severity


def test_an_empty_pod_management_policy_as_charts_render_it_is_the_default():
    change = stateful_set(replicas=3, cpu="3", spec={"podManagementPolicy": ""})
    state = after([*nodes(1), stateful_set(cpu="3")], apply=[change])
    assert (state_of(state, "db").pending, "change-refused" in codes(state)) == (1, False)
