"""Replica counts that follow cluster size in a plan: `bayplan/replicas`, and cluster-proportional-autoscaler."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.cluster.usage import CHANGES
from bayplan.cluster.workloads import Workload
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.selectors import EVERYTHING, Selector, parse_selector
from bayplan.platforms.programs import config_data
from bayplan.platforms.replicas import owners, proportional
from bayplan.platforms.replicas.deletion_costs import takes_annotations
from bayplan.platforms.replicas.owners import Autoscaler
from bayplan.platforms.replicas.proportional import REPLICAS, Formula, Size
from bayplan.platforms.replicas.scalers import scalers
from bayplan.simulation import editing
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import MOST_PODS, SetsReplicas, WhatIfScaled

ANNOTATION_FIELD = ("metadata", "annotations", REPLICAS)
# In the cluster's state, by ConfigMap: the parameters that its autoscaler read last, or None if they are unknown.
_LAST_READ: Slot[dict[str, "Setting | None"]] = Slot()  # by ConfigMap
_TRIED: Slot[dict[str, tuple[object, int]]] = Slot()  # by workload: the moment of its last trial, and the room found
_TARGETS = ("deployment/", "replicaset/", "replicationcontroller/")


class Setting(NamedTuple):
    """A formula, and where it is written."""

    formula: Formula
    document: Document
    field: FieldPath


class Wish(NamedTuple):
    """What a formula asks for a workload, on the cluster's present nodes."""

    ref: str
    replicas: int
    size: Size
    setting: Setting
    by: str


class Resized(NamedTuple):
    """A record in the log."""

    wish: Wish
    before: int
    after: int


class Mistake(Exception):
    """A setting that its reader refuses."""

    def __init__(self, cause: str, document: Document, field: FieldPath) -> None:
        super().__init__(cause)
        self.cause, self.document, self.field = cause, document, field


class AnnotatedReplicas(SetsReplicas):
    def is_present(self, cluster: Cluster) -> bool:
        return any(map(_annotation, cluster.workloads.values()))

    def reconcile(self, run: Run) -> bool:
        cluster = run.cluster
        for wish in annotated_wishes(cluster):
            current = cluster.workloads[wish.ref].spec.replicas
            room = _room(run, wish) if wish.replicas > current else current
            if resize(run, wish, proportional.capped(current, wish.replicas, room)):
                return True  # the next one must see what room this one leaves
        return False


class ProportionalAutoscaler(SetsReplicas):
    def is_present(self, cluster: Cluster) -> bool:
        return any(owners.autoscalers(cluster))

    def reconcile(self, run: Run) -> bool:
        cluster, resized = run.cluster, False
        running = [a for a in owners.autoscalers(cluster) if any(p.ready for p in cluster.pods.of(a.workload.ref))]
        wishes = {wish.ref: wish for autoscaler in running for wish in _wishes_of(cluster, autoscaler)}
        for ref, wish in wishes.items():
            if scaler := scalers(cluster).get(ref):
                cluster.note(ref, f"{wish.by} and {scaler} both set its replicas")
            resized |= resize(run, wish, min(wish.replicas, MOST_PODS))
        return resized


def annotated_wishes(cluster: Cluster) -> Iterator[Wish]:
    """Of the Deployments whose annotation is sound, and whose count nothing else sets."""
    annotated = [(workload, text) for workload in cluster.workloads.values() if (text := _annotation(workload))]
    taken = owners.other_owners(cluster) if annotated else {}
    for workload, text in annotated:
        if workload.document and workload.ref not in taken:
            with suppress(ValueError):  # a finding reports it
                setting = Setting(proportional.parse_annotation(text), workload.document, ANNOTATION_FIELD)
                yield _wish(cluster, workload.ref, setting, EVERYTHING, REPLICAS)


