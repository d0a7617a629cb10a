"""The replicas duty: the count of a Deployment annotated `bayplan/replicas` follows the size of the cluster."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bayplan.in_cluster.caches import autoscaler_documents, current_since, documents
from bayplan.in_cluster.duty import Context, Duty
from bayplan.in_cluster.records import DeploymentRecord, NodeRecord, cluster_of
from bayplan.in_cluster.room import room_for
from bayplan.in_cluster.stabilisation import Window
from bayplan.in_cluster.work_queue import Key
from bayplan.in_cluster.writer import MANAGER
from bayplan.kube.document import InputError
from bayplan.kube.kinds import make_ref
from bayplan.platforms.replicas import owners, proportional
from bayplan.platforms.replicas.proportional import REPLICAS

_REST = 10  # after a trial that found too little room, rest for this many times as long as it took


class _Shortage(NamedTuple):
    """A trial that found too little room."""

    basis: tuple[int, ...]
    soonest: float  # when to try again if the basis has changed
    latest: float  # and if it has not: pods may have left


@dataclass
class _Memory:
    """Good for one Deployment, one term as leader and one unbroken view of the cluster."""

    basis: tuple[str, float]
    window: Window
    shortage: _Shortage | None = None
    superseded: str = ""  # the version that our last write replaced


class Replicas(Duty):
    name = "replicas"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        caches = context.caches
        self._deployments, self._nodes, self._hpas = caches.deployments, caches.nodes, caches.hpas
        self._memories: dict[Key, _Memory] = {}
        self._rivals: dict[Key, str] = {}  # a standby keeps these too
        self._node_changes = 0
        self._deployments.listeners.append(self._deployment_changed)
        self._nodes.listeners.append(self._node_changed)
        self._hpas.listeners.append(lambda _old, _new: self.look_at(self.everything()))

    def everything(self) -> Iterable[Key]:
        covers = self.context.settings.covers
        return [each.key for each in self._deployments.where(_is_annotated, True) if covers(each.key[0])]

    def reconcile(self, key: Key) -> None:
        deployment = self._deployments.get(key)
        formula = self._formula(deployment) if deployment else None
        if deployment is None or formula is None:
            self._memories.pop(key, None)
            return
        synced, acting = current_since(self._deployments, self._nodes, self._hpas), self.context.acting_since()
        if synced is None or acting is None:
            self.queue.add_after(key, 1)
            return
        memory = self._memory(deployment, max(synced, acting))
        size = proportional.size_of(formula, (each.node for each in self._nodes.all()))
        wanted = formula.replicas(size)
        floor, wait = memory.window.floor(time.monotonic(), wanted)
        if wait:
            self.queue.add_after(key, wait)
        if memory.superseded == deployment.version:
            return
        current = deployment.replicas
        target = self._grown(deployment, wanted, memory) if wanted > current else min(current, floor)
        if target != current:
            self._scale(deployment, target, f"for {size.nodes} nodes and {size.cores} cores", memory)
        elif deployment.scaled_by and MANAGER not in deployment.set_by:
            self._claim(deployment, memory)

    def _formula(self, deployment: DeploymentRecord) -> proportional.Formula | None:
        """None if the count is not ours to set. An Event says why."""
        if REPLICAS not in deployment.annotations:
            return None
        try:
            formula = proportional.parse_annotation(deployment.annotations[REPLICAS])
        except ValueError as error:
            self.writer.event(deployment.subject, "BadAnnotation", f"{REPLICAS}: {error}")
            return None
        known = owners.other_owners(cluster_of(documents(self._hpas) + autoscaler_documents(self._deployments)))
        if owner := known.get(make_ref("Deployment", *deployment.key)):
            self._rivals.pop(deployment.key, None)  # its writes are no reason to stay away once it has gone
            message = f"{owner} sets the replicas, so {REPLICAS} is ignored."
        elif rival := self._rivals.get(deployment.key):
            message = (
                f"{rival} has set the replicas, so bayplan stands back. Edit or re-add {REPLICAS} to hand them over."
            )
        else:
            return formula
        self.writer.event(deployment.subject, "ReplicasSetByAnother", message)
        return None

    def _memory(self, deployment: DeploymentRecord, since: float) -> _Memory:
        memory, basis = self._memories.get(deployment.key), (deployment.uid, since)
        if memory is None or memory.basis != basis:
            window = Window(self.context.settings.stabilisation, deployment.replicas)
            memory = self._memories[deployment.key] = _Memory(basis, window)
        return memory

    def _grown(self, deployment: DeploymentRecord, wanted: int, memory: _Memory) -> int:
        basis, started = (wanted, deployment.generation, self._node_changes), time.monotonic()
        if last := memory.shortage:
            due = last.latest if last.basis == basis else last.soonest
            if started < due:
                self.queue.add_after(deployment.key, due - started)
                return deployment.replicas
        try:
            room, doubts = room_for(self.context.client, make_ref("Deployment", *deployment.key), wanted)
        except InputError as error:
            message = f"{wanted} replicas are wanted, but the room for them is unknown: {error}"
            self.writer.event(deployment.subject, "RoomUnknown", message, topic="room")
            raise
        memory.shortage = None
        if room < wanted:
            now = time.monotonic()
            rest = _REST * (now - started)
            memory.shortage = _Shortage(basis, now + rest, now + max(rest, self.context.settings.recheck))
            self.queue.add_after(deployment.key, memory.shortage.latest - now)
            message = f"{wanted} replicas are wanted, but only {room} can be placed; `bayplan capacity` says why."
            self.writer.event(deployment.subject, "NoRoom", message + "".join(f" Not modelled: {d}." for d in doubts))
        return proportional.capped(deployment.replicas, wanted, room)

    def _scale(self, deployment: DeploymentRecord, target: int, why: str, memory: _Memory) -> None:
        # A trial takes a while, in which the status moves on. Only a change to what we read is a conflict.
        latest = self._deployments.get(deployment.key)
        if latest is None or _intent(latest) != _intent(deployment):
            memory.shortage = None
            return
        patch = {"metadata": {"resourceVersion": latest.version}, "spec": {"replicas": target}}
        shortage, memory.shortage = memory.shortage, None  # so that a write that fails is retried at once
        written = self.writer.patch(self._deployments.resource, deployment.key, patch, "scale")
        memory.shortage = shortage
        if written:
            memory.superseded = latest.version
            message = f"Scaled from {deployment.replicas} to {target} replicas, {why}."
            self.writer.event(deployment.subject, "Scaled", message, warning=False)

    def _claim(self, deployment: DeploymentRecord, memory: _Memory) -> None:
        """Record that the count was handed over, or after a restart its former writer would pass for a rival.

        Applying the value that a field already has makes us one of its managers, and changes nothing else.
        """
        metadata = {"name": deployment.key[1], "resourceVersion": deployment.version}
        scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {"replicas": deployment.replicas}}
        if self.writer.patch(self._deployments.resource, deployment.key, scale | {"metadata": metadata}, "scale"):
            memory.superseded = deployment.version

    def _deployment_changed(self, old: DeploymentRecord | None, new: DeploymentRecord | None) -> None:
        latest = new or old
        if latest is None or not self.context.settings.covers(latest.key[0]):
            return
        if rival := rival_after(self._rivals.get(latest.key), old, new):
            self._rivals[latest.key] = rival
        else:
            self._rivals.pop(latest.key, None)
        if any(each and each.autoscaler for each in (old, new)):
            self.look_at(self.everything())
        if any(each and REPLICAS in each.annotations for each in (old, new)):
            self.look_at([latest.key])

    def _node_changed(self, old: NodeRecord | None, new: NodeRecord | None) -> None:
        if not (old and new and old.node == new.node):
            self._node_changes += 1
            self.look_at(self.everything())


def rival_after(rival: str | None, old: DeploymentRecord | None, new: DeploymentRecord | None) -> str | None:
    """Who else sets the count: whoever changed it under the present annotation. Editing that hands the count over.

    At first sight there is no history. The count that a manifest began with is then no claim; a scaling is.
    """
    if new is None or REPLICAS not in new.annotations:
        return None
    if old is None or old.uid != new.uid:
        writers = new.scaled_by
    elif old.annotations.get(REPLICAS) != new.annotations[REPLICAS]:
        return None
    elif old.replicas != new.replicas:
        writers = new.set_by
    else:
        return None if MANAGER in new.set_by else rival
    return None if MANAGER in writers else next(iter(writers), None)


def _is_annotated(deployment: DeploymentRecord) -> bool | None:
    return REPLICAS in deployment.annotations or None


def _intent(deployment: DeploymentRecord) -> object:
    return deployment.uid, deployment.generation, deployment.annotations
