"""The Vertical Pod Autoscaler."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.platforms.declaration import Declaration, Kept, custom_kinds
from bayplan.platforms.vertical.autoscaler import VerticalAutoscalers
from bayplan.platforms.vertical.recommendations import KIND, read

_POLICY = "containerName mode minAllowed maxAllowed controlledResources controlledValues"
_APPLYING: Coverage = (
    {"": SIMULATED, "spec": unknown("bayplan does not know what that does to pods")}
    | fields(SIMULATED, "targetRef updatePolicy.updateMode updatePolicy.minReplicas", under="spec")
    | fields(SIMULATED, _POLICY, under="spec.resourcePolicy.containerPolicies")
)


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind != KIND:
        return {}
    if cluster.objects.get(KIND, document.ref) is None:
        return {"": SIMULATED}
    vpa = read(document)
    if vpa.mode == "Off":
        return {"": NONE, "spec.updatePolicy.updateMode": SIMULATED}
    if not value_at(document.data, ("status", "recommendation")):
        help_ = "Start it with updateMode Off, and plan again once it has a recommendation."
        return {"": unknown("it has no recommendation yet, and will resize pods once it has", help_)}
    workload = cluster.workloads.get(cluster.refs.of(vpa.target))
    if workload is None or not workload.traits.simulated:
        return {"": unknown("what it sizes is not in the input, or is of a kind whose pods are not simulated")}
    if vpa.mode == "InPlace":
        return {"": unknown("running pods are not resized in place")}
    return _APPLYING


DECLARATION = Declaration(
    "Vertical Pod Autoscaler",
    hooks=[VerticalAutoscalers()],
    kinds=custom_kinds("autoscaling.k8s.io", "VerticalPodAutoscaler"),
    coverage=_coverage,
    kept=Kept(
        trees={"target", "lowerBound", "upperBound", "minAllowed", "maxAllowed"},
        strings={"updateMode", "containerName", "mode", "controlledResources", "controlledValues"},
    ),
)
