"""The validating plugins, in the API server's order. What depends on the moment is left to `Manager`."""

from collections.abc import Callable, Sequence

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers import limit_range, quota
from bayplan.controllers.validating import policies
from bayplan.controllers.validating.request import Request, to_create_pod
from bayplan.kube import pod_security
from bayplan.kube.kinds import object_id
from bayplan.kube.workloads import WorkloadObject

Validator = Callable[[Cluster, Request], Refused | None]


def of_pod(cluster: Cluster, workload: Workload, cls: PodClass, validators: Sequence[Validator]) -> Refused | None:
    if runs_unseen(cluster, workload):
        return None
    request = to_create_pod(cluster, workload, cls)
    return (
        limit_range.violation(cluster, cls.namespace, cls.spec)
        or _missing_account(cluster, cls)
        or _pod_security(cluster, request, cls.owner)
        or of_request(cluster, request, validators)
        or quota.refusal(cluster, cls)
    )


def of_request(cluster: Cluster, request: Request, validators: Sequence[Validator]) -> Refused | None:
    refusals = (validate(cluster, request) for validate in (policies.refusal, *validators))
    return next(filter(None, refusals), None)


def runs_unseen(cluster: Cluster, workload: Workload) -> bool:
    """At the start, the pods made for such a workload stand in for live ones, which were admitted long ago."""
    if cluster.now or cluster.pods.of(workload.ref) or workload.document is None:
        return False
    obj = workload.document.obj
    return isinstance(obj, WorkloadObject) and bool(obj.status.replicas or obj.status.current_number_scheduled)


def _missing_account(cluster: Cluster, cls: PodClass) -> Refused | None:
    name = cls.spec.account
    if name == "default" or not cluster.lacks(object_id("ServiceAccount", cls.namespace, name)):
        return None
    return Refused(
        f"no ServiceAccount named {name} exists in namespace {cls.namespace}",
        field=("serviceAccountName",),
        help="Add the ServiceAccount to the change, or name one that exists.",
    )


def _pod_security(cluster: Cluster, request: Request, owner: str) -> Refused | None:
    labels = cluster.namespace_labels(request.namespace)
    level = labels.get(pod_security.ENFORCE, "privileged")
    if level == "privileged":
        return None
    if request.object is None:
        cluster.note(owner, f"its pods are taken to meet Pod Security {level}, as the input shows none of them in full")
        return None
    found = pod_security.violations(request.object, level, labels.get(f"{pod_security.ENFORCE}-version", "latest"))
    if not found:
        return None
    return Refused(
        f"namespace {request.namespace} enforces Pod Security {level}, which forbids: {pod_security.describe(found)}",
        field=found[0].field,
        help=f"Make the pod comply, or lower the namespace's label {pod_security.ENFORCE}.",
    )
