"""The groups of a spec, each with the settings that EKS Anywhere renders into its machines."""

from collections.abc import Iterator

from bayplan.kube.quantity import ResourceList, parse_quantity
from bayplan.kube.taints import Taint
from bayplan.platforms.fields import Field, spec_of
from bayplan.platforms.machines.anywhere import effects
from bayplan.platforms.machines.anywhere.spec import WORKERS_FIELD, Member, Spec
from bayplan.platforms.machines.model import (
    VERSION,
    Key,
    MachineGroupSpec,
    Setting,
    Strategy,
    kubeadm_labels,
    kubeadm_taints,
)

WORKERLESS = "workerless"
_FIRST_GROUP = (
    "the first worker group is added, so the control plane's rendered taints go from [] to absent, "
    "which means the default NoSchedule taint"
)
_LAST_GROUP = (
    "the last worker group is removed, so the control plane's rendered taints become [], "
    "which lifts its NoSchedule taint"
)
_IGNORE_IMAGE_ALONE = ((0, 19), (0, 20))  # these releases notice a new image only along with a new Kubernetes version

Settings = Iterator[tuple[str, Setting]]


def groups(spec: Spec) -> list[MachineGroupSpec]:
    return [_group(spec, member) for member in spec.members]


def _group(spec: Spec, member: Member) -> MachineGroupSpec:
    cluster, version, config = spec.document.name, spec.version_of(member), member.tinkerbell
    selector = "hardwareAffinity" if config.hardware_affinity else "hardwareSelector"
    return MachineGroupSpec(
        key=Key(cluster, "" if member.control_plane else f"{cluster}-{member.name}"),
        name=member.name,
        ref=f"machinegroup/{cluster}/{member.name}",
        count=member.count,
        count_field=member.field.at("count"),
        strategy=_strategy(member),
        settings=dict(_settings(spec, member)),
        version=version,
        hardware=config.affinity,
        hardware_field=spec_of(member.config).at(selector) if member.config else None,
        labels=(kubeadm_labels(version) if member.control_plane else {}) | member.spec.labels,
        taints=_taints(spec, member),
        size=_size(member),
        paused=spec.paused,
        anywhere=True,
        preflight=_has_preflight(member),
    )


def _has_preflight(member: Member) -> bool:
    """It skips InPlace, and does not read matchExpressions."""
    affinity = member.tinkerbell.hardware_affinity
    by_expression = affinity is not None and any(term.label_selector.match_expressions for term in affinity.required)
    return member.strategy_type != "InPlace" and not by_expression


def _taints(spec: Spec, member: Member) -> tuple[Taint, ...]:
    """The template takes `taints: []` for absent, so only a cluster with no worker group has an open control plane."""
    if member.control_plane and not member.spec.taints and spec.workers:
        return kubeadm_taints(spec.version)
    return member.spec.taints


def _strategy(member: Member) -> Strategy:
    field, written = member.field.at("upgradeRolloutStrategy"), member.spec.upgrade_rollout_strategy
    if written is None or written.rolling_update is None:
        return Strategy(field, member.strategy_type)
    surge, unavailable = written.rolling_update.max_surge, written.rolling_update.max_unavailable
    return Strategy(field, written.type, surge, int(surge == 0) if member.control_plane else unavailable)


def _size(member: Member) -> ResourceList:
    machine, pods = member.virtual, member.spec.kubelet_configuration.max_pods
    size = {"cpu": machine.num_cpus, "memory": machine.memory_mib * 2**20, "pods": pods}
    return {name: parse_quantity(amount) for name, amount in size.items() if amount}


def _settings(spec: Spec, member: Member) -> Settings:
    version = (member.field if member.spec.kubernetes_version else spec.field).at("kubernetesVersion")
    yield VERSION, Setting(spec.version_of(member), version, preflight=True)
    for name in effects.BUNDLE:
        field = spec.field.at(name)
        why = f"{field} changes, which nearly always brings new component versions"
        yield name, Setting(field.value, field, why, preflight=True, removal_counts=False)
    yield from _plain(spec.field, *effects.ROLLS_ALL)
    yield from _plain(member.field, *effects.ROLLS_GROUP, "taints")
    yield "labels", Setting(member.spec.labels or None, member.field.at("labels"))
    if member.config:
        yield from _plain(spec_of(member.config), *effects.ROLLS_USERS)
    if member.control_plane:
        yield from _control_plane_settings(spec)
    if spec.bare_metal:
        yield from _machine_template_settings(spec, member)


def _control_plane_settings(spec: Spec) -> Settings:
    workers = spec.field.at(WORKERS_FIELD)
    yield WORKERLESS, Setting(not spec.workers, workers, _FIRST_GROUP if spec.workers else _LAST_GROUP)
    yield from _plain(spec.field, *effects.ROLLS_CONTROL_PLANE)
    for ref in spec.typed.identity_provider_refs:
        # OIDC's settings become flags of the API server. Of the AWS IAM authenticator, only its presence does.
        config = spec.find(ref) if ref.kind == "OIDCConfig" else None
        field = spec_of(config) if config else spec.field.at("identityProviderRefs")
        yield ref.kind, Setting(field.value if config else True, field)
    if spec.datacenter:
        field = spec_of(spec.datacenter).at("skipLoadBalancerDeployment")
        yield "loadBalancer", Setting(None if spec.workers else field.value, field)


def _machine_template_settings(spec: Spec, member: Member) -> Settings:
    if spec.datacenter:
        field = spec_of(spec.datacenter).at("isoBoot")
        yield "isoBoot", Setting(field.value, field, preflight=True)
    if member.config:
        config = member.tinkerbell
        field = spec_of(member.config).at("hardwareAffinity" if config.hardware_affinity else "hardwareSelector")
        yield "hardware", Setting(config.affinity, field, preflight=True)
    if spec.release in _IGNORE_IMAGE_ALONE:
        return
    if template := spec.find(member.tinkerbell.template_ref):
        yield "image", Setting(spec_of(template).value, spec_of(template).at("template"), preflight=True)
    elif image := spec.image_of(member):
        yield "image", Setting(image.value, image, preflight=True)


def _plain(parent: Field, *names: str) -> Settings:
    return ((name, Setting(parent.at(name).value, parent.at(name))) for name in names)
