import pytest

from tests.builders import ZONE, after, budget, codes, deployment, finding, plan, spread, state_of
from tests.eks.builders import EVERYWHERE, MANAGED, agents, aws_file, dumped, ec2, gaps, managed, pool, subnet

ZONES = ("us-west-2a", "us-west-2b")
WORKERS = [f"{MANAGED}=workers"]


@pytest.mark.parametrize(
    ("update", "surge", "lowest"),
    [({}, 4, 5), ({"maxUnavailable": 3}, 4, 3), ({"maxUnavailablePercentage": 100}, 6, 0)],
)
def test_update_config_sets_the_surge_and_the_lowest_availability(update, surge, lowest):
    web = deployment(replicas=6, port=80, topologySpreadConstraints=spread(whenUnsatisfiable="ScheduleAnyway"))
    state = after([managed(zones=ZONES, desiredCapacity=6, updateConfig=update), web], replace=WORKERS)
    assert f"up to {surge} nodes" in state.machines[0].causes[0]
    assert (state_of(state, "web").lowest_available, state_of(state, "web").running) == (lowest, 6)
    assert (pool(state).nodes, pool(state).added, pool(state).cordoned) == (6, 6, 0)


def test_each_zone_ends_with_as_many_nodes_as_it_had():
    one_per_node = deployment(replicas=5, port=80, nodeSelector={ZONE: ZONES[0]})
    state = after([managed(zones=ZONES, desiredCapacity=5), one_per_node], replace=WORKERS)
    assert (pool(state).nodes, state_of(state, "web").running) == (5, 3)


def test_a_budget_blocks_it_and_leaves_the_surge():
    state = after([managed(), deployment(replicas=2), budget(maxUnavailable=0)], replace=WORKERS)
    assert (state.machines[0].blocked, codes(state)) == (True, {"drain-blocked"})
    assert (pool(state).nodes, pool(state).cordoned) == (4, 2)


def test_pods_that_tolerate_the_cordon_and_come_back_block_it():
    web = deployment(tolerations=EVERYWHERE, nodeSelector={"kubernetes.io/hostname": "workers-1"})
    state = after([managed(), web], replace=WORKERS)
    assert "PodEvictionFailure" in finding(state, "upgrade-fails").message
    assert state.drained["workers-1"] is False


def test_the_peak_counts_the_surge_nodes_warm_pools():
    config = managed(desiredCapacity=1) | {
        "addons": [{"name": "vpc-cni"}],
        "addonsConfig": {"disableDefaultAddons": True},
    }
    assert (
        "needs about 20 more addresses at the peak, 30 in the whole cluster"
        in after([config], replace=WORKERS).machines[0].causes
    )


def test_a_subnet_with_no_room_for_the_surge_stops_it_before_any_drain(tmp_path):
    state = after([aws_file(tmp_path, "Subnets", [subnet("a", 25)]), managed()], replace=WORKERS)
    assert "NodeCreationFailure" in finding(state, "upgrade-fails").message
    assert (state.drained, pool(state).nodes, pool(state).cordoned) == ({}, 2, 0)


def test_a_dumps_managed_nodes_are_upgraded_one_at_a_time():
    nodes = [dumped(ec2(f"ip-{n}", labels={MANAGED: "workers"})) for n in range(3)]
    result = plan([*nodes, *agents(), deployment(replicas=3, port=80)], replace=WORKERS)
    assert (state_of(result.steps[0], "web").lowest_available, pool(result.steps[0]).added) == (2, 3)
    assert "updateConfig" in gaps(result)
