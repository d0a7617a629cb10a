"""Pods that a VerticalPodAutoscaler or a mesh's proxy makes too large. Both cures give something up."""

from collections.abc import Iterator
from functools import partial

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import template_of
from bayplan.edits import Append, Edit, Operation, Set, applied
from bayplan.findings import next_pods_too_large, pod_not_created
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.kube.quantity import format_quantity
from bayplan.kube.trees import mappings
from bayplan.platforms.meshes import MESHES
from bayplan.platforms.vertical.recommendations import Vpa, active

_POLICIES = ("spec", "resourcePolicy", "containerPolicies")
_STEPS = 20


def cap_recommendation(case: Case) -> Iterator[Candidate]:
    vpa = active(case.context.cluster).get(case.workload.id) if case.workload else None
    document = case.written(vpa.document) if vpa else None
    if vpa and document and (steps := case.least(partial(_capped, vpa, document), _STEPS - 1)):
        yield _capped(vpa, document, steps)


def _capped(vpa: Vpa, document: Document, steps: int) -> Candidate:
    operations: list[Operation] = []
    for container, advice in vpa.advice.items():
        caps = {
            name: format_quantity(name, milli * (_STEPS - steps) // _STEPS) for name, milli in advice.target.items()
        }
        policies = list(mappings(value_at(applied(document.data, operations), _POLICIES)))
        names = [policy.get("containerName") for policy in policies]
        if container in names:
            operations.append(Set((*_POLICIES, names.index(container), "maxAllowed"), caps))
        else:  # its own policy takes the place of the one for all containers
            general = policies[names.index("*")] if "*" in names else {}
            operations.append(Append(_POLICIES, general | {"containerName": container, "maxAllowed": caps}))
    return Candidate(
        name="max-allowed",
        summary=f"set maxAllowed of VerticalPodAutoscaler {document.name} {100 * steps // _STEPS}% below its target",
        loss=Loss.DROPPED,
        cost="a pod that needs more than it requests is throttled or evicted first",
        edits=[Edit(document, tuple(operations))],
    )


def leave_mesh(case: Case) -> Iterator[Candidate]:
    template, cluster = template_of(case), case.context.cluster
    if template is None:
        return
    workload = template.workload
    for mesh in MESHES:
        if mesh.is_installed(cluster) and mesh.proxy_for(cluster, workload.namespace, workload.spec.template).wanted:
            side, key, value = mesh.opt_out
            yield Candidate(
                name="no-proxy",
                summary=f"opt {workload.name} out of {mesh.title}'s injection",
                loss=Loss.DROPPED,
                cost="its traffic is outside the mesh",
                edits=template.edit(Set((*template.path()[:-1], "metadata", side, key), value)),
            )


_TREATS = (*NO_PLACE, pod_not_created.RULE, next_pods_too_large.RULE)
CURES = (Cure(_TREATS, cap_recommendation, last_resort=True), Cure(_TREATS, leave_mesh, last_resort=True))
