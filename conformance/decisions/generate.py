"""A random cluster, and probe pods to try on it."""

from dataclasses import dataclass

from conformance.decisions import profiles, volumes
from conformance.decisions.pods import APPS, GPU, IMAGE_BYTES, NAMESPACES, POOLS, TAINTS, ZONES, Pods
from conformance.harness import Json
from conformance.objects import ZONE, Dice, make, node, present, workload

PROBES = 50
FIXTURES = [
    *(make("Namespace", name, labels=labels) for name, labels in NAMESPACES.items() if name != "default"),
    make("PriorityClass", "low", value=-10),
    make("PriorityClass", "medium", value=100),
    make("PriorityClass", "high", value=1000),
    make("PriorityClass", "polite", value=2000, preemptionPolicy="Never"),
    make("RuntimeClass", "sandbox", handler="sandbox", overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}}),
]
_LARGE_EVERY = 20
_RESIDENT_CLASSES = ("", "", "", "", "low", "low", "low", "medium", "medium", "high")


@dataclass(frozen=True)
class Case:
    """The owner references of its pods lack their uids, which the API server has yet to choose."""

    objects: list[Json]
    residents: list[Json]
    probes: list[Json]
    configuration: Json | None


def case(seed: int) -> Case:
    dice = Dice(f"decisions {seed}")
    large = seed % _LARGE_EVERY == _LARGE_EVERY - 1
    crowded = seed % 3 == 1  # so that preemption is common
    names = [f"n{index}" for index in range(dice.randint(101, 140) if large else dice.randint(5, 18))]
    nodes = [_node(dice, name, crowded) for name in names]
    storage = volumes.storage(dice, names) if seed % 2 == 0 else []
    owners = _owners(dice)
    configuration = profiles.configuration(Pods(dice, names, appetite=0.8))

    calm = Pods(dice, names, appetite=0.1 if large else 0.4)
    count = int(len(names) * (5 if crowded else dice.uniform(1, 2.5)))
    residents = [calm.pod(f"resident-{index}", _RESIDENT_CLASSES) for index in range(count)]
    for index, pod in enumerate(residents):
        pod["spec"]["nodeName"] = names[index % len(names)] if crowded else dice.choice(names)

    picky = Pods(dice, names, appetite=0.6 if crowded else 0.9)
    classes = ("", "medium", "high", "high", "high", "polite") if crowded else ("", "", "medium", "high")
    probes = [picky.pod(f"probe-{index}", classes) for index in range(PROBES)]
    if configuration:
        for pod in probes:
            pod["spec"]["schedulerName"] = dice.choice(configuration["profiles"])["schedulerName"]

    for pod in residents + probes:
        if storage and dice.chance(0.35):
            volumes.mount(dice, pod, storage)
        _adopt(dice, pod, owners)
    return Case(nodes + storage + owners + _services(dice) + _budgets(dice), residents, probes, configuration)


def _node(dice: Dice, name: str, crowded: bool) -> Json:
    labels = present(
        pool=dice.choice(POOLS),
        generation=str(dice.randint(1, 7)),
        rack=dice.chance(0.7) and f"r{dice.randint(1, 4)}",
        **{ZONE: dice.chance(0.92) and dice.choice(ZONES)},
    )
    size = {
        "cpu": dice.choice(("1930m", "2", "3") if crowded else ("1930m", "4", "7910m", "16")),
        "memory": dice.choice(("4Gi", "5500Mi") if crowded else ("4Gi", "7Gi", "15434Mi", "64G")),
        "pods": dice.choice(("110", "110", "29", "4")),
    }
    extras = {"ephemeral-storage": dice.choice(("", "20Gi", "20Gi", "100Gi")), GPU: dice.choice(("", "", "1", "4"))}
    made = node(name, labels, size | present(**extras))
    made["spec"] = present(
        taints=[t for t in TAINTS if dice.chance(0.07 if crowded else 0.12)], unschedulable=dice.chance(0.04)
    )
    images = dice.some(IMAGE_BYTES, 2, least=0)
    made["status"]["images"] = [{"names": [image], "sizeBytes": IMAGE_BYTES[image]} for image in images]
    return made


def _owners(dice: Dice) -> list[Json]:
    spec = {"containers": [{"name": "main", "image": "example.com/small:1"}]}
    return [
        workload(dice.choice(("ReplicaSet", "StatefulSet")), app, spec, "default", replicas=dice.randint(1, 5))
        for app in dice.some(APPS, 3)
    ]


def _adopt(dice: Dice, pod: Json, owners: list[Json]) -> None:
    metadata = pod["metadata"]
    for owner in owners:
        name = owner["metadata"]["name"]
        if (metadata["namespace"], metadata["labels"]["app"]) == ("default", name) and dice.chance(0.8):
            reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "controller": True}
            metadata["ownerReferences"] = [reference]


def _services(dice: Dice) -> list[Json]:
    selectors = [{}, {"version": "v1"}, *({"app": app} for app in APPS)]
    return [
        make("Service", f"service-{i}", dice.choice(("default", "team")), spec={"clusterIP": "None", "selector": s})
        for i, s in enumerate(dice.some(selectors, 4, least=0))
    ]


def _budgets(dice: Dice) -> list[Json]:
    selectors = [{}, {"matchLabels": {"version": "v1"}}, *({"matchLabels": {"app": app}} for app in APPS)]
    rules = (
        {"minAvailable": 1},
        {"minAvailable": 2},
        {"minAvailable": 4},
        {"maxUnavailable": 0},
        {"maxUnavailable": 1},
    )
    return [
        make("PodDisruptionBudget", f"budget-{index}", "default", spec={"selector": selector} | dice.choice(rules))
        for index, selector in enumerate(dice.some(selectors, 4, least=0))
    ]
