"""Make scale-in spare the preferred nodes, by giving their pods a deletion cost."""

from collections.abc import Iterator
from dataclasses import replace

from bayplan.cluster.state import Cluster
from bayplan.cures.cure import Candidate, Case, Cure, Loss, Snippet
from bayplan.cures.platforms import kyverno_policy
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import Edit, NewObject, Set, applied
from bayplan.findings import scale_in_leaves_preferred_nodes
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.platforms.kyverno.platform import Kyverno
from bayplan.platforms.replicas.deletion_costs import opted_in, takes_annotations
from bayplan.platforms.replicas.scale_in import BY_PREFERENCE, SCALE_IN

_OPT_IN = Set(("metadata", "annotations", SCALE_IN), BY_PREFERENCE)


def propose(case: Case) -> Iterator[Candidate]:
    template, cluster = template_of(case), case.context.cluster
    if template is None:
        return
    controlled = _runs(cluster, "bayplan")
    annotation = list(_by_annotation(case, template, controlled=controlled))
    policy = list(_by_policy(case, template)) if _runs(cluster, "kyverno") or Kyverno().is_present(cluster) else []
    # What the cluster runs already comes first.
    yield from annotation + policy if controlled else policy + annotation


def _runs(cluster: Cluster, program: str) -> bool:
    return any(
        takes_annotations(workload)
        and (
            program in (workload.name, workload.spec.template.metadata.labels.get("app.kubernetes.io/name"))
            or workload.name.startswith(f"{program}-admission")
            or any(_repository(each.image) == program for each in workload.spec.template.spec.containers)
        )
        for workload in cluster.workloads.values()
    )


def _repository(image: str) -> str:
    return image.rpartition("/")[2].partition("@")[0].partition(":")[0]


def _by_annotation(case: Case, template: EditableTemplate, *, controlled: bool) -> Iterator[Candidate]:
    workload = template.workload
    if not takes_annotations(workload):
        return
    candidate = Candidate(
        name="scale-in-annotation",
        summary=f"annotate it with {SCALE_IN}: {BY_PREFERENCE}",
        loss=Loss.NONE,
        cost="no pod restarts" + ("" if controlled else "; it takes effect only while bayplan controller runs"),
        edits=[] if opted_in(workload) else template.edit(_OPT_IN),
    )
    live = case.context.before.workloads.get(workload.ref) if case.context.before else None
    if case.works(candidate) or live is None or live.document is None or opted_in(live):
        yield candidate
        return
    # The manifest that would bring the annotation also scales in, and the pods go before their costs are written.
    command = f"kubectl annotate deployment {workload.name} -n {workload.namespace} {SCALE_IN}={BY_PREFERENCE}\n"
    yield replace(
        candidate,
        snippets=[Snippet("run this first, so that the costs are written before any pod goes", command)],
        beforehand=Change(apply=[Document.of(applied(live.document.data, [_OPT_IN]))]),
    )


def _by_policy(case: Case, template: EditableTemplate) -> Iterator[Candidate]:
    workload = template.workload
    objects = [kyverno_policy.access(), kyverno_policy.policy(workload)]
    settings = next(filter(kyverno_policy.is_settings, case.all_written("ConfigMap")), None)
    unfiltered = kyverno_policy.without_binding_filters(settings) if settings else []
    cost = "it gives a cost only to pods that are bound after it is installed"
    candidate = Candidate(
        name="scale-in-policy",
        summary="add a Kyverno policy that gives its pods a deletion cost by their node",
        loss=Loss.NONE,
        cost=cost if settings else f"{cost}, and needs Binding and Pod/binding out of Kyverno's resourceFilters",
        edits=[Edit(settings, tuple(unfiltered))] if settings and unfiltered else [],
        additions=[NewObject(each, template.document) for each in objects if not _exists(case, Document.of(each))],
    )
    if case.works(candidate):
        yield candidate
        return
    command = f"kubectl rollout restart deployment {workload.name} -n {workload.namespace}\n"
    yield replace(
        candidate,
        loss=Loss.ROLLOUT,
        snippets=[Snippet("then restart it, so that its pods are bound again", command)],
        beforehand=Change(restart=[workload.ref] if workload.traits.replica_sets else ()),
    )


def _exists(case: Case, document: Document) -> bool:
    return case.written(document) is not None


CURE = Cure((scale_in_leaves_preferred_nodes.RULE,), propose)
