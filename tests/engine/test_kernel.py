"""The compiled kernel chooses what the plugins would, on random clusters that use every rule it knows."""

from random import Random

import pytest

from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import advance, load
from bayplan.scheduler.diagnosis import weighted_scores
from bayplan.scheduler.kernel import library
from tests.builders import HOST, ZONE, deployment, node, obj, prefers, spread

GPU, RACK = "example.com/gpu", "rack"
KEYS = (HOST, ZONE, RACK)
RESOURCES = ("cpu", "memory", "ephemeral-storage", GPU)
SCORERS = ("NodeResourcesFit", "NodeResourcesBalancedAllocation", "PodTopologySpread", "InterPodAffinity")


def random_node(rng, number, unlabelled):
    taints = [{"key": key, "effect": "PreferNoSchedule"} for key in "st" if rng.random() < 0.1]
    taints += [{"key": "own", "effect": "NoSchedule"}] if rng.random() < 0.1 else []
    extras = rng.choice([{}, {GPU: 4}, {"ephemeral-storage": "900Ti"}, {GPU: 8, "ephemeral-storage": "70Gi"}])
    labels = {RACK: f"r{rng.randrange(9)}", "tier": rng.choice("xyz")}
    size = rng.choice("248"), rng.choice(["7Gi", "32Gi"]), rng.choice([5, 110])
    made = node(f"n{number}", *size, labels, rng.choice("abc"), taints, **extras)
    if rng.random() < unlabelled:
        del made["metadata"]["labels"][rng.choice(KEYS)]
    if rng.random() < 0.3:
        made["status"]["images"] = [{"names": ["app:0"], "sizeBytes": 900 * 2**20}]
    return made


def random_rule(rng, name):
    app, key = rng.choice([name, name, "w0"]), rng.choice(KEYS)
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    side = rng.choice(["podAffinity", "podAntiAffinity"])
    wish = {"weight": rng.randint(1, 100), "podAffinityTerm": term}
    policies = {"nodeAffinityPolicy": rng.choice(["Honor", "Ignore"]), "nodeTaintsPolicy": "Honor"}
    hard = spread(app, key, maxSkew=rng.randint(1, 3), minDomains=rng.choice([1, 1, 5]), **policies)
    soft = [
        spread(app, each, maxSkew=rng.randint(1, 4), whenUnsatisfiable="ScheduleAnyway")[0]
        for each in rng.sample(KEYS, rng.randint(1, 3))
    ]
    return rng.choice(
        [
            {"port": 80},
            {"resources": {"requests": {"cpu": "1600m"}}},
            {"nodeSelector": {"tier": "x"}},
            {"affinity": prefers("tier", rng.choice("xy"), rng.randint(1, 100))},
            {"affinity": prefers(HOST, "n1")},
            {"affinity": {side: {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}},
            {"affinity": {side: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}},
            {"topologySpreadConstraints": hard},
            {"topologySpreadConstraints": soft},
            {"topologySpreadConstraints": hard + soft},
        ]
    )


def random_deployment(rng, name):
    rules = [random_rule(rng, name) for _ in range(rng.randrange(3))]
    fields = {key: value for rule in rules for key, value in rule.items()}
    made = deployment(name, rng.choice([1, 3, 12, 40]), image=f"app:{rng.randrange(2)}", **fields)
    amounts = {"cpu": f"{rng.randrange(10, 1500)}m", "memory": f"{rng.randrange(10, 3000)}Mi"}
    requests = dict(rng.sample(sorted(amounts.items()), rng.choice([0, 1, 2, 2])))
    requests |= rng.choice([{}, {}, {}, {GPU: 1}, {"ephemeral-storage": "9Gi"}])
    made["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": requests, "limits": requests}
    return made


def random_profile(rng):
    def resources():
        return [{"name": name, "weight": rng.randint(1, 5)} for name in rng.sample(RESOURCES, rng.randint(1, 4))]

    shape = [{"utilization": use, "score": rng.randrange(11)} for use in (0, 40, 100)]
    strategy = {
        "type": rng.choice(["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]),
        "resources": resources(),
        "requestedToCapacityRatio": {"shape": shape},
    }
    plugins = {
        "score": {"enabled": [{"name": name, "weight": rng.randint(1, 9)} for name in rng.sample(SCORERS, 2)]},
        "filter": {"disabled": rng.choice([[], [], [{"name": "TaintToleration"}], [{"name": "NodeResourcesFit"}]])},
    }
    arguments = [
        {"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}},
        {"name": "NodeResourcesBalancedAllocation", "args": {"resources": resources()}},
    ]
    profile = {"plugins": plugins, "pluginConfig": arguments}
    return obj("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", "c", profiles=[profile])


def random_cluster(seed):
    rng = Random(seed)
    unlabelled = rng.choice([0, 0, 0.3])
    objects = [random_node(rng, number, unlabelled) for number in range(rng.choice([2, 9, 40, 300]))]
    objects += [random_deployment(rng, f"w{number}") for number in range(10)]
    objects += [random_profile(rng)] if seed % 2 else []
    return load([Document.of(each) for each in objects])


def outcome(given, seed, observer=None):
    """The second step meets a removed row, and pods that are already there."""
    settled = advance(given, None, seed, Listener(), observer).cluster
    change = Change(delete=["node/n0"], scale={f"deployment/default/w{number}": 25 for number in range(3)})
    cluster = advance(settled, change, seed, Listener(), observer).cluster
    return [(pod.name, pod.node, pod.missed_preference) for each in (settled, cluster) for pod in each.pods]


def test_the_install_compiled_it():
    assert library.AVAILABLE


@pytest.mark.parametrize("seed", range(120))
def test_every_pod_goes_where_the_plugins_would_put_it(seed, monkeypatch):
    given = random_cluster(seed)
    compiled = outcome(given, seed)
    monkeypatch.setattr(library, "AVAILABLE", False)
    assert compiled == outcome(given, seed)


@pytest.mark.parametrize("number", [-7, 0, 2**31 - 1])
def test_numbers_that_the_real_scheduler_would_refuse_do_it_no_harm(number):
    rng = Random(number)
    config = random_profile(rng)
    fit = config["profiles"][0]["pluginConfig"][0]["args"]["scoringStrategy"]
    for weighted in config["profiles"][0]["plugins"]["score"]["enabled"] + fit["resources"]:
        weighted["weight"] = number
    rule = spread(maxSkew=number, whenUnsatisfiable="ScheduleAnyway")
    machines = [node(f"n{n}", memory=memory, zone="a") for n, memory in enumerate(["-1", "0", "7Ei", "1Gi"])]
    objects = [*machines, config, deployment(replicas=9, topologySpreadConstraints=rule)]
    cluster = advance(load([Document.of(each) for each in objects]), None, 0, Listener()).cluster
    assert [pod.running for pod in cluster.pods] == [True] * 9


@pytest.mark.parametrize("seed", range(15))
def test_an_observer_sees_what_it_would_without_the_kernel(seed, monkeypatch):
    def watched():
        seen = []

        def observe(pod, cycle, scored, chosen):
            scores = {name: each.tolist() for name, each in weighted_scores(cycle, scored).items()}
            seen.append((pod.name, cycle.feasible.tolist(), scored.tolist(), scores, chosen))

        return outcome(random_cluster(seed), seed, observe), seen

    compiled = watched()
    monkeypatch.setattr(library, "AVAILABLE", False)
    assert compiled[1]
    assert compiled == watched()
