"""The rules by which a pod keeps its node. For each pod the first verdict wins, in upstream's order."""

from collections.abc import Iterator

from bayplan.cluster.budgets import BudgetStatus, budget_spec, budget_status, budgets_of
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers.registry import CONTROLLERS
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.platforms.autoscalers.settings import Settings
from bayplan.results.words import listed, with_article
from bayplan.simulation.draining import is_evictable

_PREFIX = "cluster-autoscaler.kubernetes.io/"
SAFE_TO_EVICT = f"{_PREFIX}safe-to-evict"
SAFE_VOLUMES = f"{_PREFIX}safe-to-evict-local-volumes"
SCALE_DOWN_DISABLED = f"{_PREFIX}scale-down-disabled"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_REPLICATED = (*CONTROLLERS, "ReplicationController")


class Rules:
    """Karpenter's, which cluster-autoscaler's extend."""

    node_annotation = DO_NOT_DISRUPT

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._statuses: dict[Document, BudgetStatus] = {}

    def must_move(self, pod: Pod) -> bool:
        """Whether the pod needs a place elsewhere before its node can go."""
        return is_evictable(pod) and not pod.terminating

    def blockers(self, node: Node) -> Iterator[Blocker]:
        if node.metadata.annotations.get(self.node_annotation) == "true":
            yield Blocker("node-annotation", None, f"is annotated {self.node_annotation}")
        pods = self.cluster.pods.on(self.cluster.nodes.rows[node.name])
        yield from filter(None, map(self._verdict, sorted(pods, key=lambda pod: pod.ref)))

    def _verdict(self, pod: Pod) -> Blocker | None:
        if pod.annotations.get(DO_NOT_DISRUPT) == "true" and not pod.terminating:
            return Blocker("do-not-disrupt", pod, f"is annotated {DO_NOT_DISRUPT}", _annotation(DO_NOT_DISRUPT))
        if not self.must_move(pod) or not (budgets := budgets_of(self.cluster, pod.cls)):
            return None
        if len(budgets) > 1:
            text = f"is under the PodDisruptionBudgets {listed(each.name for each in budgets)}, so it cannot be evicted"
            return Blocker("budget", pod, text, budget=budgets[0])
        if not pod.ready and budget_spec(budgets[0]).unhealthy_pod_eviction_policy == "AlwaysAllow":
            return None
        return self._by_budget(pod)

    def _by_budget(self, pod: Pod) -> Blocker | None:
        for budget in budgets_of(self.cluster, pod.cls):
            status = self._statuses[budget] = self._statuses.get(budget) or budget_status(self.cluster, budget)
            if not status.allowed:
                text = f"is under PodDisruptionBudget {budget.name}, which allows no disruption"
                return Blocker(
                    "budget", pod, f"{text} ({status.healthy} healthy, {status.needed} needed)", budget=budget
                )
        return None


class ClusterAutoscalerRules(Rules):
    node_annotation = SCALE_DOWN_DISABLED

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        super().__init__(cluster)
        self._minor, self._cutoff = settings.minor, settings.priority_cutoff
        self._least_replicas = settings.number("min-replica-count", 0)
        self._skips_system = settings.switch("skip-nodes-with-system-pods", default=True)
        self._skips_storage = settings.switch("skip-nodes-with-local-storage", default=True)
        self._skips_custom = settings.switch("skip-nodes-with-custom-controller-pods", default=True)
        self._timeout = settings.seconds("blocking-system-pod-distruption-timeout", 3600)  # upstream's spelling

    def must_move(self, pod: Pod) -> bool:
        return super().must_move(pod) and pod.cls.priority >= self._cutoff

    def _verdict(self, pod: Pod) -> Blocker | None:
        if not self.must_move(pod):
            return None
        workload, safe = self.cluster.workloads.get(pod.cls.owner), pod.annotations.get(SAFE_TO_EVICT)
        if workload and workload.traits.interchangeable and workload.spec.replicas < self._least_replicas:
            return Blocker("min-replicas", pod, f"has fewer replicas than --min-replica-count={self._least_replicas:g}")
        if safe == "true":
            return self._by_budget(pod) if self._minor < 29 else None
        if safe == "on-completion":
            return Blocker("on-completion", pod, "is safe to evict only on completion", _annotation(SAFE_TO_EVICT))
        if blocker := self._by_owner(pod, workload.kind if workload else "Pod"):
            return blocker
        if pod.cls.namespace == "kube-system" and self._skips_system and not budgets_of(self.cluster, pod.cls):
            return self._as_system_pod(pod)
        if safe == "false":
            return Blocker("not-safe-to-evict", pod, 'is annotated safe-to-evict: "false"', _annotation(SAFE_TO_EVICT))
        return self._by_storage(pod) or self._by_budget(pod)

    def _by_owner(self, pod: Pod, top_kind: str) -> Blocker | None:
        """It looks only at the direct owner, so a custom controller that works through ReplicaSets passes."""
        owner = pod.seen.obj.metadata.controller if pod.seen else None
        kind = owner.kind if owner else top_kind
        if kind == "Pod":
            return Blocker("no-controller", pod, "has no controller to replace it")
        if kind not in _REPLICATED and self._skips_custom:
            return Blocker(
                "custom-controller", pod, f"belongs to {with_article(kind)}, a controller that it does not know"
            )
        return None

    def _as_system_pod(self, pod: Pod) -> Blocker | None:
        text = "is in kube-system and has no PodDisruptionBudget"
        if self._minor < 33:
            return Blocker("system-pod", pod, text)
        if pod.seen is None:  # the plan made it, and is about how things end up
            return None
        if pod.seen.obj.metadata.creation_timestamp is None or self.cluster.now - pod.created < self._timeout:
            return Blocker("young-system-pod", pod, f"{text}, until it is {self._timeout / 60:.0f} minutes old")
        return None

    def _by_storage(self, pod: Pod) -> Blocker | None:
        if not self._skips_storage:
            return None
        exempt = pod.annotations.get(SAFE_VOLUMES, "").split(",")
        local = tuple(
            volume.name
            for volume in pod.cls.spec.volumes
            if (volume.host_path or (volume.empty_dir and volume.empty_dir.medium != "Memory"))
            and volume.name not in exempt
        )
        text = f"keeps data on the node (volume {listed(local)})"
        return Blocker("local-storage", pod, text, ("spec", "volumes"), local) if local else None


def _annotation(key: str) -> tuple[str, ...]:
    return ("metadata", "annotations", key)
