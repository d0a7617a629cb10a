from collections.abc import Iterator

from bayplan.cluster.budgets import budgets_of, covered_pods
from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.traps.touched import touched_budgets
from bayplan.kube.document import Document
from bayplan.results.words import listed

EXPLANATION = """\
After the step, two PodDisruptionBudgets select the same pod. The Eviction API refuses such a pod whatever the budgets \
allow, so the next drain of its node fails.

Narrow the selectors, or delete one of the budgets.
"""


def check(context: Context) -> Iterator[Problem]:
    before, cluster = context.before, context.cluster
    if before is None:
        return
    for ref in sorted({pod.cls.owner for budget in touched_budgets(context) for pod in covered_pods(cluster, budget)}):
        budgets = overlapping(cluster, ref)
        if len(budgets) > len(overlapping(before, ref)):
            written = [budget for budget in budgets if budget.id in context.log.diffs] or budgets
            yield Problem(
                "warning",
                ref,
                f"budgets {listed(budget.name for budget in budgets)} cover the same pods of {ref}, "
                "so no drain can evict them",
                help="Narrow their selectors so that one covers each pod.",
                source=locate(written[0], ("spec", "selector")),
            )


def overlapping(cluster: Cluster, ref: str) -> list[Document]:
    classes = dict.fromkeys(pod.cls for pod in cluster.pods.of(ref) if not (pod.cls.daemon or pod.terminating))
    most = max((budgets_of(cluster, cls) for cls in classes), key=len, default=[])
    return most if len(most) > 1 else []


RULE = Rule("budgets-overlap", "Two budgets cover one pod.", EXPLANATION, check, event=True)
