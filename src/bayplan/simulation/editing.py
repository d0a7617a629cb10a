"""Storing, changing and deleting single objects, with what follows from that."""

import dataclasses

import msgspec
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import CLAIM
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers import node_lifecycle, volumes
from bayplan.controllers.injection import find_extras
from bayplan.kube.defaults import pod_matches_template
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId
from bayplan.kube.merge import RESTARTED_AT
from bayplan.kube.meta import FieldPath, Json, with_value
from bayplan.kube.node import Node
from bayplan.kube.pod import PodObject, PodTemplate
from bayplan.kube.traits import POD
from bayplan.kube.workloads import Strategy, WorkloadSpec
from bayplan.simulation import node_groups, operator_editing, operators, resizing
from bayplan.simulation.adoption import from_document, template_of
from bayplan.simulation.inference import is_guess
from bayplan.simulation.run import Run


def live_document(cluster: Cluster, kind: str, ref: str) -> Document | None:
    """An object as the API server would show it now."""
    if kind == "Node":
        node = cluster.nodes.get(ref.removeprefix("node/"))
        return node_document(cluster, node) if node else None
    if kind == "Pod":
        pods = cluster.pods.of(ref)
        seen = next((pod.seen for pod in pods), None)
        return (cluster.workloads[ref].document or seen) if pods else None
    if kind in WORKLOAD_KINDS:
        return cluster.workloads[ref].document if ref in cluster.workloads else None
    return cluster.objects.get(kind, ref)


def node_document(cluster: Cluster, node: Node) -> Document:
    """Steps change the typed node only, so bring its fields up to date."""
    stored = cluster.objects.get("Node", f"node/{node.name}")
    if stored and stored.obj is node:
        return stored
    data: Json = stored.data if stored else {"apiVersion": "v1", "kind": "Node"}
    status = (data.get("status") or {}) | {
        "allocatable": {name: f"{milli}m" for name, milli in node.allocatable.items()},
        "conditions": msgspec.to_builtins(list(node.status.conditions)),
    }
    metadata = (data.get("metadata") or {}) | {"name": node.name, "labels": node.labels}
    spec = msgspec.json.decode(msgspec.json.encode(node.spec))
    return Document.of(data | {"metadata": metadata, "spec": spec, "status": status}, stored.source if stored else None)


def store(run: Run, document: Document) -> None:
    """Create or update. The caller tells `run.objects_changed` once it has stored all that it has."""
    cluster = run.cluster
    if document.kind in WORKLOAD_KINDS:
        _store_workload(run, from_document(document.ref, document))
    elif document.kind == "Pod":
        _store_pod(run, document)
    else:
        old = cluster.objects.get(document.kind, document.ref)
        cluster.objects.put(document)
        if document.kind == "Node":
            cluster.put_nodes([node_lifecycle.with_condition_taints(document.view(Node))])
        elif document.kind == "NodeGroup":
            run.later.append(lambda: resizing.regroup(run, old, document))
        else:
            _translate(run, document)


def translate_dependents(run: Run) -> None:
    """Once objects are stored or deleted, bring up to date the operators' workloads that are made from several."""
    for kind, operator in run.cluster.platform_state.get(operators.OPERATORS, {}).items():
        if operator.reads_others:
            for custom in list(run.cluster.objects.all(kind)):
                _translate(run, custom)


def _translate(run: Run, custom: Document) -> None:
    if operator := operators.operator_of(run.cluster, custom.kind):
        old = run.cluster.workloads.get(run.cluster.refs.of(custom.id))
        if new := operator_editing.translated(run, operator, custom, old):
            _store_workload(run, new)


def scale(run: Run, ref: str, replicas: int) -> None:
    workload = run.cluster.workloads[ref]
    document, path = workload.document, workload.traits.replicas_field
    if workload.translation:
        custom, written_at = run.cluster.objects.get(workload.kind, workload.id.ref), workload.translation.written_at
        if custom and (custom_path := written_at(path)):
            store(run, _with_field(custom, custom_path, replicas))
            return
    elif document:
        document = _with_field(document, path, replicas)
    field = "parallelism" if workload.traits.finishes else "replicas"
    spec = replace(workload.spec, **{field: replicas})
    absent = frozenset() if workload.traits.identity else workload.absent_from
    _put(run, dataclasses.replace(workload, spec=spec, document=document, absent_from=absent))


def restart(run: Run, ref: str) -> None:
    workload, stamp = run.cluster.workloads[ref], f"planned-{run.cluster.now:.0f}"
    if workload.document is None:
        spec = replace(workload.spec, paused=False, strategy=Strategy(), update_strategy=Strategy())
        _put(run, dataclasses.replace(workload, spec=spec, digest=stamp))
        return
    if workload.translation:
        _store_workload(run, operator_editing.restarted(run, workload))
        return
    template = template_of(workload.document)
    metadata = template.get("metadata") or {}
    metadata = metadata | {"annotations": (metadata.get("annotations") or {}) | {RESTARTED_AT: stamp}}
    store(run, _with_field(workload.document, (*workload.traits.template_field, "metadata"), metadata))