def read_setting(cluster: Cluster, autoscaler: Autoscaler) -> Setting | None:
    """From its ConfigMap, or else its defaults. None if the input has neither. Raises Mistake."""
    if not all(ref.startswith(_TARGETS) for ref in autoscaler.targets):
        cause = "--target takes only a deployment, replicaset or replicationcontroller"
        raise Mistake(cause, autoscaler.document, autoscaler.flags["target"].field)
    document = cluster.objects.get("ConfigMap", autoscaler.config_map)
    defaults = autoscaler.flags.get("default-params")
    if document:
        data = config_data(document)
        field = ("data", *list(data)[:1])
        try:
            return Setting(proportional.parse_config_map(data), document, field)
        except ValueError as error:
            raise Mistake(str(error), document, field) from None
    if defaults is None:
        return None
    try:
        return Setting(proportional.parse_default_params(defaults.value), autoscaler.document, defaults.field)
    except ValueError as error:
        raise Mistake(f"--default-params: {error}", autoscaler.document, defaults.field) from None


def read_node_labels(autoscaler: Autoscaler) -> Selector:
    """Raises Mistake."""
    try:
        return parse_selector(autoscaler.flag("nodelabels"))
    except ValueError as error:
        raise Mistake(f"--nodelabels: {error}", autoscaler.document, autoscaler.flags["nodelabels"].field) from None


def _annotation(workload: Workload) -> str | None:
    document = workload.document if takes_annotations(workload) else None
    return document.obj.metadata.annotations.get(REPLICAS) if document else None


def _wish(cluster: Cluster, ref: str, setting: Setting, among: Selector, by: str) -> Wish:
    nodes, formula = cluster.nodes, setting.formula
    size = nodes.cached(
        ("size", among, formula.include_unschedulable_nodes),
        lambda: proportional.size_of(formula, (node for node in nodes.all() if among.matches(node.labels))),
    )
    return Wish(ref, formula.replicas(size), size, setting, by)


def _wishes_of(cluster: Cluster, autoscaler: Autoscaler) -> list[Wish]:
    own = autoscaler.workload
    try:
        setting, among = read_setting(cluster, autoscaler), read_node_labels(autoscaler)
    except Mistake:  # a finding reports it
        return []
    last_read = cluster.platform_state.get(_LAST_READ, {})
    key, by = autoscaler.config_map, f"the autoscaler {own.name}"
    shown = cluster.objects.get("ConfigMap", key) is not None
    if not shown and last_read.get(key):  # the defaults only seed a missing ConfigMap, so a later edit does nothing
        setting = last_read[key]
    targets = [ref for ref in autoscaler.targets if ref in cluster.workloads]
    if not targets or len(targets) < len(autoscaler.targets):
        cluster.note(own.ref, "it scales a workload that is not in the input")
    wishes = [_wish(cluster, ref, setting, among, by) for ref in targets] if setting else []
    if not shown and (setting is None or not _defaults_hold(cluster, autoscaler, wishes, last_read)):
        setting, wishes = None, []
        cluster.note(own.ref, f"its parameters are in {key}, which is not in the input, so it scales nothing here")
    cluster.platform_state[_LAST_READ] = last_read | {key: setting}
    return wishes


def _defaults_hold(
    cluster: Cluster, autoscaler: Autoscaler, wishes: list[Wish], last_read: dict[str, Setting | None]
) -> bool:
    """A live autoscaler's ConfigMap may have been edited. Trust its defaults if they explain the counts in the dump."""
    if autoscaler.config_map in last_read:
        return last_read[autoscaler.config_map] is not None or not autoscaler.document.obj.metadata.uid
    if not autoscaler.document.obj.metadata.uid:
        return True
    holds = all(wish.replicas == cluster.workloads[wish.ref].spec.replicas for wish in wishes)
    if holds:
        reason = f"estimate: {autoscaler.config_map} is not in the input, so its --default-params were used"
        cluster.note(autoscaler.workload.ref, reason)
    return holds


def _room(run: Run, wish: Wish) -> int:
    """A trial is repeated only once something has moved."""
    cluster, tried = run.cluster, run.memos.setdefault(_TRIED, {})
    moment = (cluster.nodes, int(cluster.requested(CHANGES).sum()), run.manager, wish.replicas)
    if wish.ref not in tried or tried[wish.ref][0] != moment:
        tried[wish.ref] = moment, WhatIfScaled(cluster, run.hooks, wish.ref).grow(wish.replicas)
    return tried[wish.ref][1]


def resize(run: Run, wish: Wish, replicas: int) -> bool:
    before = run.cluster.workloads[wish.ref].spec.replicas
    if replicas != before:
        editing.scale(run, wish.ref, replicas)
        run.log.records.append(Resized(wish, before, replicas))
    return replicas != before
