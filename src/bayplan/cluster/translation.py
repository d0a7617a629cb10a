"""What an operator makes of a custom resource, in terms that the built-in controllers can follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bayplan.kube.meta import FieldPath, Json, Labels

# On a claim template whose claims are not named as a StatefulSet's are. {pod} stands for the pod's name.
CLAIM_NAME = "bayplan/claim-name"
# On a pod template, when its operator replaces the pods for a reason that the template does not show.
RESTARTED = "bayplan/restarted"
# Where a translation's `paths` has the switch that lets stable pods go at each stage.
SHRINKS_STABLE: FieldPath = ("spec", "strategy", "dynamicStableScale")

Paths = Mapping[FieldPath, FieldPath]


class PodSet(NamedTuple):
    """Numbered pods that roll as one StatefulSet does. A workload with several shares its replicas among them."""

    prefix: str
    labels: Labels = {}
    kept: tuple[str, ...] = ()  # names that come before any new one; the last is the first to be updated or removed
    skipped: frozenset[int] = frozenset()  # ordinals that no new pod gets


class Stage(NamedTuple):
    """The pods of the new and of the stable revision at one stop of a rollout."""

    new: int
    stable: int


@dataclass(frozen=True)
class Translation:
    spec: Json  # as the built-in kind would have it
    paths: Paths = field(default_factory=dict)  # for fields of that kind, where the custom resource has them
    status: Json = field(default_factory=dict)
    settings: Json | None = None  # whatever else replaces the pods when it changes; None if that is unknown
    budgets: tuple[Json, ...] = ()  # PodDisruptionBudgets
    sets: tuple[PodSet, ...] = ()
    stages: tuple[Stage, ...] = ()
    keeps_stable: bool = False  # no stable pod goes until all the new ones of the stage are ready
    avoids_stable: int | None = None  # the weight of the new pods' anti-affinity to stable ones; 0 means required
    at_once: int | str = 1  # how many numbered pods an update may take down
    in_place: bool = False  # a change of only images, labels or annotations leaves each pod on its node

    def written_at(self, path: FieldPath) -> FieldPath | None:
        """Where a field of the built-in kind is in the custom resource. None if it has no such field."""
        for size in range(len(path), 0, -1):
            if path[:size] in self.paths:
                return self.paths[path[:size]] + path[size:]
        return path if path[:1] == ("metadata",) else None
