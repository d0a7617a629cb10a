"""What a change to one of Kyverno's objects amounts to."""

import re
from contextlib import suppress

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import ASK_SERVER, NONE, SIMULATED, Coverage, Effect, unknown
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.kube.trees import under
from bayplan.platforms.kyverno import catalogue, cel_policy
from bayplan.platforms.kyverno.cel_mutation import Mutator
from bayplan.platforms.kyverno.errors import Unsupported
from bayplan.platforms.kyverno.kinds import CEL_KINDS, POLICY_KINDS
from bayplan.platforms.kyverno.lookups import mentions_placement
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.kyverno.webhook import Webhook

_MADE_FOR_PODS = re.compile("ResourceQuota|LimitRange|PodDisruptionBudget")


def coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind in CEL_KINDS:
        return {"": _of_cel_policy(cluster, document)}
    spec = document.data.get("spec")
    if document.kind not in POLICY_KINDS:
        if _may_affect_pods(document.kind, spec):
            return {"": unknown("it may change which pods are admitted, or what they are given", ASK_SERVER)}
        return {"": NONE}
    entries = catalogue.read([document])
    for entry in entries:
        if entry.bears_on_placement or entry.rule.mutate is None:
            for gap in entry.gaps():
                return {"": unknown(f"rule {entry.rule.name} is left out, for {gap}", ASK_SERVER)}
    generated = as_text(list(under(spec, "generate")))
    if mentions_placement(generated) or _MADE_FOR_PODS.search(generated):
        return {"": unknown("the objects that it generates are not in this plan")}
    return {"": SIMULATED if entries else NONE}


def _may_affect_pods(kind: str, spec: object) -> bool:
    if "ValidatingPolicy" in kind:
        return "Deny" in as_text(value_at(spec, ("validationActions",)) or ["Deny"])
    return kind.startswith("PolicyException") or mentions_placement(spec)


def _of_cel_policy(cluster: Cluster, document: Document) -> Effect:
    (policy,) = cel_policy.read([document])
    if not policy.bears_on_placement:
        return NONE if policy.gap else SIMULATED
    if policy.gap:
        return unknown(f"it is left out, for {policy.gap}", ASK_SERVER)
    if cluster.objects.get(document.kind, document.ref) is None:
        return SIMULATED
    mutator = Mutator(Webhook(cluster))
    for ref, workload in cluster.workloads.items():
        pod = next(iter(cluster.pods.of(ref)), None)
        with suppress(Unsupported):
            if (
                pod
                and workload.id not in cluster.last_applied
                and mutator.would_change(policy, mutator.webhook.api.pod(pod))
            ):
                reason = f"it changes the next pods of {workload.name}, which this step does not create"
                return unknown(reason, f"To see them placed, add --restart {ref}.")
    return SIMULATED
