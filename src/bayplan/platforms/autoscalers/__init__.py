"""Node autoscalers: cluster-autoscaler and Karpenter."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage, unknown
from bayplan.kube.document import Document
from bayplan.kube.pod import Container, PodSpec
from bayplan.platforms.autoscalers.expanders import PRIORITIES
from bayplan.platforms.autoscalers.platform import NodeAutoscalers, has_node_autoscaler
from bayplan.platforms.autoscalers.settings import STATUS, runs_autoscaler
from bayplan.platforms.declaration import ConfigMapKeys, Declaration, Documents, Kept, custom_kinds
from bayplan.platforms.programs import SYSTEM, Program, flag_value, pod_specs

__all__ = ["DECLARATION", "has_node_autoscaler"]


def _config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    yield ConfigMapKeys(SYSTEM, STATUS, ["status"])  # a managed cluster-autoscaler shows only by this
    for document, spec in pod_specs(documents):
        if runs_autoscaler(spec):
            namespace = flag_value(document, "namespace") or SYSTEM
            yield ConfigMapKeys(namespace, STATUS, ["status"])
            yield ConfigMapKeys(namespace, PRIORITIES, ["priorities"])


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind.endswith((".karpenter.sh", ".karpenter.k8s.aws")):
        return {"": unknown("Karpenter may replace or remove the nodes that were made from it")}
    return {"": SIMULATED} if document.kind == "ConfigMap" and document.name == PRIORITIES else {}


DECLARATION = Declaration(
    "Karpenter and cluster-autoscaler",
    hooks=[NodeAutoscalers()],
    coverage=_coverage,
    kinds=[
        *custom_kinds("karpenter.sh", "NodePool", namespaced=False),
        *custom_kinds("karpenter.k8s.aws", "EC2NodeClass", namespaced=False),
    ],
    kept=Kept(
        trees={"startupTaints", "requirements", "kubeReserved", "systemReserved", "disruption"},
        strings={"terminationGracePeriod", "zone", "zoneID", "volumeSize"},
    ),
    annotations=[
        "capacity.cluster-autoscaler.kubernetes.io/*",
        "cluster-autoscaler.kubernetes.io/*",
        "karpenter.sh/do-not-disrupt",
    ],
    programs=[
        Program(
            lambda name, image: "autoscaler" in image and runs_autoscaler(PodSpec((Container(image=image),))),
            flags="nodes|namespace|expander|(cores|memory)-total"
            "|(scale-down|skip-nodes|max|min|ok-total|ignore|balance|expendable|blocking|enforce)-[a-z-]+",
            in_shell=True,
        )
    ],
    usual_config_maps=[f"{SYSTEM}/{STATUS}", f"{SYSTEM}/{PRIORITIES}"],
    find_config_maps=_config_maps,
)
