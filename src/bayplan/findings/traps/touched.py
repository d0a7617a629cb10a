"""What a step touched, so that a search for traps costs no more than the change."""

from bayplan.cluster.budgets import BUDGET, budgets_of
from bayplan.findings.context import Context
from bayplan.kube.document import Document


def touched_budgets(context: Context) -> list[Document]:
    """Those that the step wrote, and those of the workloads that it touched."""
    cluster = context.cluster
    if not cluster.objects.has(BUDGET):
        return []
    written = (cluster.objects.get(BUDGET, each.ref) for each in context.log.diffs if each.kind == BUDGET)
    classes = {pod.cls for ref in context.log.touched for pod in cluster.pods.of(ref)}
    found = {*filter(None, written), *(budget for cls in classes for budget in budgets_of(cluster, cls))}
    return sorted(found, key=lambda budget: budget.ref)
