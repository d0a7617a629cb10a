"""Longhorn: a budget holds each node's instance manager until the node's data is safe elsewhere."""

from collections.abc import Iterable

import msgspec

from bayplan.cluster.budgets import budgets_of
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers.eviction import Denial
from bayplan.kube import snapshot
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.kube.kinds import make_ref, object_id
from bayplan.kube.meta import Json, Model
from bayplan.kube.traits import Traits
from bayplan.platforms.declaration import Declaration, Hider, Kept, custom_kinds
from bayplan.results.words import listed
from bayplan.simulation.operators import Operator
from bayplan.simulation.run import Run

_REPLICA, _SETTING = "Replica.longhorn.io", "Setting.longhorn.io"
_POLICY = "node-drain-policy"
_DEFAULT_POLICY = "block-if-contains-last-replica"
_POLICIES = (
    *(_DEFAULT_POLICY, "allow-if-replica-is-stopped", "always-allow"),
    *("block-for-eviction", "block-for-eviction-if-contains-last-replica"),
)


class _ReplicaSpec(Model, frozen=True):
    volume_name: str = ""
    node_id: str = msgspec.field(default="", name="nodeID")
    healthy_at: str = ""
    failed_at: str = ""


class _ReplicaStatus(Model, frozen=True):
    current_state: str = ""


class _Replica(Model, frozen=True):
    spec: _ReplicaSpec = _ReplicaSpec()
    status: _ReplicaStatus = _ReplicaStatus()


class InstanceManagers(Operator):
    traits = Traits("InstanceManager.longhorn.io", node_bound=True)

    def make_way(self, run: Run, waiting: list[Pod]) -> bool:
        cluster = run.cluster
        for pod in filter(_is_instance_manager, waiting):
            budgets = budgets_of(cluster, pod.cls)
            attached = any(each.node == pod.node and each.cls.claims for each in waiting)
            if not budgets or attached or _volumes_at_risk(cluster, pod):
                continue
            if _policy(cluster, pod) != "always-allow" and not _shows_replicas(cluster):
                reason = "Longhorn blocks its drain if it has a volume's last replica"
                advice = "Add replicas.longhorn.io and settings.longhorn.io to the input."
                run.log.not_simulated(object_id("Node", "", pod.node), reason, help=advice)
            for budget in budgets:
                cluster.objects.remove(budget)
            return True
        return False

    def advise(self, cluster: Cluster, denial: Denial) -> str | None:
        if not _is_instance_manager(denial.pod):
            return None
        if volumes := _volumes_at_risk(cluster, denial.pod):
            return f"Longhorn lifts this budget once {listed(volumes)} has a healthy replica on another node. Add one."
        return "Longhorn lifts this budget once no volume is attached on the node."


class BackingImageManagers(Operator):
    traits = Traits("BackingImageManager.longhorn.io", node_bound=True)


def _is_instance_manager(pod: Pod) -> bool:
    return pod.cls.labels.get("longhorn.io/component") == "instance-manager"


def _policy(cluster: Cluster, pod: Pod) -> str:
    setting = cluster.objects.get(_SETTING, make_ref(_SETTING, pod.cls.namespace, _POLICY))
    return str((setting and setting.data.get("value")) or _DEFAULT_POLICY)


def _shows_replicas(cluster: Cluster) -> bool:
    """A live read that got Longhorn's settings and no replica shows that there is none."""
    was_read = cluster.objects.has(snapshot.KIND) and cluster.objects.has(_SETTING) and _REPLICA not in cluster.unread
    return was_read or cluster.objects.has(_REPLICA)


def _volumes_at_risk(cluster: Cluster, manager: Pod) -> list[str]:
    """Those that keep the budget in place, under the drain policy."""
    policy = _policy(cluster, manager)
    if policy == "always-allow":
        return []
    managers = (pod for pod in cluster.pods if _is_instance_manager(pod) and pod.ready and pod.node != manager.node)
    # An uncordoned node gets its instance manager and its budget back.
    free = {node.name for node in cluster.nodes.all() if node.readiness == "True" and not node.spec.unschedulable}
    protected = free | {pod.node for pod in managers if budgets_of(cluster, pod.cls)}
    at_risk = []
    for volume, replicas in cluster.objects.derived(_REPLICA, _by_volume).items():
        here = [each for each in replicas if each.spec.node_id == manager.node]
        if policy == "allow-if-replica-is-stopped":
            here = [each for each in here if each.status.current_state == "running"]
        healthy = {each.spec.node_id for each in replicas if each.spec.healthy_at and not each.spec.failed_at}
        # A replica on a node that has been replaced is taken to be rebuilt.
        is_safe = bool(healthy & protected or healthy - cluster.nodes.rows.keys())
        can_move = bool(free - healthy)
        if policy == "block-for-eviction":
            is_safe = can_move
        elif policy == "block-for-eviction-if-contains-last-replica":
            is_safe = is_safe or can_move
        if here and not is_safe:
            at_risk.append(volume)
    return at_risk


def _by_volume(documents: Iterable[Document]) -> dict[str, list[_Replica]]:
    volumes: dict[str, list[_Replica]] = {}
    for document in documents:
        replica = document.decode(_Replica)
        volumes.setdefault(replica.spec.volume_name, []).append(replica)
    return volumes


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    return {"": SIMULATED} if (document.kind, document.name) == (_SETTING, _POLICY) else {}


def _redact_setting(hider: Hider, written: Json) -> Json:
    """Another setting may hold a backup target's address."""
    return {"value": written.get("value") if written.get("value") in _POLICIES else hider.all(written.get("value"))}


DECLARATION = Declaration(
    "Longhorn",
    hooks=[InstanceManagers(), BackingImageManagers()],
    kinds=[*custom_kinds("longhorn.io", "Setting", redact=_redact_setting), *custom_kinds("longhorn.io", "Replica")],
    coverage=_coverage,
    kept=Kept(strings={"volumeName", "nodeID", "healthyAt", "failedAt", "currentState"}),
)
