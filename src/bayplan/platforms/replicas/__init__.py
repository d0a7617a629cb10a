"""What sets a workload's size and scale-in order: HPAs, KEDA, the proportional autoscaler, annotations, an operator."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.platforms.declaration import ConfigMapKeys, Declaration, Documents, custom_kinds
from bayplan.platforms.programs import SYSTEM, Program, flag_value, pod_specs
from bayplan.platforms.replicas import horizontal, scalers
from bayplan.platforms.replicas.deletion_costs import DeletionCosts
from bayplan.platforms.replicas.owners import FLAGS, PROGRAM, autoscalers
from bayplan.platforms.replicas.sizing import AnnotatedReplicas, ProportionalAutoscaler
from bayplan.platforms.replicas.tigera import TigeraOperator


def _config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    for document, spec in pod_specs(documents):
        if any(PROGRAM in container.image for container in spec.containers):
            namespace = flag_value(document, "namespace") or document.namespace
            yield ConfigMapKeys(namespace, flag_value(document, "configmap"), ["linear", "ladder"])


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind in scalers.KINDS:
        return horizontal.coverage(cluster, document)
    if document.kind == "ConfigMap" and any(each.config_map == document.ref for each in autoscalers(cluster)):
        return {"": SIMULATED}
    return {}


DECLARATION = Declaration(
    "KEDA and cluster-proportional-autoscaler",
    # Costs come first, so that they are in place when a count falls.
    hooks=[
        DeletionCosts(),
        ProportionalAutoscaler(),
        TigeraOperator(),
        AnnotatedReplicas(),
        horizontal.HorizontalAutoscalers(),
    ],
    kinds=custom_kinds("keda.sh", "ScaledObject", redact=horizontal.redact_scaled_object),
    annotations=[f"{scalers.PAUSED}*"],
    coverage=_coverage,
    programs=[Program(lambda name, image: PROGRAM in image, flags="|".join(FLAGS))],
    usual_config_maps=[
        f"{SYSTEM}/{name}-autoscaler" for name in ("calico-typha-horizontal", "coredns", "dns", "kube-dns")
    ],
    find_config_maps=_config_maps,
)
