"""Which of the kinds that a live cluster would not show could alter this verdict."""

from collections.abc import Callable, Iterator

from bayplan.cluster.pods import PodClass
from bayplan.findings.context import Context
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.traits import DEPLOYMENT, REPLICA_SET, traits_of
from bayplan.platforms.autoscalers.karpenter.api import EC2_CLASS, POOL
from bayplan.platforms.aws import cni
from bayplan.platforms.kyverno.kinds import POLICY_KINDS
from bayplan.platforms.machines.objects import is_relevant

_ALWAYS = ("Node", "Pod")
_STORAGE = ("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode")

Test = Callable[[Context, str], bool]


def at_start(context: Context) -> list[str]:
    """Without these there is no telling what is wrong now. The others matter once pods are made or placed."""
    essential = context.cluster.unread & {*_ALWAYS, *(kind for kind in WORKLOAD_KINDS if traits_of(kind).rolls)}
    return sorted(essential | {kind for kind, _ in in_step(context)})


def in_step(context: Context) -> Iterator[tuple[str, str]]:
    """Each kind, with what could have gone otherwise."""
    for kind in sorted(context.cluster.unread):
        for kinds, test, risk in _RISKS:
            if (kind in kinds if kinds else is_relevant(kind)) and test(context, kind):
                yield kind, risk
                break


def _placed(context: Context) -> list[PodClass]:
    """The classes of the pods that were made, refused or waiting."""
    cluster, before = context.cluster, context.before
    waiting = [pod.cls.owner for each in (before, cluster) if each for pod in each.pods.unbound.values()]
    owners = {*context.log.created, *(ref for ref in waiting if ref in context.log.touched or before is None)}
    return list({pod.cls for ref in owners for pod in cluster.pods.of(ref) if pod.seen is None or pod.pending})


def _any_pod(test: Callable[[PodClass], object]) -> Test:
    return lambda context, _: any(map(test, _placed(context)))


def _creates(context: Context, kind: str) -> bool:
    return bool(context.log.created)


def _leaves_pending(context: Context, kind: str) -> bool:
    return any(pod.cls.owner in context.log.touched for pod in context.cluster.pods.unbound.values())


def _changes_nodes(context: Context, kind: str = "") -> bool:
    return context.before is not None and context.cluster.nodes.rows.keys() != context.before.nodes.rows.keys()


def _touches_workload(context: Context, kind: str) -> bool:
    traits = traits_of(kind)
    owner = DEPLOYMENT if traits == REPLICA_SET else traits
    touched = any(ref.startswith(f"{owner.kind.lower()}/") for ref in context.log.touched)
    return touched or (traits.per_node and _changes_nodes(context))


def _needs_priority(context: Context, kind: str) -> bool:
    named = any(cls.spec.priority_class_name for cls in _placed(context))
    return named or bool(context.log.preemptions) or (_creates(context, kind) and _leaves_pending(context, kind))


def _selects_namespaces(cls: PodClass) -> bool:
    affinity = cls.spec.affinity
    return any(term.namespace_selector for term in affinity.pod_affinity.required + affinity.pod_anti_affinity.required)


def _needs_eni_config(context: Context, kind: str) -> bool:
    settings = cni.cluster_settings(context.cluster)
    return settings is not None and settings.custom_networking and bool(context.log.created)


def _changes_machines(context: Context, kind: str) -> bool:
    applied = context.cluster.last_applied.keys() - (context.before or context.cluster).last_applied.keys()
    return any(is_relevant(each.kind) for each in applied) or _changes_nodes(context)


# No kinds stands for all that describe machines.
_RISKS: tuple[tuple[tuple[str, ...], Test, str], ...] = (
    (_ALWAYS, lambda *_: True, "the room on each node is unknown"),
    (WORKLOAD_KINDS, _touches_workload, "which pods roll or are replaced is unknown"),
    (("PodDisruptionBudget",), lambda context, _: bool(context.log.drained), "one may block the drain"),
    (("PodDisruptionBudget",), lambda context, _: bool(context.log.preemptions), "other pods may be preempted"),
    (("ResourceQuota", "LimitRange", *POLICY_KINDS), _creates, "the new pods may be refused or changed"),
    (("PriorityClass",), _needs_priority, "which pods preempt which is unknown"),
    (("RuntimeClass",), _any_pod(lambda cls: cls.spec.runtime_class_name), "the new pods may need other nodes"),
    (_STORAGE, _any_pod(lambda cls: cls.claims), "the new pods' volumes may tie them to other nodes"),
    (("Namespace",), _any_pod(_selects_namespaces), "which pods an affinity term selects is unknown"),
    ((POOL, EC2_CLASS), _leaves_pending, "Karpenter may add nodes for pending pods"),
    ((cni.ENI_CONFIG,), _needs_eni_config, "whether the new pods get addresses is unknown"),
    (("ConfigMap",), _changes_nodes, "what the autoscalers and the CNI do with the nodes is unknown"),
    ((), _changes_machines, "which machines are replaced is unknown"),
)
