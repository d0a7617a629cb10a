"""Kyverno's mutate rules for pods, and its validate rules that enforce."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import Coverage
from bayplan.kube.document import Document
from bayplan.platforms.declaration import Declaration, Kept, custom_kinds
from bayplan.platforms.kyverno import lookups, redaction
from bayplan.platforms.kyverno.kinds import AUTOGEN
from bayplan.platforms.kyverno.platform import Kyverno


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if not document.kind.endswith("kyverno.io"):
        return {}
    from bayplan.platforms.kyverno.coverage import coverage

    return coverage(cluster, document)


DECLARATION = Declaration(
    "Kyverno",
    hooks=[Kyverno()],
    coverage=_coverage,
    kinds=[
        *custom_kinds("kyverno.io", "ClusterPolicy", namespaced=False, redact=redaction.policy),
        *custom_kinds("kyverno.io", "Policy", redact=redaction.policy),
        *custom_kinds("kyverno.io", "PolicyException"),
        *custom_kinds("policies.kyverno.io", "MutatingPolicy", namespaced=False, redact=redaction.cel_policy),
        *custom_kinds("policies.kyverno.io", "NamespacedMutatingPolicy", redact=redaction.cel_policy),
        *custom_kinds("policies.kyverno.io", "PolicyException", redact=redaction.cel_exception),
    ],
    kept=Kept(trees={"match"}, strings={"policyName", "ruleNames"}),
    annotations=[AUTOGEN],
    usual_config_maps=["kyverno/kyverno"],
    find_config_maps=lookups.config_maps,
    find_annotations=lookups.annotations,
    find_snapshot_gaps=redaction.gaps,
)
