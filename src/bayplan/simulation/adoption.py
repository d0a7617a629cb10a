"""Workloads as a dump shows them: which revisions exist, and which pods already run the newest template."""

import dataclasses

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers.injection import find_extras
from bayplan.kube.defaults import pod_matches_template, template_digest
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.pod import PodTemplate
from bayplan.kube.traits import Traits, traits_of
from bayplan.kube.workloads import WorkloadObject
from bayplan.simulation import inference, replica_failure
from bayplan.simulation.observed import add_pods, unix_time
from bayplan.simulation.ownership import Family

_ANNOTATION = "deployment.kubernetes.io/"


def adopt(cluster: Cluster, families: list[Family]) -> None:
    for family in sorted(families, key=lambda family: family.ref):
        if workload := recognise(cluster, family):
            add(cluster, workload, family)


def recognise(cluster: Cluster, family: Family) -> Workload | None:
    """None for an owner that is not in the input and has no pods."""
    if family.document:
        return with_revisions(from_document(family.ref, family.document), family)
    revisions = _revisions(family)
    return inference.infer(cluster, family, revisions) if revisions else None


def add(cluster: Cluster, workload: Workload, family: Family) -> None:
    added = {key: add_pods(cluster, workload, key, documents) for key, documents in family.pods.items()}
    revisions = tuple(_with_sources(each, workload, family, added.get(each.hash, [])) for each in workload.revisions)
    cluster.workloads[workload.ref] = _with_extras(dataclasses.replace(workload, revisions=revisions), added)
    if retired := family.replica_sets.keys() - {each.hash for each in revisions}:
        cluster.retired[workload.ref] = tuple(family.replica_sets[key] for key in sorted(retired))
    owners = list(filter(None, (family.document, *family.replica_sets.values())))
    replica_failure.believe(cluster, workload.ref, owners)
    if not added and workload.document and _claims_pods(workload.document):
        cluster.note(workload.ref, "estimate: its pods are not in the input, so they were placed afresh")


def from_document(ref: str, document: Document, traits: Traits | None = None) -> Workload:
    obj, traits = document.view(WorkloadObject), traits or traits_of(document.kind)
    finished = any(c.type in ("Complete", "Failed") and c.status == "True" for c in obj.status.conditions)
    return Workload(
        ref,
        traits,
        document.namespace,
        document.name,
        obj.spec,
        document,
        template_digest(template_of(document)),
        succeeded=obj.status.succeeded,
        finished=finished and traits.finishes,
    )


def template_of(document: Document) -> Json:
    template: Json = (document.data.get("spec") or {}).get("template") or {}
    return template


def _revisions(family: Family) -> list[Revision]:
    """Oldest first. A ReplicaSet with no pods left is history, which placement can do without."""
    dated = []
    for key, document in family.replica_sets.items():
        spec, annotations = document.view(WorkloadObject).spec, document.obj.metadata.annotations
        if spec.replicas or key in family.pods:
            sizes = [annotations.get(f"{_ANNOTATION}{name}-replicas", "") for name in ("desired", "max")]
            sized_for = (
                (int(sizes[0]), int(sizes[1])) if all(size.isdecimal() and int(size) for size in sizes) else None
            )
            digest = template_digest(template_of(document))
            dated.append((age(document), Revision(key, digest, spec.template, spec.replicas, sized_for)))
    for key, pods in family.pods.items():
        if key not in family.replica_sets:
            count = sum(pod.obj.metadata.deletion_timestamp is None for pod in pods)
            dated.append((min(map(age, pods)), Revision(key, "", inference.template_from(pods[0], family), count)))
    return [revision for _, revision in sorted(dated, key=lambda each: (each[0], each[1].hash))]


def with_revisions(workload: Workload, family: Family) -> Workload:
    """Where no ReplicaSet says so, judge which pods were made from the present template."""
    assert workload.document is not None
    status, revisions = workload.document.view(WorkloadObject).status, _revisions(family)
    if workload.translation and any(r.digest and r.hash == status.update_revision for r in revisions):
        # An operator may add to its ReplicaSet's template, so its own word counts for more than a comparison.
        others = [r if r.digest != workload.digest else dataclasses.replace(r, digest=r.hash) for r in revisions]
        revisions = [
            dataclasses.replace(r, digest=workload.digest) if r.hash == status.update_revision else r for r in others
        ]
    elif not any(revision.digest == workload.digest for revision in revisions):
        unknown = [revision for revision in revisions if not revision.digest]
        current = _current(workload, family, unknown)
        revisions = [
            dataclasses.replace(r, digest=workload.digest, template=workload.spec.template) if r is current else r
            for r in revisions
        ]
    hashes = [revision.hash for revision in revisions]
    settled = status.current_revision if status.current_revision in hashes else next(iter(hashes), "")
    return dataclasses.replace(workload, revisions=tuple(revisions), settled_hash=settled)


def _current(workload: Workload, family: Family, revisions: list[Revision]) -> Revision | None:
    assert workload.document is not None
    status = workload.document.view(WorkloadObject).status
    if status.update_revision and any(revision.hash for revision in revisions):
        return next((revision for revision in revisions if revision.hash == status.update_revision), None)
    reported, updated = status.replicas or status.current_number_scheduled, status.updated_replicas
    updated = updated or status.updated_number_scheduled
    if len(revisions) == 1 and (not workload.traits.rolls or (reported and reported == updated)):
        return revisions[0]
    alike = [revision for revision in revisions if _same_images(revision.template, workload.spec.template)]
    if len(alike) > 1 or reported:
        template = template_of(workload.document)
        exact = [r for r in alike if pod_matches_template(family.pods[r.hash][0].data, template)]
        alike = exact if exact or (reported and not updated) else alike
    return alike[-1] if alike else None


def _same_images(live: PodTemplate, written: PodTemplate) -> bool:
    images = {container.name: container.image for container in live.spec.containers}
    return all(images.get(container.name) == container.image for container in written.spec.containers)


def _with_sources(revision: Revision, workload: Workload, family: Family, pods: list[Pod]) -> Revision:
    origin = workload.document if revision.digest == workload.digest else None
    sample = max(pods, key=lambda pod: pod.created).seen if pods else None
    return dataclasses.replace(revision, origin=family.replica_sets.get(revision.hash, origin), sample=sample)


def _with_extras(workload: Workload, pods: dict[str, list[Pod]]) -> Workload:
    """Compare the newest live pod whose own template is known with that template."""
    for revision in reversed(workload.revisions):
        if revision.hash in pods and revision.digest and not inference.is_guess(revision.digest):
            extras = find_extras(max(pods[revision.hash], key=lambda pod: pod.created).cls, revision.template)
            return dataclasses.replace(workload, extras=extras) if extras else workload
    return workload


def _claims_pods(document: Document) -> bool:
    status = document.view(WorkloadObject).status
    return bool(status.replicas or status.current_number_scheduled)


def age(document: Document) -> float:
    created = document.obj.metadata.creation_timestamp
    return unix_time(created) if created else 0.0
