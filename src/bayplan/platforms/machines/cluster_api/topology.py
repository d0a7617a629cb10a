"""The groups that a Cluster's `spec.topology` and its ClusterClass describe."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.platforms.fields import Field, decode_at, spec_of
from bayplan.platforms.machines import model
from bayplan.platforms.machines.cluster_api import groups, kubeadm, patches, types
from bayplan.platforms.machines.cluster_api.templates import BOOTSTRAP, INFRASTRUCTURE, TemplatePart, find, furnished
from bayplan.platforms.machines.model import NOT_KNOWN, Key, MachineGroupSpec, Setting
from bayplan.platforms.machines.objects import CAPI_CLUSTER, CLASS_KIND, MachineObjects

_PREFIX = "topology.cluster.x-k8s.io/"
_NAME_LABELS = (f"{_PREFIX}deployment-name", f"{_PREFIX}pool-name")
_CONTROL_PLANE = ".controlplane.cluster.x-k8s.io"


class Member(NamedTuple):
    """The control plane or one worker entry, with its part of the class and the object that was made for it."""

    key: Key
    field: Field
    entry: types.Entry
    class_field: Field | None
    defaults: types.Entry
    live: Document | None


def topologies(objects: MachineObjects) -> dict[str, "Topology"]:
    clusters = (each for each in objects.all(CAPI_CLUSTER) if spec_of(each).at("topology").value)
    return {each.name: Topology(objects, each) for each in clusters}


def is_made_from_topology(key: Key, document: Document) -> bool:
    """Of a cluster that has one. Its other worker groups are the user's own."""
    return not key.deployment or any(label in document.obj.metadata.labels for label in _NAME_LABELS)


