"""What EKS Anywhere refuses in a spec, whatever came before it."""

import re
from collections.abc import Iterator

from bayplan.kube.validation.basics import Invalid, check_labels
from bayplan.kube.validation.objects import check_taints
from bayplan.platforms.fields import Refusal, release_of, spec_of
from bayplan.platforms.machines.anywhere.spec import WORKERS_FIELD, Member, Spec
from bayplan.platforms.machines.model import LEAST_WITHOUT_SURGE, MUST_BE_ODD


def faults(spec: Spec) -> Iterator[Refusal]:
    """No running cluster can have a spec with one of these."""
    release, control_plane = release_of(spec.version), spec.control_plane
    if release is None:
        yield Refusal(spec.field.at("kubernetesVersion"), 'must be a version such as "1.31"')
    if not control_plane.spec.count:
        yield Refusal(control_plane.field.at("count"), "the control plane needs at least one machine")
    elif control_plane.count % 2 == 0 and not spec.typed.external_etcd_configuration:
        yield Refusal(control_plane.field.at("count"), MUST_BE_ODD)
    if not spec.workers and control_plane.spec.taints:
        yield Refusal(control_plane.field.at("taints"), "cannot taint control plane when there is no worker node")
    if not spec.workers and release and release <= (1, 21):
        reason = "Empty workerNodeGroupConfigs is not supported for kube version <= 1.21"
        yield Refusal(spec.field.at("kubernetesVersion"), reason)
    names = set()
    for member in spec.members:
        if member.name in names:
            yield Refusal(member.field.at("name"), "each group needs a name of its own")
        names.add(member.name)
        yield from _member_faults(member)
        yield from _strategy_faults(spec, member)
        if spec.bare_metal:
            yield from _selector_faults(member)


def upgrade_faults(spec: Spec) -> Iterator[Refusal]:
    """These stop an upgrade too. A partial description of a running cluster may have them."""
    for member in spec.members:
        if member.config is None and member.spec.machine_group_ref.name:
            ref = member.spec.machine_group_ref
            yield Refusal(member.field.at("machineGroupRef"), f"there is no {ref.kind} named {ref.name}")
        version, image = spec.version_of(member), spec.image_of(member)
        if (release_of(version) or (0, 0)) > (release_of(spec.version) or (0, 0)):
            reason = f"workers must not be newer than the control plane, which is at {spec.version}"
            yield Refusal(member.field.at("kubernetesVersion"), reason)
        if image and _bare(version) not in _bare(str(image.value)):
            yield Refusal(image, f"the image's URL must contain the Kubernetes version, {version}")
    control_plane = spec.control_plane
    strategy = control_plane.spec.upgrade_rollout_strategy
    rolling = strategy.rolling_update if strategy else None
    if rolling and rolling.max_surge == 0 and control_plane.count < LEAST_WITHOUT_SURGE:
        reason = "with maxSurge 0, replica count needs to be at least 3; Cluster API rejects it after eksctl accepts it"
        yield Refusal(control_plane.field.under("upgradeRolloutStrategy.rollingUpdate.maxSurge"), reason)
    closed = [any(taint.effect != "PreferNoSchedule" for taint in member.spec.taints) for member in spec.workers]
    if spec.self_managed and closed and all(closed):
        reason = "a management cluster needs one worker group without NoSchedule and NoExecute taints"
        yield Refusal(spec.field.at(WORKERS_FIELD), reason)
    yield from _ambiguous_hardware(spec)


def _member_faults(member: Member) -> Iterator[Refusal]:
    try:
        check_labels(member.spec.labels, ("labels",))
        check_taints(member.spec.taints, ("taints",))
    except Invalid as invalid:
        yield Refusal(member.field.at(*invalid.field), invalid.cause)
    bounds = member.spec.autoscaling_configuration
    if bounds and not bounds.min_count <= member.count <= bounds.max_count:
        yield Refusal(member.field.at("autoscalingConfiguration"), "count must lie between minCount and maxCount")


def _strategy_faults(spec: Spec, member: Member) -> Iterator[Refusal]:
    field, strategy = member.field.at("upgradeRolloutStrategy"), member.spec.upgrade_rollout_strategy
    rolling = strategy.rolling_update if strategy else None
    if member.strategy_type not in ("RollingUpdate", "InPlace"):
        yield Refusal(field.at("type"), "must be RollingUpdate or InPlace")
    elif member.strategy_type != spec.control_plane.strategy_type:
        yield Refusal(field, "the control plane and every worker group must use the same type of strategy")
    elif member.strategy_type == "InPlace":
        obstacles = {
            "a rollingUpdate block": rolling,
            "Bottlerocket": member.tinkerbell.os_family == "bottlerocket",
            "autoscaling": member.spec.autoscaling_configuration,
            "external etcd": spec.typed.external_etcd_configuration,
        }
        yield from (Refusal(field, f"InPlace does not go with {name}") for name, found in obstacles.items() if found)
    elif member.control_plane:
        if rolling and rolling.max_surge not in (0, 1):
            yield Refusal(field.under("rollingUpdate.maxSurge"), "must be 0 or 1 for the control plane")
    elif strategy and rolling is None:
        yield Refusal(field, "a worker group's RollingUpdate needs a rollingUpdate block")
    elif rolling and not 0 <= min(numbers := (rolling.max_surge, rolling.max_unavailable)) < sum(numbers):
        yield Refusal(field.at("rollingUpdate"), "maxSurge and maxUnavailable must not be negative, nor both 0")


def _selector_faults(member: Member) -> Iterator[Refusal]:
    if member.config is None:
        return
    field, config = spec_of(member.config), member.tinkerbell
    if bool(config.hardware_selector) == bool(config.hardware_affinity):
        yield Refusal(field, "needs either hardwareSelector or hardwareAffinity, and not both")
    elif len(config.hardware_selector) > 1:
        yield Refusal(field.at("hardwareSelector"), "must have exactly one label")
    elif config.hardware_affinity and not config.hardware_affinity.required:
        yield Refusal(field.at("hardwareAffinity"), "needs at least one required term")


def _ambiguous_hardware(spec: Spec) -> Iterator[Refusal]:
    configs = [(m.tinkerbell, m.config) for m in spec.members if m.config and m.tinkerbell.hardware_selector]
    selectors = {affinity: document for config, document in configs if (affinity := config.affinity)}
    for hardware in spec.objects.hardware.values():
        matched = [affinity for affinity in selectors if affinity.accepts(hardware)]
        if len(matched) > 1:
            reason = f"hardware must only satisfy 1 selector, and {hardware.name} has {matched[0]} and {matched[1]}"
            yield Refusal(spec_of(selectors[matched[1]]).at("hardwareSelector"), reason)


def _bare(text: str) -> str:
    return re.sub(r"[-._]", "", text)
