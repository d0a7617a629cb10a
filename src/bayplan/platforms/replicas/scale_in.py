"""The `bayplan/scale-in` rule, shared by plans and the controller: which deletion cost a pod should carry."""

from collections.abc import Iterable, Mapping

from bayplan.kube.affinity import PreferredNodeTerm
from bayplan.kube.pod import DELETION_COST
from bayplan.kube.spelling import quoted

SCALE_IN = "bayplan/scale-in"
BY_PREFERENCE = "by-preference"
# On a pod, a copy of the cost that bayplan wrote. A cost that differs from it is someone else's.
WRITTEN_COST = "bayplan/deletion-cost"


def by_preference(annotations: Mapping[str, str]) -> bool:
    """Whether a Deployment with these annotations has opted in. Raises ValueError for an unknown value."""
    value = annotations.get(SCALE_IN)
    if value not in (None, BY_PREFERENCE):
        raise ValueError(f"{quoted(value)} is not a scale-in order; the only one is {BY_PREFERENCE}")
    return value is not None


def deletion_cost(terms: Iterable[PreferredNodeTerm], node_name: str, node_labels: Mapping[str, str]) -> int:
    """The sum of the weights that a node meets, which is how the scheduler ranks it.

    It depends on no other node or pod, so it is written once and changes only with that node's labels.
    """
    return sum(term.weight for term in terms if term.preference.matches(node_name, node_labels))


def has_foreign_cost(pod_annotations: Mapping[str, str]) -> bool:
    return DELETION_COST in pod_annotations and pod_annotations[DELETION_COST] != pod_annotations.get(WRITTEN_COST)


def cost_patch(pod_annotations: Mapping[str, str], cost: int) -> dict[str, str | None]:
    """The merge patch of a pod's annotations that gives it this cost; empty if there is nothing to write.

    0 is what an absent cost means, so it removes ours: pass it once the Deployment has opted out. Another writer's
    cost is never touched.
    """
    value = str(cost) if cost else None
    wanted = {WRITTEN_COST: None} if has_foreign_cost(pod_annotations) else {DELETION_COST: value, WRITTEN_COST: value}
    return {key: each for key, each in wanted.items() if pod_annotations.get(key) != each}
