"""Make a spread constraint count only what it should."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import Append, Remove, Set
from bayplan.kube.meta import FieldPath
from bayplan.results.words import count, listed
from bayplan.scheduler.plugins import node_affinity, taint_toleration
from bayplan.scheduler.plugins.pod_topology_spread import RequiredSpread


class Blocking(NamedTuple):
    check: RequiredSpread
    path: FieldPath  # of the constraint, in the manifest


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    stuck = case.context.stuck(template.workload) if template else None
    if template is None or stuck is None:
        return
    cycle, nodes = stuck.cycle, case.context.cluster.nodes
    blocking = _written(
        template, [c for c in cycle.checks if isinstance(c, RequiredSpread) and (cycle.eligible & ~c.ok).any()]
    )
    if not blocking:
        return
    usable = {
        "nodeTaintsPolicy": ("honor-taints", "tainted", taint_toleration.tolerated(nodes, cycle.cls.spec.tolerations)),
        "nodeAffinityPolicy": ("honor-affinity", "unselected", node_affinity.selected(nodes, cycle.cls.spec)),
    }
    for policy, (name, adjective, mask) in usable.items():
        if paths := [path for check, path in blocking if (check.counted & ~mask).any()]:
            yield Candidate(
                name=name,
                summary=f"set {policy} to Honor",
                loss=Loss.NONE,
                cost=f"the spread no longer counts {adjective} nodes, which the pods cannot use",
                edits=template.edit(*(Set((*path, policy), "Honor") for path in paths)),
            )
    if case.context.states[template.workload.ref].outdated:
        yield from _by_revision(template, blocking)
    if few := [each for each in blocking if each.check.too_few_domains and len(each.check.domains)]:
        yield Candidate(
            name="min-domains",
            summary=f"lower minDomains to {listed(str(len(check.domains)) for check, _ in few)}",
            loss=Loss.LOOSER,
            cost=f"it settles for the {count(len(few[0].check.domains), 'domain')} that it can use",
            edits=template.edit(*(Set((*path, "minDomains"), len(check.domains)) for check, path in few)),
        )
    yield Candidate(
        name="schedule-anyway",
        summary="set whenUnsatisfiable to ScheduleAnyway",
        loss=Loss.PURPOSE,
        cost="the spread becomes a preference",
        offer="on-request",
        edits=template.edit(
            *(Set((*path, "whenUnsatisfiable"), "ScheduleAnyway") for _, path in blocking),
            *(Remove((*path, "minDomains")) for check, path in blocking if check.rule.constraint.min_domains),
        ),
    )


def _written(template: EditableTemplate, checks: list[RequiredSpread]) -> list[Blocking]:
    """A scheduler's default constraints, and those that a webhook adds, are not in the manifest."""
    places = {
        each["topologyKey"]: template.path("topologySpreadConstraints", index)
        for index, each in enumerate(template.get("topologySpreadConstraints") or ())
        if each["whenUnsatisfiable"] == "DoNotSchedule"
    }
    return [Blocking(check, places[key]) for check in checks if (key := check.rule.constraint.topology_key) in places]


def _by_revision(template: EditableTemplate, blocking: list[Blocking]) -> Iterator[Candidate]:
    label = template.workload.traits.hash_label
    mixed = [path for check, path in blocking if all(r.key != label for r in check.rule.query.selector.requirements)]
    if label and mixed:
        yield Candidate(
            name="match-label-keys",
            summary=f"add {label} to matchLabelKeys",
            loss=Loss.NONE,
            cost="each revision is spread by itself, so old pods no longer count against new ones",
            edits=template.edit(*(Append((*path, "matchLabelKeys"), label) for path in mixed)),
        )


CURE = Cure(NO_PLACE, propose)
