from collections.abc import Iterator

from bayplan.findings.autoscalers.disruption_blocked import REMEDIES, locate_held
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.karpenter.records import Turnover

EXPLANATION = """\
A step replaces one of Karpenter's nodes. Karpenter replaces nodes by drift, and leaves this one as it is: the node or \
a pod on it is annotated `karpenter.sh/do-not-disrupt`, a PodDisruptionBudget allows no eviction, or a pod would fit \
on no other node.

Remove the annotation, or let the pod finish. A node that was made with a `terminationGracePeriod` is not held by its \
pods. `kubectl drain` ignores the annotation altogether, and so does `--drain`.
"""


def check(context: Context) -> Iterator[Problem]:
    for turnover in context.log.of(Turnover):
        for node, held in turnover.held.items():
            if turnover.asked and node not in context.log.blocked:
                yield Problem(
                    "error",
                    f"node/{node}",
                    f"Karpenter will not replace {node}: {held.text}",
                    pods=int(bool(held.pod or (held.blocker and held.blocker.pod))),
                    help=REMEDIES[held.kind],
                    source=locate_held(context, node, held),
                )


RULE = Rule("replacement-blocked", "Karpenter will not replace a node.", EXPLANATION, check, event=True)
