"""Add-ons that run in the cluster, and whose settings plans read from their pod specs."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import FieldPath, Labels, Model
from bayplan.kube.pod import PodObject, PodSpec
from bayplan.kube.traits import traits_of
from bayplan.kube.trees import under
from bayplan.kube.workloads import WorkloadObject
from bayplan.platforms.fields import decode_at

SYSTEM = "kube-system"


class Program(NamedTuple):
    """What a snapshot keeps of its container's environment and command line."""

    runs_in: Callable[[str, str], bool]  # is given a container's name and image
    variables: Collection[str] = ()
    flags: str = ""  # a pattern for their names, without the dashes
    in_shell: bool = False  # whether one argument may hold a whole command line


class Word(NamedTuple):
    """Of a command line."""

    value: str
    field: FieldPath


class _Command(Model, frozen=True):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()


class _Commands(Model, frozen=True):
    containers: tuple[_Command, ...] = ()


class _ConfigMap(Model, frozen=True):
    data: Labels = {}


def config_data(config_map: Document) -> Labels:
    return config_map.decode(_ConfigMap).data


def pod_spec(document: Document) -> PodSpec:
    """Of a pod or a workload."""
    if document.kind == "Pod":
        return document.view(PodObject).spec
    return document.view(WorkloadObject).spec.template.spec


def command_line(document: Document, index: int, split: Callable[[str], Iterable[str]]) -> list[Word]:
    """Of one container of a pod or a workload. A shell's whole command line is one item, which `split` takes apart."""
    at = (*traits_of(document.kind).template_field, "spec")
    return [
        Word(word, (*at, "containers", index, key, position))
        for container in decode_at(document, ".".join(map(str, at)), _Commands).containers[index : index + 1]
        for key, items in (("command", container.command), ("args", container.args))
        for position, item in enumerate(items)
        for word in split(item)
    ]


def pod_specs(documents: Sequence[Document]) -> Iterator[tuple[Document, PodSpec]]:
    """Pods stand in only if their owners could not be read."""
    owned = any(traits_of(document.kind).replica_sets for document in documents)
    for document in documents:
        is_owner = document.kind in WORKLOAD_KINDS and document.kind != "ReplicaSet"
        if is_owner or (document.kind == "Pod" and not owned):
            yield document, pod_spec(document)


def flag_value(document: Document, name: str) -> str:
    """Empty if it is not given, or comes from the environment."""
    lists = [*under(document.data["spec"], "command"), *under(document.data["spec"], "args")]
    words = " ".join(str(word) for each in lists for word in each or ())
    match = re.search(rf"""(?:^|\s)--{name}[= ]["']?([\w.-]+)""", words)
    return match[1] if match else ""
