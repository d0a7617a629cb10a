"""A step's `expect` block. An unknown key is an error, so that an expectation cannot silently check nothing."""

from dataclasses import dataclass, field

from bayplan.inputs.fields import Field
from bayplan.kube.kinds import parse_ref
from bayplan.kube.selectors import parse_selector
from bayplan.kube.spelling import advice, quoted

Count = int | tuple[int, int]  # exactly, or from and to

_WORKLOAD_COUNTS = (
    "desired",
    "running",
    "pending",
    "withoutIP",
    "notStarted",
    "notCreated",
    "lowestAvailable",
    "created",
    "deleted",
)
_ROLLOUTS = ("complete", "stalled")
_MACHINE_FIELDS = ("create", "replace", "delete", "blocked")


@dataclass(frozen=True)
class WorkloadExpect:
    fields: dict[str, int | str | tuple[int, int]] = field(default_factory=dict)  # by their names in the plan's JSON
    placed: dict[str, Count] = field(default_factory=dict)  # running pods, by node selector


@dataclass(frozen=True)
class Expect:
    workloads: dict[str, WorkloadExpect] = field(default_factory=dict)
    drained: dict[str, bool] = field(default_factory=dict)
    machines: dict[str, dict[str, int | bool | tuple[int, int]]] = field(default_factory=dict)
    findings: tuple[str, ...] = ()
    no_findings: tuple[str, ...] = ()


def read_expect(written: Field) -> Expect:
    parts = written.members(("workloads", "drained", "machines", "findings", "noFindings"))

    def part(name: str) -> Field:
        return parts.get(name, Field(None, None))

    workloads: dict[str, WorkloadExpect] = {}
    for workload in part("workloads").members().values():
        ref = workload.key().parse(parse_ref)
        if ref in workloads:
            raise workload.error(f"{ref} is listed twice")
        workloads[ref] = _workload(workload)
    return Expect(
        workloads=workloads,
        drained={node: flag.flag() for node, flag in part("drained").members().items()},
        machines={name: _machines(group) for name, group in part("machines").members().items()},
        findings=tuple(code.parse(str) for code in part("findings").items()),
        no_findings=tuple(code.parse(str) for code in part("noFindings").items()),
    )


def _workload(written: Field) -> WorkloadExpect:
    parts = written.members((*_WORKLOAD_COUNTS, "rollout", "placed"))
    if not parts:
        raise written.error("expects nothing; give a count such as running: 3")
    expect = WorkloadExpect()
    for name, part in parts.items():
        if name == "placed":
            for selector, count in part.members().items():
                count.key().parse(parse_selector)
                expect.placed[selector] = count.count_or_range()
        else:
            expect.fields[name] = part.parse(_rollout) if name == "rollout" else part.count_or_range()
    return expect


def _rollout(text: str) -> str:
    if text not in _ROLLOUTS:
        raise ValueError(f"{quoted(text)} is not a rollout state; {advice(text, _ROLLOUTS)}")
    return text


def _machines(written: Field) -> dict[str, int | bool | tuple[int, int]]:
    parts = written.members(_MACHINE_FIELDS)
    return {name: part.flag() if name == "blocked" else part.count_or_range() for name, part in parts.items()}
