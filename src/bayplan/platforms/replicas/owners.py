"""Who sets a workload's replica count, other than its manifest."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.document import Document
from bayplan.kube.kinds import make_ref
from bayplan.platforms.programs import Word, command_line
from bayplan.platforms.replicas.scalers import scalers

PROGRAM = "cluster-proportional-autoscaler"
FLAGS = ("target", "configmap", "namespace", "default-params", "nodelabels")


class Autoscaler(NamedTuple):
    """A cluster-proportional-autoscaler."""

    workload: Workload
    document: Document  # its Deployment, or failing that one of its pods
    flags: dict[str, Word]

    def flag(self, name: str) -> str:
        return self.flags[name].value if name in self.flags else ""

    @property
    def namespace(self) -> str:
        """Charts pass it as a variable that holds the pod's own."""
        written = self.flag("namespace")
        return written if written and "$(" not in written else self.workload.namespace

    @property
    def config_map(self) -> str:
        return make_ref("ConfigMap", self.namespace, self.flag("configmap"))

    @property
    def targets(self) -> list[str]:
        targets = (each.strip().lower().partition("/") for each in self.flag("target").split(","))
        return [make_ref(kind, self.namespace, name) for kind, _, name in targets if name]


def autoscalers(cluster: Cluster) -> Iterator[Autoscaler]:
    for workload in cluster.workloads.values():
        for index, container in enumerate(workload.spec.template.spec.containers):
            # A mirrored image may have any name. Only a likely one is worth reading for its command.
            likely = any("autoscal" in name for name in (container.image, container.name, workload.name))
            found = _read(cluster, workload, index) if likely or "cpa" in container.image else None
            if found and (PROGRAM in container.image or {"target", "configmap"} <= found.flags.keys()):
                yield found


def proportional_owners(cluster: Cluster) -> dict[str, str]:
    """For each workload that a cluster-proportional-autoscaler scales, its name."""
    active = (each for each in autoscalers(cluster) if each.workload.spec.replicas)
    return {ref: f"{PROGRAM} {each.workload.name}" for each in active for ref in each.targets}


def other_owners(cluster: Cluster) -> dict[str, str]:
    """For each workload whose count something other than `bayplan/replicas` sets, that thing's name."""
    return proportional_owners(cluster) | {ref: str(scaler) for ref, scaler in scalers(cluster).items()}


def _read(cluster: Cluster, workload: Workload, index: int) -> Autoscaler | None:
    document = workload.document or next((pod.seen for pod in cluster.pods.of(workload.ref) if pod.seen), None)
    return Autoscaler(workload, document, _flags(command_line(document, index, _words))) if document else None


def _words(item: str) -> list[str]:
    """A shell's whole command line is one item."""
    try:
        return [item] if item.startswith(("-", "{")) or " --" not in item else shlex.split(item)
    except ValueError:
        return [item]


def _flags(words: list[Word]) -> dict[str, Word]:
    """Both `--name=value` and `--name value`."""
    flags = {}
    for position, word in enumerate(words):
        name, equals, value = word.value.removeprefix("--").partition("=")
        if word.value.startswith("--") and name in FLAGS:
            if equals:
                flags[name] = Word(value, word.field)
            elif position + 1 < len(words):
                flags[name] = words[position + 1]
    return flags
