"""The group that a KubeadmControlPlane or a MachineDeployment describes."""

import re
from collections.abc import Iterator

from bayplan.kube.document import Document
from bayplan.kube.meta import scaled
from bayplan.kube.node import ZONE
from bayplan.kube.quantity import Quantity, parse_quantity
from bayplan.kube.validation.basics import Invalid, check_share
from bayplan.platforms.fields import Field, decode_at, spec_of
from bayplan.platforms.machines import model
from bayplan.platforms.machines.cluster_api import kubeadm, types
from bayplan.platforms.machines.model import Key, MachineGroupSpec, Setting, Strategy
from bayplan.platforms.machines.objects import CAPI_CLUSTER, CONTROL_PLANE_KIND, DEPLOYMENT_KIND, MachineObjects

INFRASTRUCTURE = ".infrastructure.cluster.x-k8s.io"
BOOTSTRAP = ".bootstrap.cluster.x-k8s.io"
SKIP_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"
_SYNCED = re.compile(
    r"(node-role\.kubernetes\.io|(.*\.)?(node-restriction\.kubernetes\.io|node\.cluster\.x-k8s\.io))/.*"
)
_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"


def group_documents(objects: MachineObjects) -> dict[Key, Document]:
    return {key_of(objects, d): d for kind in (CONTROL_PLANE_KIND, DEPLOYMENT_KIND) for d in objects.all(kind)}


def key_of(objects: MachineObjects, document: Document) -> Key:
    labelled = document.obj.metadata.labels.get(types.CLUSTER_NAME)
    if document.kind == DEPLOYMENT_KIND:
        return Key(document.decode(types.GroupObject).spec.cluster_name or labelled or document.name, document.name)
    owners = (
        c.name for c in objects.all(CAPI_CLUSTER) if spec_of(c).under("controlPlaneRef.name").value == document.name
    )
    return Key(labelled or next(owners, None) or _sole_cluster(objects) or document.name)


def _sole_cluster(objects: MachineObjects) -> str | None:
    """A control plane need not name its cluster. If it is the only one, the workers do."""
    names = {document.decode(types.GroupObject).spec.cluster_name for document in objects.all(DEPLOYMENT_KIND)}
    return names.pop() if len(names) == len(objects.all(CONTROL_PLANE_KIND)) == 1 else None


def group(objects: MachineObjects, key: Key, document: Document) -> MachineGroupSpec:
    spec, field, control_plane = document.decode(types.GroupObject).spec, spec_of(document), not key.deployment
    template = spec.machine_template if control_plane else spec.template
    machine = template.spec or template
    infrastructure = objects.named(
        machine.infrastructure_ref.kind + INFRASTRUCTURE, machine.infrastructure_ref.name, document
    )
    bootstrap = objects.named(
        machine.bootstrap.config_ref.kind + BOOTSTRAP, machine.bootstrap.config_ref.name, document
    )
    config = spec.kubeadm_config_spec if control_plane else _template(bootstrap)
    version, count = spec.version or machine.version, 1 if spec.replicas is None else spec.replicas
    default = model.kubeadm_taints(version) if control_plane else ()
    first, joining = (c.node_registration.taints for c in (config.init_configuration, config.join_configuration))
    labels = model.kubeadm_labels(version) if control_plane else {}
    # Without its template any hardware is taken to do, so that a shortage which is found is a real one.
    on_hardware = machine.infrastructure_ref.kind.startswith("Tinkerbell")
    return MachineGroupSpec(
        key=key,
        name=model.CONTROL_PLANE if control_plane else document.name,
        ref=document.ref,
        count=count,
        count_field=field.at("replicas"),
        strategy=_strategy(document, spec, count),
        settings=dict(_settings(document, version, machine)),
        version=version,
        hardware=_template(infrastructure).hardware_affinity.compiled() if on_hardware else None,
        hardware_field=spec_of(infrastructure).under("template.spec.hardwareAffinity") if infrastructure else None,
        labels=labels
        | kubeadm.node_labels(config)
        | ({ZONE: machine.failure_domain} if machine.failure_domain else {}),
        synced_labels={name: value for name, value in template.metadata.labels.items() if _SYNCED.fullmatch(name)},
        taints=default if joining is None else joining,
        first_taints=(default if first is None else first) if control_plane else None,
        size=_size(document, _template(infrastructure), kubeadm.max_pods(config)),
        has_drain_timeout=machine.has_drain_timeout,
        skips_drain=SKIP_DRAIN in template.metadata.annotations,
        paused=spec.paused or _paused(document) or _paused(objects.named(CAPI_CLUSTER, key.cluster, document)),
    )


