"""Argo Rollouts and OpenKruise, whose custom resources hold a whole pod template."""

import pytest

import bayplan
from tests.builders import after, apart, codes, deployment, finding, nodes, obj, plan, pod, state_of
from tests.operators.dumps import changed, owned_by, rollout, rollout_children, selecting, template

BLUE_GREEN = {"blueGreen": {"activeService": "web"}}
NEXT = template(image="app:2")


def canary(*weights, **fields):
    return {"canary": {"steps": [step for each in weights for step in ({"setWeight": each}, {"pause": {}})], **fields}}


def routed(*weights, **fields):
    return canary(*weights, trafficRouting={"nginx": {}}, **fields)


@pytest.mark.parametrize(
    ("strategy", "peak", "lowest"),
    [
        (BLUE_GREEN, 20, 10),
        (canary(), 13, 8),
        (canary(20, 50, maxSurge=1, maxUnavailable=0), 11, 10),
        (routed(20, 50), 20, 10),
        (routed(20, 50, dynamicStableScale=True), 15, 10),
        (routed(20, 40, 60, 80, dynamicStableScale=True), 12, 10),
        (
            {"canary": routed(dynamicStableScale=True)["canary"] | {"steps": [{"setCanaryScale": {"weight": 90}}]}},
            20,
            10,
        ),
    ],
)
def test_the_strategy_sets_the_peak_and_needs_exactly_that_room(strategy, peak, lowest):
    old = rollout(strategy, 10)
    state = after([*nodes(1, pods=peak), old], apply=[changed(old, template=NEXT)])
    web = state_of(state, "web")
    assert (web.rollout, web.created, web.lowest_available) == ("complete", 10, lowest)
    assert f"peaks at {peak} pods" in finding(state, "rollout-peak").message
    if lowest == 10:
        assert "rollout-stalled" in codes(after([*nodes(1, pods=peak - 1), old], apply=[changed(old, template=NEXT)]))


def test_a_first_install_and_a_new_size_skip_the_steps():
    assert codes(after(nodes(1, pods=4), apply=[rollout(BLUE_GREEN)])) == set()
    for replicas in (2, 6):
        state = after([*nodes(1, pods=6), rollout(BLUE_GREEN)], scale={"rollout/web": replicas})
        assert (state_of(state, "web").running, codes(state)) == (replicas, set())


def test_a_restart_needs_no_second_set():
    web = state_of(after([*nodes(1, pods=4), rollout(BLUE_GREEN)], restart=["rollout/web"]), "web")
    assert (web.rollout, web.created, web.lowest_available) == ("complete", 4, 3)


@pytest.mark.parametrize("lacking", [None, "Rollout", "ReplicaSet"])
@pytest.mark.parametrize(("new", "created"), [(template(), 0), (NEXT, 2)])
def test_a_dump_may_lack_a_link_of_the_chain(lacking, new, created):
    old = rollout(BLUE_GREEN, 2)
    dump = [each for each in (old, *rollout_children(old, "n1", "n1")) if each["kind"] != lacking]
    result = plan([*nodes(1), *dump], apply=[changed(old, template=new)])
    assert [(each.ref, each.created) for each in result.start.workloads] == [("rollout/default/web", 0)]
    assert [(each.running, each.created) for each in result.steps[0].workloads] == [(2, created)]


def test_an_aborted_rollout_stays_on_its_stable_revision():
    aborted = rollout(BLUE_GREEN, 2, image="app:2") | {
        "status": {"abort": True, "stableRS": "abc", "currentPodHash": "x"}
    }
    assert state_of(after([*nodes(1), aborted, *rollout_children(aborted, "n1", "n1")]), "web").created == 0


