"""The Typha that kOps' Calico and Canal add-ons run, as far as it bears on placement."""

from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.well_known import MASTER_ROLE
from bayplan.platforms.derived import derive
from bayplan.platforms.kops.spec import KopsCluster

NAME = "calico-typha"
DEPLOYMENT = f"deployment/kube-system/{NAME}"
BUDGET = f"poddisruptionbudget/kube-system/{NAME}"
ESTIMATE = "estimate: it is as the kOps release that goes with this Kubernetes version writes it"
_PORT = 5473
_LABELS = {"k8s-app": NAME}


def replicas(kops: KopsCluster) -> int:
    calico = kops.spec.networking.calico or kops.spec.networking.canal
    return calico.typha_replicas if calico else 0


def documents(kops: KopsCluster) -> list[Document]:
    """The Deployment and its budget, or nothing."""
    if kops.document is None or not replicas(kops):
        return []
    release = kops.spec.release or (1, 99)
    container = {"name": NAME, "image": "calico/typha", "ports": [{"containerPort": _PORT, "name": NAME}]}
    # On the host's network the port is a host port, so no node can have two.
    pod = {"hostNetwork": True, "priorityClassName": "system-cluster-critical", "containers": [container]}
    metadata = {"labels": _LABELS, "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}
    selector = {"selector": {"matchLabels": _LABELS}}
    deployment = selector | {
        "replicas": replicas(kops),
        "strategy": {"rollingUpdate": {"maxUnavailable": 1} | ({"maxSurge": "100%"} if release >= (1, 25) else {})},
        "template": {"metadata": metadata, "spec": pod | _placement(release)},
    }
    network = "calico" if kops.spec.networking.calico else "canal"
    at = ("spec", "networking", network, "typhaReplicas")
    common = {"metadata": {"name": NAME, "namespace": "kube-system", "labels": _LABELS}}
    return [
        derive(kops.document, {"apiVersion": version, "kind": kind, **common, "spec": spec}, at)
        for version, kind, spec in (
            ("apps/v1", "Deployment", deployment),
            ("policy/v1", "PodDisruptionBudget", selector | {"maxUnavailable": 1}),
        )
    ]


def _placement(release: tuple[int, int]) -> Json:
    """Pinned to the masters until kOps 1.18, which only preferred them; from 1.19, anywhere."""
    selector = {"kubernetes.io/os": "linux"} | ({"kubernetes.io/role": "master"} if release < (1, 18) else {})
    tolerations = [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    if release < (1, 25):
        tolerations.append({"key": MASTER_ROLE, "effect": "NoSchedule"})
    else:
        tolerations += [{"operator": "Exists", "effect": effect} for effect in ("NoSchedule", "NoExecute")]
    placement: Json = {"nodeSelector": selector, "tolerations": tolerations}
    if release == (1, 18):
        term = {"weight": 100, "preference": {"matchExpressions": [{"key": MASTER_ROLE, "operator": "Exists"}]}}
        placement["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}
    return placement
