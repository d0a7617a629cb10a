"""Playing a script with one seed, and reusing as much of an earlier playing as is the same."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context
from bayplan.findings.rules import find, marked, ranked
from bayplan.kube.change import Change
from bayplan.planning.fix_treatment import Script
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import Stage, advance
from bayplan.planning.summary import workload_state
from bayplan.platforms import HOOKS
from bayplan.results.plan import Finding

_QUIET = Listener()


class Moment(NamedTuple):
    context: Context
    findings: list[Finding]  # marked as new against the moment before

    def finding(self, like: Finding) -> Finding | None:
        return next((each for each in self.findings if key_of(each) == key_of(like)), None)


class Start:
    """A loaded cluster, settled."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self.seed, self.moment = seed, moment_of(stage, None)

    def after(self, cures: Change) -> Moment:
        """The cluster once cures have rolled out. They get no credit or blame for what any step would have changed."""
        if cures == Change():
            return self.moment
        context, found = step(self.moment, cures, self.seed)
        at_start, when_idle = keys_of(self.moment.findings), keys_of(self._idle)
        lasting = [f for f in marked(found, self._idle) if f.new or key_of(f) in at_start]
        past = [f for f in self.moment.findings if key_of(f) not in when_idle | keys_of(lasting)]
        return Moment(context, ranked(marked([*lasting, *past], self.moment.findings)))

    @cached_property
    def _idle(self) -> list[Finding]:
        return step(self.moment, Change(), self.seed).findings


class Story(NamedTuple):
    script: Script
    start: Start
    moments: list[Moment]  # one for each of the script's changes

    @classmethod
    def of(cls, script: Script, stages: Iterable[Stage], seed: int) -> "Story":
        """From the stages of a plan, with no cures."""
        first, *rest = stages
        start = Start(first, seed)
        moments = [start.moment]
        for stage in rest:
            moments.append(moment_of(stage, moments[-1]))
        return cls(script, start, moments)

    def retold(self, script: Script, loaded: Cluster | None = None) -> "Story":
        """With the same seed. `loaded` is the script's cluster, if that is not this story's."""
        seed = self.start.seed
        start = self.start if loaded is None else Start(advance(loaded, None, seed, _QUIET), seed)
        moments: list[Moment] = []
        same = loaded is None
        for change, before, known in zip(script.changes, self.script.changes, self.moments, strict=True):
            same = same and change == before
            moments.append(known if same else step(moments[-1], change, seed) if moments else start.after(change))
        return Story(script, start, moments)


def step(before: Moment, change: Change, seed: int) -> Moment:
    return moment_of(advance(before.context.cluster, change, seed, _QUIET), before)


def moment_of(stage: Stage, before: Moment | None) -> Moment:
    cluster, earlier = stage.cluster, before.context.states if before else {}
    states = {
        ref: workload_state(stage, cluster.workloads[ref], earlier[ref].ready if ref in earlier else None)
        for ref in sorted(cluster.workloads)
    }
    context = Context(cluster, stage.before if before else None, stage.log, HOOKS, states, HOOKS.pool_of)
    return Moment(context, find(context, before.findings if before else None))


def key_of(finding: Finding) -> tuple[str, str]:
    return finding.code, finding.object


def keys_of(findings: Sequence[Finding]) -> set[tuple[str, str]]:
    return set(map(key_of, findings))
