"""One run of a scenario in a cell: a namespace and nodes of its own, so that many runs can share a control plane."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

from conformance.harness import ApiError, ControlPlane, Json, nodes, wait_for
from conformance.harness.api import path_of
from conformance.objects import HOSTNAME, make
from conformance.outcomes.settle import WORKLOAD_KINDS, observe, settle

_KINDS = {kind.lower(): kind for kind in WORKLOAD_KINDS}


class Cell:
    def __init__(self, plane: ControlPlane, name: str, scheduler: str) -> None:
        self._plane = plane
        self._scheduler = scheduler
        self._api = plane.api
        self._name = name
        self._nodes: list[Json] = []
        self._applied: dict[str, Json] = {}
        self._has_quota = False

    def run(self, scenario: Json) -> list[Json]:
        """What was seen after each step."""
        try:
            self._build(scenario["cluster"])
            return [self._step(step) for step in scenario["steps"]]
        finally:
            self._clear()

    def _build(self, objects: list[Json]) -> None:
        self._api.create(make("Namespace", self._name))
        for obj in objects:
            if obj["kind"] == "PriorityClass":  # shared by all cells
                continue
            created = self._api.create(self._confined(obj))
            if obj["kind"] == "Node":
                self._nodes.append(created)
            self._has_quota |= obj["kind"] == "ResourceQuota"
        wait_for(
            "quota usage", lambda: all(q["status"].get("used") for q in self._api.items("ResourceQuota", self._name))
        )
        time.sleep(0.5)  # nothing shows when the scheduler has heard of the nodes

    def _clear(self) -> None:
        for kind in (*WORKLOAD_KINDS, "ReplicaSet", "PodDisruptionBudget", "ResourceQuota", "Pod"):
            self._api.delete_all(kind, self._name)
        for node in self._nodes:
            self._api.delete(node)

    def _confined(self, obj: Json) -> Json:
        obj = deepcopy(obj)
        metadata = obj["metadata"]
        if obj["kind"] == "Node":
            metadata["name"] = self._node(metadata["name"])
            metadata["labels"] |= {HOSTNAME: metadata["name"], "cell": self._name}
            return obj
        metadata["namespace"] = self._name
        if obj["kind"] in WORKLOAD_KINDS:
            pod = obj["spec"]["template"]["spec"]
            pod.setdefault("nodeSelector", {})["cell"] = self._name
            pod["schedulerName"] = self._scheduler
        return obj

    def _node(self, name: str) -> str:
        return f"{self._name}-{name}"

    def _workload(self, ref: str) -> Json:
        kind, _, name = ref.split("/")
        return make(_KINDS[kind], name, self._name)

    def _step(self, step: Json) -> Json:
        drained = {}
        match step:
            case {"apply": [obj]}:
                self._apply(self._confined(obj))
            case {"scale": counts}:
                for ref, replicas in counts.items():
                    self._api.patch(self._workload(ref), {"spec": {"replicas": replicas}})
            case {"restart": ref}:
                stamp = {"annotations": {"kubectl.kubernetes.io/restartedAt": str(time.time())}}
                self._api.patch(self._workload(ref), {"spec": {"template": {"metadata": stamp}}})
            case {"taint": taints}:
                for name, text in taints.items():
                    nodes.taint(self._api, self._node(name), text)
            case {"uncordon": name}:
                nodes.cordon(self._api, self._node(name), on=False)
            case {"drain": name}:
                drained[name] = self._drain(self._node(name))
            case _:
                raise ValueError(f"unknown step {step}")
        if not drained:
            self._settle()
        workloads = observe(self._plane, self._name)
        for counts in workloads.values():
            counts["nodes"] = {name.removeprefix(self._node("")): n for name, n in counts["nodes"].items()}
        return {"workloads": workloads, "drained": drained}

    def _settle(self) -> None:
        settle(self._plane, self._name, self._has_quota)

    def _apply(self, obj: Json) -> None:
        previous = self._applied.get(path_of(obj))
        self._applied[path_of(obj)] = obj
        if previous is None:
            self._api.create(obj)
        else:
            self._api.patch(obj, _with_removals(previous, obj))

    def _drain(self, node: str) -> bool:
        """Like `kubectl drain --force --ignore-daemonsets`, but it gives up once waiting cannot help."""
        nodes.cordon(self._api, node)
        time.sleep(0.2)  # kubectl looks pods and DaemonSets up here, which lets the scheduler hear of the cordon
        left = [
            pod
            for pod in self._plane.kubelet.pods(self._name)
            if pod["spec"].get("nodeName") == node and pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
        ]
        left = self._evict_all(left)
        while True:
            self._settle()
            refused = self._evict_all(left)
            if len(refused) == len(left):
                return not left
            left = refused

    def _evict_all(self, pods: list[Json]) -> list[Json]:
        """All at once, as kubectl does, so any may come first. Returns those that a budget kept."""
        pods = random.sample(pods, len(pods))
        with ThreadPoolExecutor(len(pods) + 1) as pool:
            return [pod for pod, gone in zip(pods, pool.map(self._evict, pods), strict=True) if not gone]

    def _evict(self, pod: Json) -> bool:
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        if all(other["metadata"]["uid"] != uid for other in self._plane.kubelet.pods(self._name)):
            return True
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        try:
            self._api.request("POST", f"{path_of(pod)}/eviction", eviction)
        except ApiError as error:
            if error.status not in (404, 429):
                raise
            return error.status == 404
        return True


def _with_removals(previous: Json, new: Json) -> Json:
    """The patch that `kubectl apply` amounts to: the manifest, less what the last one had and this one has not."""
    patch: Json = dict.fromkeys(previous.keys() - new.keys())
    for key, value in new.items():
        nested = isinstance(value, dict) and isinstance(previous.get(key), dict)
        patch[key] = _with_removals(previous[key], value) if nested else value
    return patch
