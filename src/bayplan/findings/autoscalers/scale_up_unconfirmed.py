from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.records import Launched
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
    by_group: dict[str, list[Launched]] = {}
    for record in context.log.records:
        if isinstance(record, Launched) and record.doubt:
            by_group.setdefault(record.group, []).append(record)
    for group, launches in by_group.items():
        kind, _, name = group.partition("/")
        added = sum(len(launch.nodes) for launch in launches)
        owners = listed(owner.rpartition("/")[2] for launch in launches for owner in launch.owners)
        yield Problem(
            "warning",
            group,
            f"the plan needs {launches[0].autoscaler} to add {count(added, 'node')} to {name} for {owners}, "
            f"but {launches[0].doubt}",
            pods=sum(len(context.cluster.pods.on(row)) for row in _rows(context, launches)),
            help=_REMEDIES[kind],
        )


def _rows(context: Context, launches: list[Launched]) -> list[int]:
    rows = context.cluster.nodes.rows
    return [rows[name] for launch in launches for name in launch.nodes if name in rows]


RULE = Rule("scale-up-unconfirmed", "The plan needs new nodes that may not be allowed.", EXPLANATION, check)
