"""cluster-autoscaler's scale-up: which group grows for the pending pods, or why none does."""

from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod
from bayplan.kube.document import Origin
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers import expanders
from bayplan.platforms.autoscalers.groups import managed_groups
from bayplan.platforms.autoscalers.packing import Probe, pack
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.autoscalers.settings import NAME, Settings, is_down
from bayplan.platforms.autoscalers.templates import NODES, Ceiling, Launch, failed_zones, room, total
from bayplan.results.words import count, listed
from bayplan.simulation.node_groups import NodeGroup, NodeTemplate
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf

_TOTALS = (("cores-total", "cpu", 1000), ("memory-total", "memory", 1000 * 2**30))


class ClusterAutoscaler:
    """Its view of the cluster at one moment."""

    name = NAME

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.cluster, self.settings = run, run.cluster, settings
        self.groups, self.unseen = managed_groups(run.cluster, run.hooks, settings)
        self._failed = failed_zones(run.cluster)

    def propose(self, pods: list[Pod], skipped: Container[str]) -> list[Launch]:
        cutoff = self.settings.priority_cutoff
        pods = [pod for pod in pods if pod.cls.priority >= cutoff]
        if not pods or self._stopped():
            return []
        options = [
            option for group in self.groups if group.ref not in skipped and (option := self._option(group, pods))
        ]
        if not options:
            for each in self.unseen:
                self.cluster.note(f"nodegroup/{each.name}", f"{NAME} may grow it, but the input has none of its nodes")
            return []
        if len(options) > 1 and self.settings.switch("balance-similar-node-groups", default=False):
            self.cluster.note(self.settings.ref, "estimate: new nodes are not balanced over similar groups")
        group, nodes = expanders.choose(self.run, self.settings, options)
        doubt = "" if group.max_size is not None else "the input does not say how large that group may grow"
        return [Launch(group.ref, [node.template for node in nodes], doubt, size=group.size + len(nodes))]

    def explain(self, pod: Pod) -> Iterator[Hold]:
        if stopped := self._stopped():
            yield stopped
        elif pod.cls.priority < self.settings.priority_cutoff:
            text = f"its priority, {pod.cls.priority}, is below the cutoff of {self.settings.priority_cutoff:.0f}"
            yield Hold("expendable", text, self.settings.origin("expendable-pods-priority-cutoff"))
        elif not self.groups:
            yield Hold("unfit", "the input shows no node group that it manages")
        else:
            yield from filter(None, (self._hold(group, pod) for group in self.groups))
            if names := listed(each.name for each in self.unseen):
                yield Hold("unfit", f"it may yet grow {names}, of which the input shows no node to judge by")

    def _option(self, group: NodeGroup, pods: list[Pod]) -> expanders.Option | None:
        if group.max_size is not None and group.size >= group.max_size:
            return None
        usable = self._of(group) & self._in_live_zone
        templates = [self._probe.templates[index] for index in np.flatnonzero(usable)]
        most = min((room(self._ceilings(group), each.node) for each in templates), default=0)
        suited = {cls: (self._probe.fits(cls) & usable).any() for cls in {pod.cls for pod in pods}} if most else {}
        wanting = [pod for pod in pods if suited.get(pod.cls)]
        nodes = pack(self.run, templates, wanting, most) if wanting else []
        return expanders.Option(group, nodes) if nodes else None

    def _hold(self, group: NodeGroup, pod: Pod) -> Hold | None:
        own = self._of(group)
        fitting = self._probe.fits(pod.cls) & own
        nodes = [self._probe.templates[index].node for index in np.flatnonzero(fitting)]
        if nodes and not (fitting & self._in_live_zone).any():
            return Hold(
                "zone", f"group {group.name} suits it only in {listed(node.zone for node in nodes)}, which has failed"
            )
        if obstacle := self._probe.obstacle(pod.cls, fitting & self._in_live_zone if nodes else own):
            return Hold("unfit", f"a new node of group {group.name} would not take it: {obstacle}")
        return self._limit(group, nodes[0])

    def _limit(self, group: NodeGroup, node: Node) -> Hold | None:
        if group.max_size is not None and group.size >= group.max_size:
            idle = sum(each.readiness != "True" or each.spec.unschedulable for each in group.nodes)
            counting = f", counting {idle:,} down or cordoned" if idle else ""
            text = f"group {group.name} is at its maximum of {count(group.max_size, 'node')}{counting}"
            return Hold("limit", text, group.max_origin)
        return next((ceiling.hold() for ceiling in self._totals if not ceiling.room(node)), None)

    def _stopped(self) -> Hold | None:
        settings, nodes = self.settings, self.cluster.nodes.all()
        if settings.workload and is_down(self.cluster, settings):
            return Hold("stopped", "it has no ready pod itself", Origin(settings.workload.document))
        unready = sum(node.readiness != "True" for node in nodes)
        share = settings.number("max-total-unready-percentage", 45)
        if unready > max(settings.number("ok-total-unready-count", 3), share / 100 * len(nodes)):
            text = f"it halts while over {share:g}% of nodes are unready, and {unready:,} of {len(nodes):,} are"
            return Hold("stopped", text, settings.origin("max-total-unready-percentage"))
        return None

    def _ceilings(self, group: NodeGroup) -> list[Ceiling]:
        own = [] if group.max_size is None else [Ceiling(NODES, group.max_size, group.size, group.name)]
        return own + self._totals

    @cached_property
    def _totals(self) -> list[Ceiling]:
        settings, nodes = self.settings, self.cluster.nodes.all()
        limits = [("max-nodes-total", NODES, int(settings.number("max-nodes-total", 0)) or None)]
        for flag, resource, unit in _TOTALS:
            most = settings.value(flag, None, lambda text: int(text.split(":", 1)[-1]), "min:max")
            limits.append((flag, resource, None if most is None else most * unit))
        return [
            Ceiling(resource, most, total(nodes, resource), f"--{flag}", settings.origin(flag))
            for flag, resource, most in limits
            if most is not None
        ]

    @cached_property
    def _templates(self) -> dict[NodeTemplate, NodeGroup]:
        scratch = WhatIf(self.cluster).cluster
        return {template: group for group in self.groups for template in group.templates(scratch, self.run.hooks)}

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self.run, list(self._templates))

    @cached_property
    def _in_live_zone(self) -> Mask:
        return np.array([each.node.zone not in self._failed for each in self._templates], np.bool_)

    def _of(self, group: NodeGroup) -> Mask:
        return np.array([each is group for each in self._templates.values()], np.bool_)
