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
_A_LINE = 6


def check(context: Context) -> Iterator[Problem]:
    for review in scale_down_reviews(context):
        names = sorted(review.removable)
        details = []
        for why, nodes in review.staying.items():
            details += [f"{listed(some, _A_LINE)} {agree(len(some), 'stays', 'stay')}: {why}" for some in _lines(nodes)]
        if names:
            message = f"{review.autoscaler} can remove {count(len(names), 'underused node')}"
            if len(names) <= _A_LINE:
                message += f": {listed(names, _A_LINE)}"
        elif details:
            message = f"{review.autoscaler} removes no node, as {details.pop(0)}"
        else:
            continue
        if groups := review.unknown_minimum:
            details.append(f"it may remove fewer: the input gives no minimum size for {listed(groups)}")
        if names and BUDGET in context.cluster.unlisted:
            details.append("it may remove fewer: the input has no PodDisruptionBudgets")
        if len(names) > _A_LINE:
            details += [f"{listed(some, _A_LINE)} can go" for some in _lines(names)]
        yield Problem("note", f"autoscaler/{review.autoscaler.lower()}", message, pods=len(names), details=details)


def _lines(names: list[str]) -> list[list[str]]:
    """A report may leave out details, but the finding itself names every node."""
    return [names[start : start + _A_LINE] for start in range(0, len(names), _A_LINE)]


RULE = Rule("underused-nodes", "Which underused nodes an autoscaler can remove.", EXPLANATION, check)
