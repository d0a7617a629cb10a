"""Finding cluster-autoscaler in a cluster, and reading its version and flags."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import NamedTuple, TypeVar

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import Model
from bayplan.kube.pod import PodSpec
from bayplan.kube.spelling import quoted
from bayplan.platforms.fields import decode_at
from bayplan.platforms.programs import Word, command_line, pod_spec
from bayplan.simulation.gaps import MODELLED_VERSION

NAME = "cluster-autoscaler"
KIND = "ClusterAutoscaler"
STATUS = "cluster-autoscaler-status"

T = TypeVar("T")
_HAS_RUN: Slot[bool] = Slot()
_IMAGE = re.compile(r"(?:^|/)cluster-autoscaler(?:-(?:amd64|arm64|s390x))?(?::[^@/]*)?(?:@.*)?$")
_VERSION = re.compile(r"v?1\.(\d{1,3})(?!\d)", re.ASCII)
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|h|m|s)", re.ASCII)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_TRUTH = dict.fromkeys(("", "1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


class _Spec(Model, frozen=True, forbid_unknown_fields=True):
    version: str = ""
    flags: tuple[str, ...] = ()


class Flag(NamedTuple):
    value: str
    origin: Origin


@dataclass(frozen=True)
class Settings:
    ref: str
    minor: int  # of version 1.x
    flags: dict[str, list[Flag]]
    workload: Workload | None = None  # if it runs in the cluster

    def origin(self, name: str) -> Origin:
        return self.flags[name][-1].origin if name in self.flags else Origin()

    def every(self, name: str, parse: Callable[[str], T], form: str) -> list[tuple[T, Origin]]:
        """Each use of a flag. One that takes its value from the environment is left out."""
        found = []
        for value, origin in self.flags.get(name, ()):
            try:
                found += [] if "$" in value else [(parse(value), origin)]
            except (ValueError, KeyError):
                assert origin.document is not None
                raise origin.document.error(f"--{name} must be {form}, not {quoted(value)}", origin.field) from None
        return found

    def value(self, name: str, default: T, parse: Callable[[str], T], form: str) -> T:
        found = self.every(name, parse, form)
        return found[-1][0] if found else default

    def words(self, *names: str) -> list[str]:
        """The values of flags that may be repeated."""
        return [word for name in names for word, _ in self.every(name, str, "text")]

    def switch(self, name: str, *, default: bool) -> bool:
        return self.value(name, default, lambda text: _TRUTH[text.lower()], "true or false")

    def number(self, name: str, default: float) -> float:
        return self.value(name, default, _number, "a number")

    def seconds(self, name: str, default: float) -> float:
        return self.value(name, default, _seconds, "a duration such as 10m")

    @property
    def priority_cutoff(self) -> float:
        """Pods below it neither cause a scale-up nor keep a node."""
        return self.number("expendable-pods-priority-cutoff", -10)


def find_settings(cluster: Cluster) -> Settings | None:
    """The one that runs in the cluster; else one that was asked for; else one that shows only by its status."""
    for workload in cluster.workloads.where(_is_autoscaler):
        if workload.spec.replicas:
            document = workload.document or next((p.seen for p in cluster.pods.of(workload.ref) if p.seen), None)
            tag, flags = read_container(document) if document else ("", {})
            return Settings(workload.ref, _minor(tag) or _minor_of_nodes(cluster), flags, workload)
    for document in cluster.objects.all(KIND):
        spec = decode_at(document, "spec", _Spec)
        if spec.version and not _minor(spec.version):
            raise document.error(f"{quoted(spec.version)} is not a version; write it like v1.34.0", ("spec", "version"))
        flags = _parse(document, [Word(word, ("spec", "flags", n)) for n, word in enumerate(spec.flags)])
        return Settings("cluster", _minor(spec.version) or _minor_of_nodes(cluster), flags)
    if config_map(cluster, STATUS) and not cluster.workloads.where(_is_autoscaler):
        return Settings("cluster", _minor_of_nodes(cluster), {})
    return None


def note_if_running(cluster: Cluster) -> None:
    """Remember that it has had a ready pod, so that losing it later means something."""
    found = None if _HAS_RUN in cluster.platform_state else find_settings(cluster)
    if found and any(pod.ready for pod in cluster.pods.of(found.ref)):
        cluster.platform_state[_HAS_RUN] = True


def is_down(cluster: Cluster, settings: Settings) -> bool:
    """One that has never run is spared: manifests that are loaded together start in an arbitrary order."""
    pods = cluster.pods.of(settings.ref)
    has_run = _HAS_RUN in cluster.platform_state or any(pod.seen for pod in pods)
    return settings.workload is not None and has_run and not any(pod.ready for pod in pods)


def runs_autoscaler(spec: PodSpec) -> bool:
    return any(_is_its_container(container.name, container.image) for container in spec.containers)


def _is_its_container(name: str, image: str) -> bool:
    """A mirrored image may have any name. The chart puts the cloud's name before the container's."""
    return name.endswith(NAME) or (NAME in image and _IMAGE.search(image) is not None)


def _is_autoscaler(workload: Workload) -> bool:
    return runs_autoscaler(workload.spec.template.spec) or (workload.traits.replica_sets and workload.name == NAME)


def read_container(document: Document) -> tuple[str, dict[str, list[Flag]]]:
    """The image tag and the flags, from a pod or a workload."""
    containers = pod_spec(document).containers
    if not containers:
        return "", {}
    index, container = max(enumerate(containers), key=lambda each: _is_its_container(each[1].name, each[1].image))
    tag = container.image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    return tag, _parse(document, command_line(document, index, str.split))


def config_map(cluster: Cluster, name: str) -> Document | None:
    return cluster.objects.derived("ConfigMap", _own_config_maps).get(name)


def _own_config_maps(documents: Iterable[Document]) -> dict[str, Document]:
    return {document.name: document for document in documents if document.name.startswith(NAME)}


def _parse(document: Document, words: list[Word]) -> dict[str, list[Flag]]:
    given = [each for each in words if each.value != "\\"]
    flags: dict[str, list[Flag]] = {}
    for (word, field), (following, _) in pairwise([*given, Word("", ())]):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            if not equals and re.match(r"[^-]|-\d", following):
                value = following
            flags.setdefault(name, []).append(Flag(value.strip("'\""), Origin(document, field)))
    return flags


def _minor(version: str) -> int:
    match = _VERSION.match(version)
    return int(match[1]) if match else 0


def _minor_of_nodes(cluster: Cluster) -> int:
    """cluster-autoscaler's minor version follows that of Kubernetes."""
    versions = cluster.nodes.column("kubelet", lambda node: node.status.node_info.kubelet_version or None).values
    return max((_minor(version) for version in versions if version), default=0) or _minor(MODELLED_VERSION)


def _number(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _seconds(text: str) -> float:
    if text != "0" and (not text or _DURATION.sub("", text)):
        raise ValueError(text)
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))
