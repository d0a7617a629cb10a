"""Accounting for every object that a step changes: simulated, of no effect on placement, or unknown."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.findings.changes.built_in import BuiltInKinds
from bayplan.findings.changes.custom import CustomKinds
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, Effect, effect_on
from bayplan.kube.diff import Diff
from bayplan.kube.meta import FieldPath
from bayplan.platforms import DECLARATIONS
from bayplan.simulation.log import Log


class Accounted(NamedTuple):
    diff: Diff
    effect: Effect
    fields: list[FieldPath]  # those that have this effect


def account(before: Cluster, after: Cluster, log: Log) -> Iterator[Accounted]:
    """An object that is applied as it already was is left out."""
    built_in, custom = BuiltInKinds(after), CustomKinds(before)
    for target in sorted(log.diffs.keys() | log.unsimulated.keys()):
        diff = log.diffs.get(target) or Diff(target, "update")
        if diff.document and diff.action == "update" and not diff.fields:
            continue
        if target in log.unsimulated:
            effects, fields = zip(*log.unsimulated[target], strict=True)
            yield Accounted(diff, effects[0], [field for field in fields if field])
        elif diff.document is None:
            yield Accounted(diff, SIMULATED, [])
        else:
            kinds = custom if "." in target.kind else built_in
            coverage = {"metadata": NONE, **kinds.coverage(diff, diff.document)}
            for declaration in DECLARATIONS:
                coverage |= declaration.coverage(after, diff.document)
            yield _worst(diff, coverage)


def _worst(diff: Diff, coverage: Coverage) -> Accounted:
    # An object that comes or goes has at least its kind's effect. Listing all its fields is slow, and seldom matters.
    effects: dict[FieldPath, Effect] = {} if diff.action == "update" else {(): coverage[""]}
    if effects.get(()) != SIMULATED or any(effect.name == "unknown" for effect in coverage.values()):
        effects |= {field: effect_on(coverage, field) for field in diff.fields}
    worst = max(effects.values(), key=lambda effect: ("none", "simulated", "unknown").index(effect.name))
    return Accounted(diff, worst, [field for field, effect in effects.items() if field and effect == worst])
