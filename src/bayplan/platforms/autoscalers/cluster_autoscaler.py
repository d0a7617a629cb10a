"""cluster-autoscaler's scale-up: which group grows for the pending pods, or why none does."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Origin
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers import balancing, expanders, from_zero, starting
from bayplan.platforms.autoscalers.groups import managed_groups
from bayplan.platforms.autoscalers.packing import Filled, Probe, pack
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.autoscalers.settings import NAME, Settings, is_down
from bayplan.platforms.autoscalers.templates import NODES, Ceiling, Launch, failed_zones, own_ceiling, room, total
from bayplan.platforms.aws.labels import TEMPLATE_TAG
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
        group, nodes = expanders.choose(self.run, self.settings, options)
        if similar := self._similar(group, nodes, [option.group for option in options]):
            wanted = len(self._pack(group, pods, self._totals))
            shares = balancing.share_out([group, *similar], wanted)
            return [_launch(each, self._evenly(each, number)) for each, number in shares.items()]
        return [_launch(group, [node.template for node in nodes])]

    def up_to_minimum(self) -> Launch | None:
        """For the first group that is below its minimum, and can grow."""
        for group in self.groups:
            lacking = (group.min_size or 0) - group.size
            usable = self._usable(group) if lacking > 0 and not self._stopped() else []
            if usable and (number := min(lacking, room(self._totals, usable[0].node))):
                return _launch(group, self._evenly(group, number))
        return None

    def explain(self, pod: Pod) -> Iterator[Hold]:
        if stopped := self._stopped():
            yield stopped
        elif pod.cls.priority < self.settings.priority_cutoff:
            text = f"its priority, {pod.cls.priority}, is below the cutoff of {self.settings.priority_cutoff:.0f}"
            yield Hold("expendable", text, self.settings.origin("expendable-pods-priority-cutoff"))
        elif not self.groups:
            yield Hold("unfit", "the input shows no node group that it manages")
        else:
            holds = filter(None, (self._hold(group, pod) for group in self.groups))
            # Of those with one cause, first the ones that point at something to edit.
            yield from sorted(holds, key=lambda hold: hold.origin.document is None)
            if names := listed(each.name for each in self.unseen):
                yield Hold("unfit", f"it may yet grow {names}, of which the input shows no node to judge by")

    def _option(self, group: NodeGroup, pods: list[Pod]) -> expanders.Option | None:
        if group.max_size is not None and group.size >= group.max_size:
            return None
        nodes = self._pack(group, pods, self._ceilings(group))
        return expanders.Option(group, nodes) if nodes else None

    def _pack(self, group: NodeGroup, pods: list[Pod], ceilings: list[Ceiling]) -> list[Filled]:
        templates = self._usable(group)
        most = min((room(ceilings, each.node) for each in templates), default=0)
        suited = self._suited(group, {pod.cls for pod in pods}) if most else set()
        wanting = [pod for pod in pods if pod.cls in suited]
        return pack(self.run, templates, wanting, most) if wanting else []

    def _usable(self, group: NodeGroup) -> list[NodeTemplate]:
        return [self._probe.templates[index] for index in np.flatnonzero(self._of(group) & self._in_live_zone)]

    def _suited(self, group: NodeGroup, classes: set[PodClass]) -> set[PodClass]:
        usable = self._of(group) & self._in_live_zone
        return {cls for cls in classes if (self._probe.fits(cls) & usable).any()}

    def _similar(self, group: NodeGroup, nodes: list[Filled], among: list[NodeGroup]) -> list[NodeGroup]:
        """The other groups that share a scale-up: they are like this one, and suit the same pods."""
        if not self.settings.switch("balance-similar-node-groups", default=False):
            return []
        model, classes = nodes[0].template.node, {pod.cls for node in nodes for pod in node.pods}
        alike = [each for each in among if balancing.are_similar(self.settings, model, self._usable(each)[0].node)]
        return [each for each in alike if each is not group and self._suited(each, classes) == classes]

    def _evenly(self, group: NodeGroup, number: int) -> list[NodeTemplate]:
        """Over its zones."""
        turns = [(template.peers + n, template) for template in self._usable(group) for n in range(number)]
        return [template for _, template in sorted(turns, key=lambda turn: turn[0])[:number]]

    def _hold(self, group: NodeGroup, pod: Pod) -> Hold | None:
        own = self._of(group)
        fitting = self._probe.fits(pod.cls) & own
        nodes = [self._probe.templates[index].node for index in np.flatnonzero(fitting)]
        if nodes and not (fitting & self._in_live_zone).any():
            return Hold(
                "zone", f"group {group.name} suits it only in {listed(node.zone for node in nodes)}, which has failed"
            )
        if obstacle := self._probe.obstacle(pod.cls, fitting & self._in_live_zone if nodes else own):
            if group.document and from_zero.by_tags(self.cluster, group, self._probe.templates[own.argmax()].node):
                text = f"group {group.name} is empty, so it is judged by its {TEMPLATE_TAG} tags alone: {obstacle}"
                return Hold("unfit", text, Origin(group.document))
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
        settings, nodes = self.settings, self.cluster.nodes.rows
        if settings.workload and is_down(self.cluster, settings):
            return Hold("stopped", "it has no ready pod itself", Origin(settings.workload.document))
        unready = len(self.cluster.nodes.those(_is_unready))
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
        flagged = [
            Ceiling(resource, most, total(nodes, resource), f"--{flag}", settings.origin(flag))
            for flag, resource, most in limits
            if most is not None
        ]
        return [*flagged, own_ceiling(self.cluster)]

    @cached_property
    def _templates(self) -> dict[NodeTemplate, NodeGroup]:
        scratch = WhatIf(self.cluster).cluster
        return {template: group for group in self.groups for template in self._as_it_sees(group, scratch)}

    def _as_it_sees(self, group: NodeGroup, scratch: Cluster) -> list[NodeTemplate]:
        templates = [self._once_started(each) for each in group.templates(scratch, self.run.hooks)]
        tagged = from_zero.by_tags(self.cluster, group, templates[0].node) if group.document else None
        return [replace(templates[0], node=tagged)] if tagged else templates

    def _once_started(self, template: NodeTemplate) -> NodeTemplate:
        """Without the taints that its flags say are no part of the group."""
        clean = partial(starting.without_taints, self.settings, also=self.settings.words("status-taint"))
        return replace(template, node=clean(template.node), make=lambda cluster: map(clean, template.make(cluster)))

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self.run, list(self._templates))

    @cached_property
    def _in_live_zone(self) -> Mask:
        return np.array([each.node.zone not in self._failed for each in self._templates], np.bool_)

    def _of(self, group: NodeGroup) -> Mask:
        return np.array([each is group for each in self._templates.values()], np.bool_)


def _is_unready(node: Node) -> bool:
    return node.readiness != "True"


def _launch(group: NodeGroup, templates: list[NodeTemplate]) -> Launch:
    doubt = "" if group.max_size is not None else "the input does not say how large that group may grow"
    return Launch(group.ref, templates, doubt, size=group.size + len(templates))
