import json
import signal

import pytest

from bayplan.live.client import Resource, connect
from bayplan.live.errors import ApiError
from conformance.controller import chart
from conformance.harness import wait_for
from conformance.harness.api import path
from tests.builders import deployment, node, nodes, prefers

COST = "controller.kubernetes.io/pod-deletion-cost"
COPY = "bayplan/deletion-cost"
OPT_IN = {"bayplan/scale-in": "by-preference"}
RELEASE = ("scale-in", "replicas.enabled=false")


def web(name="web", replicas=3, annotations=OPT_IN, cpu="10m"):
    return deployment(name, replicas, metadata={"annotations": annotations}, cpu=cpu, affinity=prefers("pool", "own"))


def annotations(pod):
    return pod["metadata"].get("annotations", {})


def wrong_costs(world, by_node, app="web", namespace=None):
    pods = world.pods(app, namespace)
    return [pod for pod in pods if annotations(pod).get(COST) != by_node.get(pod["spec"].get("nodeName"))]


def await_costs(world, count, by_node, app="web", namespace=None):
    world.bound(count, app, namespace)
    wait_for(f"the costs {by_node}", lambda: not wrong_costs(world, by_node, app, namespace), pause=0.1)


def leader_first(*replicas):
    leader = wait_for("a leader", lambda: next((each for each in replicas if each.metric("bayplan_leader")), None))
    return leader, *(each for each in replicas if each is not leader)


@pytest.fixture
def own_node(world):
    return world.api.create(node("own", cpu="8", labels={"pool": "own"}))


def test_3_to_15_to_3_ends_on_the_preferred_node_with_one_write_per_pod(world, own_node):
    controller = world.start(*RELEASE)
    world.api.create_all(nodes(4))
    made = world.create(web(cpu="1"))
    await_costs(world, 3, {"own": "100"})
    world.api.patch(made, {"spec": {"replicas": 15}})
    await_costs(world, 15, {"own": "100"})
    preferred = sum(pod["spec"]["nodeName"] == "own" for pod in world.pods())
    assert 3 < preferred < 15
    wait_for("the writes to be counted", lambda: controller.metric("bayplan_writes_total", result="ok") == preferred)
    world.api.patch(made, {"spec": {"replicas": 3}})
    assert [pod["spec"]["nodeName"] for pod in world.bound(3)] == ["own"] * 3
    assert controller.metric("bayplan_writes_total") == preferred


def test_costs_follow_labels_spare_other_writers_and_go_with_the_annotation(world, own_node):
    made, bad = world.create(web()), world.create(web("bad", 1, {"bayplan/scale-in": "by-preferance"}))
    world.create(web("plain", 1, {}))
    theirs, overwritten, ours = world.bound(3, "web")
    world.annotate(theirs, {COST: "-7"})
    world.annotate(ours, {"note": "kept"})

    def shows(*expected):
        pods = [world.api.get("Pod", world.namespace, pod["metadata"]["name"]) for pod in (theirs, overwritten, ours)]
        return tuple(map(annotations, pods)) == expected

    world.start(*RELEASE)
    full, kept = {COST: "100", COPY: "100"}, {"note": "kept"}
    wait_for("costs", lambda: shows({COST: "-7"}, full, full | kept))
    assert theirs["metadata"]["name"] in world.event(made, "CostSetByAnother")["message"]
    assert world.event(bad, "BadAnnotation", "by-preferance")["involvedObject"]["uid"] == bad["metadata"]["uid"]
    world.annotate(overwritten, {COST: "5"})
    world.api.patch(own_node, {"metadata": {"labels": {"pool": "other"}}})
    wait_for("costs to follow the label", lambda: shows({COST: "-7"}, {COST: "5"}, kept))
    world.api.patch(own_node, {"metadata": {"labels": {"pool": "own"}}})
    wait_for("costs to return", lambda: shows({COST: "-7"}, {COST: "5"}, full | kept))
    world.annotate(made, {"bayplan/scale-in": None})
    wait_for("costs to go", lambda: shows({COST: "-7"}, {COST: "5"}, kept))
    assert [annotations(pod) for pod in world.pods("bad") + world.pods("plain")] == [{}, {}]


