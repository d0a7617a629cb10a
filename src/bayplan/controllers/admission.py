"""From a template to the pod that the API server would store, or to its refusal."""

from collections.abc import Iterable

from msgspec.structs import replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Revision, Workload
from bayplan.controllers import injection, limit_range
from bayplan.controllers.pod_defaults import with_default_tolerations, with_defaults
from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id
from bayplan.kube.pod import PodSpec
from bayplan.kube.policy import SYSTEM_PRIORITIES, PriorityClass, RuntimeClass
from bayplan.kube.selectors import Selector, compile_selector, equal_to


def admit(cluster: Cluster, workload: Workload, revision: Revision, spec: PodSpec) -> PodClass | Refused:
    """The built-in mutating plugins. `spec` is the template's, with its controller's additions."""
    template = revision.template
    labels, estimate = dict(template.metadata.labels), ""
    spec = limit_range.with_range_defaults(cluster, workload.namespace, with_defaults(spec))
    if workload.extras:
        plain, spec = spec, injection.with_extras(spec, workload.extras, template)
        labels, estimate = workload.extras.labels | labels, injection.describe(plain, spec)
    if workload.traits.hash_label:
        labels[workload.traits.hash_label] = revision.hash
    admitted = with_classes(cluster, workload.ref, spec)
    if isinstance(admitted, Refused):
        return admitted
    if estimate:
        cluster.note(workload.ref, f"estimate: new pods get what its live pods carry beyond the template: {estimate}")
    siblings = sibling_selector(workload, revision.hash)
    return PodClass(
        workload.namespace,
        labels,
        admitted,
        workload.ref,
        revision.hash,
        template.metadata.annotations,
        siblings,
        estimate,
        workload.traits.per_node,
    )


def sibling_selector(workload: Workload, revision_hash: str) -> Selector | None:
    """The selector of the pod's controller, if that is one which default spreading looks at."""
    if not (workload.traits.replicated and workload.traits.spreads):
        return None
    selector = compile_selector(workload.spec.selector)
    by_hash = workload.traits.replica_sets and revision_hash
    return selector.also(equal_to({workload.traits.hash_label: revision_hash})) if by_hash else selector


def with_classes(cluster: Cluster, ref: str, spec: PodSpec) -> PodSpec | Refused:
    """Resolve the priority class and the runtime class, and add the default tolerations."""
    prioritised = _with_priority(cluster, ref, with_default_tolerations(spec))
    return prioritised if isinstance(prioritised, Refused) else _with_runtime(cluster, ref, prioritised)


def _with_priority(cluster: Cluster, ref: str, spec: PodSpec) -> PodSpec | Refused:
    name = spec.priority_class_name or cluster.objects.derived("PriorityClass", _default_priority_class)
    if document := cluster.objects.get("PriorityClass", f"priorityclass/{name}"):
        found = document.view(PriorityClass)
        return replace(spec, priority_class_name=name, priority=found.value, preemption_policy=found.preemption_policy)
    if name in SYSTEM_PRIORITIES:
        return replace(spec, priority=SYSTEM_PRIORITIES[name])
    if name and _is_surely_absent(cluster, "PriorityClass", name):
        return Refused(f"no PriorityClass named {name} exists", field=("priorityClassName",))
    if name:
        cluster.note(ref, f"estimate: PriorityClass {name} is not in the input; assumed to exist, with value 0")
    return replace(spec, priority=spec.priority or 0)


def _with_runtime(cluster: Cluster, ref: str, spec: PodSpec) -> PodSpec | Refused:
    name = spec.runtime_class_name
    if not name:
        return spec
    document = cluster.objects.get("RuntimeClass", f"runtimeclass/{name}")
    if document is None and not _is_surely_absent(cluster, "RuntimeClass", name):
        cluster.note(ref, f"RuntimeClass {name} is not in the input, so its overhead and node selector are unknown")
        return spec
    if document is None:
        return Refused(f"no RuntimeClass named {name} exists", field=("runtimeClassName",))
    runtime = document.view(RuntimeClass)
    for key, value in runtime.scheduling.node_selector.items():
        if spec.node_selector.get(key, value) != value:
            return Refused(
                f"RuntimeClass {name} needs {key}={value}, against its nodeSelector", document, ("nodeSelector",)
            )
    return replace(
        spec,
        overhead=runtime.overhead.pod_fixed,
        node_selector=spec.node_selector | runtime.scheduling.node_selector,
        tolerations=tuple(dict.fromkeys(spec.tolerations + runtime.scheduling.tolerations)),
    )


def _is_surely_absent(cluster: Cluster, kind: str, name: str) -> bool:
    return kind not in cluster.unlisted or object_id(kind, "", name) in cluster.deleted


def _default_priority_class(documents: Iterable[Document]) -> str:
    defaults = [found for found in (document.view(PriorityClass) for document in documents) if found.global_default]
    return min(defaults, key=lambda found: found.value).metadata.name if defaults else ""
