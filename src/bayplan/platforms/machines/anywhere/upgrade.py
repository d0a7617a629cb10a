"""One spec against the one before it: what upstream refuses, and what has an unknown effect."""

from collections.abc import Iterable, Iterator

from bayplan.kube.document import Document
from bayplan.platforms.fields import Field, Refusal, UnknownEffect, differences, release_of, spec_of
from bayplan.platforms.machines.anywhere import effects
from bayplan.platforms.machines.anywhere.spec import WORKERS_FIELD, Member, Spec

_IMMUTABLE = "is immutable; changing it takes a new cluster"
_SCALING = "cannot perform scale up or down during rolling upgrades; change the version and the size in two upgrades"
_SELECTOR_MUTABLE = (0, 25)


def with_defaults(document: Document, live: Document | None) -> Document:
    """The manifest, with what the live object was given by default and it does not mention."""
    names = effects.DEFAULTED.get(document.kind.partition(".")[0], ())
    spec = document.data.get("spec")
    if live is None or not isinstance(spec, dict):
        return document
    kept = {name: value for name in names if not spec.get(name) and (value := spec_of(live).at(name).written)}
    return Document.of(document.data | {"spec": spec | kept}, document.source) if kept else document


def renamed_from(existing: Iterable[Spec], new: Spec) -> Spec | None:
    """The cluster that a spec with an unknown name is evidently meant for, since no two share an endpoint."""
    host = new.control_plane.field.under("endpoint.host").value
    return next(
        (old for old in existing if host and old.control_plane.field.under("endpoint.host").value == host), None
    )


def refusals(old: Spec, new: Spec) -> Iterator[Refusal]:
    if old.document.name != new.document.name:
        reason = f"{_IMMUTABLE}, and this endpoint belongs to {old.document.name}"
        yield Refusal(Field(new.document, ("metadata", "name")), reason)
        return
    if old.document.ref != new.document.ref:
        yield Refusal(Field(new.document, ("metadata", "namespace")), _IMMUTABLE)
    if new.paused:  # the webhook then checks nothing
        return
    names = [name for name in effects.IMMUTABLE if name != "managementCluster" or not old.self_managed]
    if old.self_managed != new.self_managed:
        yield Refusal(new.field.at("managementCluster"), _IMMUTABLE)
    if not old.self_managed:
        names.append("gitOpsRef")
    yield from _changed(old.field, new.field, *names)
    if _cni(old) != _cni(new):
        yield Refusal(new.field.under("clusterNetwork.cniConfig"), f"the choice of CNI {_IMMUTABLE}")
    yield from _version_refusals(old, new)
    if not new.bare_metal:
        return
    if _has_new_version(old, new):
        yield from _scaling_refusals(old, new)
    if new.typed.external_etcd_configuration:
        yield Refusal(new.field.at("externalEtcdConfiguration"), "bare metal with external etcd cannot be upgraded")
    if old.datacenter and new.datacenter:
        names = ["tinkerbellIP", "hookImagesURLPath"] if old.version == new.version else ["tinkerbellIP"]
        yield from _changed(spec_of(old.datacenter), spec_of(new.datacenter), *names)
    for before, after in _pairs(old, new):
        yield from _member_refusals(before, after, new.release)


def _version_refusals(old: Spec, new: Spec) -> Iterator[Refusal]:
    before, after = release_of(old.version), release_of(new.version)
    if before == after or before is None or after is None:
        return
    if after != (before[0], before[1] + 1):
        reason = f"an upgrade goes up one minor version at a time, and this goes from {old.version} to {new.version}"
        yield Refusal(new.field.at("kubernetesVersion"), reason)


def _has_new_version(old: Spec, new: Spec) -> bool:
    """Of Kubernetes, in any group, or of EKS Anywhere itself."""
    versions = [(release_of(old.version_of(a)), release_of(new.version_of(b))) for a, b in _pairs(old, new)]
    own = old.typed.eksa_version not in ("", new.typed.eksa_version)
    return own or any(before != after for before, after in versions)