class Topology:
    def __init__(self, objects: MachineObjects, document: Document) -> None:
        self._objects, self.document, self.field = objects, document, spec_of(document).at("topology")
        self.spec = decode_at(document, "spec.topology", types.Topology)
        self._class_ref = types.Ref("ClusterClass", self.spec.class_ref.name or self.spec.class_)
        namespace = self.spec.class_ref.namespace or self.spec.class_namespace
        self.cluster_class = objects.named(CLASS_KIND, self._class_ref.name, document)
        if namespace:
            self.cluster_class = objects.get(CLASS_KIND, f"clusterclass/{namespace}/{self._class_ref.name}")
        self._class = decode_at(self.cluster_class, "spec", types.ClassSpec)

    def groups(self) -> list[MachineGroupSpec]:
        return [self._group(member) for member in self.members()]

    def members(self) -> Iterator[Member]:
        made = {key: d for key, d in groups.group_documents(self._objects).items() if key.cluster == self.document.name}
        key, plane = Key(self.document.name), self._class.control_plane
        # A hosted control plane has no machines.
        if key in made or (
            plane.machine_infrastructure.target.name if self.cluster_class else self.spec.control_plane.replicas
        ):
            class_field = spec_of(self.cluster_class).at("controlPlane") if self.cluster_class else None
            yield Member(key, self.field.at("controlPlane"), self.spec.control_plane, class_field, plane, made.get(key))
        yield from self._workers(made, pool=False)
        yield from self._workers(made, pool=True)

    def _workers(self, made: dict[Key, Document], *, pool: bool) -> Iterator[Member]:
        path = ("workers", "machinePools" if pool else "machineDeployments")
        live = {document.obj.metadata.labels.get(_NAME_LABELS[pool]): key for key, document in made.items()}
        classes = {each.class_: (index, each) for index, each in enumerate(self._class.workers.of(pool=pool))}
        for index, entry in enumerate(self.spec.workers.of(pool=pool)):
            field = self.field.at(*path, index)
            if not entry.name:
                raise self.document.error("is required", field.at("name").path)
            key = live.get(entry.name, Key(self.document.name, entry.name, pool))
            class_field, defaults = None, types.Entry()
            if self.cluster_class and entry.class_ in classes:
                position, defaults = classes[entry.class_]
                class_field = spec_of(self.cluster_class).at(*path, position)
            yield Member(key, field, entry, class_field, defaults, made.get(key))

    def _group(self, member: Member) -> MachineGroupSpec:
        key, field, entry, class_field, defaults, live = member
        written = defaults.template.metadata if defaults.template else defaults.metadata
        metadata = ObjectMeta(
            labels=written.labels | entry.metadata.labels, annotations=written.annotations | entry.metadata.annotations
        )
        templates = self._templates(member)
        found = list(patches.bearing(class_field, defaults.class_)) if class_field else []
        unread = [*found, self.field.at("variables"), field.at("variables")] if found else []
        missing = [] if class_field else [self._missing(member)]
        made_from = templates
        if live and (found or missing or any(each.missing for each in templates)):
            # Those that were made for it are the better evidence, for as long as the class's stay as they are.
            made_from = groups.templates_of(self._objects, live)
            unread += [each.field for each in templates if each.field]
            missing += [str(each.ref) for each in templates if each.missing]
        if live and not class_field:
            # What the entry stops saying falls back on the class, so an edit to these cannot be followed.
            unread += [field.at(name) for name in ("taints", "failureDomain", "failureDomains", "metadata")]
            defaults = groups.as_entry(live)
            metadata = ObjectMeta(labels=defaults.metadata.labels | metadata.labels, annotations=metadata.annotations)
        group = groups.described(
            key,
            self.document,
            field.at("replicas"),
            entry.over(defaults),
            metadata,
            annotations=metadata.annotations,
            strategy_field=self._strategy_field(member, templates[0]),
        )
        version = self.spec.version
        concurrency = self.document.obj.metadata.annotations.get(f"{_PREFIX}upgrade-concurrency", "")
        group = dataclasses.replace(
            group,
            ref=live.ref if live else f"machinegroup/{key.cluster}/{group.name}",
            settings=dict(self._settings(member, templates)),
            version=version,
            upgrades_at_once=max(int(concurrency), 1) if concurrency.isdecimal() else 1,
            paused=groups.is_paused(self.document) or groups.is_paused(live),
            missing=tuple(missing),
            unread=tuple(each for each in unread if each.value),
        )
        return furnished(group, *made_from)

    def _missing(self, member: Member) -> str:
        return f"worker class {member.entry.class_}" if self.cluster_class else str(self._class_ref)

    def _templates(self, member: Member) -> tuple[TemplatePart, TemplatePart]:
        """The bootstrap and the infrastructure template that the class names."""
        defaults, near = member.defaults, self.cluster_class or self.document
        if member.key.deployment:
            refs = defaults.template or defaults
            bootstrap = find(self._objects, refs.bootstrap.target, BOOTSTRAP, near)
            return bootstrap, find(self._objects, refs.infrastructure.target, INFRASTRUCTURE, near)
        ref, field = find(self._objects, defaults.target, _CONTROL_PLANE, near)
        if field and ref.kind.startswith("Kubeadm"):
            field = field.at("kubeadmConfigSpec")
        return TemplatePart(ref, field), find(
            self._objects, defaults.machine_infrastructure.target, INFRASTRUCTURE, near
        )

    def _strategy_field(self, member: Member, bootstrap: TemplatePart) -> Field:
        """Where it is written, or else where it would be."""
        if member.key.deployment:
            places = [member.field, member.class_field]
        else:
            places = [spec_of(bootstrap.field.document).under("template.spec") if bootstrap.field else None]
        if member.live and not (member.class_field and all(places)):
            places.append(spec_of(member.live))
        fields = [groups.strategy_field(member.key, place) for place in places if place]
        return next((field for field in fields if field.value), fields[0] if fields else member.field.at("strategy"))

    def _settings(self, member: Member, templates: tuple[TemplatePart, TemplatePart]) -> Iterator[tuple[str, Setting]]:
        version = None if self._is_deferred(member) else self.spec.version
        yield model.VERSION, Setting(version, self.field.at("version"), removal_counts=False)
        yield "after", groups.rollout_after(member.field.under("rollout.after"))
        zone = member.entry.failure_domain or (member.defaults.failure_domain if member.class_field else NOT_KNOWN)
        yield "failureDomain", Setting(zone or None, member.field.at("failureDomain"))
        # The controller copies a template, so its contents count, and not its name.
        for name, template in zip(("bootstrap", "infrastructure"), templates, strict=True):
            if template.field is None:
                yield name, Setting(NOT_KNOWN, member.field)
            elif name == "bootstrap":
                leaves = (*kubeadm.settings(template.field), *kubeadm.taint_settings(template.field))
                values = {key: each.value for key, each in leaves if each.value is not None}
                yield name, Setting(values, template.field)
            else:
                yield name, Setting(template.field.value or {}, template.field)

    def _is_deferred(self, member: Member) -> bool:
        """Whether an annotation, its own or that of an entry before it, keeps a new version from it."""
        if not member.key.deployment or (member.live and groups.version_of(member.live) == self.spec.version):
            return False
        entries = self.spec.workers.of(pool=member.key.pool)
        so_far = entries[: entries.index(member.entry) + 1]
        held = any(f"{_PREFIX}hold-upgrade-sequence" in each.metadata.annotations for each in so_far)
        return held or f"{_PREFIX}defer-upgrade" in member.entry.metadata.annotations
