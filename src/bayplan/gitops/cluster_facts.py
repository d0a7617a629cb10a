"""What rendering needs to know of the cluster."""

import re
from collections.abc import Sequence
from functools import cached_property

from bayplan.gitops.manifest import Manifest
from bayplan.kube import snapshot
from bayplan.kube.configuration import keys_of
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId
from bayplan.kube.meta import value_at

ENCRYPTED = "ENC["  # how SOPS starts a value


class ClusterFacts:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents

    def _of_kind(self, *kinds: str) -> list[Document]:
        return [each for each in self._documents if each.kind in kinds]

    @cached_property
    def namespaces(self) -> set[str]:
        return {each.name for each in self._of_kind("Namespace")}

    @cached_property
    def version(self) -> str:
        """The newest kubelet's, or empty."""
        texts = {str(value_at(node.data, ("status", "nodeInfo", "kubeletVersion"))) for node in self._of_kind("Node")}
        found = (re.match(r"v([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", text) for text in texts)
        newest = max((tuple(map(int, each.groups())) for each in found if each), default=())
        return ".".join(map(str, newest))

    @cached_property
    def applications(self) -> set[str]:
        """The names that Argo CD has left on workloads."""
        names = set()
        for workload in self._of_kind(*WORKLOAD_KINDS):
            labels = workload.obj.metadata.labels
            if mark := workload.obj.metadata.annotations.get("argocd.argoproj.io/tracking-id"):
                names.add(re.sub(r"^[^:_]*_|:.*", "", mark))
            else:
                names.add(labels.get("argocd.argoproj.io/instance") or labels.get("app.kubernetes.io/instance", ""))
        return names

    @cached_property
    def settings(self) -> dict[ObjectId, Manifest]:
        """Its ConfigMaps and Secrets. Only a dump has true values, and a Secret's are not used even then."""
        is_dump = not self._of_kind(snapshot.KIND)
        found = {}
        for each in self._of_kind("ConfigMap", "Secret"):
            is_readable = is_dump and each.kind == "ConfigMap"
            data = each.data.get("data") if is_readable else dict.fromkeys(keys_of(each), ENCRYPTED)
            found[each.id] = Manifest({"apiVersion": "v1", "kind": each.kind, "data": data})
        return found
