"""Hardware, pace and budgets, machine by machine."""

import pytest

from tests.builders import after, apart, budget, codes, daemon_set, deployment, finding, plan, state_of
from tests.machines.builders import gaps, hardware, machine_hardware, rolling, sizes, spec, work, workers

KUBELET = {"kubeletConfiguration": {"maxPods": 50}}  # rolls a group, unseen by the preflight


def test_groups_that_share_a_selector_add_up():
    old, new = (spec(workers(count=count), workers("md-1", count=count)) for count in (1, 3))
    state = after([*old, *hardware(cp=1, worker=4)], apply=new)
    shortage = finding(state, "no-spare-hardware")
    assert (shortage.severity, sum(sizes(state).values())) == ("error", 5)
    assert "2 machines with type=worker are missing" in shortage.message
    assert "preflight does not catch" in shortage.message


def test_groups_that_can_take_turns_with_one_spare_are_only_warned_of():
    old, new = (spec(workers(count=2, **edit), workers("md-1", count=2, **edit)) for edit in ({}, KUBELET))
    state = after([*old, *hardware(cp=1, worker=5)], apply=new)
    assert work(state) == {"md-0": (0, 2, 0, False), "md-1": (0, 2, 0, False)}
    assert finding(state, "no-spare-hardware").severity == "warning"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (spec(workers()), spec(workers(count=3)), "'type=worker': have 1, require 2"),
        (spec(workers(**rolling(2))), spec(workers(**rolling(2)), version="1.31"), "have 1, require 2"),
    ],
    ids=["a larger count", "a new version with a surge of two"],
)
def test_the_finding_says_when_the_preflight_would_catch_it(old, new, said):
    shortage = finding(after([*old, *hardware(cp=2, worker=2)], apply=new), "no-spare-hardware")
    assert (shortage.severity, "preflight catches" in shortage.message) == ("error", True)
    assert said in "".join(shortage.details)


@pytest.mark.parametrize(
    ("surge", "unavailable", "blocked"), [(1, 0, True), (0, 1, False), (1, 1, False), (0, 3, False)]
)
def test_without_a_spare_workers_roll_only_if_they_may_go_below_strength(surge, unavailable, blocked):
    pace = rolling(surge, unavailable)
    state = after(
        [*spec(workers(count=3, **pace)), *hardware(cp=1, worker=3)], apply=spec(workers(count=3, **pace, **KUBELET))
    )
    assert (work(state), sizes(state)["md-0"]) == ({"md-0": (0, 3, 0, blocked)}, 3)
    assert codes(state) == ({"no-spare-hardware"} if blocked else set())


@pytest.mark.parametrize("unavailable", [1, 2, 3])
def test_max_unavailable_bounds_how_many_nodes_are_gone_at_once(unavailable):
    old, new = (spec(workers(count=4, **rolling(0, unavailable), **edit)) for edit in ({}, KUBELET))
    state = after([*old, *hardware(cp=1, worker=4), deployment(replicas=4, affinity=apart())], apply=new)
    assert (state_of(state, "web").lowest_available, state_of(state, "web").running) == (4 - unavailable, 4)


def test_three_control_plane_machines_roll_without_a_spare_if_they_do_not_surge():
    cluster = [*spec(count=3), *hardware(cp=3, worker=1)]
    assert "set maxSurge: 0" in finding(after(cluster, apply=spec(workers(), count=3)), "no-spare-hardware").help
    state = after(cluster, apply=spec(workers(), count=3, control_plane=rolling(0)))
    assert (work(state)["control-plane"], codes(state)) == ((0, 3, 0, False), {"control-plane-replaced"})


def test_one_spare_serves_a_whole_group_and_its_daemons_follow():
    cluster = [*spec(workers(count=4)), *hardware(cp=1, worker=5), daemon_set()]
    state = after(cluster, apply=spec(workers(count=4, **KUBELET)))
    assert (work(state), codes(state)) == ({"md-0": (0, 4, 0, False)}, set())
    assert (state_of(state, "agent").running, state_of(state, "agent").created) == (4, 4)
    assert [pool.pods.allocatable for pool in state.pools if pool.name == "md-0"] == [200]


