"""The sizes that cluster-autoscaler's node groups may have, from wherever the input states them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import Model
from bayplan.kube.spelling import quoted
from bayplan.platforms.autoscalers.settings import STATUS, Settings, config_map
from bayplan.platforms.fields import decode_at
from bayplan.platforms.programs import config_data
from bayplan.simulation.node_groups import NodeGroup

_MACHINE_KINDS = tuple(f"{kind}.cluster.x-k8s.io" for kind in ("MachineDeployment", "MachinePool"))
_ANYWHERE = "Cluster.anywhere.eks.amazonaws.com"
_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
# The status is YAML from 1.30 and prose before. Both give a group's name, then its two bounds.
_STATUS_FIELD = re.compile(r"\b(name|minSize|maxSize)(?::[ \t]+|=)[\"']?([^\s,)\"']+)", re.IGNORECASE)


class Bounds(NamedTuple):
    name: str  # as the cloud knows the group
    least: int
    most: int
    origin: Origin

    def imposed_on(self, group: NodeGroup) -> NodeGroup:
        return replace(group, min_size=self.least, max_size=self.most, max_origin=self.origin, cloud_name=self.name)


class _Counts(Model, frozen=True):
    min_count: int = 0
    max_count: int = 0


class _Workers(Model, frozen=True):
    name: str = "md-0"
    autoscaling_configuration: _Counts | None = None


class _AnywhereSpec(Model, frozen=True):
    worker_node_group_configurations: tuple[_Workers, ...] = ()


def listed_bounds(cluster: Cluster, settings: Settings) -> tuple[list[Bounds], bool]:
    """The groups that are named with their bounds, and whether the autoscaler has no others."""
    given = [Bounds(*parsed, at) for parsed, at in settings.every("nodes", _min_max_name, "min:max:name")]
    status = config_map(cluster, STATUS)
    reported = list(_reported(status)) if status else []
    annotated = [*_of_anywhere(cluster), *_annotated(cluster)]
    discovers = "node-group-auto-discovery" in settings.flags or len(given) < len(settings.flags.get("nodes", ()))
    # What the user can edit wins over the status, which only tells how things were.
    by_name = {each.name.rpartition("/")[2]: each for each in (*reported, *annotated, *given)}
    return list(by_name.values()), bool(
        reported or annotated or (given and not discovers) or cluster.objects.has(_ANYWHERE)
    )


def match(bounds: Iterable[Bounds], groups: Iterable[str]) -> tuple[dict[str, Bounds], list[Bounds]]:
    """Give each group its bounds, and return those that suit none.

    Clouds wrap a pool's name, as in `eks-web-1ac3` or `web.example.com`. A pool made of several groups has their sum.
    """
    names = sorted(groups, key=lambda name: (-len(name), name))
    matched: dict[str, Bounds] = {}
    strays = []
    for each in bounds:
        name = _group_of(each.name.rpartition("/")[2], names)
        if name is None:
            strays.append(each)
        elif name in matched:
            known = matched[name]
            matched[name] = known._replace(least=known.least + each.least, most=known.most + each.most)
        else:
            matched[name] = each
    return matched, strays


def _group_of(cloud_name: str, names: list[str]) -> str | None:
    if cloud_name in names:
        return cloud_name
    # After a dot comes the cluster's name.
    stem = f"-{cloud_name.partition('.')[0].replace('_', '-')}-"
    return next((name for name in names if f"-{name.replace('_', '-')}-" in stem), None)


def _min_max_name(text: str) -> tuple[str, int, int]:
    least, most, name = text.split(":", 2)
    if not (name and 0 <= int(least) <= int(most)):
        raise ValueError(text)
    return name, int(least), int(most)


def _reported(status: Document) -> Iterator[Bounds]:
    groups: dict[str, dict[str, int]] = {}
    sizes: dict[str, int] = {}
    for key, value in _STATUS_FIELD.findall(config_data(status).get("status", "")):
        if key.lower() == "name":
            sizes = groups[value] = {}
        elif _is_count(value):
            sizes[key] = int(value)
    for name, sizes in groups.items():
        if "maxSize" in sizes:
            yield Bounds(name, sizes.get("minSize", 0), sizes["maxSize"], Origin(status, ("data", "status")))


def _annotated(cluster: Cluster) -> Iterator[Bounds]:
    keys = [_SIZE.format(end) for end in ("min", "max")]
    for document in (document for kind in _MACHINE_KINDS for document in cluster.objects.all(kind)):
        annotations = document.obj.metadata.annotations
        if not all(key in annotations for key in keys):
            continue
        for key in keys:
            if not _is_count(annotations[key]):
                raise document.error(f"{quoted(annotations[key])} is not a count", ("metadata", "annotations", key))
        least, most = (int(annotations[key]) for key in keys)
        yield Bounds(document.name, least, most, Origin(document, ("metadata", "annotations", keys[1])))


def _of_anywhere(cluster: Cluster) -> Iterator[Bounds]:
    """Under the names of the MachineDeployments that EKS Anywhere makes."""
    for document in cluster.objects.all(_ANYWHERE):
        for index, group in enumerate(decode_at(document, "spec", _AnywhereSpec).worker_node_group_configurations):
            if counts := group.autoscaling_configuration:
                field = ("spec", "workerNodeGroupConfigurations", index, "autoscalingConfiguration", "maxCount")
                yield Bounds(
                    f"{document.name}-{group.name}", counts.min_count, counts.max_count, Origin(document, field)
                )


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10
