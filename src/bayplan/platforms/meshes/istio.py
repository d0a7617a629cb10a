"""Which pods get Istio's sidecar, and how large it is."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, value_at
from bayplan.kube.pod import PodTemplate
from bayplan.platforms.meshes.mesh import Mesh, Proxy, installed_values, sizes_at

_INJECT, _REVISION = "sidecar.istio.io/inject", "istio.io/rev"
_RESOURCES, _POLICY = ("global", "proxy", "resources"), ("global", "proxy", "autoInject")
_CNI = (("pilot", "cni", "enabled"), ("istio_cni", "enabled"))
_DEFAULTS = {
    ("requests", "cpu"): "100m",
    ("requests", "memory"): "128Mi",
    ("limits", "cpu"): "2",
    ("limits", "memory"): "1Gi",
}
_VALUES = {key: (*_RESOURCES, *key) for key in _DEFAULTS}
_ANNOTATIONS = {
    ("requests", "cpu"): ("sidecar.istio.io/proxyCPU",),
    ("requests", "memory"): ("sidecar.istio.io/proxyMemory",),
    ("limits", "cpu"): ("sidecar.istio.io/proxyCPULimit",),
    ("limits", "memory"): ("sidecar.istio.io/proxyMemoryLimit",),
}
_NEVER = ("kube-system", "kube-public", "kube-node-lease", "local-path-storage")


def config_map_of(revision: str) -> str:
    return MESH.config_map if revision in ("", "default") else f"{MESH.config_map}-{revision}"


def revision_of(configuration: Document) -> str:
    return configuration.obj.metadata.labels.get(_REVISION, "")


def _proxy_for(cluster: Cluster, namespace: str, template: PodTemplate) -> Proxy:
    labels, annotations = template.metadata.labels, template.metadata.annotations
    called = MESH.called_for(cluster, namespace, labels)
    asked = (
        _by_usual_selectors(cluster.namespace_labels(namespace), labels) if called is None else map(revision_of, called)
    )
    revision = next(asked, None)
    values = installed_values(cluster, config_map_of(revision or ""))
    by_default = "false" if value_at(values, _POLICY) == "disabled" else "true"
    choice = labels.get(_INJECT) or annotations.get(_INJECT) or by_default
    wanted = revision is not None and choice != "false" and not template.spec.host_network and namespace not in _NEVER
    installed = _DEFAULTS if value_at(values, _RESOURCES) is None else sizes_at(values, _VALUES)
    cni = [value_at(values, field) for field in _CNI]
    # Any one annotation discards all the installed sizes.
    return Proxy(wanted, sizes_at(annotations, _ANNOTATIONS) or installed, net_admin=False in cni and True not in cni)


def _by_usual_selectors(namespace: Labels, pod: Labels) -> Iterator[str]:
    """The revision that the chart's own webhooks would call."""
    if "istio-injection" in namespace:
        if namespace["istio-injection"] == "enabled":
            yield ""
    elif revision := namespace.get(_REVISION) or pod.get(_REVISION):
        yield revision
    elif pod.get(_INJECT) == "true":
        yield ""


MESH = Mesh(
    "Istio",
    proxy="istio-proxy",
    init=("istio-init", "istio-validation"),
    injector="istiod",
    webhook="sidecar-injector.istio.io",
    config_map="istio-sidecar-injector",
    namespace="istio-system",
    values=(_RESOURCES, _POLICY, *_CNI),
    namespace_fields=f"labels.istio-injection labels.{_REVISION}",
    opt_out=("labels", _INJECT, "false"),
    proxy_for=_proxy_for,
)
