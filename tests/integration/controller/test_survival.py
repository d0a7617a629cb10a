"""Leaders that die and API servers that restart. Kubernetes' own controllers are slow for a while after the latter."""

import signal

from conformance.harness import wait_for
from tests.builders import node
from tests.integration.controller import chart
from tests.integration.controller.costs import RELEASE, await_costs, web, wrong_costs


def first_with(metric, *replicas):
    found = wait_for(metric, lambda: next((each for each in replicas if each.metric(metric)), None))
    return found, *(each for each in replicas if each is not found)


def test_sigterm_hands_over_the_lease_without_waiting_for_it_to_run_out(world):
    leader = world.start(*RELEASE, "--lease-seconds=3600")
    first_with("bayplan_leader", leader)
    standby = world.start(*RELEASE).ready()
    assert not standby.metric("bayplan_leader")
    leader.process.send_signal(signal.SIGTERM)
    assert leader.process.wait(60) == 0
    assert leader.log()[-1]["message"] == "stopped"
    first_with("bayplan_leader", standby)
    assert world.api.get("Lease", chart.HOME, standby.release.name)["spec"]["leaseTransitions"] == 1


def test_without_its_permissions_it_is_alive_but_not_ready_and_says_why(world):
    world.expects_refusals = True
    controller, astray = world.start(*RELEASE, "--replicas"), world.start(*RELEASE, "--own-namespace=default")
    wait_for("the reason", lambda: "--own-namespace" in astray.get("/readyz")[1])
    wait_for("the reason", lambda: 'cannot list resource "horizontalpodautoscalers"' in controller.get("/readyz")[1])
    assert (controller.get("/healthz")[0], controller.get("/readyz")[0]) == (200, 503)
    assert not world.api.items("Lease", chart.HOME)  # which is left to a replica that can see


def test_every_pod_gets_its_cost_though_the_leader_is_killed_mid_burst_and_the_api_server_restarts(world, own_node):
    world.expects_refusals = True  # a starting API server refuses everyone until it has read the roles
    replicas = [world.start(*RELEASE, "--lease-seconds=4", "--qps=15") for _ in range(2)]
    spare = world.api.create(node("spare", labels={"pool": "spare"}))
    first_with("bayplan_leader", *(each.ready() for each in replicas))
    made = world.create(web(replicas=60))
    leader, standby = first_with("bayplan_writes_total", *replicas)
    leader.kill()
    world.api.patch(made, {"spec": {"replicas": 90}})
    first_with("bayplan_writes_total", standby)
    world.plane.stop("kube-apiserver")
    wait_for("it to notice", lambda: not standby.metric("bayplan_cache_current", resource="pods"))
    assert standby.get("/healthz")[0] == 200
    world.plane.start_api_server()
    world.api.patch(made, {"spec": {"replicas": 120}})  # more than the preferred node holds
    world.api.patch(spare, {"metadata": {"labels": {"pool": "own"}}})
    await_costs(world, 120, {"own": "100", "spare": "100"})
    assert standby.metric("bayplan_lists_total", resource="pods") > 1


def test_after_a_410_it_lists_again_and_acts_on_what_it_missed(world, own_node):
    """A server that stops gently ends its watches cleanly, and the next one cannot resume them."""
    world.expects_refusals = True
    controller = world.start(*RELEASE)
    world.create(web())
    await_costs(world, 3, {"own": "100"})
    controller.process.send_signal(signal.SIGSTOP)
    world.plane.stop("kube-apiserver", gently=True)
    world.plane.start_api_server()
    world.api.patch(own_node, {"metadata": {"labels": {"pool": "other"}}})
    assert len(wrong_costs(world, {})) == 3
    controller.process.send_signal(signal.SIGCONT)
    await_costs(world, 3, {})
    assert [line for line in controller.log("watch broke") if "too old resource version" in line["error"]]
