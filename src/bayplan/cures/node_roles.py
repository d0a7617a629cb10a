"""Selectors on a node's role: make one a preference, or follow the control plane's change of label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import PREFERRED_NODES, REQUIRED_NODES, REQUIRED_TERMS, EditableTemplate, template_of
from bayplan.cures.rollout_strategy import RECREATE_COST, recreate, recreating
from bayplan.edits import Append, Operation, Remove, Set
from bayplan.findings import preference_not_met, replicas_exceed_eligible_nodes, unschedulable
from bayplan.findings.context import Context
from bayplan.findings.preference import preference_of
from bayplan.findings.replicas import hpa_range, replicas_held_back
from bayplan.kube.meta import Json
from bayplan.results.words import agree, count, listed

_PREFIX = "node-role.kubernetes.io/"
_CONTROL_PLANE = (f"{_PREFIX}control-plane", f"{_PREFIX}master")
_ONE_PER_NODE = (replicas_exceed_eligible_nodes.RULE, replicas_held_back.RULE)
_WEIGHT = 100


class Pins(NamedTuple):
    """A pod's required selectors on a role, and the operations that take them out."""

    expressions: list[Json]
    removal: list[Operation]


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None or template.workload.traits.per_node:
        return
    yield from _renamed(case, template)
    pins = _pins(template)
    if not pins.expressions:
        return
    wishes = [wish for expression in pins.expressions for wish in _wishes(expression)]
    preferring = [
        Append(template.path(*PREFERRED_NODES), {"weight": _WEIGHT, "preference": {"matchExpressions": [wish]}})
        for wish in wishes
    ]
    ref = template.workload.ref
    rolling = Candidate(
        name="prefer-role",
        summary=f"prefer {listed(map(_wording, pins.expressions))} instead of requiring it",
        loss=Loss.LOOSER,
        cost="pods may run on other nodes",
        # A pod that lacks room, and not a node of its own, may be pinned because it works nowhere else.
        offer="default" if case.is_of(*_ONE_PER_NODE) else "on-request",
        edits=template.edit(*preferring, *pins.removal),
        outcome=lambda context: _use_of_preferred(context, ref),
    )
    yield rolling
    if template.workload.traits.replica_sets and template.workload.spec.strategy.type != "Recreate":
        yield replace(
            rolling,
            name="prefer-role-recreate",
            summary=f"{rolling.summary}, and roll with Recreate",
            loss=Loss.OUTAGE,
            cost=RECREATE_COST,
            edits=template.edit(*preferring, *pins.removal, *recreating()),
        )


def recreate_for_preference(case: Case) -> Iterator[Candidate]:
    """For a rollout whose old pods held the preferred nodes while the new ones were placed."""
    template = template_of(case)
    if template is None or not template.workload.traits.replica_sets:
        return
    if any(pod.missed_preference == "no-room" for pod in case.context.pods(template.workload)):
        ref = template.workload.ref
        yield replace(recreate(template), outcome=lambda context: _use_of_preferred(context, ref))


def _wording(expression: Json) -> str:
    values = ",".join(expression.get("values") or ())
    return f"{expression['key']}={values}" if values else str(expression["key"])


def _is_role(expression: Json) -> bool:
    key = expression["key"]
    return expression["operator"] in ("In", "Exists") and (key.startswith(_PREFIX) or key.split("/")[-1] == "role")


def _pins(template: EditableTemplate) -> Pins:
    pins = Pins([], [])
    for key, value in (template.get("nodeSelector") or {}).items():
        if _is_role(expression := {"key": key, "operator": "In", "values": [value or ""]}):
            pins.expressions.append(expression)
            pins.removal.append(Remove(template.path("nodeSelector", key)))
    from_terms: list[Operation] = []
    unbound = False
    for index, term in enumerate(template.get(*REQUIRED_TERMS) or ()):
        expressions = (term or {}).get("matchExpressions") or []
        found = [at for at, expression in enumerate(expressions) if _is_role(expression)]
        pins.expressions.extend(expressions[at] for at in found)
        from_terms += [Remove(template.path(*REQUIRED_TERMS, index, "matchExpressions", at)) for at in reversed(found)]
        unbound |= bool(found) and len(found) == len(expressions) and not term.get("matchFields")
    # Terms are alternatives, so once one asks for nothing, nothing is required.
    pins.removal.extend([Remove(template.path(*REQUIRED_NODES))] if unbound else from_terms)
    return pins


def _wishes(expression: Json) -> list[Json]:
    """The role under each of its labels. The control plane's has had three, and a cluster may be between two."""
    key, values = expression["key"], expression.get("values") or []
    keys = [key] if key.startswith(_PREFIX) else [_PREFIX + value for value in values if key == "kubernetes.io/role"]
    if any(each in _CONTROL_PLANE for each in keys):
        keys = [*_CONTROL_PLANE, *keys]
    wishes: list[Json] = [{"key": each, "operator": "Exists"} for each in dict.fromkeys(keys)]
    return wishes if key.startswith(_PREFIX) else [*wishes, expression]


def _use_of_preferred(context: Context, ref: str) -> str:
    workload, nodes = context.cluster.workloads.get(ref), context.cluster.nodes
    found = preference_of(context.cluster, workload) if workload else None
    if found is None:
        return ""
    preferred = nodes.present & (found.weights > 0)
    used = len({pod.row for pod in found.pods if preferred[pod.row]})
    return f"{used} of {count(int(preferred.sum()), 'preferred node')} {agree(used, 'is', 'are')} used"


def _renamed(case: Case, template: EditableTemplate) -> Iterator[Candidate]:
    """The pod asks for the control plane by a label that these nodes do not have."""
    nodes = case.context.cluster.nodes
    present = [key for key in _CONTROL_PLANE if (nodes.label(key).present & nodes.present).any()]
    selector = template.get("nodeSelector") or {}
    stale = [key for key in _CONTROL_PLANE if key in selector and key not in present]
    if not (stale and present):
        return
    old, new = stale[0], present[0]
    value = next(node.labels[new] for node in nodes.all() if new in node.labels)
    tolerations = [each | {"key": new} for each in template.get("tolerations") or () if each.get("key") == old]
    yield Candidate(
        name="rename-role",
        summary=f"select {new}, since no node has {old}",
        loss=Loss.NONE,
        cost="the same nodes under their present label",
        edits=template.edit(
            Set(template.path("nodeSelector", new), value),
            Remove(template.path("nodeSelector", old)),
            *(Append(template.path("tolerations"), each) for each in tolerations),
        ),
    )


CURES = (
    Cure((*_ONE_PER_NODE, unschedulable.RULE, hpa_range.RULE), propose),
    Cure((preference_not_met.RULE,), recreate_for_preference),
)
