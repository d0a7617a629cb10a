"""Node autoscalers: cluster-autoscaler and Karpenter."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.kube.pod import Container, PodSpec
from bayplan.platforms.autoscalers.expanders import PRIORITIES
from bayplan.platforms.autoscalers.platform import NodeAutoscalers, has_node_autoscaler
from bayplan.platforms.autoscalers.settings import STATUS, runs_autoscaler
from bayplan.platforms.declaration import ConfigMapKeys, Declaration, Documents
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
    return {"": SIMULATED} if document.kind == "ConfigMap" and document.name == PRIORITIES else {}


DECLARATION = Declaration(
    "cluster-autoscaler",
    hooks=[NodeAutoscalers()],
    coverage=_coverage,
    annotations=[
        "capacity.cluster-autoscaler.kubernetes.io/*",
        "cluster-autoscaler.kubernetes.io/*",
    ],
    programs=[
        Program(
            lambda name, image: "autoscaler" in image and runs_autoscaler(PodSpec((Container(image=image),))),
            flags="nodes|namespace|expander|(cores|memory)-total|memory-difference-ratio|st(artup|atus)-taint(-prefix)?"
            "|(scale-down|skip-nodes|max|min|ok-total|ignore|balanc(e|ing)|expendable|blocking|enforce)-[a-z-]+",
            in_shell=True,
        )
    ],
    usual_config_maps=[f"{SYSTEM}/{STATUS}", f"{SYSTEM}/{PRIORITIES}"],
    find_config_maps=_config_maps,
)
