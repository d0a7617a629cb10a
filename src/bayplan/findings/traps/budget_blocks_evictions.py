from collections.abc import Iterator

from bayplan.cluster.budgets import BUDGET, budget_spec, covered_pods, status_when_ready
from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.traps.touched import touched_budgets
from bayplan.kube.document import Document
from bayplan.results.words import listed

EXPLANATION = """\
After the step, a PodDisruptionBudget allows no eviction even when all its pods are ready, because it or their \
replica count changed. Nothing breaks now, but no node with one of those pods can be drained, so the next node upgrade \
hangs and no autoscaler removes that node. Percentages round up: `minAvailable: 80%` of 4 pods is 4.

Set `maxUnavailable: 1`, or add a replica.
"""


def check(context: Context) -> Iterator[Problem]:
    before, cluster = context.before, context.cluster
    if before is None:
        return
    for budget in touched_budgets(context):
        old = before.objects.get(BUDGET, budget.ref)
        kept = _kept(cluster, budget)
        if not kept or (old and kept <= _kept(before, old)):
            continue
        spec, status = budget_spec(budget), status_when_ready(cluster, budget)
        if status.expected:
            cause, help_ = (
                f"it needs {status.needed} ready of {status.healthy}",
                "Set maxUnavailable to 1, or add a replica.",
            )
        else:
            cause, help_ = "it cannot tell how many pods there should be", "Give minAvailable as a plain number."
        yield Problem(
            "warning",
            budget.ref,
            f"budget {budget.name} will block every drain of a pod of {listed(sorted(kept))}: {cause}",
            help=help_,
            source=locate(budget, ("spec", "minAvailable" if spec.max_unavailable is None else "maxUnavailable")),
        )


def _kept(cluster: Cluster, budget: Document) -> set[str]:
    """The workloads whose pods it never lets go. A drain skips those of a DaemonSet."""
    if status_when_ready(cluster, budget).allowed:
        return set()
    return {pod.cls.owner for pod in covered_pods(cluster, budget) if not (pod.cls.daemon or pod.terminating)}


RULE = Rule("budget-blocks-evictions", "A budget can never allow an eviction.", EXPLANATION, check, event=True)
