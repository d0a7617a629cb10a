"""Give a pod what the restricted Pod Security level asks for. Whether its image can live with that is unknown."""

from collections.abc import Iterator

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import template_of
from bayplan.edits import Set
from bayplan.findings import next_pod_refused, pod_not_created
from bayplan.kube.pod_security import ENFORCE, RESTRICTED_CONTEXT


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None or "Pod Security" not in case.finding.message:
        return
    if case.context.cluster.namespace_labels(template.workload.namespace).get(ENFORCE) != "restricted":
        return
    operations = []
    for key in ("initContainers", "containers"):
        for index in range(len(template.get(key) or ())):
            context = (key, index, "securityContext")
            for name, value in RESTRICTED_CONTEXT.items():
                if template.get(*context, name) is None and template.get("securityContext", name) is None:
                    operations.append(Set(template.path(*context, name), value))
    if operations:
        yield Candidate(
            name="restrict-containers",
            summary="give its containers the securityContext that the restricted level asks for",
            loss=Loss.LOOSER,
            cost="an image that needs root or a capability will not start",
            offer="on-request",
            edits=template.edit(*operations),
        )


CURE = Cure((pod_not_created.RULE, next_pod_refused.RULE), propose)
