"""Asking the real scheduler about one probe at a time.

The scheduler runs as a user who may only read. It decides as usual, its binding or eviction is refused, and so every
probe meets the same cluster.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from conformance.decisions import scheduler_log
from conformance.decisions.generate import FIXTURES, Case, case
from conformance.decisions.pods import NAMESPACES
from conformance.harness import Api, ControlPlane, HarnessError, Json, control_plane, wait_for
from conformance.harness.control_plane import GUEST
from conformance.harness.kubelet import running_status
from conformance.objects import Dice, make

_NAMESPACED = ("Pod", "PersistentVolumeClaim", "PodDisruptionBudget", "Service", "ReplicaSet", "StatefulSet")
_CLUSTER_WIDE = ("Node", "CSINode", "PersistentVolume", "StorageClass")
_READ_ONLY = [
    make("ClusterRole", "reader", rules=[{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]),
    make(
        "ClusterRoleBinding",
        "reader",
        roleRef={"kind": "ClusterRole", "name": "reader"},
        subjects=[{"kind": "User", "name": GUEST}],
    ),
]
# A probe whose binding was refused must not be tried again, and be assumed onto a node, before it is deleted.
_NO_RETRY = {"podInitialBackoffSeconds": 600, "podMaxBackoffSeconds": 600}


def record(seeds: Sequence[int]) -> Iterator[Json]:
    with control_plane(controllers=(), scheduler=False, kubelet=False) as plane:
        plane.api.create_all(FIXTURES + _READ_ONLY)
        for seed in seeds:
            yield {"name": f"cluster-{seed}"} | _record(plane, case(seed), Dice(seed))
            _clear(plane.api)


def _record(plane: ControlPlane, case: Case, dice: Dice) -> Json:
    api = plane.api
    uids = {(obj["kind"], obj["metadata"]["name"]): obj["metadata"]["uid"] for obj in api.create_all(case.objects)}
    for pod in case.residents + case.probes:
        for owner in pod["metadata"].get("ownerReferences", ()):
            owner["uid"] = uids[owner["kind"], owner["name"]]
    _age(api, api.create_all(case.residents), dice)

    plane.start_controllers(["disruption-controller", "persistentvolume-binder-controller"])
    wait_for("budgets and volumes", lambda: plane.check() and _statuses_are_set(api), pause=0.2)
    plane.stop("kube-controller-manager")  # or the probes would count towards budgets
    kinds = ("Namespace", "PriorityClass", "RuntimeClass", *_CLUSTER_WIDE, *_NAMESPACED)
    state = [obj for kind in kinds for obj in api.items(kind)]

    # A new scheduler has seen the whole cluster before it decides anything.
    plane.start_scheduler((case.configuration or {}) | _NO_RETRY, GUEST, scheduler_log.FLAGS)
    observed = {}
    try:
        with plane.log("kube-scheduler").open() as log:
            for probe in case.probes:
                state.append(api.create(probe))
                name = f"{probe['metadata']['namespace']}/{probe['metadata']['name']}"
                observed[f"pod/{name}"] = scheduler_log.read_decision(log, name)
                api.delete(probe)
    except HarnessError:
        plane.check()
        raise
    plane.stop("kube-scheduler")
    configuration = [case.configuration] if case.configuration else []
    return {"state": [_trimmed(obj) for obj in state] + configuration, "observed": observed}


def _age(api: Api, residents: list[Json], dice: Dice) -> None:
    """Most run; a few are unready, finished or terminating. Start times differ, as they order preemption's victims."""
    minutes = dice.sample(range(len(residents)), len(residents))
    for pod, minute in zip(residents, minutes, strict=True):
        status = running_status(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=minute))
        fate = dice.choices(("ready", "unready", "finished", "terminating"), (82, 6, 4, 8))[0]
        if fate in ("unready", "finished"):
            status["conditions"][-1]["status"] = "False"
        api.patch(pod, {"status": status | ({"phase": "Succeeded"} if fate == "finished" else {})}, "status")
        if fate == "terminating":
            api.delete(pod, grace_seconds=3600)


def _statuses_are_set(api: Api) -> bool:
    # The disruption controller writes conditions even when it cannot count a budget's pods.
    claims = [claim for claim in api.items("PersistentVolumeClaim") if "volumeName" in claim["spec"]]
    return (
        all(budget["status"].get("conditions") for budget in api.items("PodDisruptionBudget"))
        and all(claim["status"]["phase"] == "Bound" for claim in claims)
        and all(volume["status"]["phase"] != "Pending" for volume in api.items("PersistentVolume"))
    )


def _trimmed(obj: Json) -> Json:
    noise = ("managedFields", "resourceVersion")
    return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key not in noise}}


def _clear(api: Api) -> None:
    for namespace in NAMESPACES:
        for kind in _NAMESPACED:
            api.delete_all(kind, namespace)
    for kind in _CLUSTER_WIDE:
        api.delete_all(kind)
