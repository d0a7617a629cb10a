"""Playing a script with one seed, and reusing as much of an earlier playing as is the same."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context
from bayplan.findings.rules import find, marked, ranked
from bayplan.kube.change import Change
from bayplan.planning.fix.treatment import Script
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import Stage, advance
from bayplan.planning.summary import context_of
from bayplan.results.plan import Finding

_QUIET = Listener()


class StepState(NamedTuple):
    context: Context
    findings: list[Finding]  # marked as new against the step before

    def finding(self, like: Finding) -> Finding | None:
        return next((each for each in self.findings if each.key == like.key), None)


class SettledStart:
    """A loaded cluster, settled."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self.seed, self.settled = seed, state_of(stage, None)

    def after(self, cures: Change) -> StepState:
        """The cluster once cures have rolled out. They get no credit or blame for what any step would have changed."""
        if cures == Change():
            return self.settled
        context, found = step(self.settled, cures, self.seed)
        at_start, when_idle = _keys(self.settled.findings), _keys(self._idle)
        lasting = [f for f in marked(found, self._idle) if f.new or f.key in at_start]
        past = [f for f in self.settled.findings if f.key not in when_idle | _keys(lasting)]
        return StepState(context, ranked(marked([*lasting, *past], self.settled.findings)))

    @cached_property
    def _idle(self) -> list[Finding]:
        return step(self.settled, Change(), self.seed).findings


class Replay(NamedTuple):
    script: Script
    start: SettledStart
    steps: list[StepState]  # one for each of the script's changes

    @classmethod
    def of(cls, script: Script, stages: Iterable[Stage], seed: int) -> "Replay":
        """From the stages of a plan, with no cures."""
        first, *rest = stages
        start = SettledStart(first, seed)
        steps = [start.settled]
        for stage in rest:
            steps.append(state_of(stage, steps[-1]))
        return cls(script, start, steps)

    def replayed(self, script: Script, loaded: Cluster | None = None) -> "Replay":
        """With the same seed. `loaded` is the script's cluster, if that is not this replay's."""
        seed = self.start.seed
        start = self.start if loaded is None else SettledStart(advance(loaded, None, seed, _QUIET), seed)
        steps: list[StepState] = []
        same = loaded is None
        for change, before, known in zip(script.changes, self.script.changes, self.steps, strict=True):
            same = same and change == before
            if same:
                steps.append(known)
            else:
                steps.append(step(steps[-1], change, seed) if steps else start.after(change))
        return Replay(script, start, steps)


def step(before: StepState, change: Change, seed: int) -> StepState:
    return state_of(advance(before.context.cluster, change, seed, _QUIET), before)


def state_of(stage: Stage, before: StepState | None) -> StepState:
    context = context_of(stage, before.context.states.values() if before else None)
    return StepState(context, find(context, before.findings if before else None))


def _keys(findings: Sequence[Finding]) -> set[tuple[str, str]]:
    return {finding.key for finding in findings}
