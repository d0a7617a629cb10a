"""A changed Cluster or InstanceGroup, as `kops update cluster` and then `kops rolling-update cluster` take it."""

from functools import partial

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id
from bayplan.kube.meta import scaled
from bayplan.kube.node import Node, NodeGroupObject
from bayplan.kube.taints import Taint
from bayplan.platforms.aws import instances
from bayplan.platforms.fields import UnknownEffect, as_applied
from bayplan.platforms.kops import effects, typha
from bayplan.platforms.kops.groups import instance_types, kubelet_of, node_group
from bayplan.platforms.kops.kinds import KINDS
from bayplan.platforms.kops.rules import refusals
from bayplan.platforms.kops.spec import InstanceGroup, KopsCluster, read_cluster
from bayplan.platforms.kops.state import STATE
from bayplan.results.plan import MachineGroup
from bayplan.simulation import editing, resizing
from bayplan.simulation.draining import update_nodes
from bayplan.simulation.node_groups import counted_by, group_document, node_groups
from bayplan.simulation.run import Run

_SCHEDULED = Taint("kops.k8s.io/scheduled-for-update", "PreferNoSchedule")
_FOLLOWED: Slot[list[Document]] = Slot()  # the objects that were last followed


def review(run: Run, documents: list[Document]) -> list[Document]:
    cluster = run.cluster
    if STATE not in cluster.platform_state:
        cluster.platform_state[STATE] = read_cluster(())
    old = cluster.platform_state[STATE]
    applied = {document: as_applied(cluster, document) for document in documents if document.kind in KINDS}
    new = read_cluster([*_stored(cluster), *applied.values()])
    refused = []
    for field, reason in refusals(old, new):
        if field.document in applied.values():
            run.log.refuse(field.document, field.path, reason)
            refused.append(field.document)
    run.later.append(partial(follow, run))  # outside `reconcile`, drains get the help of autoscalers
    return [document for document in documents if applied.get(document) not in refused]


def follow(run: Run) -> bool:
    """Returns whether there was anything to follow."""
    cluster, stored = run.cluster, _stored(run.cluster)
    if run.memos.get(_FOLLOWED) == stored:
        return False
    run.memos[_FOLLOWED] = stored
    new = read_cluster(stored)
    old = cluster.platform_state.get(STATE, new)
    cluster.platform_state[STATE] = new
    if old == new:
        return False
    for field in effects.unknowns(old, new):
        run.log.records.append(UnknownEffect(field))
        run.log.not_simulated(field.document.id, "it may replace machines", field.path)
    _update_typha(run, old, new)
    # `update` sets every group's size and template at once; the rolling update then takes them in turn.
    updates = [_Update(run, old, new, group) for group in new.groups.values()]
    for name in (name for name in old.groups if name not in new.groups):
        _remove_group(run, name)
    stopped = False
    for group, update in zip(new.groups.values(), updates, strict=True):
        if update.roll(waiting=stopped) and group.spec.control_plane:  # a worker group fails alone
            stopped = True
    return True


def _stored(cluster: Cluster) -> list[Document]:
    return [document for kind in KINDS for document in cluster.objects.all(kind)]


def _update_typha(run: Run, old: KopsCluster, new: KopsCluster) -> None:
    before, after = typha.documents(old), typha.documents(new)
    if [document.data for document in before] == [document.data for document in after]:
        return
    live = run.cluster.workloads.get(typha.DEPLOYMENT)
    ours = live is None or (live.document is not None and any(live.document.data == d.data for d in before))
    if not after:
        for target in run.cluster.identify(typha.DEPLOYMENT) + run.cluster.identify(typha.BUDGET):
            editing.delete(run, target)
    elif ours:
        run.cluster.note(typha.DEPLOYMENT, typha.ESTIMATE)
        for document in after:
            editing.store(run, document)
    elif typha.replicas(old) != typha.replicas(new):
        editing.scale(run, typha.DEPLOYMENT, typha.replicas(new))
    run.objects_changed()


def _members(run: Run, name: str) -> list[Node]:
    group = node_groups(run.cluster, run.hooks).get(name)
    return group.nodes if group else []


def _remove_group(run: Run, name: str) -> None:
    nodes = _members(run, name)
    _terminate(run, name, nodes)
    editing.delete(run, object_id("NodeGroup", "", name))
    run.log.records.append(MachineGroup(group=name, delete=len(nodes), causes=["the group is deleted"]))


def _terminate(run: Run, group: str, nodes: list[Node]) -> None:
    """The cloud ends these instances; kOps itself does not drain them."""
    run.cluster.note(f"nodegroup/{group}", "estimate: as it shrinks, its newest nodes go, and no budget holds them")
    run.cluster.remove_nodes(node.name for node in nodes)


