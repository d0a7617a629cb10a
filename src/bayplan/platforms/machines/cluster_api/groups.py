"""The group that a KubeadmControlPlane, a MachineDeployment or a MachinePool describes."""

import dataclasses
import re
from collections.abc import Iterator

from bayplan.kube.digests import digest_in
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, ObjectMeta, scaled
from bayplan.kube.node import ZONE
from bayplan.kube.quantity import Quantity, parse_quantity
from bayplan.kube.taints import Taint
from bayplan.kube.validation.basics import Invalid, check_share
from bayplan.platforms.fields import Field, decode_field, spec_of
from bayplan.platforms.machines import model
from bayplan.platforms.machines.cluster_api import kubeadm, preflight, types
from bayplan.platforms.machines.cluster_api.templates import BOOTSTRAP, INFRASTRUCTURE, TemplatePart, find, furnished
from bayplan.platforms.machines.model import Key, MachineGroupSpec, Setting, Strategy
from bayplan.platforms.machines.objects import (
    CAPI_CLUSTER,
    CONTROL_PLANE_KIND,
    DEPLOYMENT_KIND,
    POOL_KIND,
    MachineObjects,
)

_BOUND = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
SKIP_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"
_SYNCED = re.compile(
    r"(node-role\.kubernetes\.io|(.*\.)?(node-restriction\.kubernetes\.io|node\.cluster\.x-k8s\.io))/.*"
)
_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"


def group_documents(objects: MachineObjects) -> dict[Key, Document]:
    kinds = (CONTROL_PLANE_KIND, DEPLOYMENT_KIND, POOL_KIND)
    return {key_of(objects, d): d for kind in kinds for d in objects.all(kind)}


def key_of(objects: MachineObjects, document: Document) -> Key:
    labelled = document.obj.metadata.labels.get(types.CLUSTER_NAME)
    if document.kind != CONTROL_PLANE_KIND:
        cluster = document.decode(types.GroupObject).spec.cluster_name or labelled or document.name
        return Key(cluster, document.name, pool=document.kind == POOL_KIND)
    owners = (
        c.name for c in objects.all(CAPI_CLUSTER) if spec_of(c).under("controlPlaneRef.name").value == document.name
    )
    return Key(labelled or next(owners, None) or _sole_cluster(objects) or document.name)


def _sole_cluster(objects: MachineObjects) -> str | None:
    """A control plane need not name its cluster. If it is the only one, the workers do."""
    workers = objects.all(DEPLOYMENT_KIND) + objects.all(POOL_KIND)
    names = {document.decode(types.GroupObject).spec.cluster_name for document in workers}
    return names.pop() if len(names) == len(objects.all(CONTROL_PLANE_KIND)) == 1 else None


def group(objects: MachineObjects, key: Key, document: Document) -> MachineGroupSpec:
    spec, entry, annotations = spec_of(document), as_entry(document), document.obj.metadata.annotations
    bootstrap, infrastructure = templates_of(objects, document)
    own = described(
        key,
        document,
        spec.at("replicas"),
        entry,
        entry.metadata,
        annotations=annotations,
        strategy_field=strategy_field(key, spec),
    )
    own = dataclasses.replace(
        own,
        settings=dict(_settings(document)) | (_contents(bootstrap, infrastructure) if key.pool else {}),
        version=version_of(document),
        version_checks=preflight.checks(document, bootstrap) if document.kind == DEPLOYMENT_KIND else frozenset(),
        paused=is_paused(document) or is_paused(objects.named(CAPI_CLUSTER, key.cluster, document)),
    )
    return furnished(own, bootstrap, infrastructure)


def described(
    key: Key,
    document: Document,
    count_field: Field,
    entry: types.Entry,
    metadata: ObjectMeta,
    *,
    annotations: Labels,
    strategy_field: Field,
) -> MachineGroupSpec:
    """What an object and a topology's entry say alike. `metadata` is the machines', and `annotations` the group's."""
    bounds = _bounds(annotations) if key.deployment else None
    count = entry.replicas
    if count is None and not bounds and all(_BOUND.format(end) in annotations for end in ("min", "max")):
        raise document.error("is absent, and the autoscaler's size annotations are not counts", count_field.path)
    if count is None:
        count = bounds[0] if bounds else 1
    taints = {Taint(each.key, each.effect, each.value): each.propagation for each in entry.taints or ()}
    return MachineGroupSpec(
        key=key,
        name=key.deployment or model.CONTROL_PLANE,
        ref=document.ref,
        count=count,
        count_field=count_field,
        strategy=_strategy(key, strategy_field, count),
        settings={},
        labels={ZONE: entry.failure_domain} if entry.failure_domain else {},
        zones=tuple(zone for zone in entry.failure_domains if not digest_in(zone)),
        synced_labels={name: value for name, value in metadata.labels.items() if _SYNCED.fullmatch(name)},
        taints=tuple(taints),
        synced_taints=tuple(taint for taint, propagation in taints.items() if propagation == "Always"),
        size=_size(document, annotations),
        bounds=bounds,
        has_drain_timeout=entry.has_drain_timeout,
        skips_drain=SKIP_DRAIN in metadata.annotations,
    )


