import pytest

from bayplan.live.errors import ApiError
from conformance.harness import HarnessError, wait_for
from conformance.harness.api import path, path_of
from tests.builders import node, nodes, obj, pod
from tests.integration.controller import chart
from tests.integration.controller.process import connect

EVERYTHING = "podIP.enabled=true"
OWNER = {"apiVersion": "v1", "kind": "Node", "name": "n1", "uid": "1"}


@pytest.fixture
def release(plane):
    return chart.install(plane, "bayplan-all", EVERYTHING)


def refusal(release, where, patch):
    try:
        connect(str(release.kubeconfig)).request("PATCH", where, {"dryRun": "All"}, patch)
    except ApiError as error:
        return error.cause
    return ""


@pytest.mark.parametrize("values", ["", f"{EVERYTHING},namespaces={{default}},tolerations[0].operator=Exists"])
def test_the_api_server_accepts_every_object(plane, release, values):
    objects = chart.render(plane, "check", values)
    assert chart.apply(plane, objects, "--dry-run=server").count("(server dry run)") == len(objects)


def test_helm_installs_two_replicas_apart_under_a_budget_and_removes_all_again(world):
    """Without the webhook, whose Service the API server would dial."""
    world.api.create_all(nodes(2, labels={"kubernetes.io/os": "linux"}))
    here = ("-n", world.namespace)
    chart.helm(world.plane, "install", "bayplan", str(chart.CHART), *here)
    assert {each["spec"]["nodeName"] for each in world.bound(2)} == {"n1", "n2"}

    def allowed():
        return world.api.get("PodDisruptionBudget", world.namespace, "bayplan")["status"]["disruptionsAllowed"]

    def roles():
        return {each["metadata"]["name"] for each in world.api.items("ClusterRole")}

    wait_for("the budget", lambda: allowed() == 1)
    assert "bayplan-replicas-room" in roles()
    changes = ("--reuse-values", "--set=replicas.enabled=false")
    chart.helm(world.plane, "upgrade", "bayplan", str(chart.CHART), *here, *changes)
    assert roles() & {"bayplan-replicas-room", "bayplan-scale-in-nodes"} == {"bayplan-scale-in-nodes"}
    chart.helm(world.plane, "uninstall", "bayplan", *here)
    assert "bayplan-scale-in-nodes" not in roles()


def test_its_pods_meet_the_restricted_standard(world, release):
    strict = world.new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    spec = release.one("Deployment")["spec"]["template"]["spec"]
    where = path("Pod", strict) + "?dryRun=All"
    assert world.api.request("POST", where, obj("v1", "Pod", "p", spec=spec))["spec"]["securityContext"]["runAsNonRoot"]


@pytest.mark.parametrize(
    ("values", "words"),
    [("podIp.enabled=true", "podIp"), ("scaleIn.enabled=false,replicas.enabled=false", "every duty")],
)
def test_bad_values_are_refused(plane, values, words):
    with pytest.raises(HarnessError, match=words):
        chart.render(plane, "check", values)


def test_cert_manager_takes_the_place_of_the_secret(plane):
    kinds = {each["kind"] for each in chart.render(plane, "check", f"{EVERYTHING},podIP.certManager.enabled=true")}
    assert kinds & {"Secret", "Issuer", "Certificate"} == {"Issuer", "Certificate"}


def test_on_a_pod_it_may_change_only_the_cost(world, release):
    where = path_of(world.create(pod("p", labels={"a": "b"}, metadata={"annotations": {"theirs": "1"}})))
    wait_for("the policy", lambda: "nothing on a pod" in refusal(release, where, {"metadata": {"labels": None}}))
    for metadata in (
        {"annotations": {"other": "1"}},
        {"annotations": {"theirs": "2"}},
        {"annotations": None},
        {"finalizers": ["example.com/hold"]},
        {"ownerReferences": [OWNER]},
    ):
        assert "nothing on a pod" in refusal(release, where, {"metadata": metadata})
    assert "nothing on a pod" in refusal(release, where, {"spec": {"activeDeadlineSeconds": 1}})
    assert not refusal(
        release, where, {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "1"}}}
    )


def test_on_a_node_it_may_change_only_its_resource(world, release):
    where = path_of(world.api.create(node("n1"))) + "/status"
    wait_for("the policy", lambda: "nothing on a node" in refusal(release, where, {"metadata": {"labels": {"a": "b"}}}))
    for status in (
        {"allocatable": {"cpu": "1"}},
        {"allocatable": {"cpu": None}},
        {"capacity": {"example.com/gpu": "1"}},
        {"conditions": [{"type": "Ready", "status": "False"}]},
    ):
        assert "nothing on a node" in refusal(release, where, {"status": status})
    assert not refusal(release, where, {"status": {"capacity": {"bayplan/pod-ip": "3"}}})


def test_a_duty_that_is_off_has_no_permissions(plane):
    def writes(values):
        rules = [rule for each in chart.render(plane, "check", values) for rule in each.get("rules", ())]
        assert not {"*", "secrets"} & {resource for rule in rules for resource in rule["resources"]}
        return {resource for rule in rules if {*rule["verbs"]} - {"list", "watch"} for resource in rule["resources"]}

    assert writes("replicas.enabled=false") == {"leases", "events", "pods"}
    assert writes("scaleIn.enabled=false") == {"leases", "events", "deployments/scale"}
    assert writes(f"{EVERYTHING},scaleIn.enabled=false,replicas.enabled=false") == {"leases", "events", "nodes/status"}
