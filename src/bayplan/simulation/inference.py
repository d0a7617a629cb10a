"""A stand-in for a workload that the input lacks, worked out from its pods. It keeps them, and adds none."""

import dataclasses
from typing import TypeVar

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers.daemon_set import without_required_nodes
from bayplan.controllers.stateful_set import ordinal_of
from bayplan.kube.affinity import PodAffinity, PodAffinityTerm, SpreadConstraint
from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.pod import CONTROLLER_LABELS, PodObject, PodSpec, PodTemplate
from bayplan.kube.selectors import LabelSelector
from bayplan.kube.storage import ClaimTemplate
from bayplan.kube.workloads import Ordinals, Strategy, WorkloadSpec
from bayplan.scheduler.plugins.node_affinity import named_nodes
from bayplan.simulation.ownership import Family

_GUESS = "seen-"
Selecting = TypeVar("Selecting", PodAffinityTerm, SpreadConstraint)


def is_guess(digest: str) -> bool:
    return digest.startswith(_GUESS)


def infer(cluster: Cluster, family: Family, revisions: list[Revision]) -> Workload:
    revisions = [r if r.digest else dataclasses.replace(r, digest=f"{_GUESS}{r.hash}") for r in revisions]
    newest, count = revisions[-1], sum(revision.replicas for revision in revisions)
    labels = {key: value for key, value in newest.template.metadata.labels.items() if key not in CONTROLLER_LABELS}
    spec = WorkloadSpec(
        template=newest.template,
        selector=LabelSelector(labels),
        replicas=count,
        parallelism=count,
        # If it was caught in mid-rollout, we cannot tell how that would go on.
        paused=len(revisions) > 1,
        update_strategy=Strategy("OnDelete" if len(revisions) > 1 else "RollingUpdate"),
        pod_management_policy="Parallel",
    )
    if len(revisions) > 1:
        spec = replace(spec, strategy=Strategy("Recreate"))
        revisions = [dataclasses.replace(revision, sized_for=None) for revision in revisions]
    workload = Workload(
        family.ref, family.traits, family.namespace, family.name, spec, None, newest.digest, tuple(revisions)
    )
    pods = [pod.view(PodObject) for group in family.pods.values() for pod in group]
    if family.traits.per_node:
        homes = {
            name
            for pod in pods
            for name in ([pod.spec.node_name] if pod.spec.node_name else named_nodes(pod.spec) or ())
        }
        return dataclasses.replace(workload, absent_from=frozenset(cluster.nodes.rows.keys() - homes))
    return _numbered(workload, pods) if family.traits.identity else workload


def template_from(document: Document, family: Family) -> PodTemplate:
    """A live pod, less what its controller and the scheduler gave to it alone."""
    pod = document.view(PodObject)
    labels = {key: value for key, value in pod.metadata.labels.items() if key not in CONTROLLER_LABELS}
    spec = _without_merged_keys(replace(pod.spec, node_name=""))
    if family.traits.per_node:
        spec = without_required_nodes(spec)
    return PodTemplate(ObjectMeta(labels=labels, annotations=pod.metadata.annotations), spec)


def _numbered(workload: Workload, pods: list[PodObject]) -> Workload:
    ordinals = {max(ordinal_of(pod.metadata.name), 0) for pod in pods}
    span = range(min(ordinals), max(ordinals) + 1)
    claims = tuple(
        ClaimTemplate(ObjectMeta(name=volume.name))
        for volume in pods[0].spec.volumes
        if (source := volume.persistent_volume_claim) and source.claim_name == f"{volume.name}-{pods[0].metadata.name}"
    )
    spec = replace(workload.spec, replicas=len(span), ordinals=Ordinals(span.start), volume_claim_templates=claims)
    missing = frozenset(f"{workload.name}-{ordinal}" for ordinal in span if ordinal not in ordinals)
    return dataclasses.replace(workload, spec=spec, absent_from=missing)


def _without_merged_keys(spec: PodSpec) -> PodSpec:
    """The API server writes a pod's own values for `matchLabelKeys` into its selectors."""

    def unmerged(each: Selecting) -> Selecting:
        selector = each.label_selector
        if selector is None or not each.match_label_keys:
            return each
        kept = tuple(r for r in selector.match_expressions if r.key not in each.match_label_keys)
        return replace(each, label_selector=replace(selector, match_expressions=kept))

    def terms(side: PodAffinity) -> PodAffinity:
        preferred = tuple(replace(p, pod_affinity_term=unmerged(p.pod_affinity_term)) for p in side.preferred)
        return PodAffinity(tuple(map(unmerged, side.required)), preferred)

    old = spec.affinity
    affinity = replace(old, pod_affinity=terms(old.pod_affinity), pod_anti_affinity=terms(old.pod_anti_affinity))
    spread = tuple(map(unmerged, spec.topology_spread_constraints))
    return replace(spec, affinity=affinity, topology_spread_constraints=spread)
