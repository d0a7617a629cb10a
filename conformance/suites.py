"""The kinds of comparison, with their sizes and targets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance import sampling
from conformance.admission import compare as admission_compare
from conformance.admission import record as admission_record
from conformance.applies import compare as applies_compare
from conformance.applies import record as applies_record
from conformance.decisions import compare as decisions_compare
from conformance.decisions import record as decisions_record
from conformance.harness import Json
from conformance.outcomes import compare as outcomes_compare
from conformance.outcomes import record as outcomes_record
from conformance.verdicts import Verdict


@dataclass(frozen=True)
class Suite:
    record: Callable[[Sequence[int]], Iterator[Json]]  # one recording for each seed
    judge: Callable[[Json, Path], list[Verdict]]  # writes bayplan's input files into the folder
    slice_seeds: int
    full_seeds: int
    target_percent: int = 100
    look_again: Callable[[Sequence[Json]], Iterator[Json]] | None = None  # for recordings that bayplan disagrees with


SUITES = {
    "decisions": Suite(decisions_record.record, decisions_compare.judge, 6, 120),
    "sampling": Suite(sampling.record, sampling.judge, 1, 12),
    "outcomes": Suite(outcomes_record.record, outcomes_compare.judge, 12, 220, 99, outcomes_record.look_again),
    "applies": Suite(applies_record.record, applies_compare.judge, 1, 30),
    "admission": Suite(admission_record.record, admission_compare.judge, 12, 160),
}


@dataclass(frozen=True)
class Tally:
    verdicts: Sequence[Verdict]

    @property
    def judged(self) -> int:
        return sum(verdict.compared > 0 for verdict in self.verdicts)

    @property
    def agreed(self) -> int:
        return self.judged - sum(bool(verdict.problems) for verdict in self.verdicts)

    def meets(self, percent: int) -> bool:
        return self.judged > 0 and 100 * self.agreed >= percent * self.judged

    def left_out(self) -> str:
        values = sum(verdict.left_out for verdict in self.verdicts)
        total = values + sum(verdict.compared for verdict in self.verdicts)
        cases = len(self.verdicts) - self.judged
        notes = (values and f"{values} of {total} values varied", cases and f"{cases} never settled")
        return ", ".join(note for note in notes if note)