class _Update:
    """One group's part. Making it resizes the group."""

    def __init__(self, run: Run, old: KopsCluster, new: KopsCluster, group: InstanceGroup) -> None:
        self._run, self._site, self._group, self._name = run, new, group, group.document.name
        cluster, was = run.cluster, old.groups.get(self._name)
        nodes = _members(run, self._name)
        self._causes = [f"{field} changes" for field in effects.causes(old, new, group)] if nodes else []
        self._rolling = new.spec.rolling_update.under(group.spec.rolling_update)
        if nodes and not was:
            reason = "its nodes are in the input and its current spec is not, so what changes is unknown"
            run.log.not_simulated(group.document.id, reason, help="Add the spec as it is now with -c.")
        elif not self._causes and self._drains and any(_SCHEDULED in node.spec.taints for node in nodes):
            changed = group.document if group.document.id in run.log.diffs else new.document
            if changed and changed.id in run.log.diffs:
                run.log.not_simulated(changed.id, f"the update also replaces the nodes of {self._name} that one left")
        least, most = group.spec.bounds
        count = len(nodes) if was and was.spec.bounds == (least, most) else min(max(len(nodes), least), most)
        self._growth = count - len(nodes)
        self._outdated = [node.name for node in nodes[:count]] if self._causes else []
        stored = group_document(cluster, self._name)
        model = (
            stored.view(NodeGroupObject).node() if stored and was and _sizing(old, was) == _sizing(new, group) else None
        )
        self._document = node_group(new, group, count, instances.catalog(cluster.objects), model, cluster.note)
        cluster.objects.put(self._document)
        if count > len(nodes):
            self._add(count - len(nodes))
        elif count < len(nodes):
            _terminate(run, self._name, nodes[count:])

    @property
    def _drains(self) -> bool:
        return self._rolling.drain_and_terminate is not False

    def roll(self, *, waiting: bool) -> bool:
        """Returns whether it stopped at a drain. With `waiting`, the control plane has."""
        self._run.settle()
        blocked = bool(self._outdated) and (waiting or not self._replace())
        causes = list(self._causes) if self._outdated else []
        if self._growth:
            causes.append("minSize or maxSize changes")
        if blocked and waiting:
            causes.append("it waits for the control plane")
        create, replace, delete = max(self._growth, 0), len(self._outdated), max(-self._growth, 0)
        if replace and not self._drains and not waiting:
            causes.append("with drainAndTerminate false, its old nodes stay until someone removes them")
            create, replace = create + self._pace()[0], 0
        if causes:
            self._run.log.records.append(
                MachineGroup(
                    group=self._name,
                    create=create,
                    replace=replace,
                    delete=delete,
                    blocked=blocked,
                    causes=causes,
                )
            )
        return blocked

    def _replace(self) -> bool:
        run, names = self._run, self._outdated
        if not self._group.spec.control_plane:
            update_nodes(run.cluster, names, partial(node_lifecycle.with_taint, taint=_SCHEDULED))
        surge, unavailable = self._pace()
        self._add(surge)
        if not self._drains:
            run.settle()
            return True
        to_add = len(names) - surge
        for start in range(0, len(names), surge + unavailable):
            run.settle()
            batch = names[start : start + surge + unavailable]
            update_nodes(run.cluster, batch, node_lifecycle.cordoned)
            if not all(resizing.retire(run, name) for name in batch):
                return False
            self._add(min(len(batch), to_add))
            to_add -= min(len(batch), to_add)
        run.settle()
        return True

    def _pace(self) -> tuple[int, int]:
        """How many nodes it may have over, and under, its size. The control plane and Karpenter cannot surge."""
        spec, total = self._group.spec, len(self._outdated)
        surge, unavailable = self._rolling.max_surge, self._rolling.max_unavailable
        if spec.control_plane or spec.manager == "Karpenter":
            surge = 0
        elif surge is None:
            surge = 1 if self._site.spec.cloud == "aws" else 0
        extra = min(scaled(surge, total, round_up=True), total)
        least = 1 if extra == 0 or isinstance(unavailable, str) else 0
        return extra, max(scaled(unavailable or 0, total, round_up=False), least)

    def _add(self, number: int) -> None:
        run = self._run
        resizing.add_nodes(run.cluster, run.hooks, counted_by(run.cluster, self._document), number)


def _sizing(kops: KopsCluster, group: InstanceGroup) -> object:
    """All that a node's size depends on."""
    spec = group.spec
    return instance_types(spec)[:1], kubelet_of(kops, spec), spec.root_volume_size, kops.spec.networking.uses_enis