def test_every_pod_gets_its_cost_though_the_leader_is_killed_and_the_api_server_restarts(world, own_node):
    world.expects_refusals = True  # a starting API server refuses everyone until it has read the roles
    plane, flags = world.plane, ("--lease-seconds=4", "--qps=15")
    replicas = [world.start(*RELEASE, *flags) for _ in range(2)]
    world.api.create(node("spare", labels={"pool": "spare"}))
    made = world.create(web(replicas=90, annotations={}))
    world.bound(90)
    leader, standby = leader_first(*(each.ready() for each in replicas))
    world.annotate(made, OPT_IN)
    wait_for("the burst to begin", lambda: leader.metric("bayplan_writes_total"))
    leader.kill()
    assert wrong_costs(world, {"own": "100"})
    wait_for("the standby to take over", lambda: standby.metric("bayplan_writes_total"))
    plane.stop("kube-apiserver")
    wait_for("it to notice", lambda: not standby.metric("bayplan_cache_current", resource="pods"))
    assert standby.get("/healthz")[0] == 200
    plane.start_api_server()
    world.api.patch(made, {"spec": {"replicas": 115}})
    world.api.patch(node("spare"), {"metadata": {"labels": {"pool": "own"}}})
    await_costs(world, 115, {"own": "100", "spare": "100"})
    assert standby.metric("bayplan_lists_total", resource="pods") > 1
    # The restarted server has forgotten the past, and says so as the client expects.
    with pytest.raises(ApiError) as raised:
        list(connect(str(standby.release.kubeconfig)).watch(Resource.of("Pod").path(), "1", seconds=30))
    assert raised.value.status == 410


def test_sigterm_hands_over_the_lease_without_waiting_for_it_to_run_out(world):
    leader = world.start(*RELEASE, "--lease-seconds=3600")
    leader_first(leader)
    standby = world.start(*RELEASE, "--lease-seconds=6").ready()
    assert not standby.metric("bayplan_leader")
    leader.process.send_signal(signal.SIGTERM)
    assert leader.process.wait(60) == 0
    assert leader.log()[-1]["message"] == "stopped"
    leader_first(standby)


def test_a_dry_run_says_what_it_would_do_and_writes_nothing(world, own_node):
    controller = world.start("dry", "dryRun=true")
    world.create(web())
    world.create(
        web("bad", 0, {"bayplan/scale-in": "?", "bayplan/replicas": json.dumps({"linear": {"nodesPerReplica": 1}})})
    )
    paths = {path("Pod", world.namespace, pod["metadata"]["name"]) for pod in world.bound(3)}
    paths.add(path("Deployment", world.namespace, "bad") + "/scale")
    wait_for("the log", lambda: {line["path"] for line in controller.log("would patch")} == paths)
    wait_for("the complaint", lambda: controller.log("bayplan/scale-in"))
    assert [annotations(pod) for pod in world.pods()] == [{}] * 3
    assert not world.api.items("Lease", chart.HOME)
    assert not [each for each in world.api.items("Event", world.namespace) if each["reason"] == "BadAnnotation"]


def test_confined_to_namespaces_it_works_there_and_may_do_nothing_elsewhere(world, own_node):
    second, outside = world.new_namespace(), world.new_namespace()
    controller = world.start("confined", f"namespaces={{{world.namespace},{second}}}")
    grow = {"bayplan/replicas": json.dumps({"linear": {"nodesPerReplica": 1, "min": 2}})}
    for namespace in (outside, world.namespace, second):
        world.create(web(replicas=1, annotations=OPT_IN | grow), namespace)
    await_costs(world, 2, {"own": "100"})
    await_costs(world, 2, {"own": "100"}, namespace=second)
    (pod,) = world.bound(1, namespace=outside)
    assert not annotations(pod)
    with pytest.raises(ApiError, match="403"):
        connect(str(controller.release.kubeconfig)).request(
            "PATCH", path("Pod", outside, pod["metadata"]["name"]), body={}
        )
    world.api.delete_all("Deployment", outside)
