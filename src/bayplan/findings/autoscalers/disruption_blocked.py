from collections.abc import Iterator

from bayplan.findings.autoscalers.node_blocks_scale_down import locate_blocker
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.karpenter.records import Held, Turnover
from bayplan.results.plan import Location
from bayplan.results.words import count, listed

EXPLANATION = """\
A change drifts Karpenter's nodes or deletes their NodePool, and some of them stay. They keep the old settings, and go \
without notice on the day that the obstacle does.

A drifted node stays for `karpenter.sh/do-not-disrupt`, for a PodDisruptionBudget that allows no eviction, and for a \
pod that would fit on no other node, old or new. Such a pod can no longer grow or move either. A static pool needs \
room under `limits.nodes` for one more node. Nothing happens while Karpenter has no ready pod, or while unready nodes \
use up the pool's disruption budget.

It is a note when the pool's disruption budget is 0, since that is a pause that its owner chose.
"""

REMEDIES = {
    "paused": "They are replaced once the budget allows it.",
    "stopped": "Nothing happens until that is mended.",
    "budget": "Repair or delete those nodes, or raise the budget.",
    "limit": "Raise limits.nodes above replicas.",
    "blocker": "Lift that for the rollout, or drain the node yourself.",
    "unfit": "Make the pod and the pool suit each other.",
}


def check(context: Context) -> Iterator[Problem]:
    for turnover in context.log.of(Turnover):
        if turnover.asked or not turnover.held:
            continue
        by_reason: dict[str, list[str]] = {}
        for node, held in sorted(turnover.held.items()):
            by_reason.setdefault(held.text, []).append(node)
        node, first = min(turnover.held.items())
        nodes = count(len(turnover.held), "drifted node" if turnover.action == "replace" else "node")
        yield Problem(
            "note" if first.kind == "paused" else "warning",
            f"nodepool/{turnover.pool}",
            f"Karpenter cannot {turnover.action} {nodes} of NodePool {turnover.pool}: {first.text}",
            pods=len(turnover.held),
            details=[
                *(f"{listed(names)}: {text}" for text, names in by_reason.items() if len(by_reason) > 1),
                *(f"the cause: {cause.text}" for cause in turnover.reasons()),
            ],
            help=REMEDIES[first.kind],
            source=locate_held(context, node, first),
        )


def locate_held(context: Context, node: str, held: Held) -> Location | None:
    return locate_blocker(context, node, held.blocker) if held.blocker else locate(*held.origin)


RULE = Rule("disruption-blocked", "Nodes that Karpenter should replace or remove stay.", EXPLANATION, check)
