"""Whether a volume attaches to a second node, and whether a budget ever allows an eviction."""

import pytest

from conformance.harness.api import ApiError
from conformance.harness.control_plane import CONTROLLERS, control_plane
from conformance.harness.waiting import wait_for
from tests.builders import after, budget, codes, deployment, node, obj, pod

MANAGED = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
NODES = [node(name) for name in ("n1", "n2")]


@pytest.fixture(scope="module")
def plane():
    with control_plane((*CONTROLLERS, "persistentvolume-attach-detach-controller")) as running:
        for each in NODES:
            running.api.create(each | {"metadata": each["metadata"] | {"annotations": MANAGED}})
        yield running


def listing(plane, path):
    return plane.api.request("GET", path)["items"]


def volume_users(name, mode, attach_required):
    """A volume, its claim, and a pod on each node. An `attach_required` of None leaves the CSIDriver out."""
    driver, modes = f"{name}.csi.example.com", {"accessModes": [mode], "storageClassName": ""}
    volume = modes | {"capacity": {"storage": "1Gi"}, "csi": {"driver": driver, "volumeHandle": name}}
    claim = modes | {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    objects = [obj("v1", "PersistentVolume", name, spec=volume), obj("v1", "PersistentVolumeClaim", name, spec=claim)]
    if attach_required is not None:
        objects.insert(0, obj("storage.k8s.io/v1", "CSIDriver", driver, spec={"attachRequired": attach_required}))
    mount = {"name": "main", "image": "a", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    spec = {"containers": [mount], "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]}
    return objects, [pod(f"{name}-{on}", on=on, **spec) for on in ("n1", "n2")]


def create(plane, objects):
    for each in objects:
        plane.api.create(each)


@pytest.mark.parametrize(
    ("name", "mode", "attach_required"),
    [
        ("once", "ReadWriteOnce", True),
        ("undeclared", "ReadWriteOnce", None),
        ("many", "ReadWriteMany", True),
        ("read", "ReadOnlyMany", True),
    ],
)
def test_a_volume_is_refused_to_a_second_node(plane, name, mode, attach_required):
    objects, pods = volume_users(name, mode, attach_required)
    create(plane, objects)
    wait_for("the claim", lambda: plane.api.get("PersistentVolumeClaim", "default", name)["status"]["phase"] == "Bound")
    create(plane, pods)

    def outcome():
        events = listing(plane, "/api/v1/namespaces/default/events")
        if any(
            "Multi-Attach" in each["message"] and each["involvedObject"]["name"].startswith(name) for each in events
        ):
            return "refused"
        asked = listing(plane, "/apis/storage.k8s.io/v1/volumeattachments")
        return "shared" if sum(each["spec"]["source"]["persistentVolumeName"] == name for each in asked) == 2 else None

    def answer():
        """As the driver would."""
        for each in listing(plane, "/apis/storage.k8s.io/v1/volumeattachments"):
            if not each["status"]["attached"]:
                path = f"/apis/storage.k8s.io/v1/volumeattachments/{each['metadata']['name']}/status"
                plane.api.request("PUT", path, each | {"status": {"attached": True}})
        return outcome()

    wait_for("the attach controller", answer)
    predicted = "volume-attached-elsewhere" in codes(after([*NODES, *objects], apply=pods))
    assert predicted == (outcome() == "refused")


@pytest.mark.parametrize(
    ("name", "specs"),
    [
        ("zero", [{"maxUnavailable": 0}]),
        ("all", [{"minAvailable": 4}]),
        ("rounded", [{"minAvailable": "80%"}]),
        ("exact", [{"minAvailable": "75%"}]),
        ("tiny", [{"maxUnavailable": "1%"}]),
        ("blank", [{}]),
        ("twice", [{"maxUnavailable": 1}, {"minAvailable": 1}]),
    ],
)
def test_a_budget_refuses_an_eviction_with_every_pod_ready(plane, name, specs):
    web = deployment(name, replicas=4, cpu=None)
    budgets = [budget(name, f"{name}-{number}", **spec) for number, spec in enumerate(specs)]
    create(plane, [web, *budgets])

    def counted():
        found = (plane.api.get("PodDisruptionBudget", "default", each["metadata"]["name"]) for each in budgets)
        return all(each["status"]["currentHealthy"] == 4 for each in found)

    wait_for("the budgets", counted)
    victim = listing(plane, f"/api/v1/namespaces/default/pods?labelSelector=app%3D{name}")[0]["metadata"]["name"]
    try:
        plane.api.request(
            "POST", f"/api/v1/namespaces/default/pods/{victim}/eviction", obj("policy/v1", "Eviction", victim)
        )
        refused = False
    except ApiError as error:
        refused = "budget" in str(error).lower()
    warned = codes(after([*NODES, web], apply=budgets)) & {"budget-blocks-evictions", "budgets-overlap"}
    assert bool(warned) == refused
