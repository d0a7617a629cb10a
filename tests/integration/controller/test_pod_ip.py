import base64
import signal
import socket
import ssl

import pytest

from conformance.harness import wait_for
from conformance.harness.api import path
from tests.builders import after, definition, deployment, node, obj, pod, state_of
from tests.integration.controller import chart
from tests.pod_ip.builders import CUSTOM, POD_IP, aws_node, eni_config, namespace, t2_medium

ONLY = "scaleIn.enabled=false,replicas.enabled=false"
ON = ("pod-ip", f"{ONLY},podIP.enabled=true")
LOOKING = ("--dry-run=server", "--take-ownership")  # as in an upgrade, but nothing is applied
ENI_CONFIGS = "/apis/crd.k8s.amazonaws.com/v1alpha1/eniconfigs"
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


@pytest.fixture(scope="module")
def eni_config_kind(plane):
    kind = definition("crd.k8s.amazonaws.com", "ENIConfig", "eniconfigs", "Cluster", "v1alpha1")
    chart.apply(plane, [kind])
    plane.kubectl("wait", "--for=condition=Established", f"crd/{kind['metadata']['name']}", "--timeout=120s")


@pytest.fixture
def eks(world, eni_config_kind):
    """A t2.medium at the AMI's max-pods of 17, with custom networking, and a namespace that has opted in."""
    world.api.patch(obj("v1", "Namespace", world.namespace), {"metadata": {"labels": {POD_IP: "enabled"}}})
    world.api.create(t2_medium("small"))
    world.api.create(aws_node(CUSTOM))
    world.api.request("POST", ENI_CONFIGS, eni_config())
    yield world
    world.api.request("DELETE", ENI_CONFIGS)
    world.api.request("DELETE", WEBHOOKS)


def start(world, release=ON):
    folder = chart.loopback_certificate(world.plane)
    controller = world.start(*release, f"--tls-dir={folder}").ready()
    chart.apply(
        world.plane, [chart.loopback_webhook(controller.release, controller.port("webhookPort"), folder / "ca.crt")]
    )
    return controller


def asks(made):
    return POD_IP in made["spec"]["containers"][0]["resources"].get("requests", {})


def would_ask(world, namespace=None, **options):
    return asks(
        world.api.request("POST", path("Pod", namespace or world.namespace) + "?dryRun=All", pod("p", **options))
    )


def await_offer(world, **by_node):
    def offers():
        return {name: world.api.get("Node", "", name)["status"]["allocatable"].get(POD_IP) for name in by_node}

    wanted = {name: None if amount is None else str(amount) for name, amount in by_node.items()}
    wait_for(f"nodes to offer {by_node}", lambda: offers() == wanted, pause=0.1)


def refused(world, count):
    def look():
        conditions = (each for made in world.pods() for each in made["status"].get("conditions", ()))
        return sum(f"Insufficient {POD_IP}" in each.get("message", "") for each in conditions) == count

    wait_for(f"{count} pods to lack an address", look, pause=0.1)


def crowd(world):
    controller = start(world)
    await_offer(world, small=10)
    wait_for("the webhook", lambda: would_ask(world))
    made = world.create(deployment("web", 12, cpu="10m"))
    world.bound(10, "web")
    refused(world, 2)
    return controller, made


def test_exactly_10_ordinary_pods_fit_and_host_network_pods_still_do_just_as_planned(eks):
    crowd(eks)
    agents = deployment("agent", 6, cpu="10m", hostNetwork=True)
    eks.create(agents)
    assert not any(map(asks, eks.bound(6, "agent")))
    eks.bound(10, "web")
    sketch = [t2_medium("small"), aws_node(CUSTOM), eni_config(), namespace(), deployment("web", 12, cpu="10m")]
    planned = after(sketch, apply=[agents])
    assert [(each.running, each.pending) for each in (state_of(planned, "web"), state_of(planned, "agent"))] == [
        (10, 2),
        (6, 0),
    ]

    # The figure follows the CNI's mode, but never falls below what bound pods request.
    eks.api.patch(agents | {"metadata": {"name": "agent", "namespace": eks.namespace}}, {"spec": {"replicas": 0}})
    eks.api.patch(aws_node(), {"spec": aws_node()["spec"]})
    await_offer(eks, small=15)
    eks.bound(12, "web")
    eks.api.patch(aws_node(), {"spec": aws_node(CUSTOM)["spec"]})
    await_offer(eks, small=12)


