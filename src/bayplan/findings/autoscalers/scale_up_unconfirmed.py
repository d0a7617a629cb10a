from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.records import launched
from bayplan.results.words import count, listed

EXPLANATION = """\
The plan counts on an autoscaler adding nodes, but the input does not show that it may. If the group is at its \
maximum, or is not autoscaled at all, the pods stay Pending.

Add the bounds to the input: the ConfigMap `cluster-autoscaler-status`, a NodeGroup with `maxCount`, an eksctl or \
kOps file, or Karpenter's NodePools.
"""

_REMEDIES = {
    "nodegroup": "Give its NodeGroup a maxCount, or add to the input: "
    "kubectl -n kube-system get configmap cluster-autoscaler-status -o yaml",
    "nodepool": "Add to the input: kubectl get nodepools.karpenter.sh -o yaml",
}


def check(context: Context) -> Iterator[Problem]:
    for each in launched(context.cluster).values():
        if each.doubt:
            kind, _, name = each.group.partition("/")
            needed = (
                f"{count(len(each.nodes), 'node')} to {name} for {listed(o.rpartition('/')[2] for o in each.owners)}"
            )
            message = f"the plan needs {each.autoscaler} to add {needed}, but {each.doubt}"
            yield Problem("warning", each.group, message, pods=each.pods, help=_REMEDIES[kind])


RULE = Rule(
    "scale-up-unconfirmed", "The plan needs new nodes that may not be allowed.", EXPLANATION, check, damage=True
)
