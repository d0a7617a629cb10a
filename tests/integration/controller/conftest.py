import itertools
from contextlib import ExitStack

import pytest

from conformance.harness import control_plane, wait_for
from tests import builders
from tests.integration.controller import chart
from tests.integration.controller.process import Replica

_numbers = itertools.count(1)


class World:
    """One test's namespace, nodes and controllers. The test acts as the administrator; the controllers never do."""

    def __init__(self, plane, stack):
        self.plane, self.stack, self.replicas = plane, stack, []
        self.expects_refusals = False
        self._namespaces = []
        self.namespace = self.new_namespace()

    @property
    def api(self):
        return self.plane.api

    def new_namespace(self, labels=None):
        name = f"test-{next(_numbers)}"
        self.api.create(builders.obj("v1", "Namespace", name, metadata={"labels": labels or {}}))
        self._namespaces.append(name)
        return name

    def start(self, release, values, *flags):
        replica = Replica(self.plane, chart.install(self.plane, f"bayplan-{release}", values), *flags)
        self.replicas.append(replica)
        return self.stack.enter_context(replica)

    def create(self, obj, namespace=None):
        return self.api.create(obj | {"metadata": obj["metadata"] | {"namespace": namespace or self.namespace}})

    def annotate(self, obj, annotations):
        self.api.patch(obj, {"metadata": {"annotations": annotations}})

    def pods(self, app=None, namespace=None):
        pods = self.api.items("Pod", namespace or self.namespace)
        live = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
        return [pod for pod in live if app in (None, pod["metadata"].get("labels", {}).get("app"))]

    def bound(self, count, app=None, namespace=None):
        def look():
            pods = [pod for pod in self.pods(app, namespace) if "nodeName" in pod["spec"]]
            return len(pods) == count and pods

        return wait_for(f"{count} bound pods", look, pause=0.1)

    def event(self, obj, reason, words=""):
        def look():
            events = self.api.items("Event", obj["metadata"].get("namespace", "default"))
            about = (each for each in events if each["involvedObject"]["name"] == obj["metadata"]["name"])
            return next((each for each in about if each["reason"] == reason and words in each["message"]), None)

        return wait_for(f"a {reason} Event", look, pause=0.1)

    def clear(self):
        for namespace in (*self._namespaces, "kube-system"):
            for kind in ("Deployment", "DaemonSet", "ReplicaSet", "Pod"):
                self.api.delete_all(kind, namespace)
        self.api.delete_all("Node")
        self.api.delete_all("Lease", chart.HOME)
        wait_for("pods to go", self._swept)

    def _swept(self):
        """A controller may have made one more before it heard that its owner was gone."""
        left = self.api.items("ReplicaSet") + self.api.items("Pod")
        for kind, namespace in sorted({(each["kind"], each["metadata"]["namespace"]) for each in left}, reverse=True):
            self.api.delete_all(kind, namespace)
        return not left


@pytest.fixture(scope="session")
def plane():
    with control_plane() as running:
        yield running


@pytest.fixture
def world(plane):
    with ExitStack() as stack:
        world = World(plane, stack)
        yield world
    world.clear()
    lines = [line for replica in world.replicas for line in replica.log()]
    print(*lines, sep="\n")
    assert not [line for line in lines if line["level"] == "error"]
    assert world.expects_refusals or not [line for line in lines if ": 403 " in line.get("error", "")]


@pytest.fixture
def own_node(world):
    return world.api.create(builders.node("own", cpu="8", labels={"pool": "own"}))
