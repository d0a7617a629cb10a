"""What a pod asks of a new node. Karpenter takes its preferences for requirements, and gives them up one by one."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.provisioning import can_provision
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_refs
from bayplan.kube.affinity import Affinity, NodeAffinity, PodAffinity
from bayplan.kube.node import ZONE_LABELS
from bayplan.kube.pod import PodSpec
from bayplan.kube.selectors import NOTHING, NodeSelector, NodeSelectorTerm, Requirement, equal_to
from bayplan.kube.taints import Toleration
from bayplan.platforms.autoscalers.karpenter.requirements import Requirements, combined

_ANY_SOFT_TAINT = Toleration(operator="Exists", effect="PreferNoSchedule")


def relaxations(cls: PodClass, *, ignoring: bool) -> Iterator[PodClass]:
    """The pod at each stage, strictest first, with all that it then insists on as required."""
    affinity, spread = cls.spec.affinity, cls.spec.topology_spread_constraints
    required = affinity.node_affinity.required
    terms = list(required.node_selector_terms) if required else []
    together = sorted(affinity.pod_affinity.preferred, key=lambda each: -each.weight)
    apart = sorted(affinity.pod_anti_affinity.preferred, key=lambda each: -each.weight)
    nodes = sorted(affinity.node_affinity.preferred, key=lambda each: -each.weight)
    hard = tuple(each for each in spread if each.when_unsatisfiable == "DoNotSchedule")
    soft = [each for each in spread if each not in hard]
    if ignoring:
        together, apart, nodes, soft = [], [], [], []

    def stage(*tolerations: Toleration) -> PodClass:
        first = [*terms[:1], *(each.preference for each in nodes[:1])]
        expressions = tuple(requirement for term in first for requirement in term.match_expressions)
        term = NodeSelectorTerm(expressions, terms[0].match_fields if terms else ())
        insisted = Affinity(
            NodeAffinity(NodeSelector((term,)) if terms or expressions else None),
            PodAffinity((*affinity.pod_affinity.required, *(each.pod_affinity_term for each in together))),
            PodAffinity((*affinity.pod_anti_affinity.required, *(each.pod_affinity_term for each in apart))),
        )
        spec = replace(cls.spec, affinity=insisted, topology_spread_constraints=(*hard, *soft))
        return dataclasses.replace(cls, spec=replace(spec, tolerations=(*spec.tolerations, *tolerations)))

    yield stage()
    for wishes, kept in ((terms, 1), (together, 0), (apart, 0), (nodes, 0), (soft, 0)):
        while len(wishes) > kept:
            del wishes[0]
            yield stage()
    yield stage(_ANY_SOFT_TAINT)


def alternatives(spec: PodSpec, also: tuple[Requirement, ...] = ()) -> list[Requirements]:
    """A node must meet one of these. No new node has a name that a pod could have asked for."""
    always, required = (*equal_to(spec.node_selector).requirements, *also), spec.affinity.node_affinity.required
    if required is None:
        return [combined(always)]
    terms = [term for term in required.node_selector_terms if all(r.operator != "In" for r in term.match_fields)]
    return [combined((*always, *term.match_expressions)) for term in terms if term != NodeSelectorTerm()]


def volume_requirements(cluster: Cluster, cls: PodClass) -> Iterator[Requirement]:
    """Where its volumes are, or can be made."""
    storage = cluster.storage
    for ref in claim_refs(cls):
        volume, claim = storage.volume(ref), storage.claim(ref)
        storage_class = storage.storage_class(claim) if claim else None
        if volume:
            required = volume.spec.node_affinity.required or NodeSelector()
            yield from _any_of([term.match_expressions for term in required.node_selector_terms])
            zoned = {key: value for key, value in volume.metadata.labels.items() if key in ZONE_LABELS}
            yield from (Requirement(key, "In", tuple(value.split("__"))) for key, value in zoned.items())
        elif storage_class and can_provision(storage_class):
            terms = (term.match_label_expressions for term in storage_class.allowed_topologies)
            yield from _any_of([tuple(Requirement(each.key, "In", each.values) for each in term) for term in terms])
        elif storage_class:
            yield from NOTHING.requirements


def _any_of(terms: list[tuple[Requirement, ...]]) -> Iterator[Requirement]:
    """The terms of one volume differ in their values, and not in their keys."""
    if not terms:
        return
    for first in terms[0]:
        alike = [each for term in terms for each in term if (each.key, each.operator) == (first.key, "In")]
        yield replace(first, values=tuple(value for each in alike for value in each.values) or first.values)