def test_workers_wait_for_the_control_planes_new_version():
    state = after([*spec(workers()), *hardware(cp=1, worker=2)], apply=spec(workers(), version="1.31"))
    assert work(state) == {"control-plane": (0, 1, 0, True), "md-0": (0, 1, 0, True)}
    assert state.drained == {}


def test_a_budget_stops_the_rollout_at_its_first_node():
    cluster = [*spec(workers(count=2)), *hardware(cp=1, worker=4), deployment(replicas=2), budget(maxUnavailable=0)]
    state = after(cluster, apply=spec(workers(count=2, **KUBELET)))
    assert (work(state), state.drained) == ({"md-0": (0, 2, 0, True)}, {"worker-1": False})
    assert (codes(state), sizes(state)["md-0"]) == ({"drain-blocked"}, 3)


def test_a_shrinking_group_frees_hardware_for_a_rolling_one():
    old = spec(workers(count=2), workers("md-1"))
    state = after([*old, *hardware(cp=1, worker=3)], apply=spec(workers(), workers("md-1", **KUBELET)))
    assert (work(state), codes(state)) == ({"md-0": (0, 0, 1, False), "md-1": (0, 1, 0, False)}, set())


def test_a_new_selector_needs_hardware_for_every_machine():
    new = spec(workers(count=2), configs={"worker": {"hardwareSelector": {"type": "big"}}})
    state = after([*spec(workers(count=2)), *hardware(cp=1, worker=2, big=1)], apply=new)
    assert "1 machine with type=big is missing" in finding(state, "no-spare-hardware").message
    assert work(state) == {"md-0": (0, 2, 0, True)}


def test_hardware_with_an_owner_is_not_spare():
    live = [machine_hardware("cp-1", "cp", "edge-abc"), machine_hardware("cp-2", "cp", "another-cluster")]
    assert "no-spare-hardware" in codes(after([*spec(), *live, *hardware(worker=1)], apply=spec(workers())))


def test_hardware_that_is_first_listed_in_the_change_includes_the_machines_in_use():
    result = plan(spec(), apply=[*spec(workers()), *hardware(cp=1, worker=1)])
    assert "no-spare-hardware" in codes(result.steps[0])
    assert "existing machines are taken to be cp-1" in gaps(result)


def test_a_rollout_on_bare_metal_cannot_be_judged_without_hardware():
    assert "plan-incomplete" in codes(after(spec(), apply=spec(workers())))


def test_hardware_gives_its_node_a_size():
    big = machine_hardware("big", "worker", resources={"cpu": "64", "memory": "256Gi"})
    state = after([*spec(workers(count=0)), *hardware(cp=1), big, deployment(cpu="60")], apply=spec(workers()))
    assert state_of(state, "web").nodes == {"big": 1}


def test_resizing_a_group_claims_hardware():
    state = after([*spec(workers()), *hardware(cp=1, worker=2)], resize={"md-0": 3})
    assert (work(state), sizes(state)["md-0"]) == ({"md-0": (2, 0, 0, True)}, 2)


@pytest.mark.parametrize(("rows", "blocked"), [(1, True), (2, False)])
def test_replacing_a_node_claims_hardware(rows, blocked):
    state = after([*spec(workers()), *hardware(cp=1, worker=rows)], replace=["worker-1"])
    assert work(state) == {"md-0": (0, 1, 0, blocked)}


def test_a_control_plane_with_a_node_down_does_not_roll():
    new = spec(count=3, control_plane={"certSans": ["edge.example"]})
    state = after([*spec(count=3), *hardware(cp=4)], apply=new, fail=["cp-2"])
    assert "while cp-2 is not ready" in finding(state, "machine-rollout-stalled").message
    assert work(state) == {"control-plane": (0, 3, 0, True)}


def test_the_preflight_does_not_read_match_expressions():
    term = {"labelSelector": {"matchExpressions": [{"key": "type", "operator": "In", "values": ["worker"]}]}}
    configs = {"worker": {"hardwareSelector": None, "hardwareAffinity": {"required": [term]}}}
    cluster = spec(workers(), configs=configs) + hardware(cp=1, worker=1)
    state = after(cluster, apply=spec(workers(count=2), configs=configs))
    assert "preflight does not catch this" in finding(state, "no-spare-hardware").message
