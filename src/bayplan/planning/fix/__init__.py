"""Which edit cures it?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bayplan import edits
from bayplan.kube.document import InputError
from bayplan.kube.kinds import Refs, parse_ref
from bayplan.planning.fix.allowance import Allowances, size_of
from bayplan.planning.fix.options import is_named
from bayplan.planning.fix.replay import Replay
from bayplan.planning.fix.search import Search
from bayplan.planning.fix.treatment import GivenInputs, Treatment
from bayplan.planning.fix.trial import Baseline
from bayplan.planning.inputs import Inputs, Listener, Question, read_inputs
from bayplan.planning.plan import gaps_of, seeds_from
from bayplan.planning.stages import Stage, simulate, stages_of
from bayplan.results.fix import FileEdit, Fix, Fixes, Manager, ObjectPatch
from bayplan.results.words import listed

RUNS = 3


class Pick(NamedTuple):
    text: str
    name: str
    objects: tuple[str, ...]  # the ways to read its REF; none if it is for every finding

    @classmethod
    def parse(cls, text: str, namespace: str | None, refs: Refs) -> "Pick":
        ref, _, name = text.rpartition("=")
        objects = [ref] if ref else []
        with suppress(ValueError):
            objects += [refs.printed(parse_ref(each, namespace)) for each in objects]
        return cls(text, name, tuple(objects))

    def is_for(self, ref: str) -> bool:
        return not self.objects or ref in self.objects


def fix(
    inputs: Inputs,
    *,
    seed: int = 0,
    runs: int = RUNS,
    pick: Sequence[str] = (),
    write: bool = False,
    trials: int | None = None,
    listener: Listener | None = None,
) -> Fixes:
    """Find edits that cure the findings, each tried with `runs` seeds. No file changes unless `write` is set.

    Each of `pick` is a cure's name, or `REF=NAME` for one object alone, to take in place of the first in rank.
    `trials` bounds the simulations for what is told and not applied; by default, the larger the cluster the fewer.
    """
    listener = listener or Listener()
    question = read_inputs(inputs, listener)
    stages = stages_of(question, seed, listener)
    picks = [Pick.parse(text, question.namespace, stages[0].cluster.refs) for text in pick]
    search = cure_search(question, stages, seed, listener, Allowances.usual(size_of(stages[-1]), trials), runs, picks)
    fixes = search.run()
    for each in picks:
        _check_pick(each, fixes, listener)
    treatment = search.baseline.treatment
    changes: list[edits.Edit | edits.NewObject] = [*treatment.edits, *(each.new for each in treatment.added)]
    rewrites, patches = edits.deliver(changes, manifests=treatment.given.manifests)
    if write:
        edits.write(rewrites)
    return Fixes(
        fixes=fixes,
        files=[FileEdit(path=each.path, diff=each.diff, caveat=each.caveat) for each in rewrites],
        patches=[_patch(each, treatment.given) for each in patches],
        managers=_managers(treatment),
        written=write and bool(rewrites),
        remaining=search.remaining(),
        left_alone=search.left_alone(),
        not_modelled=gaps_of(search.baseline.replays[0].steps[-1].context.cluster),
        seed=seed,
        runs=runs,
    )


def cure_search(
    question: Question,
    stages: Sequence[Stage],
    seed: int,
    listener: Listener,
    allowances: Allowances,
    runs: int = RUNS,
    picks: Sequence[Pick] = (),
) -> Search:
    """For a question that has been simulated with this seed."""
    untreated = Treatment(GivenInputs(question))
    replays = []
    for each in seeds_from(seed, runs):
        played = stages if each == seed else simulate(stages[0].before, question.changes, each, listener)
        replays.append(Replay.of(untreated.as_it_stands, played, each))
    baseline = Baseline(untreated, replays)
    return Search(baseline, lambda ref: [p.name for p in picks if p.is_for(ref)], allowances, listener)


def _check_pick(pick: Pick, fixes: Sequence[Fix], listener: Listener) -> None:
    """After a slip, no other cure may be written in its place. With nothing to write, it may be a second run."""
    ours = [fix for fix in fixes if pick.is_for(fix.finding.object)]
    offered = [option for fix in ours for option in (fix.cure, *fix.runners_up) if option]
    if any(is_named(option.name, pick.name) for option in offered):
        return
    if failure := next((o.failure for fix in ours for o in fix.rejected if o.name == pick.name), None):
        listener.warn(f"--pick {pick.text} is no cure: {failure}")
        return
    choices = f"; there is {listed((option.name for option in offered), 10)}" if offered else ""
    message = f"--pick {pick.text}: no finding has such a cure{choices}"
    if any(fix.cure for fix in fixes):
        raise InputError(message)
    listener.warn(message)


def _patch(patch: edits.Patch, given: GivenInputs) -> ObjectPatch:
    command = given.aimed(patch.command)
    return ObjectPatch(
        object=patch.ref, type=patch.type, patch=patch.data, yaml=patch.text, command=command, reason=patch.reason
    )


def _managers(treatment: Treatment) -> list[Manager]:
    found = {edit.document.ref: edits.manager_of(edit.document) for edit in treatment.edits}
    return [Manager(object=ref, name=each.name, advice=each.advice) for ref, each in found.items() if each]
