"""The page's words: all that it can say without its scripts."""

from typing import NamedTuple

from bayplan.report import money, outline
from bayplan.report.changes import WorkloadChange, drains, machine_change, pool_changes, workload_changes
from bayplan.results.cost import HOURS_A_MONTH
from bayplan.results.disruption import Disruption
from bayplan.results.fix import Fix
from bayplan.results.picture import Picture
from bayplan.results.plan import RANK, Finding, ObjectChange, Plan, State
from bayplan.results.words import count, listed

_MOST_CAUSES = 6


class Verdict(NamedTuple):
    tone: str  # a severity, or `fine`
    headline: str
    detail: str


class Entry(NamedTuple):
    number: int  # among the state's findings
    finding: Finding
    fix: Fix | None


class StepView(NamedTuple):
    """One state of the plan."""

    name: str
    state: State
    tone: str
    outcome: str
    sections: dict[str, list[Entry]]  # findings, by heading
    cured: list[Finding]
    node_changes: list[tuple[str, list[str]]]  # each with its causes
    workload_changes: list[WorkloadChange]
    no_moves: str
    unsimulated: list[ObjectChange]
    harmless: list[str]  # the changed objects that have no effect on placement


def verdict(plan: Plan) -> Verdict:
    last = (plan.steps or [plan.start])[-1]
    subject = {0: "The cluster has", 1: "This change brings"}.get(
        len(plan.steps), f"These {len(plan.steps)} steps bring"
    )
    running = sum(workload.running for workload in last.workloads)
    stuck = sum(each.pending + each.without_ip + each.not_started + each.not_created for each in last.workloads)
    detail = f"{count(running, 'pod')} running, {f'{stuck:,}' if stuck else 'none'} stuck; {_nodes(last)}{_cost(last)}."
    when = "In the end" if plan.steps else "No change was given"
    return Verdict(
        _tone(plan.at_issue()),
        f"{subject} {outline.verdict(plan)}",
        f"{outline.disruption(plan)} {when}: {detail}".lstrip(),
    )


def step_views(picture: Picture) -> list[StepView]:
    plan, made = picture.plan, []
    states = [plan.start, *plan.steps]
    for number, state in enumerate(states):
        before = states[number - 1] if number else None
        at_issue = [finding for finding in state.findings if not finding.waived and (finding.new or not before)]
        made.append(
            StepView(
                name=_name(number, len(plan.steps)),
                state=state,
                tone=_tone(at_issue),
                outcome=outline.outcome(at_issue, [state] if before else []),
                sections=_sections(state, _fixes_up_to(number, picture.fixes or []), first=before is None),
                cured=outline.cured(before, state) if before else [],
                node_changes=_node_changes(before, state),
                workload_changes=workload_changes(before, state, plan.node_pools),
                no_moves=f"{outline.no_moves(state).capitalize()}.",
                unsimulated=outline.with_effect("unknown", state),
                harmless=[change.object for change in outline.with_effect("none", state)],
            )
        )
    return made


def opening(views: list[StepView]) -> int:
    """The step to show first: the earliest with a new error, failing that with a new warning, or else the last."""
    bad = (n for tone in ("error", "warning") for n, view in enumerate(views) if n and view.tone == tone)
    return next(bad, len(views) - 1)


def _nodes(state: State) -> str:
    """`300 nodes, of which 100 cordoned`"""
    idle = {"cordoned": sum(pool.cordoned for pool in state.pools), "down": sum(pool.down for pool in state.pools)}
    nodes = count(sum(pool.nodes for pool in state.pools), "node")
    some = listed(f"{number:,} {word}" for word, number in idle.items() if number)
    return f"{nodes}, of which {some}" if some else nodes


def _cost(state: State) -> str:
    if state.cost is None:
        return ""
    return f"; {money.dollars(state.cost.hourly * HOURS_A_MONTH)} a month{money.apart_from(state.cost.unpriced)}"


def _name(number: int, steps: int) -> str:
    if not number:
        return "Before" if steps else "Now"
    return "After" if steps == 1 else f"Step {number}"


def _tone(findings: list[Finding]) -> str:
    return max((finding.severity for finding in findings), key=RANK.__getitem__, default="fine")


def _fixes_up_to(step: int, fixes: list[Fix]) -> dict[tuple[str, str], Fix]:
    """By code and object. A finding that lasts keeps the fix of the step in which it arose."""
    so_far = sorted((fix for fix in fixes if fix.step <= step), key=lambda fix: fix.step)
    return {each.key: fix for fix in so_far for each in (*fix.also_cures, fix.finding)}


def _sections(state: State, fixes: dict[tuple[str, str], Fix], *, first: bool) -> dict[str, list[Entry]]:
    sections: dict[str, list[Entry]] = {}
    for number, finding in enumerate(state.findings):
        heading = "Problems" if first else "New problems" if finding.new else "There before"
        entry = Entry(number, finding, fixes.get(finding.key))
        sections.setdefault("Waived" if finding.waived else heading, []).append(entry)
    return sections


def _node_changes(before: State | None, after: State) -> list[tuple[str, list[str]]]:
    machines = [
        (f"machines {group.group}: {text}{', blocked' if group.blocked else ''}", group.causes)
        for group in after.machines
        if (text := machine_change(group))
    ]
    pools = [f"pool {name}: {text}" for name, text in pool_changes(before, after)]
    cost = [money.cost_line(after.cost_change)] if after.cost_change else []
    drained = [f"{outcome}, {count(len(names), 'node')}: {listed(names)}" for outcome, names in drains(after).items()]
    disruptions = [_disruption(each) for each in after.disruptions]
    return machines + disruptions + [(line, []) for line in pools + cost + drained]


def _disruption(it: Disruption) -> tuple[str, list[str]]:
    parts = []
    if it.nodes:
        parts.append(f"{it.action}s {count(len(it.nodes), 'node')}, {it.at_once:,} at a time")
        parts.append(f"moves {count(it.pods, 'pod')}")
    if it.blocked:
        parts.append(f"cannot {it.action} {count(len(it.blocked), 'node')}")
    return f"pool {it.pool}: {'; '.join(parts)}", [*it.causes, *dict.fromkeys(it.blocked.values())][:_MOST_CAUSES]
