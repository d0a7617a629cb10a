from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.karpenter.controller import unready
from bayplan.platforms.autoscalers.karpenter.pools import node_pools

EXPLANATION = """\
Karpenter can launch no node from this NodePool. Its present nodes keep running, but none is added or replaced.

The pool's node class does not exist, is being deleted or is not Ready; or Karpenter's own controller has no ready \
pod; or the pool has `replicas` and the feature gate `StaticCapacity` is off. A class or a controller that the input \
simply does not show counts as healthy.
"""


def check(context: Context) -> Iterator[Problem]:
    told = set()  # a stopped controller stops every pool
    for pool in node_pools(context.cluster):
        hold = unready(context.cluster, pool)
        if hold and hold.text not in told:
            told.add(hold.text)
            yield Problem(
                "warning", pool.ref, f"Karpenter can launch nothing: {hold.text}", source=locate(*hold.origin)
            )


RULE = Rule("nodepool-not-ready", "Karpenter can launch no node from a NodePool.", EXPLANATION, check)
