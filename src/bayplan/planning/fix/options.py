"""For one finding: try what the cures propose, and choose."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bayplan.cures.catalogue import CURES
from bayplan.cures.cure import Candidate, Case, Loss
from bayplan.planning.fix.trial import Baseline, Part, Target, Trial, attempt, confirm, treated


def is_named(name: str, pick: str) -> bool:
    """To pick a cure is to pick whatever second one it needs."""
    return f"{name}+".startswith(f"{pick}+")


@dataclass
class Options:
    baseline: Baseline
    target: Target
    picks: Sequence[str]  # the names that the user has picked for this object
    trials: list[Trial] = field(default_factory=list)
    chosen: Trial | None = None

    def search(self, *, thorough: bool) -> None:
        """Unless `thorough`, it gives up as soon as it is plain that nothing will be chosen."""
        candidates = list(self._proposed(self.target, last_resort=False))
        picked = [each for each in candidates if any(pick.partition("+")[0] == each.name for pick in self.picks)]
        eligible = picked or [each for each in candidates if each.is_default]
        self._try(eligible)
        falling_short = [trial for trial in self.trials if trial.in_the_way]
        best = min((trial.loss for trial in self.trials if trial.result and not trial.harms), default=Loss.DROPPED + 1)
        self._follow_up([trial for trial in falling_short if trial.loss < best], last_resort=False)
        self._choose(only_picked=bool(picked))
        if self.chosen or thorough:
            self._try(each for each in candidates if each not in eligible)
        if thorough and not any(trial.result and (trial.is_default or trial.is_advice) for trial in self.trials):
            self._last_resorts(falling_short)
            self._choose(only_picked=bool(picked))

    def _last_resorts(self, falling_short: Sequence[Trial]) -> None:
        tried = len(self.trials)
        self._try(self._proposed(self.target, last_resort=True))
        self._follow_up([trial for trial in self.trials[tried:] if trial.in_the_way], last_resort=False)
        if not any(trial.result and trial.is_advice for trial in self.trials):
            self._follow_up(falling_short, last_resort=True)

    def _is_picked(self, trial: Trial) -> bool:
        """One that does harm must be named in full."""
        return trial.insisted or (not trial.harms and any(is_named(trial.name, pick) for pick in self.picks))

    def _attempt(self, *parts: Part) -> Trial:
        return attempt(self.baseline, self.target, *parts, picks=self.picks)

    def _try(self, candidates: Iterable[Candidate]) -> None:
        self.trials += [self._attempt(Part(each, self.target.step)) for each in candidates]

    def _follow_up(self, trials: Sequence[Trial], *, last_resort: bool) -> None:
        """One edit may need a second: a new selector, say, and a strategy that can roll it out."""
        for first in trials:
            assert first.in_the_way is not None
            seconds = self._proposed(first.in_the_way, *first.parts, last_resort=last_resort)
            pairs = (
                self._attempt(*first.parts, Part(second, first.in_the_way.step))
                for second in sorted(seconds, key=lambda each: each.loss)
                if second.can_be_tried and (second.is_default or second.offer == "advice")
            )
            if found := next((pair for pair in pairs if pair.result), None):
                self.trials.append(found)
                if last_resort:
                    return

    def _choose(self, *, only_picked: bool) -> None:
        working = sorted((t for t in self.trials if t.result and not t.is_advice), key=lambda trial: trial.loss)
        only_picked = only_picked or any(map(self._is_picked, working))

        def is_allowed(trial: Trial) -> bool:
            return self._is_picked(trial) if only_picked else trial.is_default

        # Confirming may bring harm to light, so it is asked again.
        confirmed = (t for t in working if is_allowed(t) and confirm(t, self.baseline, self.target) and is_allowed(t))
        self.chosen = self.chosen or next(confirmed, None)

    def _proposed(self, about: Target, *done: Part, last_resort: bool) -> Iterator[Candidate]:
        cures = [cure for cure in CURES if cure.is_for(about.finding) and cure.last_resort == last_resort]
        if not cures:
            return
        documents = treated(self.baseline, done).documents(about.step)
        works = self._tester(about, done)
        case = Case(finding=about.finding, context=about.context, documents=documents, works=works, step=about.step)
        for cure in cures:
            yield from (each for each in cure.propose(case) if all(edit.operations for edit in each.edits))

    def _tester(self, about: Target, done: Sequence[Part]) -> Callable[[Candidate], bool]:
        return lambda each: self._attempt(*done, Part(each, about.step)).result is not None
