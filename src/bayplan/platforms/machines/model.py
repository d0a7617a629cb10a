"""Groups of machines as any reader describes them, and the machines that exist."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels
from bayplan.kube.quantity import ResourceList
from bayplan.kube.taints import Taint
from bayplan.kube.well_known import CONTROL_PLANE_ROLE, MASTER_ROLE
from bayplan.platforms.fields import Field, release_of
from bayplan.platforms.machines.hardware import Affinity

CONTROL_PLANE = "control-plane"
VERSION = "version"  # every group has a setting of this name
NOT_KNOWN = object()  # the value of a setting that the input does not show
MOST_MACHINES = 10_000  # in one group
LEAST_WITHOUT_SURGE = 3  # a smaller control plane would lose etcd's quorum
MUST_BE_ODD = "must be odd, since etcd runs on the control plane"


class Key(NamedTuple):
    """The same for a group of an EKS Anywhere spec and for the Cluster API object that is made from it."""

    cluster: str
    deployment: str = ""  # the MachineDeployment's name; empty for the control plane
    pool: bool = False  # it is a MachinePool's name instead


class Setting(NamedTuple):
    """Something that a machine is built from, so that changing it replaces the machine."""

    value: Any
    field: Field
    why: str = ""  # what to say when it has come to this value, if "it changes" would not explain it
    preflight: bool = False  # EKS Anywhere checks for spare hardware when it changes
    removal_counts: bool = True


class Cause(NamedTuple):
    text: str
    field: Field
    setting: str = ""
    preflight: bool = False


class Strategy(NamedTuple):
    field: Field  # where it is written, or would be
    type: str = "RollingUpdate"  # or InPlace, or OnDelete
    surge: int = 1
    unavailable: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class MachineGroupSpec:
    key: Key
    name: str
    ref: str
    count: int
    count_field: Field
    strategy: Strategy
    settings: Mapping[str, Setting]
    version: str = ""
    hardware: Affinity | None = None  # None where machines are made on demand
    hardware_field: Field | None = None
    labels: Labels = field(default_factory=dict)
    synced_labels: Labels = field(default_factory=dict)  # these reach existing nodes too
    taints: tuple[Taint, ...] = ()
    synced_taints: tuple[Taint, ...] = ()  # those of them that reach existing nodes too
    zones: tuple[str, ...] = ()  # of a group that spreads over several
    first_taints: tuple[Taint, ...] | None = None  # of the machine that founded the cluster, if they differ
    size: ResourceList = field(default_factory=dict)  # as far as the spec tells
    bounds: tuple[int, int] | None = None  # the autoscaler's
    missing: tuple[str, ...] = ()  # objects that its machines are made from, and that the input lacks
    unread: tuple[Field, ...] = ()  # what is written that may bear on its nodes, and is left out
    version_checks: frozenset[str] = frozenset()  # the MachineSet preflight checks that it must pass
    upgrades_at_once: int = 0  # how many worker groups of its topology take a new version together
    has_drain_timeout: bool = False
    skips_drain: bool = False
    paused: bool = False
    anywhere: bool = False  # read from an EKS Anywhere spec
    preflight: bool = False  # EKS Anywhere's check for spare hardware covers it

    @property
    def control_plane(self) -> bool:
        return not self.key.deployment

    @property
    def hardware_wording(self) -> str:
        """Completes "a machine with"."""
        return str(self.hardware) if self.hardware_field else "the labels that its template selects"

    def changes_since(self, built: "MachineGroupSpec") -> list[Cause]:
        causes = []
        for name in dict.fromkeys([*self.settings, *built.settings]):
            old, new = built.settings.get(name), self.settings.get(name)
            before, after = (setting.value if setting else None for setting in (old, new))
            setting = new or built.settings[name]
            if before == after or NOT_KNOWN in (before, after) or (after is None and not setting.removal_counts):
                continue
            # Other values are not shown: they may be long, or secret.
            verb = "is removed" if after is None else "is added" if before is None else "changes"
            verb = f"goes from {before} to {after}" if name == VERSION and before and after else verb
            text = new.why if new and new.why else f"{setting.field} {verb}"
            causes.append(Cause(text, setting.field, name, setting.preflight))
        return causes


class Machine(NamedTuple):
    built: MachineGroupSpec  # its group as it was when the machine was made
    node: str = ""  # empty if the node is not in the simulated cluster
    hardware: str = ""  # empty if it needs none, or the input does not list it
    stale: str = ""  # why it must be replaced whatever the spec says
    document: Document | None = None  # its Machine object
    deleted: bool = False  # so it goes without waiting for a successor

    def being_deleted(self) -> "Machine":
        return self._replace(deleted=True, stale=self.stale or f"{self.node or 'a machine'} is being deleted")


class Joining(NamedTuple):
    """A machine that the input shows without a Node, and that is not known to be waiting for hardware."""

    document: Document  # its Machine, or else the group's object
    said: str
    seconds: float | None  # how long it has been so
    hardware: str = ""


class Resized(NamedTuple):
    """A size that holds until the spec's own count changes."""

    written: int
    actual: int


@dataclass(frozen=True)
class Fleet:
    """What exists. Never changed in place, so that it forks with the cluster."""

    home: str  # the cluster whose nodes and pods are simulated; a management cluster knows of others too
    machines: Mapping[Key, tuple[Machine, ...]]
    joining: Mapping[Key, Joining] = field(default_factory=dict)
    resized: Mapping[Key, Resized] = field(default_factory=dict)
    released: frozenset[str] = frozenset()  # hardware that is free, whatever its owner label said
    under_way: frozenset[Key] = frozenset()  # rollouts that had begun when the input was captured
    out_of_hardware: bool = False  # the input says so, though it may list none

    def title(self, group: MachineGroupSpec) -> str:
        return group.name if group.key.cluster == self.home else f"{group.key.cluster}/{group.name}"


def kubeadm_labels(version: str) -> Labels:
    """What kubeadm puts on a control-plane node."""
    return dict.fromkeys(_roles(version, both_from=(1, 20), both_until=(1, 24)), "")


def kubeadm_taints(version: str) -> tuple[Taint, ...]:
    """What a control-plane node gets when its `taints` are absent, as opposed to empty."""
    return tuple(Taint(role, "NoSchedule") for role in _roles(version, both_from=(1, 24), both_until=(1, 25)))


def _roles(version: str, both_from: tuple[int, int], both_until: tuple[int, int]) -> list[str]:
    release = release_of(version) or both_until
    if release >= both_until:
        return [CONTROL_PLANE_ROLE]
    return [MASTER_ROLE] if release < both_from else [MASTER_ROLE, CONTROL_PLANE_ROLE]