def test_nodes_offer_what_is_left_and_admission_skips_pods_that_need_none(eks):
    eks.api.create(node("hybrid", pods=42, labels={"eks.amazonaws.com/compute-type": "hybrid"}))
    start(eks)
    await_offer(eks, small=10, hybrid=42)
    holder = eks.create(pod("dns", on="small"), "kube-system")
    await_offer(eks, small=9)
    eks.api.delete(holder)
    await_offer(eks, small=10)
    eks.api.request("DELETE", ENI_CONFIGS)
    await_offer(eks, small=0, hybrid=42)
    eks.event(t2_medium("small"), "NoPodAddresses", "no ENIConfig named default")
    eks.api.request("POST", ENI_CONFIGS, eni_config())
    await_offer(eks, small=10)
    # A kubelet that registers again zeroes the extended resources that it does not know.
    eks.api.patch(t2_medium("small"), {"status": {"capacity": {POD_IP: "0"}, "allocatable": {POD_IP: "0"}}}, "status")
    await_offer(eks, small=10)

    for name in ("kube-system", chart.HOME):
        eks.api.patch(obj("v1", "Namespace", name), {"metadata": {"labels": {POD_IP: "enabled"}}})
    wait_for("the webhook", lambda: would_ask(eks) and would_ask(eks, cpu=None))
    assert not any(would_ask(eks, name) for name in ("kube-system", chart.HOME, eks.new_namespace()))
    assert not would_ask(eks, schedulerName="fargate-scheduler")
    assert not would_ask(eks, on="small")


def test_admission_fails_open_when_the_controller_hangs_or_is_gone(eks):
    controller = start(eks)
    wait_for("the webhook", lambda: would_ask(eks))
    assert controller.release.one(chart.WEBHOOK)["webhooks"][0]["timeoutSeconds"] == 2
    controller.process.send_signal(signal.SIGSTOP)
    assert not would_ask(eks)
    controller.kill()
    assert not would_ask(eks)


def test_beside_a_node_autoscaler_nothing_is_added_until_the_resource_is_declared(eks):
    controller = start(eks)
    wait_for("the webhook", lambda: would_ask(eks))
    eks.create(deployment("scaler", image="cluster-autoscaler:v1.34.0", hostNetwork=True), "kube-system")
    eks.event({"metadata": {"name": controller.release.name, "namespace": chart.HOME}}, "AutoscalerNotTold")
    wait_for(
        "a refusal",
        lambda: not would_ask(eks) and controller.metric("bayplan_admissions_total", result="autoscaler-not-told"),
    )
    controller.kill()
    start(eks, ("declared", f"{ON[1]},podIP.declaredToAutoscaler=true"))
    wait_for("the webhook", lambda: would_ask(eks))


def test_turning_the_duty_off_strands_no_pod(eks):
    controller, made = crowd(eks)
    off = "replicas.enabled=false"
    # With access to the cluster, helm sees that a node still advertises, and retires the duty unasked.
    upgraded = chart.render(eks.plane, controller.release.name, off, *LOOKING)
    assert "--pod-ip=retire" in chart.Release("", upgraded, eks.plane.folder).arguments
    assert chart.WEBHOOK not in {each["kind"] for each in upgraded}
    controller.kill()
    eks.api.request("DELETE", WEBHOOKS)
    eks.api.patch(t2_medium("small"), {"spec": {"unschedulable": True}})
    eks.api.create(t2_medium("late"))
    eks.start("retiring", f"{ONLY},podIP.retire=true")
    eks.bound(12, "web")
    await_offer(eks, small=17, late=17)

    eks.api.patch(made, {"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}})
    await_offer(eks, small=None, late=None)
    assert not any(map(asks, eks.bound(12, "web")))
    finished = chart.render(eks.plane, controller.release.name, off, *LOOKING)
    assert "--pod-ip=off" in chart.Release("", finished, eks.plane.folder).arguments


def test_the_charts_certificate_is_good_for_its_service_and_a_new_one_is_taken_up(world, tmp_path):
    release = chart.install(world.plane, f"bayplan-{ON[0]}", ON[1])
    for file in ("tls.crt", "tls.key"):
        (tmp_path / file).write_bytes((chart.loopback_certificate(world.plane) / file).read_bytes())
    port = world.start(*ON, f"--tls-dir={tmp_path}").port("webhookPort")
    client = release.one(chart.WEBHOOK)["webhooks"][0]["clientConfig"]
    trust = ssl.create_default_context(cadata=base64.b64decode(client["caBundle"]).decode())
    trust.verify_flags = ssl.VERIFY_DEFAULT  # as Go does; newer Pythons are stricter

    def trusted():
        with socket.create_connection(("127.0.0.1", port)) as connection:
            try:
                trust.wrap_socket(
                    connection, server_hostname="{name}.{namespace}.svc".format(**client["service"])
                ).close()
            except ssl.SSLCertVerificationError:
                return False
        return True

    assert not trusted()
    for file, content in release.one("Secret")["data"].items():
        (tmp_path / file).write_bytes(base64.b64decode(content))
    wait_for("the new certificate", trusted, pause=0.2)
