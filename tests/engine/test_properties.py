"""What must hold on any cluster, tried on seeded random ones."""

from collections import Counter
from random import Random

import msgspec
import pytest

from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import advance, load, simulate
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import weighted_scores
from tests import builders
from tests.builders import HOST, ZONE, apart, prefers, spread

SEEDS = pytest.mark.parametrize("seed", range(25))


def random_workload(rng, name):
    soft = spread(name, rng.choice([ZONE, HOST]), whenUnsatisfiable="ScheduleAnyway")
    term = {
        "labelSelector": {"matchLabels": {"app": rng.choice([name, "w0"])}},
        "topologyKey": rng.choice([ZONE, HOST]),
    }
    side = rng.choice(["podAffinity", "podAntiAffinity"])
    wish = {side: {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 40, "podAffinityTerm": term}]}}
    need = {side: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    affinities = [{"affinity": each} for each in (apart(name), prefers(ZONE, "a"), wish, need)]
    spreads = [{"topologySpreadConstraints": each} for each in (spread(name), soft)]
    options = rng.choice([{}, {"port": 80}, *affinities, *spreads]) | rng.choice([{}, {"priorityClassName": "high"}])
    options |= {"cpu": f"{rng.randrange(100, 1500)}m", "image": f"app:{rng.randrange(3)}"}
    if name == "agent":
        return builders.daemon_set(name, **options)
    return (builders.stateful_set if name == "db" else builders.deployment)(name, rng.randrange(12), **options)


def random_case(seed):
    rng, names = Random(seed), ["w0", "w1", "w2", "db", "agent"]
    count = rng.choice([3, 6, 130])
    nodes = [
        builders.node(f"n{n}", rng.choice("248"), pods=rng.choice([4, 30]), zone=rng.choice("abc"))
        for n in range(count)
    ]
    policy = [builders.priority_class("high", 9), builders.budget("w0", maxUnavailable=1)]
    cluster = [*nodes, *policy, *(random_workload(rng, name) for name in names)]
    return cluster, [random_workload(rng, name) for name in rng.sample(names, 3)]


def stages_of(seed, observer=None):
    cluster, manifests = random_case(seed)
    changes = [Change(apply=inputs.documents(manifests, manifest=True)), Change(drain=["n0"]), Change(replace=["n1"])]
    return list(simulate(load(inputs.documents(cluster)), changes, seed, Listener(), observer))


def fingerprint(cluster):
    pods = [(pod.id, pod.node, pod.ready) for pod in cluster.pods]
    return pods, cluster.requested("cpu").tolist(), cluster.nodes.all(), dict(cluster.workloads)


@SEEDS
def test_no_node_is_overcommitted_and_its_columns_match_its_pods(seed):
    for cluster, *_ in stages_of(seed):
        for row in cluster.nodes.rows.values():
            pods = list(cluster.pods.on(row))
            for resource in ("cpu", "pods"):
                used = sum(pod.cls.usage[resource] for pod in pods)
                assert used == cluster.requested(resource)[row] <= cluster.nodes.allocatable(resource)[row]
            assert sum(len(pod.cls.host_ports) for pod in pods) <= 1


@SEEDS
def test_the_counts_of_a_daemon_set_match_its_pods(seed):
    agent = "daemonset/default/agent"
    for cluster, *_ in stages_of(seed):
        pods, rows = cluster.pods.of(agent), range(len(cluster.nodes))
        assert cluster.ready_pods(agent) == sum(pod.ready for pod in pods)
        assert cluster.daemons.on_each_node(agent).tolist() == [sum(pod.row == row for pod in pods) for row in rows]
        for revision in {pod.cls.revision for pod in pods}:
            ready = Counter(pod.row for pod in pods if pod.ready and pod.cls.revision == revision)
            assert cluster.daemons.ready_on_each_node(agent, revision).tolist() == [ready[row] for row in rows]


@SEEDS
def test_no_pod_is_lost_or_doubled(seed):
    for cluster, log, before, _ in stages_of(seed):
        pods = list(cluster.pods)
        assert len({pod.ref for pod in pods}) == len(pods)
        assert (
            Counter(pod.cls.owner for pod in pods) + log.deleted
            == Counter(p.cls.owner for p in before.pods) + log.created
        )
        assert {pod.id for pod in pods if not pod.node} == cluster.pods.unbound.keys()


@SEEDS
def test_a_cycle_that_followed_its_pods_decides_as_a_fresh_one_would(seed):
    decisions = []

    def compare(pod, cycle, scored, chosen):
        fresh = Cycle(cycle.cluster, pod.cls, cycle.profile)
        totals = sum(weighted_scores(fresh, scored).values())
        assert (fresh.feasible == cycle.feasible).all()
        assert totals[scored.tolist().index(chosen)] == totals.max()
        decisions.append(chosen)

    stages_of(seed, compare)
    assert decisions


@SEEDS
def test_a_fork_leaves_its_parent_untouched(seed):
    parent = stages_of(seed)[1].cluster
    before = fingerprint(parent)
    change = Change(restart=["deployment/default/w0"], fail=["n2"], drain=["n1"], delete=["daemonset/default/agent"])
    first, second = (fingerprint(advance(parent, change, seed, Listener()).cluster) for _ in range(2))
    assert fingerprint(parent) == before != first
    assert first[:3] == second[:3]


@SEEDS
def test_the_order_of_the_input_does_not_matter(seed):
    cluster, manifests = random_case(seed)
    plans = [msgspec.json.encode(builders.plan(cluster, seed, apply=manifests))]
    Random(seed).shuffle(cluster)
    assert plans == [msgspec.json.encode(builders.plan(cluster, seed, apply=manifests[::-1]))]
