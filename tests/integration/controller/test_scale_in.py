import json

import pytest

from bayplan.in_cluster.deletion_costs import guarded_patch
from bayplan.in_cluster.records import read_pod
from bayplan.live.errors import ApiError
from conformance.harness import wait_for
from conformance.harness.api import path, path_of
from tests.builders import deployment, nodes, pod
from tests.integration.controller import chart
from tests.integration.controller.costs import COPY, COST, OPT_IN, RELEASE, annotations, await_costs, web
from tests.integration.controller.process import connect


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
    assert controller.metric("bayplan_reconcile_seconds_count", duty="scale-in") > 0
    world.api.patch(made, {"spec": {"replicas": 3}})
    assert [pod["spec"]["nodeName"] for pod in world.bound(3)] == ["own"] * 3
    assert controller.metric("bayplan_writes_total") == preferred


def test_costs_follow_labels_spare_other_writers_and_go_with_the_annotation(world, own_node):
    made, bad = world.create(web()), world.create(web("bad", 1, {"bayplan/scale-in": "by-preferance"}))
    world.create(web("plain", 1, {}))
    aimless = world.create(deployment("aimless", 0, metadata={"annotations": OPT_IN}))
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
    world.event(aimless, "NoPreference")
    world.annotate(overwritten, {COST: "5"})
    world.api.patch(own_node, {"metadata": {"labels": {"pool": "other"}}})
    wait_for("costs to follow the label", lambda: shows({COST: "-7"}, {COST: "5"}, kept))
    world.api.patch(own_node, {"metadata": {"labels": {"pool": "own"}}})
    wait_for("costs to return", lambda: shows({COST: "-7"}, {COST: "5"}, full | kept))
    world.annotate(made, {"bayplan/scale-in": None})
    wait_for("costs to go", lambda: shows({COST: "-7"}, {COST: "5"}, kept))
    assert [annotations(pod) for pod in world.pods("bad") + world.pods("plain")] == [{}, {}]


@pytest.mark.parametrize("before", [{}, {"note": "kept"}])
def test_a_cost_that_another_writer_slips_in_makes_our_patch_fail(world, before):
    client = connect(str(chart.install(world.plane, f"bayplan-{RELEASE[0]}", RELEASE[1]).kubeconfig))
    made = world.create(pod("p", metadata={"annotations": before}))
    patch = guarded_patch(read_pod(json.dumps(made).encode()), {COST: "100", COPY: "100"})
    headers = {"Content-Type": "application/json-patch+json"}
    assert COPY.encode() in client.request("PATCH", path_of(made), {"dryRun": "All"}, patch, headers)
    world.annotate(made, {COST: "-7"})
    with pytest.raises(ApiError) as raised:
        client.request("PATCH", path_of(made), None, patch, headers)
    assert raised.value.status == 422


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
    (stranger,) = world.bound(1, namespace=outside)
    assert not annotations(stranger)
    with pytest.raises(ApiError, match="403"):
        connect(str(controller.release.kubeconfig)).request("PATCH", path_of(stranger), body={})
