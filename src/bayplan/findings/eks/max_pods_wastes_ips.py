from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.eks.max_pods import locate_setting, misfits, remedy
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import agree, count

EXPLANATION = """\
A node runs out of pod slots while it still has addresses. Usually prefix delegation was turned on and max-pods left \
as it was, or the node runs more hostNetwork DaemonSets than the two that the default allows for.

It matters only if pod slots run out before CPU and memory do. The figure given stays within AWS's recommended cap: \
110 pods, or 250 above 30 vCPUs. A gain of up to two pods, or a tenth, is not reported.
"""


def check(context: Context) -> Iterator[Problem]:
    for ref, rows, fit in misfits(context):
        if fit.right - fit.max_pods > max(2, fit.max_pods // 10):
            node, many = context.cluster.nodes[rows[0]], len(rows)
            message = (
                f"{context.name_nodes(rows)} {agree(many, 'has', 'each have')} {fit.supply} but max-pods "
                f"{fit.max_pods:,}, and could take {count(fit.right - fit.max_pods, 'more pod')}"
            )
            yield Problem("note", ref, message, help=remedy(context, node, fit), source=locate_setting(context, node))


RULE = Rule("max-pods-wastes-ips", "A node's max-pods leaves IP addresses unused.", EXPLANATION, check)
