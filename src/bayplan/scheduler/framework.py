"""What a plugin hands to the scheduling cycle.

A plugin looks at a pod class once and answers for all nodes together. Its answer then follows along while pods of
that class are placed, so nothing else may change the cluster during a cycle.
"""

from collections.abc import Callable, Hashable, Iterable

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.meta import FieldPath
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.kernel.rules import DomainLimit, NodeLimit, Score

MAX_SCORE = 100


class Check:
    """One condition of a filter."""

    reason: str  # upstream's wording
    ok: Mask
    field: FieldPath = ()  # in the pod's spec
    # It refuses the pod as a whole, as a PreFilter does.
    upfront = False
    # Placing one pod changes it in ways that `placed` does not follow.
    volatile = False
    # Pods on other nodes bear on it.
    topological = False

    def explain(self, row: int) -> str:
        """Why this node fails, in the user's terms."""
        raise NotImplementedError

    def summary(self, rows: Ints) -> str:
        """The same for several nodes at once."""
        reasons = list(dict.fromkeys(self.explain(row) for row in rows[:50].tolist()))
        return "; ".join(reasons[:3]) + ("; and others" if len(reasons) > 3 else "")

    def placed(self, row: int) -> bool:
        """Hear that a pod of this class went to a node. Returns whether `ok` changed."""
        return False


class Fixed(Check):
    """A condition that neither placing nor evicting pods can change."""

    def __init__(self, reason: str, ok: Mask, explain: Callable[[int], str], field: FieldPath = ()) -> None:
        self.reason, self.ok, self._explain, self.field = reason, ok, explain, field

    def explain(self, row: int) -> str:
        return self._explain(row)


class Refusal(Fixed):
    upfront = True

    def __init__(self, cluster: Cluster, reason: str, explanation: str, field: FieldPath = ()) -> None:
        super().__init__(reason, cluster.nodes.only(()), lambda _: explanation, field)


class Limit(Check):
    """A condition that depends on other pods: it holds where the slack is not negative.

    Evicting a pod adds its load to its node's slack. That lets preemption try victims with sums alone.
    """

    key: Hashable  # limits with equal keys give equal loads

    def slack(self) -> Ints:
        raise NotImplementedError

    def load(self, other: PodClass) -> int:
        raise NotImplementedError

    def for_kernel(self) -> NodeLimit | DomainLimit | None:
        """What `placed` does, as data. None if it does nothing."""
        return None

    def curable(self) -> Mask | bool:
        """Where upstream would consider preemption after this failed."""
        return True


class SharedLimit(Limit):
    """A limit on things that pods may share, so loads do not add up. Where its slack is negative, preemption asks."""

    def holds_beside(self, row: int, staying: Iterable[PodClass]) -> bool:
        raise NotImplementedError


class Scorer:
    """Scores from 0 to 100, before the plugin's weight."""

    # Every node gets the same score.
    uniform = False
    # Upstream skips the plugin for the next pod, though it may matter for later ones.
    skipped = False

    def scores(self, rows: Ints) -> Ints:
        raise NotImplementedError

    def placed(self, row: int) -> None:
        """Hear that a pod of this class went to a node."""

    def for_kernel(self) -> Score:
        """What `scores` and `placed` do, as data."""
        raise NotImplementedError


def share_of_highest(raw: Ints) -> Ints:
    scores: Ints = raw * MAX_SCORE // (raw.item(raw.argmax()) or 1)
    return scores


FilterPlugin = Callable[[Cluster, PodClass, PluginArgs], Iterable[Check]]
ScorePlugin = Callable[[Cluster, PodClass, PluginArgs], Scorer | None]


def all_ok(checks: Iterable[Check], start: Mask) -> Mask:
    mask = start.copy()
    for check in checks:
        mask &= check.ok
    return mask


def name_pods(pods: Iterable[Pod]) -> str:
    names = [f"{pod.cls.namespace}/{pod.name}" + " (terminating)" * pod.terminating for pod in pods]
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if len(names) > 2 else "")


def name_owners(pods: Iterable[Pod]) -> str:
    owners = list(dict.fromkeys(pod.cls.owner for pod in pods))
    return ", ".join(owners[:2]) + (f" and {len(owners) - 2} more" if len(owners) > 2 else "")