def _scaling_refusals(old: Spec, new: Spec) -> Iterator[Refusal]:
    counts = {member.name: member.count for member in old.members}
    yield from (Refusal(m.field.at("count"), _SCALING) for m in new.members if counts.get(m.name) != m.count)
    if len(new.workers) < len(old.workers):
        yield Refusal(new.field.at(WORKERS_FIELD), _SCALING)


def _member_refusals(old: Member, new: Member, release: tuple[int, int] | None) -> Iterator[Refusal]:
    reason = _IMMUTABLE if new.control_plane else "is immutable on bare metal; add a new group and remove this one"
    differs = {
        "machineGroupRef": old.spec.machine_group_ref != new.spec.machine_group_ref,
        "labels": old.spec.labels != new.spec.labels,
        "taints": set(old.spec.taints) != set(new.spec.taints),
    }
    yield from (Refusal(new.field.at(name), reason) for name, changed in differs.items() if changed)
    if old.config and new.config:
        before, after = spec_of(old.config), spec_of(new.config)
        fixed = ["osFamily", "hardwareSelector"] if release and release < _SELECTOR_MUTABLE else ["osFamily"]
        yield from (refusal._replace(reason=reason) for refusal in _changed(before, after, *fixed))
        for path in (("users", 0, "name"), ("users", 0, "sshAuthorizedKeys", 0)):
            if before.at(*path).value not in (None, after.at(*path).value):
                yield Refusal(after.at(*path), reason)


def unknowns(old: Spec, new: Spec) -> Iterator[UnknownEffect]:
    yield from map(UnknownEffect, differences(old.field, new.field, effects.CLUSTER))
    if old.datacenter and new.datacenter:
        yield from map(UnknownEffect, differences(spec_of(old.datacenter), spec_of(new.datacenter), effects.DATACENTER))
    for before, after in _pairs(old, new):
        yield from map(UnknownEffect, differences(before.field, after.field, effects.GROUP))
        if before.config and after.config:
            yield from _config_unknowns(spec_of(before.config), spec_of(after.config), new)


def _config_unknowns(old: Field, new: Field, spec: Spec) -> Iterator[UnknownEffect]:
    known = effects.MACHINE_CONFIG if spec.bare_metal else frozenset(effects.ROLLS_USERS)
    yield from map(UnknownEffect, differences(old, new, known))
    if spec.bare_metal and _other_users(old) != _other_users(new):
        yield UnknownEffect(new.at("users"))
    if spec.release is None and old.at("hardwareSelector").value != new.at("hardwareSelector").value:
        doubt = "EKS Anywhere refuses that before v0.25; with no eksaVersion in the spec, a later release is assumed"
        yield UnknownEffect(new.at("hardwareSelector"), doubt)
    if old.at("hostOSConfiguration").value and not new.at("hostOSConfiguration").value:
        doubt = "EKS Anywhere may overlook a setting that is only removed; this plan assumes that it replaces machines"
        yield UnknownEffect(new.at("hostOSConfiguration"), doubt)


def _other_users(config: Field) -> object:
    users = config.at("users").value
    return users[1:] or None if isinstance(users, list) else users


def _pairs(old: Spec, new: Spec) -> Iterator[tuple[Member, Member]]:
    before = {member.name: member for member in old.members}
    return ((before[member.name], member) for member in new.members if member.name in before)


def _changed(old: Field, new: Field, *names: str) -> Iterator[Refusal]:
    return (Refusal(new.under(name), _IMMUTABLE) for name in names if old.under(name).value != new.under(name).value)


def _cni(spec: Spec) -> object:
    config = spec.field.under("clusterNetwork.cniConfig").written
    chosen = sorted(config) if isinstance(config, dict) else []
    return chosen[0] if chosen else spec.field.under("clusterNetwork.cni").value or "cilium"
