from collections.abc import Iterator

from bayplan.cluster.budgets import BUDGET
from bayplan.findings.autoscalers.review import scale_down_reviews
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
A node autoscaler can remove these nodes, all of them together: their pods may be evicted and fit on the nodes that \
stay. The plan does not carry that out, so its counts still include them.

The finding also lists underused nodes that stay through no pod's fault, such as for a group's minimum size. Those \
that a pod keeps are reported as `node-blocks-scale-down`.
"""


def check(context: Context) -> Iterator[Problem]:
    for review in scale_down_reviews(context):
        names = sorted(review.removable)
        details = [
            f"{listed(nodes)} {agree(len(nodes), 'stays', 'stay')}: {why}" for why, nodes in review.staying.items()
        ]
        if names:
            message = f"{review.autoscaler} can remove {count(len(names), 'underused node')}: {listed(names, 5)}"
        elif details:
            message = f"{review.autoscaler} removes no node, as {details.pop(0)}"
        else:
            continue
        if groups := review.unknown_minimum:
            details.append(f"it may remove fewer: the input gives no minimum size for {listed(groups)}")
        if names and BUDGET in context.cluster.unlisted:
            details.append("it may remove fewer: the input has no PodDisruptionBudgets")
        yield Problem("note", f"autoscaler/{review.autoscaler.lower()}", message, pods=len(names), details=details)


RULE = Rule("underused-nodes", "Which underused nodes an autoscaler can remove.", EXPLANATION, check)
