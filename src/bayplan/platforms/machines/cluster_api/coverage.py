"""What a change to each field of Cluster API's objects amounts to. A field that is not listed makes it unknown.

What is inside a template is judged by the groups that use it: see `MachineGroupSpec.unread`.
"""

from bayplan.kube.coverage import NONE, SIMULATED, Coverage, Effect, fields, unknown
from bayplan.platforms.machines.objects import (
    CAPI_CLUSTER,
    CLASS_KIND,
    CONTROL_PLANE_KIND,
    DEPLOYMENT_KIND,
    MACHINE_KIND,
    POOL_KIND,
)

_NOT_READ = unknown("it may add or replace machines")
_PATCHED = unknown("the class's patches are not run, and they may replace machines or change their nodes")

_MACHINE_READ = """clusterName version failureDomain failureDomains bootstrap infrastructureRef taints nodeDrainTimeout
    deletion.nodeDrainTimeoutSeconds metadata.labels"""
_MACHINE_INERT = "nodeVolumeDetachTimeout nodeDeletionTimeout deletion minReadySeconds"
_GROUP_READ = "replicas paused rolloutAfter rollout.after strategy rolloutStrategy rollout.strategy"
_GROUP_INERT = """selector remediation remediationStrategy machineNaming machineNamingStrategy naming namingStrategy
    revisionHistoryLimit progressDeadlineSeconds providerIDList healthCheck machineHealthCheck"""
_ANNOTATIONS_READ = """cluster.x-k8s.io/paused cluster.x-k8s.io/cluster-api-autoscaler-node-group-* capacity.cluster-*
    machineset.cluster.x-k8s.io/skip-preflight-checks machine.cluster.x-k8s.io/exclude-node-draining
    topology.cluster.x-k8s.io/*upgrade*"""
_ANNOTATIONS_INERT = (
    "machinedeployment.clusters.x-k8s.io/* cluster.x-k8s.io/conversion-data clusterctl.cluster.x-k8s.io/*"
)
_PARTS = ("controlPlane", "workers.machineDeployments", "workers.machinePools")
_CLASS_READ = "class ref templateRef machineInfrastructure infrastructure template"


def _metadata(under: str) -> dict[str, Effect]:
    annotations = f"{under}.annotations"
    table = {under: NONE, f"{annotations}.*x-k8s.io/*": _NOT_READ}
    return table | fields(SIMULATED, _ANNOTATIONS_READ, annotations) | fields(NONE, _ANNOTATIONS_INERT, annotations)


def _machine(under: str) -> dict[str, Effect]:
    return (
        _metadata(f"{under}.metadata") | fields(SIMULATED, _MACHINE_READ, under) | fields(NONE, _MACHINE_INERT, under)
    )


def _group(under: str, read: str = "") -> dict[str, Effect]:
    return _machine(under) | fields(SIMULATED, f"{_GROUP_READ} {read}", under) | fields(NONE, _GROUP_INERT, under)


def _members(under: str, read: str) -> dict[str, Effect]:
    return {path: effect for part in _PARTS for path, effect in _group(f"{under}.{part}", read).items()}


_OBJECT = {"": SIMULATED, "spec": _NOT_READ, **_metadata("metadata")}
_WORKERS = _OBJECT | _group("spec") | _machine("spec.template") | _machine("spec.template.spec")
_CONTROL_PLANE = _group("spec", "kubeadmConfigSpec") | _machine("spec.machineTemplate")
_BY_KIND: dict[str, Coverage] = {
    DEPLOYMENT_KIND: _WORKERS,
    POOL_KIND: _WORKERS,
    CONTROL_PLANE_KIND: _OBJECT | _CONTROL_PLANE | _machine("spec.machineTemplate.spec"),
    CAPI_CLUSTER: _OBJECT
    | fields(SIMULATED, "paused controlPlaneRef topology.version topology.class topology.class?*", "spec")
    | fields(NONE, "clusterNetwork controlPlaneEndpoint infrastructureRef availabilityGates", "spec")
    | _members("spec.topology", "name class")
    | {f"spec.topology.{part}.variables": _PATCHED for part in _PARTS}
    | {"spec.topology.variables": _PATCHED},
    CLASS_KIND: _OBJECT
    | fields(NONE, "availabilityGates infrastructure infrastructureNamingStrategy kubernetesVersions", "spec")
    | _members("spec", _CLASS_READ)
    | fields(_PATCHED, "variables patches", "spec"),
    "KubeadmControlPlaneTemplate.controlplane.cluster.x-k8s.io": _OBJECT
    | fields(SIMULATED, "kubeadmConfigSpec rolloutStrategy rollout.strategy", "spec.template.spec")
    | fields(NONE, _GROUP_INERT, "spec.template.spec"),
}


def coverage(kind: str, *, deleted: bool) -> Coverage:
    if deleted:
        followed = kind in (DEPLOYMENT_KIND, POOL_KIND, CONTROL_PLANE_KIND, MACHINE_KIND) or "Template." in kind
        return {"": SIMULATED if followed else _NOT_READ}
    if kind in _BY_KIND:
        return _with_parents(_BY_KIND[kind])
    if kind.partition(".")[0].endswith(("MachineTemplate", "MachinePoolTemplate", "ConfigTemplate")):
        return _OBJECT | {"spec.template.spec": SIMULATED}
    if kind.partition(".")[0].endswith(("MachinePool", "Config")):
        return _OBJECT | {"spec": SIMULATED}
    return {"": _NOT_READ}


def _with_parents(table: Coverage) -> Coverage:
    """An empty `rollout: {}` says nothing, though a field in it that is not listed is unknown."""
    parents = {path.rpartition(".")[0] for path in table if path.startswith("spec.") and "metadata" not in path}
    bare = parents - table.keys()
    return {**dict.fromkeys(bare, NONE), **{f"{path}.*": _NOT_READ for path in bare}, **table}


def listed_fields(kind: str) -> set[str]:
    """The paths under `spec` whose effect is known."""
    table = _BY_KIND[kind]
    return {path.removeprefix("spec.") for path in table if path.startswith("spec.") and table[path].name != "unknown"}
