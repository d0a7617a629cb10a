import pytest

import bayplan
from tests.builders import (
    ZONE,
    after,
    apart,
    codes,
    daemon_set,
    deployment,
    finding,
    node,
    node_group,
    nodes,
    obj,
    plan,
    pod,
    prefers,
    priority_class,
    state_of,
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"port": 80, "nodeSelector": {"edge": "y"}},
            "host port 80 allows one per node and its nodeSelector leaves 2 nodes",
        ),
        ({"affinity": apart()}, "its anti-affinity allows one per node and the cluster has 3 nodes"),
        ({"affinity": apart(key=ZONE)}, "its anti-affinity allows one per zone and the cluster has 2 zones"),
    ],
)
def test_too_few_places_is_said_once_and_in_the_users_terms(options, message):
    cluster = [*nodes(2, labels={"edge": "y"}, zone="a"), node("other", zone="b")]
    (found,) = after(cluster, apply=[deployment(replicas=4, **options)]).findings
    assert (found.code, found.message) == ("replicas-exceed-eligible-nodes", f"web wants 4 replicas, but {message}")


@pytest.mark.parametrize(("replicas", "new"), [(5, False), (6, False), (7, True)])
def test_an_old_problem_is_new_only_when_it_grows(replicas, new):
    result = plan([*nodes(1), deployment(replicas=6, cpu="1")], scale={"deploy/web": replicas})
    assert finding(result.steps[0], "unschedulable").new == result.fails() == new


def test_a_daemon_set_locked_out_of_a_full_node():
    state = after([*nodes(2, pods=1), pod("squatter", "n1")], apply=[daemon_set()])
    assert codes(state) == {"daemonset-cannot-run"}
    assert "1 of its 2 nodes: on n1, no pod slot is free" in state.findings[0].message


def racks(count, **options):
    return [node_group("rack", 1, labels={"at": "home"}, **options), node_group("cloud", count)]


def test_overflow_from_full_preferred_nodes_is_not_a_missed_preference():
    state = after(racks(3, cpu="1"), apply=[deployment(replicas=6, cpu="300m", affinity=prefers("at", "home"))])
    assert state_of(state, "web").nodes["rack-1"] == 3
    assert "preference-not-met" not in codes(state)


@pytest.mark.parametrize(("percentage", "missed"), [(0, True), (100, False)])
def test_sampling_hides_the_preferred_node_in_a_large_cluster(percentage, missed):
    config = obj(
        "kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", "c", percentageOfNodesToScore=percentage
    )
    state = after([*racks(400, cpu="64"), config], apply=[deployment(replicas=3, affinity=prefers("at", "home"))])
    assert [("sample" in each.message) for each in state.findings] == [True] * missed


def test_scale_in_empties_the_preferred_node():
    cluster = [*racks(3, cpu="1"), deployment(replicas=6, cpu="300m", affinity=prefers("at", "home"))]
    result = plan(cluster, scale={"deploy/web": 3})
    assert "rack-1" not in state_of(result.steps[0], "web").nodes
    code = "scale-in-leaves-preferred-nodes"
    assert [finding(state, code).severity for state in (result.start, *result.steps)] == ["note", "warning"]


def test_runs_tell_what_depends_on_ties_and_a_mere_chance_is_no_error():
    # The first pod's node is a toss-up, and the second needs one of the two.
    cluster = [node("a", labels={"x": "y", "pool": "a"}), node("b", labels={"pool": "b"}), deployment("first", cpu="3")]
    result = plan(cluster, apply=[deployment(cpu="3", nodeSelector={"x": "y"})], runs=12)
    found = finding(result.steps[0], "unschedulable")
    assert (found.severity, result.fails()) == ("warning", False)
    assert 0 < found.seen_in_runs < 12
    assert ("deployment/default/web", "running", 0, 1) in [
        (v.object, v.what, v.least, v.most) for v in result.steps[0].varies
    ]


def why(cluster, *refs, **change):
    return bayplan.why(bayplan.Inputs(cluster=cluster, **change), refs).pods


def test_why_gives_every_reason_and_not_only_the_first():
    tainted = node("n1", cpu="1", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    (stuck,) = why([tainted, pod("holder", "n1", port=80, cpu="600m"), pod("p", port=80, cpu="1")])
    assert stuck.message == "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
    assert stuck.nodes[0].details == [
        "taint gpu:NoSchedule is not tolerated",
        "host port 80 is held by default/holder",
        "600m cpu short (needs 1, 400m free)",
    ]


def test_why_judges_each_pending_pod_alone():
    assert [each.message for each in why([*nodes(1), pod("a", cpu="3"), pod("b", cpu="3")])] == [None, None]


def test_why_names_the_victims_of_a_preemption():
    cluster = [
        *nodes(1),
        priority_class("high", 9),
        pod("low", "n1", cpu="3"),
        pod("p", cpu="3", priorityClassName="high"),
    ]
    (option,) = why(cluster)[0].preemption.candidates
    assert (option.node, option.victims) == ("n1", ["pod/default/low"])


def test_why_shows_the_scores_at_the_moment_that_a_preferred_node_lost():
    shunned = node("home", labels={"at": "home"}, taints=[{"key": "old", "effect": "PreferNoSchedule"}])
    (placed,) = why([shunned, node("away")], "deploy/web", apply=[deployment(affinity=prefers("at", "home"))])
    scores = {each.name: (each.scores["NodeAffinity"], each.scores["TaintToleration"]) for each in placed.nodes}
    assert (placed.node, scores) == ("away", {"away": (0, 300), "home": (200, 0)})
    assert "outscored" in placed.summary


def test_why_for_a_live_pod_does_not_count_it_against_itself():
    (placed,) = why([*nodes(1), pod("p", "n1", cpu="3")], "pod/p")
    assert (placed.node, placed.nodes[0].feasible) == ("n1", True)


@pytest.mark.parametrize(
    ("cpu", "said", "disagreement"),
    [
        ("9", "1 Insufficient cpu", None),
        ("9", "1 Too many pods", "different reasons"),
        ("1", "1 Insufficient cpu", "here it fits"),
    ],
)
def test_why_sets_events_beside_the_prediction(cpu, said, disagreement):
    about = {"kind": "Pod", "namespace": "default", "name": "p"}
    message = f"0/1 nodes are available: {said}."
    event = obj("v1", "Event", "e", involvedObject=about, reason="FailedScheduling", message=message)
    seen = why([*nodes(1), pod("p", cpu=cpu), event])[0].observed
    assert seen.events == [f"FailedScheduling: {message}"]
    assert seen.disagreement is None if disagreement is None else disagreement in seen.disagreement
