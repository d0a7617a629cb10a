"""The fields that bayplan reads. Where the two versions differ, a type has both spellings."""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import asdict, replace

from bayplan.kube.meta import Condition, Labels, Model, Object, ObjectMeta
from bayplan.kube.taints import Taint
from bayplan.platforms.machines.hardware import HardwareAffinity
from bayplan.platforms.machines.model import MOST_MACHINES

CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
Count = Annotated[int, msgspec.Meta(ge=0, le=MOST_MACHINES)]


class Ref(Model, frozen=True):
    kind: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class MachineTaint(Taint, frozen=True):
    propagation: Literal["Always", "OnInitialization"] = "Always"


class Argument(Model, frozen=True):
    name: str
    value: str = ""


class NodeRegistration(Model, frozen=True):
    taints: tuple[Taint, ...] | None = None
    kubelet_extra_args: Labels | tuple[Argument, ...] = ()

    def argument(self, name: str) -> str:
        given = self.kubelet_extra_args
        return (given if isinstance(given, dict) else {each.name: each.value for each in given}).get(name, "")


class Registering(Model, frozen=True):
    node_registration: NodeRegistration = NodeRegistration()


class KubeadmFile(Model, frozen=True):
    path: str = ""
    content: str = ""


class KubeadmConfig(Model, frozen=True):
    init_configuration: Registering = Registering()
    join_configuration: Registering = Registering()
    files: tuple[KubeadmFile, ...] = ()


class Bootstrap(Model, frozen=True):
    config_ref: Ref = Ref()
    data_secret_name: str = ""


class Deletion(Model, frozen=True):
    node_drain_timeout_seconds: int = 0


class MachineSpec(Model, frozen=True):
    cluster_name: str = ""
    version: str = ""
    failure_domain: str = ""
    bootstrap: Bootstrap = Bootstrap()
    infrastructure_ref: Ref = Ref()
    node_drain_timeout: str = ""
    deletion: Deletion = Deletion()
    taints: tuple[MachineTaint, ...] | None = None


class MachineTemplate(MachineSpec, frozen=True):
    """A v1beta1 control plane writes the machine's fields here; all others under `spec`."""

    metadata: ObjectMeta = ObjectMeta()
    spec: MachineSpec | None = None


class RollingUpdate(Model, frozen=True):
    max_surge: int | str = 1
    max_unavailable: int | str = 0


class Strategy(Model, frozen=True):
    type: Literal["", "RollingUpdate", "OnDelete", "InPlace"] = ""
    rolling_update: RollingUpdate = RollingUpdate()


class GroupSpec(Model, frozen=True):
    cluster_name: str = ""
    replicas: Count | None = None
    version: str = ""
    paused: bool = False
    machine_template: MachineTemplate = MachineTemplate()
    template: MachineTemplate = MachineTemplate()
    failure_domains: tuple[str, ...] = ()


class NewerStatus(Model, frozen=True):
    conditions: tuple[Condition, ...] = ()


class Status(Model, frozen=True):
    replicas: Count | None = None
    ready_replicas: Count = 0
    updated_replicas: Count | None = None
    up_to_date_replicas: Count | None = None
    node_ref: Ref = Ref()
    node_refs: tuple[Ref, ...] = ()  # of a MachinePool
    conditions: tuple[Condition, ...] = ()
    v1beta2: NewerStatus = NewerStatus()

    @property
    def all_conditions(self) -> tuple[Condition, ...]:
        return self.conditions + self.v1beta2.conditions


class GroupObject(Object, frozen=True):
    spec: GroupSpec = GroupSpec()
    status: Status = Status()


class MachineObject(Object, frozen=True):
    spec: MachineSpec = MachineSpec()
    status: Status = Status()


class Infrastructure(Model, frozen=True):
    """Whatever its provider."""

    instance_type: str = ""
    hardware_affinity: HardwareAffinity = HardwareAffinity()
    num_cpus: Count = msgspec.field(default=0, name="numCPUs")
    memory_mib: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = msgspec.field(default=0, name="memoryMiB")


class ClassTemplate(Model, frozen=True):
    ref: Ref = Ref()
    template_ref: Ref = Ref()

    @property
    def target(self) -> Ref:
        return self.template_ref if self.template_ref.name else self.ref


class ClassTemplates(ClassTemplate, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    bootstrap: ClassTemplate = ClassTemplate()
    infrastructure: ClassTemplate = ClassTemplate()


class Entry(ClassTemplates, frozen=True):
    """A group as a topology or a class writes it."""

    name: str = ""
    class_: str = msgspec.field(default="", name="class")
    replicas: Count | None = None
    failure_domain: str = ""
    failure_domains: tuple[str, ...] = ()
    node_drain_timeout: str = ""
    deletion: Deletion = Deletion()
    taints: tuple[MachineTaint, ...] | None = None
    template: ClassTemplates | None = None  # v1beta1 has a worker class's here
    machine_infrastructure: ClassTemplate = ClassTemplate()

    @property
    def has_drain_timeout(self) -> bool:
        return self.deletion.node_drain_timeout_seconds > 0 or any(c in "123456789" for c in self.node_drain_timeout)

    def over(self, defaults: "Entry") -> "Entry":
        unset = asdict(Entry())
        return replace(defaults, **{name: value for name, value in asdict(self).items() if value != unset[name]})


class Workers(Model, frozen=True):
    machine_deployments: tuple[Entry, ...] = ()
    machine_pools: tuple[Entry, ...] = ()

    def of(self, *, pool: bool) -> tuple[Entry, ...]:
        return self.machine_pools if pool else self.machine_deployments


class ClassSpec(Model, frozen=True):
    control_plane: Entry = Entry()
    workers: Workers = Workers()


class ClassRef(Model, frozen=True):
    name: str = ""
    namespace: str = ""


class Topology(ClassSpec, frozen=True):
    version: str = ""
    class_ref: ClassRef = ClassRef()
    class_: str = msgspec.field(default="", name="class")
    class_namespace: str = ""
