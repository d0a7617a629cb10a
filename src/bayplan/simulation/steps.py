"""Carrying out a change."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import partial

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers import node_lifecycle
from bayplan.kube.change import Change
from bayplan.kube.diff import Diff
from bayplan.kube.document import InputError
from bayplan.kube.kinds import ObjectId, object_id
from bayplan.kube.taints import EFFECTS, Taint, parse_taint
from bayplan.kube.well_known import labelled_pool
from bayplan.simulation import editing, limits, replica_failure, resizing, validating
from bayplan.simulation.applying import Release, finish
from bayplan.simulation.draining import drain_in_turn, update_nodes
from bayplan.simulation.node_groups import NodeGroup, node_groups
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import ChangeFollower, GroupResizer, LoadFollower

# Steps are far enough apart that the pods of one are plainly older than those of the next.
SECONDS_BETWEEN_STEPS = 600


def carry_out(run: Run, change: Change, before: Cluster) -> None:
    """Objects and node marks change together. Once that has settled, groups are resized, replaced and drained."""
    step = _Step(run, change)
    run.cluster.now += SECONDS_BETWEEN_STEPS
    release = Release(run, change)
    release.run_hooks("pre")
    release.apply()
    step.edit_objects()
    replica_failure.reconsider(run.cluster, run.log)
    if change.peak:
        for autoscalers in run.hooks.all(LoadFollower):
            autoscalers.go_to_peak(run)
    if change.apply or change.scale or change.resize or change.peak:
        limits.check_nodes(run.cluster, change.resize)
        limits.check_pods(run.cluster)
    step.mark_nodes()
    draining, replacing = step.nodes(change.drain), step.nodes(change.replace)
    update_nodes(run.cluster, draining, node_lifecycle.cordoned)
    if change.apply or change.previous or change.delete:
        finish(run)
    else:
        run.settle()
    release.run_hooks("post")
    step.resize_groups()
    for follower in run.hooks.all(ChangeFollower):
        follower.follow_change(run, before)
    if replacing:
        resizing.replace_nodes(run, replacing)
    drain_in_turn(run, draining)


class _Step:
    def __init__(self, run: Run, change: Change) -> None:
        self.run, self.cluster, self.change = run, run.cluster, change

    def edit_objects(self) -> None:
        for ref in self.change.delete:
            if owner := self.cluster.workloads.get(self.cluster.refs.owners.get(ref, "")):
                self.run.log.not_simulated(owner.id, f"{ref} is deleted, and its operator makes it and its pods again")
                continue
            target = self._identify(ref)
            self.run.log.diffs[target] = Diff(target, "delete", self.cluster.objects.get(target.kind, target.ref))
            if not editing.delete(self.run, target):
                raise self._missing(ref)
        for ref, replicas in self.change.scale.items():
            workload = self._workload(ref)
            if not workload.traits.replicas_field:
                raise self._error(f"cannot scale {ref}: that works for a Deployment, StatefulSet, ReplicaSet or Job")
            if validating.may_scale(self.run, workload.document, replicas):
                editing.scale(self.run, workload.ref, replicas)
            self._log_update(workload.id)
        for ref in self.change.restart:
            workload = self._workload(ref)
            if not workload.traits.rolls:
                raise self._error(f"cannot restart {ref}: that works for a Deployment, StatefulSet or DaemonSet")
            editing.restart(self.run, workload.ref)
            restarted = self.cluster.workloads[workload.ref].document
            if restarted and not validating.may_store(self.run, restarted, workload.document):
                self.cluster.workloads[workload.ref] = workload
            self._log_update(workload.id)

    def _log_update(self, target: ObjectId) -> None:
        """What a manifest of the same step changes says more, unless it changes nothing."""
        applied = self.run.log.diffs.get(target)
        if applied is None or (applied.action == "update" and not applied.fields):
            self.run.log.diffs[target] = Diff(target, "update")

    def mark_nodes(self) -> None:
        cluster, change = self.cluster, self.change
        update_nodes(cluster, self.nodes(change.uncordon), node_lifecycle.uncordoned)
        update_nodes(cluster, self.nodes(change.cordon), node_lifecycle.cordoned)
        update_nodes(cluster, self.nodes(change.fail), node_lifecycle.failed)
        for nodes, text in change.taint:
            edit = node_lifecycle.without_taint if text.endswith("-") else node_lifecycle.with_taint
            for taint in self._taints(text):
                update_nodes(cluster, self.nodes([nodes]), partial(edit, taint=taint))

    def _taints(self, text: str) -> list[Taint]:
        """`key-` stands for that key with any effect."""
        if text.endswith("-") and ":" not in text:
            return [Taint(text.removesuffix("-"), effect) for effect in EFFECTS]
        try:
            return [parse_taint(text.removesuffix("-"))]
        except ValueError as error:
            raise self._error(str(error)) from None

    def resize_groups(self) -> None:
        cluster, hooks = self.cluster, self.run.hooks
        for name, size in self.change.resize.items():
            if any(resizer.resize_group(self.run, name, size) for resizer in hooks.all(GroupResizer)):
                continue
            groups = node_groups(cluster, hooks)
            # The name that a pool's own labels give is good too, even if a platform claims those nodes.
            labelled = (node for node in cluster.nodes.all() if labelled_pool(node) == name)
            group = groups.get(name) or NodeGroup(name, list(labelled))
            if not (group.nodes or group.document):
                raise self._error(f"no node group is named {name}; there are: {', '.join(sorted(groups)) or 'none'}")
            resizing.resize(self.run, group, size)

    def nodes(self, selections: Sequence[str]) -> list[str]:
        """The nodes that the step acts on."""
        names: dict[str, None] = {}
        for text in selections:
            try:
                found = self.cluster.nodes.select(text) if text.strip() else []
            except ValueError as error:
                raise self._error(str(error)) from None
            if not found:
                raise self._error(
                    f"no node has the name or the labels {text!r}{did_you_mean(text, self.cluster.nodes.rows)}"
                )
            names |= dict.fromkeys(found)
        for name in names:
            self._log_update(object_id("Node", "", name))
        return list(names)

    def _identify(self, ref: str) -> ObjectId:
        found = self.cluster.identify(ref)
        if not found:
            raise self._missing(ref)
        if len(found) > 1:
            raise self._error(f"{ref} could be {' or '.join(each.qualified_ref for each in found)}; write which")
        return found[0]

    def _workload(self, ref: str) -> Workload:
        refs = self.cluster.refs
        workload = self.cluster.workloads.get(refs.owners.get(ref) or refs.of(self._identify(ref)))
        if workload is None:
            raise self._missing(ref)
        return workload

    def _missing(self, ref: str) -> InputError:
        return self._error(f"{ref} is not in the cluster{did_you_mean(ref, self.cluster.workloads)}")

    def _error(self, cause: str) -> InputError:
        source = self.change.source
        return InputError(cause, source.path, source.line(self.change.source_field)) if source else InputError(cause)


def did_you_mean(text: str, known: Iterable[str]) -> str:
    name = text.rpartition("/")[2]
    close = [each for each in known if each.rpartition("/")[2] == name] or get_close_matches(text, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
