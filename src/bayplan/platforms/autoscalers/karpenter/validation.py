"""What the API server refuses of a NodePool."""

from collections.abc import Iterator

from bayplan.kube.meta import FieldPath
from bayplan.platforms.autoscalers.karpenter.api import POOL_LABEL
from bayplan.platforms.autoscalers.karpenter.pools import REQUIREMENTS, NodePool

_RESTRICTED = (POOL_LABEL, "kubernetes.io/hostname")


def refusals(old: NodePool | None, new: NodePool) -> Iterator[tuple[FieldPath, str]]:
    if old and old.is_static != new.is_static:
        yield ("spec", "replicas"), "a NodePool cannot change between static (with replicas) and dynamic"
    if new.is_static and new.spec.weight:
        yield ("spec", "weight"), "a static NodePool cannot have a weight"
    if new.is_static and new.spec.limits.keys() - {"nodes"}:
        yield ("spec", "limits"), "a static NodePool can limit only nodes"
    if not 0 <= new.spec.weight <= 100:
        yield ("spec", "weight"), "it must be from 1 to 100"
    for index, each in enumerate(new.template.requirements):
        if each.key in _RESTRICTED:
            yield (*REQUIREMENTS, index, "key"), f"the label {each.key} is restricted"
        if each.operator == "In" and len(each.values) < max(each.min_values, 1):
            yield (*REQUIREMENTS, index, "values"), "In needs a value, and at least as many as minValues"
    for index, budget in enumerate(new.spec.disruption.budgets):
        if bool(budget.schedule) != bool(budget.duration):
            yield ("spec", "disruption", "budgets", index), "schedule and duration must be set together"
