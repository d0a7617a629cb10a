"""What a dump says of the machines that exist, and of rollouts that are under way."""

from datetime import datetime
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import Condition, find_condition
from bayplan.platforms.machines.cluster_api import types
from bayplan.platforms.machines.cluster_api.groups import group_documents
from bayplan.platforms.machines.cluster_api.templates import INFRASTRUCTURE
from bayplan.platforms.machines.model import Key
from bayplan.platforms.machines.objects import CONTROL_PLANE_KIND, MACHINE_KIND, MachineObjects

NO_HARDWARE = "no hardware available"
_ROLLING = (("MachinesSpecUpToDate", "False"), ("RollingOut", "True"))


class SeenMachine(NamedTuple):
    document: Document
    node: str
    infrastructure: str  # the name that its hardware gives as owner
    version: str
    outdated: bool | None  # None if it does not say
    said: str  # why it is not ready
    since: datetime | None


class SeenGroup(NamedTuple):
    document: Document
    wanted: int | None
    replicas: int | None  # None if it has no status
    ready: int
    outdated: int
    said: str
    since: datetime | None
    machines: list[SeenMachine]  # oldest first
    nodes: tuple[str, ...] = ()  # as a MachinePool lists them


def seen_groups(objects: MachineObjects) -> dict[Key, SeenGroup]:
    machines: dict[Key, list[SeenMachine]] = {}
    documents = group_documents(objects)
    deployments = [key.deployment for key in documents]
    for document in objects.all(MACHINE_KIND):
        machines.setdefault(_owner(document, deployments), []).append(_machine(objects, document))
    found = {}
    for key, document in documents.items():
        own = machines.pop(key, []) + machines.pop(Key(document.kind, document.name), [])
        own.sort(key=lambda machine: machine.since.timestamp() if machine.since else 0)
        found[key] = _group(document, own)
    # An EKS Anywhere spec may stand in for the objects that own these.
    for owner, own in machines.items():
        found[owner] = SeenGroup(own[0].document, None, None, 0, 0, "", None, own)
    return found


def _owner(document: Document, deployments: list[str]) -> Key:
    metadata = document.obj.metadata
    cluster = document.decode(types.MachineObject).spec.cluster_name or metadata.labels.get(types.CLUSTER_NAME, "")
    owner = next(iter(metadata.owner_references), None)
    if deployment := metadata.labels.get("cluster.x-k8s.io/deployment-name"):
        return Key(cluster, deployment)
    if pool := metadata.labels.get("cluster.x-k8s.io/pool-name"):
        return Key(cluster, pool, pool=True)
    if owner and owner.kind == "MachineSet" and owner.name.rpartition("-")[0] in deployments:
        return Key(cluster, owner.name.rpartition("-")[0])
    if "cluster.x-k8s.io/control-plane" in metadata.labels and cluster:
        return Key(cluster)
    if owner and owner.kind == "KubeadmControlPlane":
        return Key(cluster) if cluster else Key(CONTROL_PLANE_KIND, owner.name)
    return Key(cluster, f"machine {document.name}")


def _machine(objects: MachineObjects, document: Document) -> SeenMachine:
    machine = document.decode(types.MachineObject)
    ref, conditions = machine.spec.infrastructure_ref, machine.status.all_conditions
    current = find_condition(conditions, "UpToDate")
    if infrastructure := objects.named(ref.kind + INFRASTRUCTURE, ref.name, document):
        conditions = infrastructure.decode(types.MachineObject).status.all_conditions + conditions
    return SeenMachine(
        document,
        machine.status.node_ref.name,
        ref.name,
        machine.spec.version,
        current.status == "False" if current else None,
        _complaint(conditions),
        machine.metadata.creation_timestamp,
    )


def _group(document: Document, machines: list[SeenMachine]) -> SeenGroup:
    typed = document.decode(types.GroupObject)
    status = typed.status
    current = status.updated_replicas if status.up_to_date_replicas is None else status.up_to_date_replicas
    wanted = 1 if typed.spec.replicas is None else typed.spec.replicas
    rolling = any((c.type, c.status) in _ROLLING for c in status.all_conditions)
    replicas = wanted if status.replicas is None and rolling else status.replicas
    if current is None:  # v1beta1 leaves out a zero; a hand-trimmed status leaves out more
        surge = max((replicas or 0) - wanted, 0)
        current = surge if rolling or (surge and status.ready_replicas == wanted) else replicas
    times = [c.last_transition_time for c in status.conditions if c.status == "False" and c.last_transition_time]
    return SeenGroup(
        document,
        typed.spec.replicas,
        replicas,
        status.ready_replicas,
        max((replicas or 0) - (current or 0), 0),
        _complaint(status.all_conditions),
        max(times, key=datetime.timestamp, default=None),
        machines,
        tuple(ref.name for ref in status.node_refs),
    )


def _complaint(conditions: tuple[Condition, ...]) -> str:
    if any(NO_HARDWARE in condition.message.lower() for condition in conditions):
        return NO_HARDWARE
    failing = (c for c in conditions if c.status == "False" and c.type.endswith(("Ready", "Healthy", "UpToDate")))
    return " ".join(next((c.message or c.reason for c in failing if c.message or c.reason), "").split())[:300]
