"""The Secrets, ConfigMaps and keys that a pod cannot start without. Their values are never read."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.pod import Container, PodSpec
from bayplan.kube.storage import ConfigSource, Volume

SECRET, CONFIG_MAP = CONFIG_KINDS = ("Secret", "ConfigMap")


class Need(NamedTuple):
    kind: str
    name: str
    key: str  # empty if the object is enough
    field: FieldPath  # of the reference, in the pod's spec


def needs(spec: PodSpec) -> Iterator[Need]:
    for kind, source, field in _references(spec):
        if source and not source.optional:
            for key in [item.key for item in source.items] or [source.key]:
                yield Need(kind, source.name or source.secret_name, key, field)


def keys_of(document: Document) -> set[str]:
    parts = (document.data.get(field) for field in ("data", "stringData", "binaryData"))
    return {key for part in parts if isinstance(part, dict) for key in part}


_Reference = tuple[str, ConfigSource | None, FieldPath]


def _references(spec: PodSpec) -> Iterator[_Reference]:
    containers = spec.init_containers + spec.containers
    mounted = {mount.name for container in containers for mount in container.volume_mounts}
    for index, volume in enumerate(spec.volumes):
        if volume.name in mounted:  # the kubelet skips the others
            yield from _in_volume(volume, ("volumes", index))
    for field, group in (("initContainers", spec.init_containers), ("containers", spec.containers)):
        for index, container in enumerate(group):
            yield from _in_container(container, (field, index))


def _in_volume(volume: Volume, at: FieldPath) -> Iterator[_Reference]:
    yield SECRET, volume.secret, (*at, "secret")
    yield CONFIG_MAP, volume.config_map, (*at, "configMap")
    if volume.projected:
        for index, source in enumerate(volume.projected.sources):
            yield SECRET, source.secret, (*at, "projected", "sources", index, "secret")
            yield CONFIG_MAP, source.config_map, (*at, "projected", "sources", index, "configMap")


def _in_container(container: Container, at: FieldPath) -> Iterator[_Reference]:
    for index, source in enumerate(container.env_from):
        yield SECRET, source.secret_ref, (*at, "envFrom", index, "secretRef")
        yield CONFIG_MAP, source.config_map_ref, (*at, "envFrom", index, "configMapRef")
    for index, variable in enumerate(container.env):
        if value := variable.value_from:
            yield SECRET, value.secret_key_ref, (*at, "env", index, "valueFrom", "secretKeyRef")
            yield CONFIG_MAP, value.config_map_key_ref, (*at, "env", index, "valueFrom", "configMapKeyRef")
