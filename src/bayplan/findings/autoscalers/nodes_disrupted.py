from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.karpenter.records import Turnover
from bayplan.results.words import count, listed

EXPLANATION = """\
Karpenter replaces or removes running nodes because of this change, and their pods restart elsewhere.

Any edit to a NodePool's template, and almost any to its node class, drifts every node that was made from it. An edit \
to `requirements` drifts the nodes that no longer meet them. Drifted nodes are replaced at the pace of the pool's \
disruption budgets, each after its replacement has started.

Deleting a NodePool drains all its nodes at once. No disruption budget applies, and nothing checks first that the pods \
fit elsewhere.
"""

_HELP = {
    "replace": "To choose the moment, first give the pool a disruption budget of 0 nodes for the reason Drifted.",
    "remove": "To move the pods gradually, drain the nodes first.",
}


def check(context: Context) -> Iterator[Problem]:
    for turnover in context.log.of(Turnover):
        if turnover.asked or not turnover.gone:
            continue
        first, *others = turnover.reasons()
        details = [f"also: {cause.text}" for cause in others]
        pace = "all at once" if turnover.at_once >= len(turnover.gone) > 1 else f"{turnover.at_once:,} at a time"
        details.append(f"{pace}: {listed(turnover.gone)}" if len(turnover.gone) > 1 else turnover.gone[0])
        if turnover.forced:
            owners = listed(pod.cls.owner for pod in turnover.forced)
            details.append(f"when the grace period ends, it deletes {count(len(turnover.forced), 'pod')} of {owners}")
        nodes = f"{count(len(turnover.gone), 'node')} of NodePool {turnover.pool}"
        yield Problem(
            "warning" if turnover.pods else "note",
            f"nodepool/{turnover.pool}",
            f"Karpenter {turnover.action}s {nodes} and moves {count(turnover.pods, 'pod')}, because {first.text}",
            pods=turnover.pods,
            details=details,
            help=_HELP[turnover.action] if turnover.pods else "",
            source=locate(*first.origin),
        )


RULE = Rule("nodes-disrupted", "Karpenter replaces or removes nodes.", EXPLANATION, check, event=True)
