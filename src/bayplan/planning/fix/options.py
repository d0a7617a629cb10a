"""For one finding: try what the cures propose, and choose."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bayplan.cures.catalogue import CURES
from bayplan.cures.cure import Candidate, Case, Loss
from bayplan.planning.fix.allowance import Allowances
from bayplan.planning.fix.trial import Baseline, Part, Target, Trial, attempt, confirm, treated


def is_named(name: str, pick: str) -> bool:
    """To pick a cure is to pick whatever second one it needs."""
    return f"{name}+".startswith(f"{pick}+")


@dataclass
class Options:
    baseline: Baseline
    target: Target
    picks: Sequence[str]  # the names that the user has picked for this object
    allowances: Allowances
    on_trial: Callable[[], None]
    trials: list[Trial] = field(default_factory=list)
    chosen: Trial | None = None
    untried: list[str] = field(default_factory=list)  # the names of candidates for which no trials were left

    def __post_init__(self) -> None:
        self._allowance = self.allowances.cures
        self._begun = set[str]()
        candidates = list(self._proposed(self.target, last_resort=False))
        picked = [each for each in candidates if any(pick.partition("+")[0] == each.name for pick in self.picks)]
        self._only_picked = bool(picked)
        self._eligible = picked or [each for each in candidates if each.is_default]
        self._others = [each for each in candidates if each not in self._eligible]
        self._falling_short: list[Trial] = []

    def search(self) -> None:
        """Try those that could be applied."""
        self._try(self._eligible)
        self._falling_short = [trial for trial in self.trials if trial.in_the_way]
        best = min((trial.loss for trial in self.trials if trial.result and not trial.harms), default=Loss.DROPPED + 1)
        self._follow_up([trial for trial in self._falling_short if trial.loss < best], last_resort=False)
        self._choose(only_picked=self._only_picked)

    def search_further(self, *, thorough: bool) -> None:
        """Then try the rest, which are mostly just told; and if `thorough`, the last resorts."""
        self._allowance = self.allowances.runners_up if self.chosen else self.allowances.last_resorts
        self._try(self._others)
        if thorough and not any(trial.result and (trial.is_default or trial.is_advice) for trial in self.trials):
            self._last_resorts(self._falling_short)
            self._choose(only_picked=self._only_picked)

    def _last_resorts(self, falling_short: Sequence[Trial]) -> None:
        tried = len(self.trials)
        self._try(self._proposed(self.target, last_resort=True))
        self._follow_up([trial for trial in self.trials[tried:] if trial.in_the_way], last_resort=False)
        if not any(trial.result and trial.is_advice for trial in self.trials):
            self._follow_up(falling_short, last_resort=True)

    def _is_picked(self, trial: Trial) -> bool:
        """One that does harm must be named in full."""
        return trial.insisted or (not trial.harms and any(is_named(trial.name, pick) for pick in self.picks))

    def _may_try(self, name: str, trials: int = 1) -> bool:
        if self._allowance.left >= trials or any(name in pick.split("+") for pick in self.picks):
            return True
        if name not in self.untried:
            self.untried.append(name)
        return False

    def _may_search(self, name: str, trials: int) -> bool:
        """A search that is begun is finished, and what it finds is tried."""
        allowed = self._may_try(name, trials)
        if allowed:
            self._begun.add(name)
        return allowed

    def _attempt(self, *parts: Part) -> Trial | None:
        """None if it is left untried."""
        is_free = not all(part.candidate.can_be_tried for part in parts) or self.baseline.known(parts)
        name = parts[-1].candidate.name
        if not (is_free or name in self._begun or self._may_try(name)):
            return None
        self.on_trial()
        trial = attempt(self.baseline, self.target, *parts, picks=self.picks)
        self._allowance.left -= trial.simulations
        return trial

    def _try(self, candidates: Iterable[Candidate]) -> None:
        self.trials += filter(None, (self._attempt(Part(each, self.target.step)) for each in candidates))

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
            if found := next((pair for pair in pairs if pair and pair.result), None):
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

        def works(candidate: Candidate) -> bool:
            trial = self._attempt(*done, Part(candidate, about.step))
            return trial is not None and trial.result is not None

        case = Case(
            finding=about.finding,
            context=about.context,
            documents=treated(self.baseline, done).documents(about.step),
            works=works,
            may_search=self._may_search,
            shared={} if done else self.baseline.shared.setdefault(about.step, {}),
            step=about.step,
        )
        for cure in cures:
            yield from (each for each in cure.propose(case) if all(edit.operations for edit in each.edits))
