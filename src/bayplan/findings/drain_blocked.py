from collections.abc import Iterator

from bayplan.cluster.budgets import budget_spec
from bayplan.controllers.eviction import Denial
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.kinds import qualified_kind
from bayplan.results.words import count, listed
from bayplan.simulation.draining import BudgetKeeper

EXPLANATION = """\
A node never finishes draining, because a PodDisruptionBudget refuses to let one of its pods go. The node stays \
cordoned with those pods on it.

Either the budget leaves no slack even when all is well (`minAvailable` equal to the replicas, or \
`maxUnavailable: 0`), or its slack is used up by pods that are unready or have nowhere to go. An unready pod is \
protected too while the budget is not met, unless `unhealthyPodEvictionPolicy` is `AlwaysAllow`. A pod under two \
budgets cannot be evicted at all.

Add a replica, loosen the budget, or make room for the replacements. An operator undoes edits to a budget of its own, \
so for those the finding says what the operator needs.
"""


def check(context: Context) -> Iterator[Problem]:
    for node, (denials, stuck) in context.log.blocked.items():
        if not denials:
            message = f"{node} is down, so its pods never finish terminating: {listed(pod.name for pod in stuck)}"
            yield Problem("error", f"node/{node}", message, len(stuck), help="Delete the Node instead of draining it.")
            continue
        by_budget: dict[str, list[Denial]] = {}
        for denial in denials:
            by_budget.setdefault(denial.budgets[0].ref, []).append(denial)
        reasons = [_reason(context, each) for each in by_budget.values()]
        budget = denials[0].budgets[0]
        field = "minAvailable" if budget_spec(budget).max_unavailable is None else "maxUnavailable"
        yield Problem(
            "error",
            f"node/{node}",
            f"{node} cannot be drained: {reasons[0]}",
            pods=len(denials),
            details=reasons[1:],
            help=_help(context, denials[0]),
            source=locate(budget, ("spec", field)),
        )


def _reason(context: Context, denials: list[Denial]) -> str:
    pod, budgets, status = denials[0]
    kept = f"{count(len(denials), 'pod')} of {listed(denial.pod.cls.owner for denial in denials)}"
    if len(budgets) > 1:
        return f"budgets {listed(budget.name for budget in budgets)} both cover {kept}, which eviction does not allow"
    if not status.expected:
        return f"budget {budgets[0].name} keeps {kept}, as it cannot tell how many pods there should be"
    state = context.states.get(pod.cls.owner)
    waiting = f", and {count(state.pending, 'replacement')} cannot be placed" if state and state.pending else ""
    return f"budget {budgets[0].name} keeps {kept}: it needs {status.needed} ready and has {status.healthy}{waiting}"


def operators_advice(context: Context, denial: Denial) -> str | None:
    """None unless an operator keeps the budget."""
    for keeper in context.hooks.all(BudgetKeeper):
        if advice := keeper.advise(context.cluster, denial):
            return advice
    owner = denial.budgets[0].obj.metadata.controller
    if owner and "." in qualified_kind(owner.api_version, owner.kind):
        return (
            f"{owner.kind} {owner.name} owns this budget and undoes edits to it. See how its operator allows a drain."
        )
    return None


def _help(context: Context, denial: Denial) -> str:
    state = context.states.get(denial.pod.cls.owner)
    if len(denial.budgets) > 1:
        return "Narrow their selectors so that one covers each pod."
    if advice := operators_advice(context, denial):
        return "Make room for the replacements first." if state and state.pending else advice
    if not denial.status.expected:
        return "For pods with no Deployment or StatefulSet, a budget needs minAvailable as a plain number."
    if not denial.pod.ready:
        return "The pod is not ready anyway: unhealthyPodEvictionPolicy: AlwaysAllow would let it go."
    return (
        "Make room for the replacements first." if state and state.pending else "Add a replica, or loosen the budget."
    )


RULE = Rule("drain-blocked", "A budget stops a drain.", EXPLANATION, check, damage=True, event=True)