def missing_templates(objects: MachineObjects, document: Document) -> Iterator[types.Ref]:
    spec = document.decode(types.GroupObject).spec
    template = spec.machine_template if document.kind == CONTROL_PLANE_KIND else spec.template
    machine = template.spec or template
    for ref, suffix in ((machine.infrastructure_ref, INFRASTRUCTURE), (machine.bootstrap.config_ref, BOOTSTRAP)):
        if ref.name and not objects.named(ref.kind + suffix, ref.name, document):
            yield ref


def _template(document: Document | None) -> types.TemplateSpec:
    return decode_at(document, "spec.template.spec", types.TemplateSpec, check_metadata=True)


def _paused(document: Document | None) -> bool:
    if document is None:
        return False
    return "cluster.x-k8s.io/paused" in document.obj.metadata.annotations or bool(spec_of(document).at("paused").value)


def _spelt(document: Document, v1beta1: str, v1beta2: str) -> Field:
    return spec_of(document).under(v1beta2 if document.api_version.endswith("v1beta2") else v1beta1)


def _strategy(document: Document, spec: types.GroupSpec, count: int) -> Strategy:
    control_plane = document.kind == CONTROL_PLANE_KIND
    field = _spelt(document, "rolloutStrategy" if control_plane else "strategy", "rollout.strategy")
    written = spec.rollout.strategy or spec.rollout_strategy or spec.strategy or types.Strategy()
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
    unavailable = 0 if control_plane else scaled(unavailable, count, round_up=False)
    return Strategy(field, written.type or "RollingUpdate", surge, unavailable or int(surge == 0))


def _settings(document: Document, version: str, machine: types.MachineSpec) -> Iterator[tuple[str, Setting]]:
    spec = spec_of(document)
    if document.kind == CONTROL_PLANE_KIND:
        template = _spelt(document, "machineTemplate", "machineTemplate.spec")
        yield model.VERSION, Setting(version, spec.at("version"))
        yield from kubeadm.taint_settings(spec.at("kubeadmConfigSpec"))
        yield from kubeadm.settings(spec.at("kubeadmConfigSpec"))
    else:
        template = spec.under("template.spec")
        yield model.VERSION, Setting(version, template.at("version"))
        yield "bootstrap", Setting(machine.bootstrap, template.at("bootstrap"))
        yield "failureDomain", Setting(machine.failure_domain or None, template.at("failureDomain"))
    yield "infrastructure", Setting(machine.infrastructure_ref, template.at("infrastructureRef"))
    after = _spelt(document, "rolloutAfter", "rollout.after")
    why = f"{after} asks for new machines once that time has come"
    yield "after", Setting(after.value, after, why, removal_counts=False)


def _size(document: Document, infrastructure: types.TemplateSpec, pods: int) -> dict[str, Quantity]:
    given = {"cpu": infrastructure.num_cpus, "memory": infrastructure.memory_mib * 2**20, "pods": pods}
    size = {name: parse_quantity(amount) for name, amount in given.items() if amount}
    for name, resource in (("cpu", "cpu"), ("memory", "memory"), ("maxPods", "pods")):
        if written := document.obj.metadata.annotations.get(_CAPACITY + name):
            try:
                size[resource] = parse_quantity(written)
            except ValueError as error:
                raise document.error(str(error), ("metadata", "annotations", _CAPACITY + name)) from None
    return size
