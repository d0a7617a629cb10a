"""Rules that read the cluster: the CLI asks a real API server, and bayplan a simulation of the same objects."""

import pytest

from bayplan.kube.document import Document
from bayplan.planning.stages import load
from bayplan.platforms.kyverno.objects import Api
from conformance.harness import control_plane
from conformance.kyverno.cli import case_of, ours, theirs
from tests.builders import node, obj, pod

COMPUTE = "eks.amazonaws.com/compute-type"
OBJECTS = [
    node("own", labels={COMPUTE: "hybrid", "tier": "3"}),
    node("cloud"),
    obj("v1", "Namespace", "shop", metadata={"labels": {"team": "a"}}),
    obj("v1", "ConfigMap", "costs", metadata={"namespace": "shop"}, data={"hybrid": "7"}),
    pod("web", on="own", labels={"app": "web"}, metadata={"namespace": "shop"}),
    pod("db", on="cloud", labels={"app": "db"}, metadata={"namespace": "shop"}),
]
CALLS = [
    {"urlPath": "/api/v1/nodes/own", "jmesPath": f"metadata.labels.\"{COMPUTE}\" || 'none'"},
    {"urlPath": "/api/v1/nodes/cloud", "jmesPath": f"metadata.labels.\"{COMPUTE}\" || 'none'"},
    {"urlPath": "/api/v1/nodes/{{ request.object.metadata.labels.home }}", "jmesPath": "metadata.labels.tier"},
    {"urlPath": "/api/v1/nodes/own", "jmesPath": "status.allocatable.memory"},
    {"urlPath": "/api/v1/nodes/gone", "jmesPath": "metadata.name"},
    {"urlPath": "/api/v1/nodes/gone", "jmesPath": "metadata.name", "default": "fallback"},
    {"urlPath": "/api/v1/nodes", "jmesPath": "items[].metadata.name | join(',', @)"},
    {"urlPath": "/api/v1/nodes?labelSelector=tier%3D3", "jmesPath": "items | length(@)"},
    {"urlPath": "/api/v1/namespaces/shop", "jmesPath": "metadata.labels.team"},
    {"urlPath": "/api/v1/namespaces/shop/configmaps/costs", "jmesPath": "data.hybrid"},
    {"urlPath": "/api/v1/namespaces/shop/pods/web", "jmesPath": "spec.nodeName"},
    {"urlPath": "/api/v1/namespaces/shop/pods?labelSelector=app=db", "jmesPath": "items[0].spec.nodeName"},
    {"urlPath": "/api/v1/namespaces/shop/pods", "jmesPath": "items[].metadata.name | join(',', @)"},
]
COPY = {"patchStrategicMerge": {"metadata": {"annotations": {"result": "= {{ found }}"}}}}


@pytest.fixture(scope="module")
def plane():
    with control_plane(controllers=(), scheduler=False, kubelet=False) as running:
        for each in OBJECTS:
            running.api.create(each)
        yield running


@pytest.fixture(scope="module")
def cases(plane):
    """Each with its pod as the server has it, since that is what the CLI fetches."""
    made = []
    for number, call in enumerate(CALLS):
        rule = {"context": [{"name": "found", "apiCall": call}], "mutate": COPY}
        case = case_of(number, str(call), rule, pod("new", labels={"home": "own"}))
        plane.api.create(obj("v1", "Namespace", case.name))
        made.append(case._replace(resource=plane.api.create(case.resource)))
    return made


@pytest.fixture(scope="module")
def answers(plane, cases):
    return theirs(plane.binaries / "kyverno", cases, plane.kubeconfig)


@pytest.mark.parametrize("number", range(len(CALLS)), ids=lambda number: CALLS[number]["urlPath"])
def test_an_api_call_finds_the_same(number, cases, answers):
    case, simulated = cases[number], Api(load([Document.of(each) for each in OBJECTS]))
    assert answers[case.title], "the CLI did not run the rule"
    assert ours(case, simulated.get) == answers[case.title]
