"""Karpenter, and EKS Auto Mode, which is Karpenter run by AWS."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.platforms.autoscalers.karpenter import controller
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, CLAIM, EC2_CLASS, POOL
from bayplan.platforms.autoscalers.karpenter.hooks import KarpenterHooks
from bayplan.platforms.declaration import ApiKind, Declaration, Kept, custom_kinds
from bayplan.platforms.programs import Program

_UNREAD = unknown("Karpenter may launch other nodes because of it, or replace the present ones")
_COVERAGE: dict[str, Coverage] = {
    POOL: {"": SIMULATED, "spec": _UNREAD}
    | fields(SIMULATED, "template limits weight replicas", under="spec")
    | fields(SIMULATED, "budgets consolidationPolicy consolidateAfter", under="spec.disruption")
    | {"spec.disruption.expireAfter": NONE},  # v1beta1's, which drifts nothing
    # Every other field is hashed or selects something, so a change to it is drift.
    EC2_CLASS: {"": SIMULATED, "spec.ipPrefixCount": NONE},
    AUTO_CLASS: {"": SIMULATED},
}


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind == CLAIM and not cluster.objects.get(CLAIM, document.ref):  # it was deleted
        return {"": SIMULATED}
    if document.kind.endswith((".karpenter.sh", ".karpenter.k8s.aws")) or document.kind == AUTO_CLASS:
        return _COVERAGE.get(document.kind, {"": _UNREAD})
    return {}


DECLARATION = Declaration(
    "Karpenter and EKS Auto Mode",
    hooks=[KarpenterHooks()],
    coverage=_coverage,
    kinds=[
        *custom_kinds("karpenter.sh", "NodePool", "NodeClaim", namespaced=False),
        *custom_kinds("karpenter.k8s.aws", "EC2NodeClass", namespaced=False),
        ApiKind("eks.amazonaws.com", "NodeClass", "nodeclasses", namespaced=False),
    ],
    kept=Kept(
        trees={"startupTaints", "requirements", "kubeReserved", "systemReserved", "evictionHard", "disruption"}
        | {"capacity", "allocatable", "ephemeralStorage", "nodeClassRef"},
        strings={"terminationGracePeriod", "expireAfter", "zone", "zoneID", "volumeSize", "deviceName"}
        | {"id", "alias", "amiFamily", "instanceStorePolicy", "nodeName", "providerID", "imageID"}
        | {"availabilityZone", "instanceType", "reservationType", "state"},
    ),
    annotations=["karpenter.sh/do-not-disrupt", "karpenter.sh/nodepool-hash*"],
    programs=[Program(controller.is_controller, variables=controller.VARIABLES)],
)
