"""What Cluster API's webhooks refuse, and the edits whose effect is unknown."""

import re
from collections.abc import Iterator

from bayplan.kube.document import Document
from bayplan.platforms.fields import Refusal, UnknownEffect, differences, release_of, spec_of
from bayplan.platforms.machines.cluster_api.coverage import listed_fields
from bayplan.platforms.machines.cluster_api.topology import Topology
from bayplan.platforms.machines.model import LEAST_WITHOUT_SURGE, MUST_BE_ODD, VERSION, MachineGroupSpec
from bayplan.platforms.machines.objects import CAPI_CLUSTER

_METADATA = {"template.metadata", "machineTemplate.metadata"}
_POOL = "its provider decides whether and how a MachinePool's machines are replaced; a rolling update is assumed"
_PATCHED = "the class's patches are not run, and machines are replaced if what they write changes"


def refusals(old: MachineGroupSpec | None, new: MachineGroupSpec) -> Iterator[Refusal]:
    spec, classed = spec_of(new.count_field.document), new.count_field.document.kind == CAPI_CLUSTER
    if old and old.key != new.key and not new.control_plane:
        yield Refusal(spec.at("clusterName"), "is immutable")
    config = new.settings["bootstrap"].field if classed else spec.at("kubeadmConfigSpec")
    if not new.control_plane:
        return
    surge = new.strategy.field.under("rollingUpdate.maxSurge")
    if new.count == 0:
        yield Refusal(new.count_field, "a control plane needs at least one machine")
    elif (
        new.count % 2 == 0
        and config.under("clusterConfiguration.etcd.external").written is None
        and not (classed and new.missing)
    ):
        yield Refusal(new.count_field, MUST_BE_ODD)
    if new.strategy.type == "OnDelete":
        yield Refusal(new.strategy.field.at("type"), "a control plane cannot be OnDelete")
    if new.strategy.surge > 1:
        yield Refusal(surge, "must be 0 or 1 for a control plane")
    if new.strategy.surge == 0 and new.count < LEAST_WITHOUT_SURGE:
        yield Refusal(surge, "with maxSurge 0, replica count needs to be at least 3")
    before, after = release_of(old.version) if old else None, release_of(new.version)
    if old and not classed and before and after and after > (before[0], before[1] + 1):
        reason = f"an upgrade goes up one minor version at a time, and this goes from {old.version} to {new.version}"
        yield Refusal(new.settings[VERSION].field, reason)


def topology_refusals(old: Topology | None, new: Topology) -> Iterator[Refusal]:
    for member in new.members():
        if new.cluster_class and not member.class_field:
            yield Refusal(member.field.at("class"), f"ClusterClass {new.cluster_class.name} has no such worker class")
    if old is None:
        return
    field, span = new.field.at("version"), f"from {old.spec.version} to {new.spec.version}"
    if _numbers(new.spec.version) < _numbers(old.spec.version):
        yield Refusal(field, f"cannot be decreased {span}")
    elif _skips_a_minor(old, new) and not _has_upgrade_plan(new):
        yield Refusal(field, f"an upgrade goes up one minor version at a time, and this goes {span}")


def cluster_unknowns(old: Document, new: Document) -> Iterator[UnknownEffect]:
    was, now = (spec_of(each).under("controlPlaneRef.name") for each in (old, new))
    if was.value and now.value and was.value != now.value:
        yield UnknownEffect(now)


def topology_unknowns(old: Topology, new: Topology) -> Iterator[UnknownEffect]:
    if _skips_a_minor(old, new):
        yield UnknownEffect(new.field.at("version"), "the versions in between replace machines too, which is left out")
    before = {member.key: member.field for member in old.members()}
    pairs = [(before[member.key], member.field) for member in new.members() if member.key in before]
    for was, now in [(old.field, new.field), *pairs]:
        if was.at("variables").value != now.at("variables").value:
            yield UnknownEffect(now.at("variables"), _PATCHED)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]{1,9}", version)[:3]]


def _skips_a_minor(old: Topology, new: Topology) -> bool:
    before, after = release_of(old.spec.version), release_of(new.spec.version)
    return bool(before and after and after > (before[0], before[1] + 1))


def _has_upgrade_plan(topology: Topology) -> bool:
    if topology.cluster_class is None:
        return False
    return any(spec_of(topology.cluster_class).at(name).value for name in ("kubernetesVersions", "upgrade"))


def unknowns(old: MachineGroupSpec, new: MachineGroupSpec) -> Iterator[UnknownEffect]:
    if new.key.pool:
        yield from (UnknownEffect(cause.field, _POOL) for cause in new.changes_since(old))
        if old.zones != new.zones:
            yield UnknownEffect(new.count_field._replace(path=(*new.count_field.path[:-1], "failureDomains")))
    before, after = (spec_of(group.count_field.document) for group in (old, new))
    if CAPI_CLUSTER in (before.document.kind, after.document.kind):
        return
    yield from map(UnknownEffect, differences(before, after, listed_fields(after.document.kind) | _METADATA))
    dns = "kubeadmConfigSpec.clusterConfiguration.dns"
    if before.under(dns).value != after.under(dns).value and not new.changes_since(old):
        yield UnknownEffect(
            after.under(dns), "current releases replace no machine for that, but v1.6 replaced them all"
        )