def _parts(document: Document) -> tuple[types.GroupSpec, ObjectMeta, types.MachineSpec]:
    spec = document.decode(types.GroupObject).spec
    template = spec.machine_template if document.kind == CONTROL_PLANE_KIND else spec.template
    return spec, template.metadata, template.spec or template


def as_entry(document: Document) -> types.Entry:
    spec, metadata, machine = _parts(document)
    return types.Entry(
        metadata=metadata,
        replicas=spec.replicas,
        failure_domain=machine.failure_domain,
        failure_domains=spec.failure_domains,
        node_drain_timeout=machine.node_drain_timeout,
        deletion=machine.deletion,
        taints=machine.taints,
    )


def version_of(document: Document) -> str:
    spec, _, machine = _parts(document)
    return spec.version or machine.version


def templates_of(objects: MachineObjects, document: Document) -> tuple[TemplatePart, TemplatePart]:
    """Its bootstrap and its infrastructure template. A control plane holds the first itself."""
    _, _, machine = _parts(document)
    bootstrap = find(objects, machine.bootstrap.config_ref, BOOTSTRAP, document)
    if document.kind == CONTROL_PLANE_KIND:
        bootstrap = TemplatePart(types.Ref(), spec_of(document).at("kubeadmConfigSpec"))
    return bootstrap, find(objects, machine.infrastructure_ref, INFRASTRUCTURE, document)


def is_paused(document: Document | None) -> bool:
    if document is None:
        return False
    return "cluster.x-k8s.io/paused" in document.obj.metadata.annotations or bool(spec_of(document).at("paused").value)


def _spelt(field: Field, v1beta1: str, v1beta2: str) -> Field:
    return field.under(v1beta2 if field.document.api_version.endswith("v1beta2") else v1beta1)


def strategy_field(key: Key, spec: Field) -> Field:
    return _spelt(spec, "strategy" if key.deployment else "rolloutStrategy", "rollout.strategy")


def _strategy(key: Key, field: Field, count: int) -> Strategy:
    document, written = field.document, decode_field(field, types.Strategy)
    rolling = written.rolling_update
    # The API server takes a number in quotes here.
    surge, unavailable = (
        int(share) if isinstance(share, str) and re.fullmatch("[0-9]{1,9}", share) else share
        for share in (rolling.max_surge, rolling.max_unavailable)
    )
    try:
        check_share(surge, (*field.path, "rollingUpdate", "maxSurge"), over_100=True)
        check_share(unavailable, (*field.path, "rollingUpdate", "maxUnavailable"))
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None
    surge = scaled(surge, count, round_up=True)
    unavailable = scaled(unavailable, count, round_up=False) if key.deployment else 0
    return Strategy(field, written.type or "RollingUpdate", surge, unavailable or int(surge == 0))


def _settings(document: Document) -> Iterator[tuple[str, Setting]]:
    spec, version, (_, _, machine) = spec_of(document), version_of(document), _parts(document)
    if document.kind == CONTROL_PLANE_KIND:
        template = _spelt(spec, "machineTemplate", "machineTemplate.spec")
        yield model.VERSION, Setting(version, spec.at("version"))
        yield from kubeadm.taint_settings(spec.at("kubeadmConfigSpec"))
        yield from kubeadm.settings(spec.at("kubeadmConfigSpec"))
    else:
        template = spec.under("template.spec")
        yield model.VERSION, Setting(version, template.at("version"))
        yield "bootstrap", Setting(machine.bootstrap, template.at("bootstrap"))
        yield "failureDomain", Setting(machine.failure_domain or None, template.at("failureDomain"))
    yield "infrastructure", Setting(machine.infrastructure_ref, template.at("infrastructureRef"))
    yield "after", rollout_after(_spelt(spec, "rolloutAfter", "rollout.after"))


def _contents(*templates: TemplatePart) -> dict[str, Setting]:
    """A MachinePool's bootstrap and infrastructure objects are its own, and are edited in place."""
    fields = (each.field for each in templates if each.field)
    return {field.document.kind: Setting(field.value, field, removal_counts=False) for field in fields}


def rollout_after(field: Field) -> Setting:
    return Setting(field.value, field, f"{field} asks for new machines once that time has come", removal_counts=False)


def _bounds(annotations: Labels) -> tuple[int, int] | None:
    least, most = (annotations.get(_BOUND.format(end), "") for end in ("min", "max"))
    if re.fullmatch("[0-9]{1,4}", least) and re.fullmatch("[0-9]{1,9}", most):
        return int(least), int(most)
    return None


def _size(document: Document, annotations: Labels) -> dict[str, Quantity]:
    size = {}
    for name, resource in (("cpu", "cpu"), ("memory", "memory"), ("maxPods", "pods")):
        if written := annotations.get(_CAPACITY + name):
            try:
                size[resource] = parse_quantity(written)
            except ValueError as error:
                raise document.error(str(error), ("metadata", "annotations", _CAPACITY + name)) from None
    return size
