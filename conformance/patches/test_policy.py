"""The generated Kyverno policy must give the costs that `bayplan/scale-in` gives, when the real CLI runs it."""

import pytest
import yaml

from bayplan.cures.platforms import kyverno_policy
from bayplan.edits import Set, applied
from bayplan.kube.document import Document
from bayplan.kube.pod import DELETION_COST
from bayplan.platforms.replicas.scale_in import deletion_cost
from bayplan.simulation.adoption import from_document
from conformance.harness import wait_for
from conformance.kyverno.cli import case_of, ours, theirs
from tests.builders import deployment, node, pod

COST = f"/metadata/annotations/{DELETION_COST}"
BINDING = {"apiVersion": "v1", "kind": "Binding", "metadata": {}, "target": {"kind": "Node", "name": "own"}}
NODES = [
    node("own", labels={"example.com/site": "own", "rank": "7", "role": ""}),
    node("edge", labels={"example.com/site": "edge", "rank": "high"}),
    node("cloud"),
]


def term(weight, *expressions, field="matchExpressions"):
    written = [{"key": key, "operator": operator, "values": list(values)} for key, operator, *values in expressions]
    return {"weight": weight, "preference": {field: written}}


TERMS = [
    term(64, ("example.com/site", "In", "own", "edge"), ("role", "Exists")),
    term(32, ("example.com/site", "NotIn", "own", "other")),
    term(16, ("role", "DoesNotExist")),
    term(8, ("rank", "Gt", "5")),
    term(4, ("rank", "Lt", "5")),
    term(2, ("role", "In", "")),
    term(1, ("metadata.name", "In", "edge"), field="matchFields"),
]


def workload(terms, namespace):
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
    document = Document.of(deployment("case", metadata={"namespace": namespace}, affinity=affinity))
    return from_document(document.ref, document)


@pytest.mark.parametrize(
    ("terms", "target", "app"),
    [*((TERMS, each, "case") for each in NODES), (TERMS[:1], NODES[0], "case"), (TERMS, NODES[0], "case-api")],
)
def test_a_binding_gets_the_cost_of_its_node(plane, terms, target, app):
    """The CLI makes no apiCall for a Binding, so the two answers are put in their place."""
    owner = workload(terms, "case-0")
    (rule,) = kyverno_policy.policy(owner)["spec"]["rules"]
    context = [
        {"name": entry["name"], "variable": {"value": answer, "jmesPath": entry["apiCall"]["jmesPath"]}}
        for entry, answer in zip(rule["context"], (pod("case-0", labels={"app": app}), target), strict=True)
    ]
    case = case_of(0, "binding", rule | {"context": context}, BINDING)
    metadata = target["metadata"]
    cost = deletion_cost(
        owner.spec.template.spec.affinity.node_affinity.preferred, metadata["name"], metadata["labels"]
    )
    assert theirs(plane.binaries / "kyverno", [case])["binding"] == ({COST: str(cost)} if app == "case" else {})
    assert ours(case) == ({COST: str(cost)} if app == "case" else {})


def test_its_api_calls_reach_a_real_server_and_the_role_allows_them(plane):
    """Here the rule is turned on a pod, which the CLI can fetch."""
    (rule,) = kyverno_policy.policy(workload(TERMS, "case-1"))["spec"]["rules"]
    url = rule["context"][1]["apiCall"]["urlPath"].replace("target.name", "spec.nodeName")
    case = case_of(
        1, "pod", applied(rule, [Set(("context", 1, "apiCall", "urlPath"), url)]), pod("a", "own", {"app": "case"})
    )
    plane.kubectl("create", "namespace", case.name)
    plane.api.create(NODES[0])
    case = case._replace(resource=plane.api.create(case.resource))
    assert theirs(plane.binaries / "kyverno", [case], plane.kubeconfig) == {"pod": {COST: "74"}}

    role = kyverno_policy.access()
    plane.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(role))
    plane.kubectl("create", "clusterrolebinding", "k", f"--clusterrole={role['metadata']['name']}", "--user=kyverno")
    wait_for("the role", lambda: "nodes" in plane.kubectl("auth", "can-i", "--list", "--as=kyverno"))
    for path in ("/api/v1/nodes/own", f"/api/v1/namespaces/{case.name}/pods/{case.name}"):
        assert '"metadata"' in plane.kubectl("get", "--raw", path, "--as=kyverno")
