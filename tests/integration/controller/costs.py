"""A Deployment that has opted in to the scale-in order, and what its pods carry."""

from conformance.harness import wait_for
from tests.builders import deployment, prefers

COST = "controller.kubernetes.io/pod-deletion-cost"
COPY = "bayplan/deletion-cost"
OPT_IN = {"bayplan/scale-in": "by-preference"}
RELEASE = ("scale-in", "replicas.enabled=false")


def web(name="web", replicas=3, annotations=OPT_IN, cpu="10m"):
    return deployment(name, replicas, metadata={"annotations": annotations}, cpu=cpu, affinity=prefers("pool", "own"))


def annotations(pod):
    return pod["metadata"].get("annotations", {})


def wrong_costs(world, by_node, app="web", namespace=None):
    pods = world.pods(app, namespace)
    return [pod for pod in pods if annotations(pod).get(COST) != by_node.get(pod["spec"].get("nodeName"))]


def await_costs(world, count, by_node, app="web", namespace=None):
    world.bound(count, app, namespace)
    wait_for(f"the costs {by_node}", lambda: not wrong_costs(world, by_node, app, namespace), pause=0.1)
