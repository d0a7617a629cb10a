"""Trying a candidate: is the finding gone with every seed, is nothing new as bad, and is nobody else harmed?"""

import gc
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from bayplan.cures.cure import Candidate, Loss
from bayplan.edits import PathError
from bayplan.findings import unschedulable
from bayplan.findings.context import Context
from bayplan.findings.rules import RULES, marked
from bayplan.kube.document import InputError
from bayplan.kube.traits import traits_of
from bayplan.planning.fix.harm import harms
from bayplan.planning.fix.replay import Replay, StepState, step
from bayplan.planning.fix.treatment import Script, Treatment
from bayplan.planning.stages import load
from bayplan.results.plan import RANK, Finding

_RULES = {rule.code: rule for rule in RULES}


class Target(NamedTuple):
    """A finding in the state in which it arises."""

    finding: Finding
    step: int
    context: Context

    @property
    def key(self) -> tuple[int, str, str]:
        return self.step, *self.finding.key


class Part(NamedTuple):
    candidate: Candidate
    step: int


@dataclass(frozen=True)
class Baseline:
    """The inputs with the cures chosen so far, and how they play out with each seed."""

    treatment: Treatment
    replays: Sequence[Replay]
    cured: frozenset[tuple[int, str, str]] = frozenset()
    # The trials on top of it that worked. Another finding may propose the same, and is judged without a simulation.
    worked: list["Trial"] = field(default_factory=list)
    shared: dict[int, dict[object, Any]] = field(default_factory=dict)  # `Case.shared`, by step

    def known(self, parts: Sequence[Part]) -> "Baseline | None":
        """How these play out, if that has been seen."""
        wanted = [(candidate.effect, at) for candidate, at in parts]
        same = (trial for trial in self.worked if [(each.effect, at) for each, at in trial.parts] == wanted)
        return next((trial.result for trial in same), None)

    @cached_property
    def written(self) -> list[Replay]:
        return list(_replayed(self.replays, self.treatment.as_written))


@dataclass
class Trial:
    """One candidate; or one that falls short, and another for what it leaves."""

    parts: tuple[Part, ...]
    insisted: bool = False  # it was picked by name, so what it does to other workloads does not count against it
    result: Baseline | None = None  # for the next trials, if this one works and could be tried
    failure: str | None = None
    in_the_way: Target | None = None  # what a second candidate would have to cure
    side_effects: list[Finding] = field(default_factory=list)
    harms: dict[str, str] = field(default_factory=dict)  # to other workloads, each in a clause
    outcome: str = ""
    simulations: int = 0  # that it took

    @property
    def candidates(self) -> list[Candidate]:
        return [part.candidate for part in self.parts]

    @property
    def name(self) -> str:
        return "+".join(candidate.name for candidate in self.candidates)

    @property
    def loss(self) -> Loss:
        return max(candidate.loss for candidate in self.candidates)

    @property
    def is_default(self) -> bool:
        return not self.harms and all(candidate.is_default for candidate in self.candidates)

    @property
    def is_advice(self) -> bool:
        return any(candidate.offer == "advice" or not candidate.can_be_tried for candidate in self.candidates)


def attempt(baseline: Baseline, target: Target, *parts: Part, picks: Container[str] = ()) -> Trial:
    trial = Trial(parts)
    trial.insisted = trial.name in picks
    if not all(candidate.can_be_tried for candidate in trial.candidates):
        return trial
    replays: list[Replay] = []
    known = baseline.known(parts)
    try:
        treatment = known.treatment if known else treated(baseline, parts)
        played = known.replays if known else _replayed(baseline.replays, treatment.as_it_stands)
        for replay, before in zip(played, baseline.replays, strict=True):
            replays.append(replay)
            _judge(trial, baseline, target, before, replay, must_go=True)
            _check_rollout(trial, replay.steps[target.step])
            _check_served(trial, replay)
            _prove(trial, replay)
            if trial.failure:
                if len(replays) > 1:
                    trial.failure += f" (with seed {replay.start.seed})"
                break
        else:
            trial.result = Baseline(treatment, replays, baseline.cured | {target.key})
    except (InputError, PathError) as error:
        trial.failure = f"it cannot be carried out: {error}"
    trial.outcome = outcome(parts, replays)
    if not known:
        trial.simulations = len(replays)
        if trial.result:
            baseline.worked.append(trial)
        gc.collect(0)  # the command line turns the collector off, and each trial leaves its forks behind
    return trial


def confirm(trial: Trial, baseline: Baseline, target: Target) -> bool:
    """Where the cluster's own files change, `plan` will start from those. It must agree."""
    if trial.result is None or not trial.result.treatment.edits_cluster_files:
        return trial.result is not None
    given, touched = baseline.treatment.given, trial.result.treatment.edits[len(baseline.treatment.edits) :]
    must_go = bool(touched) and all(given.is_in_file(edit.document) for edit in touched)
    check = Trial(trial.parts, trial.insisted, harms=trial.harms)
    for before, replay in zip(baseline.written, trial.result.written, strict=True):
        _judge(check, baseline, target, before, replay, must_go=must_go)
    if check.failure:
        trial.result, trial.failure = None, f"in a plan of the edited files, {check.failure}"
    return trial.result is not None


