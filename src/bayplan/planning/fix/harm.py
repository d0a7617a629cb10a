"""What a cure does to workloads other than its own. It goes by their pods, whatever the findings say."""

from collections.abc import Container, Iterator

from bayplan.cluster.budgets import budget_status, budgets_of
from bayplan.findings.context import Context
from bayplan.kube.document import Document
from bayplan.results.plan import WorkloadState
from bayplan.results.words import count


def harms(was: Context, now: Context, own: Container[str]) -> dict[str, str]:
    """By workload, in a clause: who is short, down or over a budget in a step with the cure, and not without it."""
    found = dict(_over_budget(was, now))
    for ref, before in was.states.items():
        if (after := now.states.get(ref)) and (harm := _short_or_down(before, after, now)):
            found[ref] = harm
    return {ref: harm for ref, harm in found.items() if ref not in own}


def _short_or_down(before: WorkloadState, after: WorkloadState, now: Context) -> str:
    for had, has in ((before.running, after.running), (before.ready, after.ready)):
        if has < had and after.desired - has > max(before.desired - had, 0):
            return f"leaves {after.ref} with {has} of {count(after.desired, 'pod')}"
    # A lone replica is away whenever it moves, as in any drain. That is a trade-off, and is told as one.
    if after.desired > 1 and before.lowest_available and now.log.lowest_ready.get(after.ref) == 0:
        return f"takes {after.ref} down for a while"
    return ""


def _over_budget(was: Context, now: Context) -> Iterator[tuple[str, str]]:
    without = _overdrawn(was)
    for key, (excess, owners) in _overdrawn(now).items():
        if key not in without or excess > without[key][0]:
            for ref in owners:
                yield ref, f"takes {count(excess, 'pod')} more from {ref} than {key} allows"


def _overdrawn(context: Context) -> dict[str, tuple[int, list[str]]]:
    """For each budget that preemption breaks: by how many pods, and whose. Evictions ask the budget first."""
    cluster = context.cluster
    victims: dict[Document, dict[str, WorkloadState | None]] = {}
    for preemption in context.log.preemptions:
        for pod in preemption.victims:
            for budget in budgets_of(cluster, pod.cls):
                victims.setdefault(budget, {})[pod.cls.owner] = context.states.get(pod.cls.owner)
    found = {}
    for budget, states in victims.items():
        status = budget_status(cluster, budget)
        dip = sum(state.ready - state.lowest_available for state in states.values() if state)
        if (excess := status.needed - (status.healthy - dip)) > 0:
            found[budget.ref] = excess, list(states)
    return found
