"""What Istio and Linkerd have in common: a webhook that picks pods, and values in a ConfigMap that size the proxy."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube import webhooks
from bayplan.kube.admission import Webhook, WebhookConfiguration
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Labels, value_at, with_value
from bayplan.kube.pod import PodTemplate
from bayplan.kube.selectors import compile_selector

# Quantities as written, by side and resource, as in ("limits", "cpu").
Sizes = dict[tuple[str, str], str]


class Proxy(NamedTuple):
    """What a mesh would do to a pod."""

    wanted: bool
    sizes: Sizes
    net_admin: bool  # its init container needs that capability, as the mesh is known to have no CNI plugin


class Mesh(NamedTuple):
    title: str
    proxy: str  # the container's name
    init: tuple[str, ...]  # init containers that are sized as the proxy is
    injector: str  # the Deployment that answers the webhook
    webhook: str  # how its webhooks' names end
    config_map: str  # a revision may follow in the name
    namespace: str  # where it is usually installed
    values: tuple[FieldPath, ...]  # those that plans read
    namespace_fields: str  # those of a Namespace's metadata that it reads
    opt_out: tuple[str, str, str]  # in a pod's metadata: labels or annotations, the key and the value
    proxy_for: Callable[[Cluster, str, PodTemplate], Proxy]

    def is_installed(self, cluster: Cluster) -> bool:
        """Other signs count only in an input that lists no webhooks."""
        if cluster.objects.has(webhooks.MUTATING):
            return bool(cluster.objects.derived(webhooks.MUTATING, self.hooks))
        runs = f"deployment/{self.namespace}/{self.injector}" in cluster.workloads
        return runs or self.config_map in cluster.objects.derived("ConfigMap", _by_name)

    def hooks(self, configurations: Iterable[Document]) -> list[tuple[Document, Webhook]]:
        every = ((each, hook) for each in configurations for hook in each.view(WebhookConfiguration).webhooks)
        return [(configuration, hook) for configuration, hook in every if hook.name.endswith(self.webhook)]

    def called_for(self, cluster: Cluster, namespace: str, labels: Labels) -> list[Document] | None:
        """The configurations whose webhooks hear of such a pod. None if the input has none of this mesh's."""
        hooks = cluster.objects.derived(webhooks.MUTATING, self.hooks)
        if not hooks:
            return None
        namespace_labels = cluster.namespace_labels(namespace)
        return [
            configuration
            for configuration, hook in hooks
            if compile_selector(hook.namespace_selector).matches(namespace_labels)
            and compile_selector(hook.object_selector).matches(labels)
        ]

    def excerpt(self, text: str) -> str:
        """For a snapshot. The other values may hold keys and tokens."""
        values, kept = _parsed(text), dict[str, Any]()
        for field in self.values:
            if (value := value_at(values, field)) is not None:
                kept = with_value(kept, field, value)
        return msgspec.json.encode(kept).decode()


def installed_values(cluster: Cluster, config_map: str) -> Any:
    """None if the input lacks them."""
    document = cluster.objects.derived("ConfigMap", _by_name).get(config_map)
    return _parsed(str(value_at(document.data, ("data", "values")) or "")) if document else None


def sizes_at(data: Any, fields: Mapping[tuple[str, str], FieldPath]) -> Sizes:
    return {key: str(value) for key, field in fields.items() if (value := value_at(data, field)) not in (None, "")}


def _by_name(config_maps: Iterable[Document]) -> dict[str, Document]:
    return {document.name: document for document in config_maps}


@lru_cache(maxsize=16)
def _parsed(text: str) -> Any:
    import yaml  # slow to import, and a plan of JSON files needs it for nothing else

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return None
