"""Which pods get Linkerd's proxy, and how large it is."""

from bayplan.cluster.state import Cluster
from bayplan.kube.meta import value_at
from bayplan.kube.pod import PodTemplate
from bayplan.platforms.meshes.mesh import Mesh, Proxy, installed_values, sizes_at

_INJECT, _WEBHOOKS = "linkerd.io/inject", "config.linkerd.io/admission-webhooks"
_RESOURCES, _CNI = ("proxy", "resources"), ("cniEnabled",)
_KEYS = (("request", "cpu"), ("request", "memory"), ("limit", "cpu"), ("limit", "memory"))
_VALUES = {(f"{side}s", name): (*_RESOURCES, name, side) for side, name in _KEYS}
_ANNOTATIONS = {(f"{side}s", name): (f"config.linkerd.io/proxy-{name}-{side}",) for side, name in _KEYS}


def _proxy_for(cluster: Cluster, namespace: str, template: PodTemplate) -> Proxy:
    home = cluster.objects.get("Namespace", f"namespace/{namespace}")
    annotations = (home.obj.metadata.annotations if home else {}) | template.metadata.annotations
    called = MESH.called_for(cluster, namespace, template.metadata.labels)
    heard = cluster.namespace_labels(namespace).get(_WEBHOOKS) != "disabled" if called is None else bool(called)
    wanted = heard and annotations.get(_INJECT) in ("enabled", "ingress") and not template.spec.host_network
    values = installed_values(cluster, MESH.config_map)
    sizes = sizes_at(values, _VALUES) | sizes_at(annotations, _ANNOTATIONS)
    return Proxy(wanted, sizes, net_admin=value_at(values, _CNI) is False)


MESH = Mesh(
    "Linkerd",
    proxy="linkerd-proxy",
    init=("linkerd-init", "linkerd-network-validator"),
    injector="linkerd-proxy-injector",
    webhook="proxy-injector.linkerd.io",
    config_map="linkerd-config",
    namespace="linkerd",
    values=(_RESOURCES, _CNI),
    namespace_fields=f"labels.{_WEBHOOKS} annotations.{_INJECT} annotations.config.linkerd.io/proxy-*",
    opt_out=("annotations", _INJECT, "disabled"),
    proxy_for=_proxy_for,
)
