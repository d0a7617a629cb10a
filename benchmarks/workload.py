"""The benchmark's cluster and Deployments, the same on every run."""

from collections.abc import Iterator
from random import Random
from typing import Any

Json = dict[str, Any]

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
POOLS = 5
NAMESPACE = "default"


def nodes(count: int) -> list[Json]:
    """In 3 zones and 5 pools, the last of which is tainted."""
    return [_node(number) for number in range(count)]


def deployments(pods: int, image: str = "example.com/app:1") -> list[Json]:
    """Of 5 to 55 replicas: half plain, 20% with hard zone spread, 15% host anti-affinity, 15% a preferred pool."""
    rng, made = Random(0), []
    for number, replicas in enumerate(_sizes(pods, rng)):
        name = f"app-{number:05}"
        requests = {"cpu": f"{rng.randrange(50, 800, 10)}m", "memory": f"{rng.randrange(64, 2048, 16)}Mi"}
        made.append(deployment(name, replicas, requests, image, **_constraints(name, number, rng)))
    return made


def deployment(name: str, replicas: int, requests: Json, image: str = "example.com/app:1", **fields: Any) -> Json:
    container = {"name": "main", "image": image, "resources": {"requests": requests}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **fields}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def one_per_host(name: str) -> Json:
    term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": HOST}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def _node(number: int) -> Json:
    name, pool = f"node-{number:05}", number % POOLS
    labels = {HOST: name, ZONE: f"zone-{number % 3}", "pool": f"pool-{pool}"}
    size = {"cpu": "32", "memory": "128Gi", "pods": "110"}
    taints = [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}] if pool == POOLS - 1 else []
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _sizes(pods: int, rng: Random) -> Iterator[int]:
    while pods:
        size = pods if pods <= 55 else min(rng.randint(5, 55), pods - 5)
        pods -= size
        yield size


def _constraints(name: str, number: int, rng: Random) -> Json:
    share = number * 7 % 20  # interleaves the kinds
    if share < 10:
        return {}
    if share < 14:
        selector = {"matchLabels": {"app": name}}
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
        return {"topologySpreadConstraints": [spread]}
    if share < 17:
        return {"affinity": one_per_host(name)}
    wanted = {"key": "pool", "operator": "In", "values": [f"pool-{rng.randrange(POOLS - 1)}"]}
    preferred = [{"weight": 50, "preference": {"matchExpressions": [wanted]}}]
    return {"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}}
