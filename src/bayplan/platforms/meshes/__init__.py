"""Service meshes, which add a proxy to each new pod."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube import webhooks
from bayplan.kube.coverage import SIMULATED, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.platforms.declaration import ConfigMapKeys, Declaration, Documents
from bayplan.platforms.meshes import istio, linkerd
from bayplan.platforms.meshes.injector import Injector

MESHES = (istio.MESH, linkerd.MESH)


def _config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    configurations = [document for document in documents if document.kind == webhooks.MUTATING]
    for mesh in MESHES:
        for configuration, hook in mesh.hooks(configurations):
            namespace = hook.client_config.service.namespace if hook.client_config.service else mesh.namespace
            name = istio.config_map_of(istio.revision_of(configuration)) if mesh is istio.MESH else mesh.config_map
            yield ConfigMapKeys(namespace, name, ["values"], mesh.excerpt, bears_on_nodes=False)


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    covered: Coverage = {}
    for mesh in MESHES:
        if document.kind == "Namespace" and mesh.is_installed(cluster):
            covered = {**covered, **fields(SIMULATED, mesh.namespace_fields, under="metadata")}
        elif document.kind == "ConfigMap" and document.name.startswith(mesh.config_map):
            return {"data.values": SIMULATED, "data.config": unknown("the injector's templates are not read")}
    return covered


DECLARATION = Declaration(
    "Istio and Linkerd",
    hooks=[Injector(mesh) for mesh in MESHES],
    coverage=_coverage,
    annotations=[
        "sidecar.istio.io/proxyCPU*",
        "sidecar.istio.io/proxyMemory*",
        "config.linkerd.io/proxy-cpu-*",
        "config.linkerd.io/proxy-memory-*",
    ],
    usual_config_maps=[f"{mesh.namespace}/{mesh.config_map}" for mesh in MESHES],
    find_config_maps=_config_maps,
)
