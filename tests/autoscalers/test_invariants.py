"""What must hold for any cluster, tried on random ones."""

from random import Random

import pytest

from tests.autoscalers.builders import asked_for, node_pool
from tests.builders import HOST, ZONE, apart, daemon_set, deployment, node_group, plan, spread, stateful_set

ZONES = ["a", "b", "c"]


def random_workload(rng, name):
    rules = [
        {},
        {"affinity": apart(name)},
        {"port": 80},
        {"topologySpreadConstraints": spread(name)},
        {"topologySpreadConstraints": spread(name, HOST)},
        {"nodeSelector": {ZONE: rng.choice(ZONES)}},
    ]
    kind = rng.choice([deployment, deployment, stateful_set])
    return kind(name, rng.randint(1, 9), cpu=rng.choice(["200m", "1", "3", "7"]), **rng.choice(rules))


def random_case(seed):
    rng = Random(seed)
    most = {name: rng.randint(3, 12) for name in ("small", "large")}
    cluster = [
        node_group("small", 3, maxCount=most["small"], zones=ZONES),
        node_group("large", rng.randint(0, 1), "8", maxCount=most["large"], zones=rng.sample(ZONES, 2)),
        daemon_set(cpu="300m", priorityClassName="system-node-critical"),
        node_pool(requirements={"karpenter.k8s.aws/instance-family": ["m5"]}, limits={"cpu": rng.choice([8, 64, 999])})
        if seed % 3 == 0
        else asked_for(),
        random_workload(rng, "old"),
    ]
    trouble = rng.choice([{}, {"drain": ["small-1"]}, {"fail": [f"{ZONE}=a"]}])
    return cluster, {"apply": [random_workload(rng, f"w{n}") for n in range(3)], **trouble}, most


@pytest.mark.parametrize("seed", range(15))
def test_growth_is_bounded_useful_and_explained(seed):
    cluster, change, most = random_case(seed)
    result = plan(cluster, **change)
    (state,) = result.steps
    assert all(pool.nodes <= most.get(pool.name, pool.nodes) for pool in state.pools)
    daemons, *others = state.workloads
    new = daemons.nodes.keys() - result.start.workloads[0].nodes.keys()
    assert new <= {node for each in others for node in each.nodes}
    pending = {each.ref for each in others if each.pending}
    assert pending == {finding.object for finding in state.findings if finding.code == "scale-up-blocked"}