def test_anti_affinity_keeps_new_pods_off_the_stable_nodes():
    old = rollout({"blueGreen": {"antiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}}}, 1)
    for count, outcome in ((1, "stalled"), (2, "complete")):
        assert state_of(after([*nodes(count), old], apply=[changed(old, template=NEXT)]), "web").rollout == outcome


def borrowing(**reference):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"} | reference
    return changed(rollout(BLUE_GREEN, 2), template=None, selector=None, workloadRef=reference)


def test_editing_the_referenced_deployment_rolls_the_rollout():
    state = after([*nodes(1, pods=3), deployment("base", 0), borrowing()], apply=[deployment("base", 0, image="app:2")])
    assert finding(state, "rollout-stalled").object == "rollout/default/web"


@pytest.mark.parametrize(("policy", "left"), [("never", 2), ("onsuccess", 0), ("progressively", 0)])
def test_the_referenced_deployment_is_scaled_down(policy, left):
    state = after([*nodes(1), deployment("base", 2)], apply=[borrowing(scaleDown=policy)])
    assert (state_of(state, "base").running, state_of(state, "web").running) == (left, 2)


def test_a_missing_referenced_deployment_is_unknown():
    assert codes(after(nodes(1), apply=[borrowing()])) == {"change-not-simulated"}


def test_blue_green_on_every_node_is_foreseen():
    state = after([*nodes(4), rollout(BLUE_GREEN, affinity=apart())])
    assert finding(state, "next-rollout-stalls").help == "Add nodes for the new pods."


def kruise(kind, update, **spec):
    return obj("apps.kruise.io/v1beta1", kind, "web", spec=selecting() | {"updateStrategy": update} | spec)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (kruise("CloneSet", {}), NEXT, (4, 3, 0)),
        (kruise("CloneSet", {"maxUnavailable": "50%"}), NEXT, (4, 2, 0)),
        (kruise("CloneSet", {"partition": 3}), NEXT, (1, 3, 3)),
        (kruise("CloneSet", {"type": "InPlaceIfPossible"}), NEXT, (0, 4, 0)),
        (kruise("CloneSet", {"type": "InPlaceIfPossible"}), template(cpu="200m"), (4, 3, 0)),
        (kruise("StatefulSet", {}), NEXT, (4, 3, 0)),
        (
            kruise("StatefulSet", {"rollingUpdate": {"maxUnavailable": 2}}, podManagementPolicy="Parallel"),
            NEXT,
            (4, 2, 0),
        ),
        (kruise("StatefulSet", {"rollingUpdate": {"podUpdatePolicy": "InPlaceIfPossible"}}), NEXT, (0, 4, 0)),
    ],
)
def test_kruise_follows_its_update_strategy(old, new, expected):
    state = after([*nodes(1), old], apply=[changed(old, template=new)])
    web = state_of(state, "web")
    assert (web.created, web.lowest_available, web.outdated) == expected
    assert {each.severity for each in state.findings} <= {"note"}


def test_reserving_an_ordinal_replaces_that_pod():
    old = kruise("StatefulSet", {})
    web = state_of(after([*nodes(1), old], apply=[changed(old, reserveOrdinals=["1-2"])]), "web")
    assert (web.running, web.created, web.deleted) == (4, 2, 2)


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        (rollout(canary(maxSurge="lots")), "Rollout web: spec.strategy.canary.maxSurge: "),
        (rollout(BLUE_GREEN, -1), "Rollout web: spec.replicas: "),
        (rollout(BLUE_GREEN, cpu="much"), r"spec.template.spec.containers\[0\].resources.requests"),
        (kruise("CloneSet", {"partition": "half"}), "spec.updateStrategy.partition: must be a count"),
        (kruise("StatefulSet", {}, reserveOrdinals=["x"]), "must be an ordinal"),
    ],
)
def test_an_error_names_the_custom_resources_own_field(custom, message):
    with pytest.raises(bayplan.InputError, match=message):
        plan(nodes(1), apply=[custom])


def test_a_clone_set_at_rest_is_known_by_the_short_hash_of_its_pods():
    live = kruise("CloneSet", {}, replicas=1) | {"status": {"updateRevision": "web-abc"}}
    running = pod("web-x", "n1", {"app": "web", "controller-revision-hash": "abc"}, owned_by(live))
    assert state_of(after([*nodes(1), live, running]), "web").created == 0


def test_a_dump_that_lacks_the_referenced_deployment_keeps_the_pods_for_it():
    cluster = [*nodes(1), borrowing(), *rollout_children(borrowing(), "n1", "n1")]
    web = state_of(after(cluster, apply=[deployment("base", 0, selecting(replicas=0))]), "web")
    assert (web.running, web.created) == (2, 0)
