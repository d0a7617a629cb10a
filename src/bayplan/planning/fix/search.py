"""Curing findings one after another, each on top of the cures before it, until no more can be."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from bayplan.cures.cure import Candidate
from bayplan.kube.change import Change
from bayplan.planning.fix.allowance import Allowances
from bayplan.planning.fix.options import Options
from bayplan.planning.fix.replay import Replay
from bayplan.planning.fix.treatment import GivenInputs
from bayplan.planning.fix.trial import Baseline, Part, Target, Trial, outcome
from bayplan.planning.inputs import Listener
from bayplan.results.fix import Fix, Option, Snippet
from bayplan.results.plan import RANK, Finding
from bayplan.results.words import listed

Key = tuple[int, str, str]


class Cured(NamedTuple):
    fix: Fix
    parts: Sequence[Part]
    harm: str


class Search:
    def __init__(
        self, baseline: Baseline, picks_for: Callable[[str], Sequence[str]], allowances: Allowances, listener: Listener
    ) -> None:
        self.baseline, self._picks_for, self._allowances, self._listener = baseline, picks_for, allowances, listener
        self._searched: dict[Key, Options] = {}  # on top of the present baseline
        self._cured: list[Cured] = []
        self._uncured: dict[Key, Fix] = {}
        self._at_first = {target.key for target in _findings(baseline.replays)}
        changes = baseline.treatment.given.changes
        self._has_change = any(change != Change() for change in changes)
        self._refs = [{document.ref for document in change.apply} for change in changes]
        self._paths = [{d.source.path for d in change.apply if d.source} for change in changes]

    def run(self) -> list[Fix]:
        """A cure may make room for another, so what could not be cured is tried again after each."""
        thorough = False
        while True:
            progressed = self._pass(thorough)
            if thorough and not progressed:
                return [*map(self._in_the_end, self._cured), *self._uncured.values()]
            thorough = not progressed

    def remaining(self) -> list[Finding]:
        return [target.finding for target in _findings(self.baseline.replays) if self._is_at_issue(target)]

    def left_alone(self) -> int:
        ours = {target.finding.key for target in self._targets()}
        last = len(self._refs) - 1
        old = [t.finding for t in _findings(self.baseline.replays) if t.step == last and t.key in self._at_first]
        return sum(finding.severity != "note" and finding.key not in ours for finding in old)

    def _pass(self, thorough: bool) -> bool:
        self._uncured, before = {}, len(self._cured)
        keys, targets = [target.key for target in self._targets()], {t.key: t for t in self._targets()}
        for done, key in enumerate(keys):
            if key not in targets:
                continue
            progress = partial(self._listener.progress, "Trying cures", done, len(keys))
            options = self._options(targets[key], progress, thorough=thorough)
            if options.chosen and options.chosen.result:
                self.baseline, had = options.chosen.result, targets
                self._searched.clear()
                targets = {target.key: target for target in self._targets()}
                self._record(options, [t.finding for k, t in had.items() if k != key and k not in targets])
            elif key in self._at_first:
                self._uncured[key] = _fix(options)
        return len(self._cured) > before

    def _options(self, target: Target, progress: Callable[[], None], *, thorough: bool) -> Options:
        """Unless `thorough`, it gives up as soon as it is plain that nothing will be chosen."""
        progress()
        if target.key not in self._searched:
            picks = self._picks_for(target.finding.object)
            self._searched[target.key] = Options(self.baseline, target, picks, self._allowances, progress)
            self._searched[target.key].search()
        options = self._searched[target.key]
        thorough = thorough and (target.finding.severity != "note" or bool(options.picks))
        if options.chosen or thorough:
            options.search_further(thorough=thorough)
        return options

    def _record(self, options: Options, gone: list[Finding]) -> None:
        assert options.chosen is not None
        left = {target.finding.key for target in _findings(self.baseline.replays) if target.step}
        others = {each.key: each for each in gone if each.key not in left | {options.target.finding.key}}
        fix = replace(_fix(options), also_cures=list(others.values()))
        self._cured.append(Cured(fix, options.chosen.parts, _harm(options.chosen)))

    def _in_the_end(self, cured: Cured) -> Fix:
        """Later cures may have changed how this one turns out."""
        fix, replays = cured.fix, self.baseline.replays
        assert fix.cure is not None
        final = {target.finding.key: target.finding for target in reversed(list(_findings(replays)))}
        effects = [final[each.key] for each in fix.cure.side_effects if each.key in final]
        trade_off = _trade_off([part.candidate for part in cured.parts], cured.harm, outcome(cured.parts, replays))
        return replace(fix, cure=replace(fix.cure, side_effects=effects, trade_off=trade_off))

    def _targets(self) -> list[Target]:
        """The worst first. They include those of the edited files, or a second run would edit more."""
        found = {target.key: target for target in _findings(self.baseline.replays)}
        if self.baseline.treatment.edits_cluster_files:
            found = {t.key: t for t in _findings(self.baseline.written) if t.key not in self._at_first} | found
        uncured = (target for target in found.values() if target.key not in self.baseline.cured)
        ours = (target for target in uncured if self._is_at_issue(target) or self._owns(target))
        return sorted(ours, key=lambda target: (-RANK[target.finding.severity], target.step, target.key[2], target.key))

    def _is_at_issue(self, target: Target) -> bool:
        return bool(target.step and target.finding.new) if self._has_change else not target.step

    def _owns(self, target: Target) -> bool:
        """An old problem in the manifests being applied is theirs to mend, though it does not fail them."""
        finding = target.finding
        in_their_files = finding.source is not None and finding.source.path in self._paths[target.step]
        return finding.object in self._refs[target.step] or in_their_files


def _findings(replays: Sequence[Replay]) -> Iterator[Target]:
    """Each once, from the first seed that has it."""
    seen: set[Key] = set()
    for replay in replays:
        for step, (context, findings) in enumerate(replay.steps):
            for target in (Target(finding, step, context) for finding in findings if not finding.waived):
                if target.key not in seen:
                    seen.add(target.key)
                    yield target


def _fix(options: Options) -> Fix:
    others = sorted((trial for trial in options.trials if trial is not options.chosen), key=lambda trial: trial.loss)
    given, finding = options.baseline.treatment.given, options.target.finding
    return Fix(
        finding=replace(finding, help=given.aimed(finding.help)),
        step=options.target.step,
        cure=_option(options.chosen, given) if options.chosen else None,
        runners_up=[_option(trial, given) for trial in others if not trial.failure and not trial.is_advice],
        advice=[_option(trial, given) for trial in others if not trial.failure and trial.is_advice],
        rejected=[_option(trial, given) for trial in others if trial.failure],
        untried=options.untried,
    )


def _option(trial: Trial, given: GivenInputs) -> Option:
    candidates = trial.candidates
    return Option(
        name=trial.name,
        summary=", and ".join(candidate.summary for candidate in candidates),
        trade_off=trial.outcome if trial.failure else _trade_off(candidates, _harm(trial), trial.outcome),
        offer="advice" if trial.is_advice else "default" if trial.is_default else "on-request",
        simulated=all(candidate.can_be_tried for candidate in candidates),
        failure=trial.failure,
        side_effects=trial.side_effects,
        snippets=[Snippet(title=title, text=given.aimed(text)) for each in candidates for title, text in each.snippets],
    )


def _harm(trial: Trial) -> str:
    return f"it {listed(trial.harms.values())}" if trial.harms else ""


def _trade_off(candidates: Sequence[Candidate], *results: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, (*results, *(candidate.cost for candidate in candidates)))))
