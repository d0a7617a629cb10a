"""With node sampling on, what share of a workload's pods reach the few nodes that it prefers?

The real window's start is racy, so single decisions cannot be compared; the share over many pods can.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.harness import Json, control_plane
from conformance.objects import ZONE, Dice, expression, node, workload
from conformance.rate import place
from conformance.verdicts import NoAnswerError, Verdict, bayplan, workloads_by_name, write_input

REPLICAS = 100
TOLERANCE = 10  # pods: twice the standard deviation of REPLICAS coin tosses
_SIZES = (500, 150, 1000, 300)


def record(seeds: Sequence[int]) -> Iterator[Json]:
    with control_plane(controllers=(), scheduler=False, kubelet=False) as plane:
        for seed in seeds:
            nodes, deployment = _case(seed)
            place(plane, nodes, [deployment])
            placed = Counter(pod["spec"]["nodeName"] for pod in plane.api.items("Pod"))
            yield {"name": f"sampling-{seed}", "nodes": nodes, "deployment": deployment, "placed": dict(placed)}
            for kind in ("Deployment", "ReplicaSet", "Pod", "Node"):
                plane.api.delete_all(kind, "default")


def _case(seed: int) -> tuple[list[Json], Json]:
    dice = Dice(f"sampling {seed}")
    count, zones = _SIZES[seed % len(_SIZES)], dice.choice(("a", "abc"))
    first, width = dice.randrange(count - 4), dice.randint(2, 4)
    size = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    pools = ["preferred" if first <= index < first + width else "other" for index in range(count)]
    nodes = [node(f"n{i:04}", {ZONE: zones[i % len(zones)], "pool": pool}, size) for i, pool in enumerate(pools)]
    preference = {"weight": 100, "preference": {"matchExpressions": [expression("pool", "In", "preferred")]}}
    pod = {
        "containers": [{"name": "main", "image": "example.com/app:1", "resources": {"requests": {"cpu": "10m"}}}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}},
    }
    return nodes, workload("Deployment", "web", pod, replicas=REPLICAS)


def judge(recording: Json, folder: Path) -> list[Verdict]:
    name = recording["name"]
    try:
        real, predicted = on_preferred_nodes(recording, folder)
    except NoAnswerError as error:
        return [Verdict(name, [str(error)])]
    close = abs(real - predicted) <= TOLERANCE
    return [Verdict(name, [] if close else [f"on preferred nodes: real {real}, predicted {predicted} of {REPLICAS}"])]


def on_preferred_nodes(recording: Json, folder: Path) -> tuple[int, int]:
    """How many pods were, and how many bayplan says will be."""
    cluster = write_input(folder, recording["name"], recording["nodes"])
    change = write_input(folder, f"{recording['name']}-change", recording["deployment"])
    predicted = workloads_by_name(bayplan("plan", "-c", cluster, "-f", change)["steps"][0])["web"]["nodes"]
    names = [n["metadata"]["name"] for n in recording["nodes"] if n["metadata"]["labels"]["pool"] == "preferred"]
    return sum(recording["placed"].get(name, 0) for name in names), sum(predicted.get(name, 0) for name in names)
