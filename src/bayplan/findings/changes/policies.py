"""What a change to a ValidatingAdmissionPolicy, its binding or its parameters amounts to."""

from bayplan.cluster.state import Cluster
from bayplan.controllers.validating.policies import Bound, enforced
from bayplan.kube import cel
from bayplan.kube.admission import BINDING, POLICY, Binding
from bayplan.kube.coverage import ASK_SERVER, NONE, SIMULATED, Effect, unknown
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import make_ref
from bayplan.kube.webhooks import WORKLOAD_RESOURCES

_NOT_JUDGED = {"nodes", "pods/eviction", "pods/binding"}


def effect(cluster: Cluster, diff: Diff, document: Document) -> Effect:
    if diff.action == "delete":
        return SIMULATED
    name = document.name
    if document.kind == BINDING:
        spec = document.view(Binding).spec
        name = spec.policy_name
        if "Deny" in spec.validation_actions and not cluster.objects.get(POLICY, make_ref(POLICY, "", name)):
            return unknown("it may refuse pods, and its policy is not in the input", ASK_SERVER)
    elif not cluster.objects.has(BINDING):
        return unknown("it may refuse pods, and its bindings are not in the input", ASK_SERVER)
    in_force = [each for each in enforced(cluster) if each.document.name == name and each.denies]
    relevant = [each for each in in_force if _resources(each) & WORKLOAD_RESOURCES]
    if gap := next(filter(None, (_gap(cluster, each) for each in relevant)), None):
        return unknown(f"it may refuse pods, and is not run, as it needs {gap}", ASK_SERVER)
    return SIMULATED if relevant else NONE


def is_parameter(cluster: Cluster, document: Document) -> bool:
    return any(_takes(each, document) for each in enforced(cluster))


def _takes(bound: Bound, document: Document) -> bool:
    reference = bound.binding.param_ref
    return reference is not None and bound.param_kind == document.kind and reference.name in ("", document.name)


def _resources(bound: Bound) -> set[str]:
    return {resource for rule in bound.policy.match_constraints.resource_rules for resource in rule.resources}


def _gap(cluster: Cluster, bound: Bound) -> str | None:
    if others := sorted(_resources(bound) & _NOT_JUDGED):
        return f"requests for {others[0]}"
    if bound.param_kind and not any(_takes(bound, each) for each in cluster.objects.all(bound.param_kind)):
        return "parameters that are not in the input"
    return next(filter(None, map(cel.obstacle, bound.policy.expressions)), None)
