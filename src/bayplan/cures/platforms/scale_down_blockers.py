"""Pods that keep an underused node: move them to nodes that stay, or let the autoscaler evict them."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.disruption_budgets import one_may_go
from bayplan.cures.platforms.stable_nodes import stable_nodes
from bayplan.cures.pod_template import PREFERRED_NODES, EditableTemplate, template_of
from bayplan.edits import Append, Edit, NewObject, Operation, Remove, Set
from bayplan.findings.autoscalers import node_blocks_scale_down
from bayplan.findings.autoscalers.review import scale_down_reviews
from bayplan.kube.meta import FieldPath, value_at
from bayplan.kube.node import NODE_GROUP
from bayplan.platforms.autoscalers.blockers import DO_NOT_DISRUPT, SAFE_TO_EVICT, SAFE_VOLUMES
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.results.words import agree, listed


class Holder(NamedTuple):
    """A workload with a pod that keeps the node."""

    template: EditableTemplate
    blocker: Blocker

    @property
    def name(self) -> str:
        return self.template.workload.name

    def annotation(self, key: str) -> FieldPath:
        return (*self.template.workload.traits.template_field, "metadata", "annotations", key)


class Release(NamedTuple):
    """What lets one workload's pods be evicted."""

    summary: str
    cost: str
    loss: Loss
    edits: list[Edit]
    additions: list[NewObject]


def propose(case: Case) -> Iterator[Candidate]:
    name = case.finding.object.removeprefix("node/")
    kept = (each for review in scale_down_reviews(case.context) for each in review.kept if each.node.name == name)
    holders = {}
    for blocker in (blocker for each in kept for blocker in each.blockers):
        workload = case.context.cluster.workloads.get(blocker.pod.cls.owner) if blocker.pod else None
        template = template_of(case, workload) if workload else None
        if template is None:  # the node stays whatever is done about the others
            return
        holders[template.workload.ref] = Holder(template, blocker)
    if holders:
        yield from _on_stable_nodes(case, list(holders.values()))
        yield from _released(case, list(holders.values()))


def _on_stable_nodes(case: Case, holders: list[Holder]) -> Iterator[Candidate]:
    if not all(holder.template.workload.traits.rolls for holder in holders):
        return
    wish = stable_nodes(case.context, [holder.blocker.pod.cls for holder in holders if holder.blocker.pod])
    if wish is None:
        return
    expression = {"key": wish.key, "operator": wish.operator} | ({"values": list(wish.values)} if wish.values else {})
    term = {"weight": 100, "preference": {"matchExpressions": [expression]}}
    made_up, cost = wish.key == NODE_GROUP, "the pods restart once"
    if made_up:
        cost += f"; put your group's own label in place of {NODE_GROUP}"
    yield Candidate(
        name="prefer-stable-nodes",
        summary=f"have {listed(holder.name for holder in holders)} prefer nodes that stay ({wish})",
        loss=Loss.ROLLOUT,
        cost=cost,
        offer="on-request" if made_up else "default",
        edits=[edit for h in holders for edit in h.template.edit(Append(h.template.path(*PREFERRED_NODES), term))],
    )


def _released(case: Case, holders: list[Holder]) -> Iterator[Candidate]:
    """One rule may hide another, which the blanket annotation overrides too."""
    narrow = _together("allow-eviction", [_release(case, holder) for holder in holders], holders)
    if narrow is None or case.works(narrow):
        yield from filter(None, [narrow])
        return
    hidden = ("system-pod", "local-storage")
    blanket = [_safe_to_evict(each) if each.blocker.rule in hidden else _release(case, each) for each in holders]
    yield from filter(None, [_together("allow-eviction", blanket, holders)])


def _together(name: str, found: list[Release | None], holders: list[Holder]) -> Candidate | None:
    releases = [each for each in found if each]
    if len(releases) < len(found):
        return None
    loss = max(each.loss for each in releases)
    return Candidate(
        name=name,
        summary="; ".join(dict.fromkeys(each.summary for each in releases)),
        loss=loss,
        cost="; ".join(dict.fromkeys(each.cost for each in releases)),
        edits=[edit for each in releases for edit in each.edits],
        additions=[addition for each in releases for addition in each.additions],
        # An annotation reaches a pod that is running, which the simulation does not follow.
        from_scratch=any(holder.template.workload.traits.bare for holder in holders),
    )


def _release(case: Case, holder: Holder) -> Release | None:
    match holder.blocker.rule:
        case "local-storage":
            return _safe_volumes(holder)
        case "not-safe-to-evict" | "no-controller" | "custom-controller":
            return _safe_to_evict(holder)
        case "do-not-disrupt":
            summary = f"remove {DO_NOT_DISRUPT} from {holder.name}"
            cost = f"{holder.name} may be evicted, which its author had ruled out"
            return _annotating(holder, summary, cost, Loss.PURPOSE, Remove(holder.annotation(DO_NOT_DISRUPT)))
        case "system-pod":
            return _new_budget(holder)
        case "budget":
            return _looser_budget(case, holder.blocker)
    return None


def _annotating(holder: Holder, summary: str, cost: str, loss: Loss, operation: Operation) -> Release:
    if holder.template.workload.traits.bare:
        cost, loss = f"nothing replaces {holder.name} once it is evicted", Loss.DROPPED
    return Release(summary, cost, loss, holder.template.edit(operation), [])


def _safe_volumes(holder: Holder) -> Release:
    field, volumes = holder.annotation(SAFE_VOLUMES), holder.blocker.volumes
    named = str(holder.template.written(field) or "").split(",")
    what = f"{agree(len(volumes), 'volume', 'volumes')} {listed(volumes)}"
    operation = Set(field, ",".join(filter(None, (*named, *volumes))))
    summary = f"mark the {what} of {holder.name} as safe to lose"
    return _annotating(holder, summary, f"what is in {listed(volumes)} goes with the node", Loss.LOOSER, operation)


def _safe_to_evict(holder: Holder) -> Release:
    ruled_out = holder.blocker.rule == "not-safe-to-evict"
    cost = f"{holder.name} may be evicted, " + ("which its author had ruled out" if ruled_out else "local data and all")
    loss, operation = Loss.PURPOSE if ruled_out else Loss.LOOSER, Set(holder.annotation(SAFE_TO_EVICT), "true")
    return _annotating(holder, f"mark {holder.name} as safe to evict", cost, loss, operation)


def _new_budget(holder: Holder) -> Release:
    workload, document = holder.template.workload, holder.template.document
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": workload.name, "namespace": workload.namespace},
        "spec": {"maxUnavailable": 1, "selector": value_at(document.data, ("spec", "selector"))},
    }
    cost = f"{holder.name} may be evicted, one pod at a time"
    return Release(f"give {holder.name} a PodDisruptionBudget", cost, Loss.LOOSER, [], [NewObject(budget, document)])


def _looser_budget(case: Case, blocker: Blocker) -> Release | None:
    budget = case.written(blocker.budget)
    if budget is None:
        return None
    summary = f"set maxUnavailable to 1 in the budget {budget.name}"
    return Release(summary, "one of its pods may be down at a time", Loss.DROPPED, [one_may_go(budget)], [])


CURE = Cure((node_blocks_scale_down.RULE,), propose)