def delete(run: Run, target: ObjectId) -> bool:
    """Delete anything, with what it owns. Returns whether it was there."""
    cluster, (kind, _, name) = run.cluster, target
    cluster.deleted[target] = None
    workload = cluster.workloads.get(cluster.refs.of(target))
    if workload:
        _delete_workload(run, workload)
    elif kind == "Pod":
        pods = [pod for pod in cluster.pods if pod.ref == target.ref]
        for pod in pods:
            cluster.delete(pod)
        return bool(pods)
    found = workload is not None
    if kind == "Node" and name in cluster.nodes.rows:
        cluster.remove_nodes([name])
        found = True
    elif kind == "Namespace":
        found = _empty_namespace(run, name)
    if document := cluster.objects.get(kind, target.ref):
        _delete_object(run, document)
    return found or document is not None


def _delete_object(run: Run, document: Document) -> None:
    cluster = run.cluster
    if document.kind == "NodeGroup":
        resizing.drain_down(run, node_groups.counted_by(run.cluster, document), 0)
    if document.kind == CLAIM:
        cluster.storage.unbind(document.ref)
    cluster.objects.remove(document)


def _empty_namespace(run: Run, name: str) -> bool:
    cluster = run.cluster
    contents = [workload.id for workload in cluster.workloads.values() if workload.namespace == name]
    contents += [document.id for document in cluster.objects if document.obj.metadata.namespace == name]
    for target in contents:
        delete(run, target)
    return bool(contents)


def _delete_workload(run: Run, workload: Workload) -> None:
    cluster = run.cluster
    for pod in list(cluster.pods.of(workload.ref)):
        cluster.delete(pod)
        if workload.spec.persistent_volume_claim_retention_policy.when_deleted == "Delete":
            volumes.delete_claims(cluster, workload, pod.name)
    if workload.translation:
        operators.update_budgets(cluster, workload.translation.budgets, ())
    del cluster.workloads[workload.ref]
    cluster.not_created.pop(workload.ref, None)
    cluster.retired.pop(workload.ref, None)
    cluster.last_applied.pop(workload.id, None)


def _store_workload(run: Run, new: Workload) -> None:
    document, old = new.document, run.cluster.workloads.get(new.ref)
    assert document is not None
    if old is not None:
        new = dataclasses.replace(new, revisions=old.revisions, settled_hash=old.settled_hash, extras=old.extras)
        new = operator_editing.updated_in_place(old, new)
        if is_guess(old.digest):
            new = _matched_with_pods(run.cluster, old, new, document)
        if old.document is None and "replicas" not in document.data["spec"]:
            new = dataclasses.replace(new, spec=replace(new.spec, replicas=old.spec.replicas))
    _put(run, new)


def _matched_with_pods(cluster: Cluster, old: Workload, new: Workload, document: Document) -> Workload:
    """Only pods were known. If they could have come from this template, take it that they did."""
    newest = old.revisions[-1]
    pod = next((p for p in cluster.pods.of(old.ref) if p.seen and p.cls.revision == newest.hash), None)
    if pod is None or pod.seen is None:
        return new
    new = dataclasses.replace(new, extras=find_extras(pod.cls, new.spec.template))
    cluster.note(old.ref, "estimate: only its pods are in the input, so the manifest was compared with one of them")
    if not pod_matches_template(pod.seen.data, template_of(document)):
        return new
    same = dataclasses.replace(newest, digest=new.digest, template=new.spec.template)
    return dataclasses.replace(new, revisions=(*old.revisions[:-1], same))


def _store_pod(run: Run, document: Document) -> None:
    if run.cluster.pods.of(document.ref):  # nothing that bears on placement can be changed
        return
    pod = document.view(PodObject)
    revision = Revision("", "", PodTemplate(pod.metadata, pod.spec))
    spec = WorkloadSpec(revision.template)
    workload = Workload(document.ref, POD, document.namespace, document.name, spec, document, "", (revision,))
    _put(run, workload)
    run.later.append(lambda: _create_pod(run, workload, revision))


def _create_pod(run: Run, workload: Workload, revision: Revision) -> None:
    run.manager.create(workload, run.manager.pod_class(workload, revision), workload.name)


def _put(run: Run, workload: Workload) -> None:
    run.cluster.workloads[workload.ref] = workload
    run.log.touched[workload.ref] = None
    run.touch([workload.ref])


def _with_field(document: Document, field: FieldPath, value: object) -> Document:
    return Document.of(with_value(document.data, field, value), document.source)
