"""The fields of NodePools (v1 and v1beta1), node classes and NodeClaims that plans read."""

import re
from typing import Annotated, Literal

import msgspec

from bayplan.kube.digests import digest_in
from bayplan.kube.meta import Condition, Model, Object, ObjectMeta
from bayplan.kube.quantity import Quantity, ResourceList
from bayplan.kube.taints import Taint

NAME = "Karpenter"
POOL = "NodePool.karpenter.sh"
CLAIM = "NodeClaim.karpenter.sh"
EC2_CLASS = "EC2NodeClass.karpenter.k8s.aws"
AUTO_CLASS = "NodeClass.eks.amazonaws.com"

POOL_LABEL = "karpenter.sh/nodepool"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
REGISTERED, INITIALIZED = "karpenter.sh/registered", "karpenter.sh/initialized"
DISRUPTED = Taint("karpenter.sh/disrupted", "NoSchedule")

Reason = Literal["Empty", "Underutilized", "Drifted"]
_Policy = Literal["WhenEmpty", "WhenEmptyOrUnderutilized", "WhenUnderutilized", "Balanced"]
_Count = Annotated[int, msgspec.Meta(ge=0)]
_UNITS = {"h": 3600, "m": 60, "s": 1}
# Schedules, and the seconds between their starts.
_PERIODS = {r"\* \* \* \* \*": 60, r"@hourly|\d+ \* \* \* \*": 3600, r"@daily|@midnight|\d+ \d+ \* \* \*": 86400}


def seconds(duration: str) -> int:
    return sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"(\d{1,12})([hms])", duration))


class PoolRequirement(Model, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]
    values: tuple[str, ...] = ()
    min_values: _Count = 0


class Kubelet(Model, frozen=True):
    max_pods: _Count | None = None
    pods_per_core: _Count = 0
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}
    eviction_hard: dict[str, str] = {}


class _ClassRef(Model, frozen=True):
    group: str = ""
    kind: str = ""
    name: str = ""


class ClaimSpec(Model, frozen=True):
    requirements: tuple[PoolRequirement, ...] = ()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    node_class_ref: _ClassRef = _ClassRef()
    termination_grace_period: str = ""
    kubelet: Kubelet | None = None  # v1beta1; v1 has it in the node class


class _ClaimTemplate(Model, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: ClaimSpec = ClaimSpec()


class Budget(Model, frozen=True):
    nodes: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}%?$")] | _Count = "10%"
    schedule: str = ""
    duration: str = ""
    reasons: tuple[str, ...] = ()

    @property
    def size(self) -> int | str:
        return int(self.nodes) if str(self.nodes).isdigit() else self.nodes

    def always_holds(self, reason: Reason) -> bool:
        """One with a schedule only delays, unless each of its windows lasts until the next."""
        if self.reasons and reason not in self.reasons:
            return False
        periods = (period for pattern, period in _PERIODS.items() if re.fullmatch(pattern, self.schedule))
        return not self.schedule or any(seconds(self.duration) >= period for period in periods)


class Disruption(Model, frozen=True):
    consolidation_policy: _Policy = "WhenEmptyOrUnderutilized"
    consolidate_after: str = ""
    budgets: tuple[Budget, ...] = (Budget(),)

    def forbids(self, reason: Reason) -> str:
        """The setting that stops this kind of disruption for good; empty if there is none."""
        if reason != "Drifted" and self.consolidate_after == "Never":
            return "consolidateAfter: Never"
        if reason == "Underutilized" and self.consolidation_policy == "WhenEmpty":
            return "consolidationPolicy: WhenEmpty"
        closed = any(budget.always_holds(reason) and budget.size in (0, "0%") for budget in self.budgets)
        return "a disruption budget of 0 nodes" if closed else ""


class PoolSpec(Model, frozen=True):
    template: _ClaimTemplate = _ClaimTemplate()
    limits: ResourceList = {}
    weight: int = 0
    replicas: _Count | None = None
    disruption: Disruption = Disruption()


class _Disk(Model, frozen=True):
    volume_size: Quantity | None = None


class _Mapping(Model, frozen=True):
    device_name: str = ""
    root_volume: bool = False
    ebs: _Disk = _Disk()


class _Storage(Model, frozen=True):
    size: Quantity | None = None


class SelectorTerm(Model, frozen=True):
    id: str = ""
    alias: str = ""


class _ClassSpec(Model, frozen=True):
    kubelet: Kubelet = Kubelet()
    block_device_mappings: tuple[_Mapping, ...] = ()
    instance_store_policy: str = ""
    ephemeral_storage: _Storage = _Storage()  # EKS Auto Mode's
    ami_family: str = ""
    ami_selector_terms: tuple[SelectorTerm, ...] = ()
    subnet_selector_terms: tuple[SelectorTerm, ...] = ()
    security_group_selector_terms: tuple[SelectorTerm, ...] = ()

    @property
    def family(self) -> str:
        """In lower case, such as `bottlerocket`; empty if the class does not say."""
        named = "" if digest_in(self.ami_family) else self.ami_family  # older snapshots hide it
        aliases = (term.alias.partition("@")[0] for term in self.ami_selector_terms if "@" in term.alias)
        return (named or next(aliases, "")).lower()


class _Resolved(Model, frozen=True):
    id: str = ""
    zone: str = ""
    zone_id: str = msgspec.field(default="", name="zoneID")


class _Reservation(Model, frozen=True):
    id: str = ""
    availability_zone: str = ""
    instance_type: str = ""
    reservation_type: str = "default"
    state: str = "active"


class _ClassStatus(Model, frozen=True):
    amis: tuple[_Resolved, ...] = ()
    subnets: tuple[_Resolved, ...] = ()
    security_groups: tuple[_Resolved, ...] = ()
    capacity_reservations: tuple[_Reservation, ...] = ()
    conditions: tuple[Condition, ...] = ()


class NodeClass(Object, frozen=True):
    spec: _ClassSpec = _ClassSpec()
    status: _ClassStatus = _ClassStatus()


class _ClaimStatus(Model, frozen=True):
    node_name: str = ""
    provider_id: str = msgspec.field(default="", name="providerID")
    image_id: str = msgspec.field(default="", name="imageID")
    conditions: tuple[Condition, ...] = ()


class NodeClaim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()
    status: _ClaimStatus = _ClaimStatus()

    def has(self, condition: str) -> bool:
        return any(each.type == condition and each.status == "True" for each in self.status.conditions)
