"""The scale-in duty: pods of opted-in Deployments get the deletion cost of their node."""

from collections.abc import Iterable

from bayplan.in_cluster import records
from bayplan.in_cluster.duty import Context, Duty
from bayplan.in_cluster.records import DeploymentRecord, NodeRecord, PodRecord, ReplicaSetRecord
from bayplan.in_cluster.work_queue import Key
from bayplan.kube.meta import Json
from bayplan.kube.pod import DELETION_COST
from bayplan.platforms.replicas import scale_in
from bayplan.platforms.replicas.scale_in import SCALE_IN, WRITTEN_COST


class DeletionCosts(Duty):
    name = "scale-in"
    workers = 8

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        caches = context.caches
        self._pods, self._nodes = caches.pods, caches.nodes
        self._replica_sets, self._deployments = caches.replica_sets, caches.deployments
        self._pods.listeners.append(self._pod_changed)
        self._nodes.listeners.append(self._node_changed)
        self._replica_sets.listeners.append(self._replica_set_changed)
        self._deployments.listeners.append(self._deployment_changed)

    def everything(self) -> Iterable[Key]:
        return self._of_concern(self._pods.all())

    def reconcile(self, key: Key) -> None:
        pod = self._pods.get(key)
        if pod is None or pod.terminating or (cost := self._cost(pod)) is None:
            return
        changes = scale_in.cost_patch(pod.costs, cost)
        if changes and (written := self.writer.patch(self._pods.resource, key, guarded_patch(pod, changes))):
            self._pods.advance(records.read_pod(written))
        owner = self._deployment(pod)
        if owner and SCALE_IN in owner.annotations and scale_in.has_foreign_cost(pod.costs):
            message = f"Something else has set {DELETION_COST} on pods such as {key[1]}; bayplan leaves those alone."
            self.writer.event(owner.subject, "CostSetByAnother", message, topic=DELETION_COST)

    def _cost(self, pod: PodRecord) -> int | None:
        """None to leave the pod as it is. The caches run apart, so one that lacks an object may only be behind."""
        replica_set = self._replica_sets.get(pod.replica_set) if pod.replica_set else None
        if pod.replica_set is None or (replica_set and replica_set.deployment is None):
            return 0
        deployment, node = self._deployment(pod), self._nodes.get(("", pod.node))
        try:
            if deployment and not scale_in.by_preference(deployment.annotations):
                return 0
        except ValueError:  # a slip of the keyboard should not undo the costs
            return None
        return scale_in.deletion_cost(deployment.terms, pod.node, node.node.labels) if deployment and node else None

    def _deployment(self, pod: PodRecord) -> DeploymentRecord | None:
        replica_set = self._replica_sets.get(pod.replica_set) if pod.replica_set else None
        return self._deployments.get(replica_set.deployment) if replica_set and replica_set.deployment else None

    def _of_concern(self, pods: Iterable[PodRecord]) -> Iterable[Key]:
        for pod in pods:
            if pod.node and self.context.settings.covers(pod.key[0]):
                owner = self._deployment(pod)
                if WRITTEN_COST in pod.costs or (owner and SCALE_IN in owner.annotations):
                    yield pod.key

    def _pod_changed(self, old: PodRecord | None, new: PodRecord | None) -> None:
        def relevant(pod: PodRecord) -> object:
            return pod.uid, pod.node, pod.replica_set, pod.costs, pod.annotated

        if new and (old is None or relevant(old) != relevant(new)):
            self.look_at(self._of_concern([new]), urgent=True)

    def _node_changed(self, old: NodeRecord | None, new: NodeRecord | None) -> None:
        if new and (old is None or old.node.labels != new.node.labels):
            self.look_at(self._of_concern(self._pods.where(records.node_of, new.key[1])))

    def _replica_set_changed(self, old: ReplicaSetRecord | None, new: ReplicaSetRecord | None) -> None:
        if new and (old is None or old.deployment != new.deployment):
            self.look_at(self._of_concern(self._pods.where(records.replica_set_of, new.key)))

    def _deployment_changed(self, old: DeploymentRecord | None, new: DeploymentRecord | None) -> None:
        if new and (old is None or (old.annotations, old.terms) != (new.annotations, new.terms)):
            for replica_set in self._replica_sets.where(records.deployment_of, new.key):
                self._replica_set_changed(None, replica_set)


class ScaleInAnnotations(Duty):
    """Reports an annotation that can do nothing, also on a Deployment that has no pods."""

    name = "scale-in-annotations"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._deployments = context.caches.deployments
        self._deployments.listeners.append(lambda _, new: self.look_at(self._annotated([new] if new else [])))

    def everything(self) -> Iterable[Key]:
        return self._annotated(self._deployments.all())

    def reconcile(self, key: Key) -> None:
        if (deployment := self._deployments.get(key)) is None:
            return
        try:
            if scale_in.by_preference(deployment.annotations) and not deployment.terms:
                message = f"{SCALE_IN} does nothing: the pods have no preferred node affinity to follow."
                self.writer.event(deployment.subject, "NoPreference", message)
        except ValueError as error:
            self.writer.event(deployment.subject, "BadAnnotation", f"{SCALE_IN}: {error}")

    def _annotated(self, deployments: list[DeploymentRecord]) -> Iterable[Key]:
        covers = self.context.settings.covers
        return (each.key for each in deployments if SCALE_IN in each.annotations and covers(each.key[0]))


def guarded_patch(pod: PodRecord, changes: dict[str, str | None]) -> list[Json]:
    """A JSON Patch that holds only if this is the same pod, with the costs that we saw.

    A resource version would also fail on the kubelet's first status update, which comes at just this moment.
    """
    same_pod = {"op": "test", "path": "/metadata/uid", "value": pod.uid}
    if not pod.annotated:
        path = "/metadata/annotations"
        return [same_pod, {"op": "test", "path": path, "value": None}, {"op": "add", "path": path, "value": changes}]
    paths = {key: "/metadata/annotations/" + key.replace("/", "~1") for key in (DELETION_COST, WRITTEN_COST)}
    patch: list[Json] = [same_pod, *({"op": "test", "path": paths[key], "value": pod.costs.get(key)} for key in paths)]
    for key, value in changes.items():
        patch.append(
            {"op": "add", "path": paths[key], "value": value} if value else {"op": "remove", "path": paths[key]}
        )
    return patch