def treated(baseline: Baseline, parts: Sequence[Part]) -> Treatment:
    treatment = baseline.treatment
    for part in parts:
        treatment = treatment.plus(*part)
    return treatment


def outcome(parts: Sequence[Part], replays: Sequence[Replay]) -> str:
    """What the candidates make of the result, each way that it fell."""
    told = (
        dict.fromkeys(candidate.outcome(replay.steps[at].context) for replay in replays)
        for candidate, at in parts
        if candidate.outcome
    )
    return "; ".join(filter(None, (", or with another seed ".join(filter(None, ways)) for ways in told)))


def _replayed(replays: Sequence[Replay], script: Script) -> Iterator[Replay]:
    loaded = None if script.cluster is replays[0].script.cluster else load(script.cluster, script.changes)
    return (replay.replayed(script, loaded) for replay in replays)


def _judge(trial: Trial, baseline: Baseline, target: Target, before: Replay, after: Replay, *, must_go: bool) -> None:
    bar, worse = RANK[target.finding.severity], list[Target]()
    intended = {rule.code for candidate in trial.candidates for rule in candidate.intends}
    own = {target.finding.object, *(edit.document.ref for each in trial.candidates for edit in each.edits)}
    for at, (was, now) in enumerate(zip(before.steps, after.steps, strict=True)):
        if now is was:
            continue
        harmed = {} if trial.is_advice else harms(was.context, now.context, own)
        for ref, harm in harmed.items():
            trial.harms.setdefault(ref, harm)
        for finding in marked(now.findings, was.findings):
            if finding.new and not finding.waived and not _happened_anyway(finding, was):
                _add_side_effect(trial, finding)
                brought = Target(finding, at, now.context)
                as_bad = RANK[finding.severity] >= bar and not _is_same_harm(finding, was, now)
                accepted = finding.code in intended or (trial.insisted and finding.object in harmed)
                if (as_bad and not accepted) or brought.key in baseline.cured:
                    worse.append(brought)
    settled = after.steps[target.step]
    left = settled.finding(target.finding)
    if worse := [each for each in worse if each.key != target.key]:
        trial.in_the_way = max(worse, key=lambda each: RANK[each.finding.severity])
        trial.failure = f"then {trial.in_the_way.finding.message}"
    elif must_go and left:
        changed = left.message != target.finding.message
        trial.failure = f"still, {left.message}" if changed else "it changes nothing"
        trial.in_the_way = Target(left, target.step, settled.context) if changed else None
    elif must_go and _is_hidden(settled, target.finding):
        trial.failure = "another finding only hides it"


def _happened_anyway(finding: Finding, was: StepState) -> bool:
    """An event counts as new in every step, but one that happens without the cure is not the cure's doing."""
    old = was.finding(finding)
    return old is not None and (old.message, old.severity) == (finding.message, finding.severity)


def _is_same_harm(finding: Finding, was: StepState, now: StepState) -> bool:
    """An old finding may take over pods that were stuck in another way, as when pods with no address turn Pending."""
    old, before, after = was.finding(finding), *(each.context.states.get(finding.object) for each in (was, now))
    if old is None or before is None or after is None or old.severity != finding.severity:
        return False
    no_more_stuck = after.desired - after.running <= before.desired - before.running
    return finding.code == unschedulable.RULE.code and no_more_stuck


def _is_hidden(settled: StepState, finding: Finding) -> bool:
    """Asks the rule itself, since a plan leaves out a finding that another explains."""
    return any(problem.object == finding.object for problem in _RULES[finding.code].check(settled.context))


def _check_rollout(trial: Trial, settled: StepState) -> None:
    """Some findings go quiet while a rollout is stuck. A DaemonSet picks its nodes whether or not it rolls."""
    for edit in (edit for candidate in trial.candidates for edit in candidate.edits):
        state = settled.context.states.get(edit.document.ref)
        rolls = any(operation.path[:2] == ("spec", "template") for operation in edit.operations)
        if not trial.failure and state and state.outdated and rolls and not traits_of(edit.document.kind).per_node:
            trial.failure = f"the edit never reaches all the pods of {edit.document.name}"


def _check_served(trial: Trial, replay: Replay) -> None:
    for candidate, at in trial.parts:
        states = replay.steps[at].context.states
        if waiting := next((ref for ref in candidate.serves if ref in states and states[ref].pending), None):
            trial.failure = trial.failure or f"{waiting} still has pods Pending"


def _prove(trial: Trial, replay: Replay) -> None:
    for candidate, at in trial.parts:
        if candidate.proof is None or trial.failure:
            continue
        for finding in step(replay.steps[at], candidate.proof, replay.start.seed).findings:
            if finding.new and not finding.waived and finding.severity == "error":
                trial.failure = f"when put to the test, {finding.message}"


def _add_side_effect(trial: Trial, finding: Finding) -> None:
    if all(known.key != finding.key for known in trial.side_effects):
        trial.side_effects.append(finding)
