"""The changes that kOps refuses."""

from collections.abc import Iterator

from bayplan.kube.meta import scaled
from bayplan.platforms.fields import Field, Refusal, spec_of
from bayplan.platforms.kops.spec import KopsCluster, RollingUpdate


def refusals(old: KopsCluster, new: KopsCluster) -> Iterator[Refusal]:
    if new.document:
        yield from _of_pace(spec_of(new.document), new.spec.rolling_update, control_plane=False)
    for name, (document, spec) in new.groups.items():
        field, was = spec_of(document), old.groups.get(name)
        if was and was.spec.role != spec.role and not (was.spec.control_plane and spec.control_plane):
            yield Refusal(field.at("role"), "a group cannot change its role; add a new group")
        if spec.control_plane and not spec.subnets:
            yield Refusal(field.at("subnets"), "a control-plane group must name its subnets")
        yield from _of_pace(field, spec.rolling_update, control_plane=spec.control_plane)


def _of_pace(spec: Field, rolling: RollingUpdate, *, control_plane: bool) -> Iterator[Refusal]:
    if rolling.max_surge is None:
        return
    field, surges = spec.under("rollingUpdate.maxSurge"), scaled(rolling.max_surge, 1, round_up=True) > 0
    if surges and control_plane:
        yield Refusal(field, "a control-plane group cannot surge")
    # kOps checks a percentage against a group of one, where all under 100% come to nothing.
    if not surges and rolling.max_unavailable is not None and scaled(rolling.max_unavailable, 1, round_up=False) == 0:
        yield Refusal(field, "cannot be 0 if maxUnavailable is 0, or a percentage under 100%")
