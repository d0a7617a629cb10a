"""What Cluster API's webhooks refuse, and the edits whose effect is unknown."""

from collections.abc import Iterator

from bayplan.platforms.fields import Refusal, UnknownEffect, differences, release_of, spec_of
from bayplan.platforms.machines.model import LEAST_WITHOUT_SURGE, VERSION, MachineGroupSpec

_MACHINE = {"infrastructureRef", "nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout", "deletion"}
_MACHINE |= {"readinessGates", "minReadySeconds", "version", "bootstrap", "failureDomain", "clusterName"}
# These are settings of the group, or are known to replace nothing.
_KNOWN = {"replicas", "version", "clusterName", "selector", "paused", "kubeadmConfigSpec", "rolloutAfter"}
_KNOWN |= {"strategy", "rolloutStrategy", "rollout.strategy", "rollout.after", "minReadySeconds", "deletion"}
_KNOWN |= {"remediation", "remediationStrategy", "machineNaming", "machineNamingStrategy"}
_KNOWN |= {"revisionHistoryLimit", "progressDeadlineSeconds", "template.metadata", "machineTemplate.metadata"}
_KNOWN |= {f"{at}.{name}" for at in ("template.spec", "machineTemplate", "machineTemplate.spec") for name in _MACHINE}


def refusals(old: MachineGroupSpec | None, new: MachineGroupSpec) -> Iterator[Refusal]:
    spec = spec_of(new.count_field.document)
    if old and old.key != new.key and not new.control_plane:
        yield Refusal(spec.at("clusterName"), "is immutable")
    if not new.control_plane:
        return
    surge = new.strategy.field.under("rollingUpdate.maxSurge")
    if new.count == 0:
        yield Refusal(new.count_field, "a control plane needs at least one machine")
    elif new.count % 2 == 0 and spec.under("kubeadmConfigSpec.clusterConfiguration.etcd.external").written is None:
        yield Refusal(new.count_field, "must be odd, since etcd runs on the control plane")
    if new.strategy.type == "OnDelete":
        yield Refusal(new.strategy.field.at("type"), "a control plane cannot be OnDelete")
    if new.strategy.surge > 1:
        yield Refusal(surge, "must be 0 or 1 for a control plane")
    if new.strategy.surge == 0 and new.count < LEAST_WITHOUT_SURGE:
        yield Refusal(surge, "with maxSurge 0, replica count needs to be at least 3")
    before, after = release_of(old.version) if old else None, release_of(new.version)
    if old and before and after and after > (before[0], before[1] + 1):
        reason = f"an upgrade goes up one minor version at a time, and this goes from {old.version} to {new.version}"
        yield Refusal(new.settings[VERSION].field, reason)


def unknowns(old: MachineGroupSpec, new: MachineGroupSpec) -> Iterator[UnknownEffect]:
    before, after = (spec_of(group.count_field.document) for group in (old, new))
    yield from map(UnknownEffect, differences(before, after, _KNOWN))
    dns = "kubeadmConfigSpec.clusterConfiguration.dns"
    if before.under(dns).value != after.under(dns).value and not new.changes_since(old):
        yield UnknownEffect(
            after.under(dns), "current releases replace no machine for that, but v1.6 replaced them all"
        )
