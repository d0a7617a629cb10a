"""Give up a rule that keeps pods from nodes. Each rule was written for a reason, so these wait to be picked."""

from collections.abc import Iterator

import numpy as np

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import Append, Remove
from bayplan.findings.context import Stuck
from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.meta import Json
from bayplan.kube.taints import Taint, untolerated
from bayplan.kube.well_known import is_transient
from bayplan.results.words import listed
from bayplan.scheduler.framework import all_ok
from bayplan.scheduler.plugins.inter_pod_affinity import RequiredAntiAffinity

_ANTI_AFFINITY = ("affinity", "podAntiAffinity")


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    stuck = case.context.stuck(template.workload) if template else None
    if template and stuck:
        yield from _prefer_apart(template, stuck)
        yield from _tolerate(template, stuck)


def _prefer_apart(template: EditableTemplate, stuck: Stuck) -> Iterator[Candidate]:
    terms, cycle = template.get(*_ANTI_AFFINITY, REQUIRED) or [], stuck.cycle
    failing = (
        c.field[-1]
        for c in cycle.checks
        if isinstance(c, RequiredAntiAffinity) and c.own and (cycle.eligible & ~c.ok).any()
    )
    indexes = sorted(index for index in failing if isinstance(index, int) and index < len(terms))
    if not indexes:
        return
    preferred = template.path(*_ANTI_AFFINITY, PREFERRED)
    yield Candidate(
        name="prefer-apart",
        summary="make the anti-affinity a preference",
        loss=Loss.PURPOSE,
        cost="pods that should be apart may fail together",
        offer="on-request",
        edits=template.edit(
            *(Append(preferred, {"weight": 100, "podAffinityTerm": terms[index]}) for index in indexes),
            *(Remove(template.path(*_ANTI_AFFINITY, REQUIRED, index)) for index in reversed(indexes)),
        ),
    )


def _tolerate(template: EditableTemplate, stuck: Stuck) -> Iterator[Candidate]:
    """The fewest taints that alone keep it from a node."""
    cycle, nodes = stuck.cycle, stuck.cycle.cluster.nodes
    otherwise_fit = all_ok((check for check in cycle.checks if check.field != ("tolerations",)), nodes.present)
    barriers = [
        untolerated(nodes[row].spec.taints, cycle.cls.spec.tolerations, "NoSchedule", "NoExecute")
        for row in np.flatnonzero(otherwise_fit).tolist()
    ]
    if taints := min((each for each in barriers if each and not any(map(is_transient, each))), key=len, default=None):
        yield Candidate(
            name="tolerate",
            summary=f"tolerate {listed(map(str, taints))}",
            loss=Loss.PURPOSE,
            cost="it runs on nodes that are set aside for others",
            offer="on-request",
            edits=template.edit(*(Append(template.path("tolerations"), _toleration(taint)) for taint in taints)),
        )


def _toleration(taint: Taint) -> Json:
    match = {"value": taint.value} if taint.value else {"operator": "Exists"}
    return {"key": taint.key, **match, "effect": taint.effect}


CURE = Cure(NO_PLACE, propose)
