"""Pods and pod templates."""

from datetime import datetime
from typing import Literal

import msgspec

from bayplan.kube.affinity import Affinity, SpreadConstraint
from bayplan.kube.meta import Condition, Labels, Model, Object, ObjectMeta
from bayplan.kube.quantity import ResourceList
from bayplan.kube.storage import ConfigSource, Volume
from bayplan.kube.taints import Toleration

DEFAULT_SCHEDULER = "default-scheduler"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
MIRROR = "kubernetes.io/config.mirror"
TEMPLATE_HASH = "pod-template-hash"
ROLLOUT_HASH = "rollouts-pod-template-hash"
REVISION_HASH = "controller-revision-hash"
POD_NAME = "statefulset.kubernetes.io/pod-name"
POD_INDEX = "apps.kubernetes.io/pod-index"
CONTROLLER_LABELS = {TEMPLATE_HASH, ROLLOUT_HASH, REVISION_HASH, POD_NAME, POD_INDEX, "pod-template-generation"}


class Resources(Model, frozen=True):
    requests: ResourceList = {}
    limits: ResourceList = {}


class ContainerPort(Model, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = msgspec.field(default="", name="hostIP")
    protocol: Literal["", "TCP", "UDP", "SCTP"] = "TCP"


class SecurityContext(Model, frozen=True):
    privileged: bool = False


class Named(Model, frozen=True):
    name: str = ""


class EnvSource(Model, frozen=True):
    secret_key_ref: ConfigSource | None = None
    config_map_key_ref: ConfigSource | None = None


class EnvVar(Model, frozen=True):
    value_from: EnvSource | None = None


class EnvFrom(Model, frozen=True):
    secret_ref: ConfigSource | None = None
    config_map_ref: ConfigSource | None = None


class Container(Model, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str = ""
    security_context: SecurityContext = SecurityContext()
    env: tuple[EnvVar, ...] = ()
    env_from: tuple[EnvFrom, ...] = ()
    volume_mounts: tuple[Named, ...] = ()


class PodSpec(Model, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Resources()
    overhead: ResourceList = {}
    node_name: str = ""
    node_selector: Labels = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    host_network: bool = False
    os: Named | None = None
    volumes: tuple[Volume, ...] = ()
    priority: int | None = None
    priority_class_name: str = ""
    preemption_policy: Literal["PreemptLowerPriority", "Never"] = "PreemptLowerPriority"
    runtime_class_name: str = ""
    scheduler_name: str = DEFAULT_SCHEDULER
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[Named, ...] = ()
    active_deadline_seconds: int | None = None
    service_account_name: str = ""
    service_account: str = ""  # the older spelling

    @property
    def account(self) -> str:
        return self.service_account_name or self.service_account or "default"

    @property
    def sidecars(self) -> tuple[Container, ...]:
        """Init containers that keep running beside the main ones."""
        return tuple(c for c in self.init_containers if c.restart_policy == "Always")


class PodTemplate(Model, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: PodSpec = PodSpec()


class ContainerStatus(Model, frozen=True):
    restart_count: int = 0


class PodStatus(Model, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    nominated_node_name: str = ""
    start_time: datetime | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()


class PodObject(Object, frozen=True):
    """A Pod as the API has it. The simulation's own record of one is `cluster.pods.Pod`."""

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class ObjectReference(Model, frozen=True):
    kind: str = ""
    namespace: str = ""
    name: str = ""


class Event(Object, frozen=True):
    """An Event of either API group: events.k8s.io says `regarding` and `note`."""

    involved_object: ObjectReference | None = None
    regarding: ObjectReference | None = None
    type: str = ""
    reason: str = ""
    message: str = ""
    note: str = ""
    count: int = 1
    last_timestamp: datetime | None = None
    event_time: datetime | None = None


def deletion_cost(annotations: Labels) -> int:
    try:
        return int(annotations.get(DELETION_COST, 0))
    except ValueError:
        return 0
