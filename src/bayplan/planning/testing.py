"""Do these scenarios still meet their expectations?"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from bayplan import inputs
from bayplan.cluster.state import Cluster
from bayplan.findings.rules import CODES
from bayplan.inputs import Expect, WorkloadExpect
from bayplan.kube.document import InputError
from bayplan.kube.selectors import parse_selector
from bayplan.kube.well_known import pool_of
from bayplan.planning import variation
from bayplan.planning.inputs import Listener
from bayplan.planning.plan import plan_once, seeds_from
from bayplan.planning.stages import load
from bayplan.platforms import READERS
from bayplan.results.plan import State, WorkloadState
from bayplan.results.tests import Failure, ScenarioResult, TestReport
from bayplan.simulation.steps import did_you_mean


def test(
    paths: Iterable[str | os.PathLike[str]], *, seed: int = 0, runs: int = 1, listener: Listener | None = None
) -> TestReport:
    """Run the scenarios in these files and folders. With several runs, every one must meet every expectation."""
    seeds, results = seeds_from(seed, runs), []
    for path in paths:
        files = inputs.find_scenarios(path)
        if not files:
            raise InputError("this folder holds no Scenario files", os.fspath(path))
        for file in files:
            name = file.relative_to(path).as_posix() if Path(path).is_dir() else file.name
            results.append(_run(file, name, seeds, listener or Listener()))
    return TestReport(scenarios=results)


test.__test__ = False  # type: ignore[attr-defined]  # not for pytest to collect


def _run(file: Path, name: str, seeds: range, listener: Listener) -> ScenarioResult:
    scenario = inputs.read_scenario(file, readers=READERS, warn=listener.warn)
    for step in scenario.steps:
        for code in sorted({*step.expect.findings, *step.expect.no_findings}.difference(CODES)):
            raise InputError(f"{code} is not a finding code{did_you_mean(code, CODES)}", str(file), step.line)
    changes = [step.change for step in scenario.steps]
    given = load(scenario.cluster, changes)
    plans = []
    for seed in seeds:
        plan, stages = plan_once(given, changes, seed, pool_of, listener)
        plans.append(plan)
        suffix = f" (seed {seed})" if len(seeds) > 1 else ""
        outcomes = [
            Failure(step=number, line=step.line, message=problem + suffix) if problem else None
            for number, (step, state, stage) in enumerate(zip(scenario.steps, plan.steps, stages[1:], strict=True), 1)
            for problem in _compare(step.expect, state, stage.cluster)
        ]
        if any(outcomes):
            break
    if not outcomes:
        listener.warn(f"{file}: has no expect block, so it checks nothing")
    plan = variation.combine(plans) if len(plans) > 1 else plans[0]
    for waiver in plan.unused_waivers:
        listener.warn(f"scenario {scenario.name}: {waiver}")
    failures = list(filter(None, outcomes))
    return ScenarioResult(
        name=scenario.name,
        file=name,
        checks=len(outcomes),
        passed=not failures,
        failures=failures,
        waived=plan.waived(),
    )


def _compare(expect: Expect, state: State, cluster: Cluster) -> Iterator[str | None]:
    """One item for each thing expected: what is wrong with it, or None."""
    workloads = {workload.ref: workload for workload in state.workloads}
    for typed, wanted in expect.workloads.items():
        ref = cluster.refs.printed(typed)
        if ref in workloads:
            yield from _compare_workload(wanted, workloads[ref], cluster)
        else:
            yield f"{ref} does not exist{did_you_mean(ref, workloads)}"
    yield from _compare_fields("drained", expect.drained, state.drained)
    groups = {group.group: msgspec.to_builtins(group) for group in state.machines}
    for name, fields in expect.machines.items():
        yield from _compare_fields(f"machines {name}", fields, groups.get(name, {}))
    found = {finding.code for finding in state.findings}
    for code in expect.findings:
        yield None if code in found else f"expected the finding {code}, got {', '.join(sorted(found)) or 'none'}"
    unwaived = {finding.code: finding for finding in reversed(state.findings) if not finding.waived}
    for code in expect.no_findings:
        yield f"unexpected finding {code}: {unwaived[code].message}" if code in unwaived else None


def _compare_workload(wanted: WorkloadExpect, state: WorkloadState, cluster: Cluster) -> Iterator[str | None]:
    yield from _compare_fields(state.ref, wanted.fields, msgspec.to_builtins(state))
    placed = {
        text: sum(
            state.nodes.get(name, 0) for name in cluster.nodes.names(cluster.nodes.matching(parse_selector(text)))
        )
        for text in wanted.placed
    }
    yield from _compare_fields(f"{state.ref} placed on", wanted.placed, placed)


def _compare_fields(subject: str, wanted: Mapping[str, object], got: Mapping[str, object]) -> Iterator[str | None]:
    for name, want in wanted.items():
        have = got.get(name)
        if isinstance(want, tuple):
            met, text = isinstance(have, int) and want[0] <= have <= want[1], f"{want[0]} to {want[1]}"
        else:
            met, text = have == want, _show(want)
        yield None if met else f"{subject} {name}: expected {text}, got {_show(have)}"


def _show(value: object) -> str:
    return "nothing" if value is None else str(value).lower()
