"""Small builders and dice that the generators share."""

import random
from typing import Any

from conformance.harness.api import API_VERSIONS, Json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, options: Any, most: int, least: int = 1) -> list[Any]:
        """A few distinct options."""
        return self.sample(list(options), self.randint(least, most))


def make(kind: str, name: str, namespace: str = "", labels: Json | None = None, **fields: Any) -> Json:
    metadata = present(name=name, namespace=namespace, labels=labels)
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, **fields}


def node(name: str, labels: Json, allocatable: Json) -> Json:
    status = {"allocatable": allocatable, "capacity": allocatable, "conditions": [{"type": "Ready", "status": "True"}]}
    return make("Node", name, labels={HOSTNAME: name} | labels, spec={}, status=status)


def workload(kind: str, name: str, pod_spec: Json, namespace: str = "", **spec: Any) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec}
    return make(kind, name, namespace, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **spec})


def expression(key: str, operator: str, *values: str) -> Json:
    return present(key=key, operator=operator, values=list(values))


def present(**fields: Any) -> Json:
    """The fields that have something in them."""
    return {key: value for key, value in fields.items() if value}
