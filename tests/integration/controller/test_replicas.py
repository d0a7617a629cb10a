import json
from datetime import datetime

from conformance.harness import wait_for
from tests.builders import after, apart, deployment, node, nodes, obj, state_of
from tests.integration.controller import chart

RELEASE = ("replicas", "scaleIn.enabled=false")
KEY = "bayplan/replicas"


def linear(**parameters):
    return {KEY: json.dumps({"linear": {"nodesPerReplica": 1} | parameters})}


def dns(name="dns", replicas=1, annotations=None, **options):
    return deployment(name, replicas, metadata={"annotations": annotations or linear()}, **options)


def count(world, name="dns"):
    return world.api.get("Deployment", world.namespace, name)["spec"]["replicas"]


def await_count(world, wanted, name="dns"):
    wait_for(f"{wanted} replicas of {name}", lambda: count(world, name) == wanted, pause=0.1)


def set_ready(world, names, status):
    for name in names:
        world.api.patch(node(name), {"status": {"conditions": [{"type": "Ready", "status": status}]}}, "status")


def test_replicas_follow_the_nodes_but_not_past_the_room_just_as_planned(world):
    world.start(*RELEASE, "--recheck=1")
    tainted = node("master", taints=[{"key": "master", "effect": "NoSchedule"}])
    cluster = [*nodes(3), tainted, dns(affinity=apart("dns"))]
    world.api.create_all(cluster[:-1])
    made = world.create(cluster[-1])
    world.event(made, "NoRoom", "4 replicas are wanted, but only 3 can be placed")
    world.event(made, "Scaled", "from 1 to 3")
    assert count(world) == state_of(after(cluster), "dns").desired == len(world.bound(3))
    world.api.patch(tainted, {"spec": {"taints": []}})
    world.bound(4)
    world.api.create(node("n4"))
    world.bound(5)


def test_room_that_other_pods_give_up_is_taken(world):
    world.api.create(node("n1", cpu="3"))
    hog = world.create(deployment("hog", cpu="2"))
    world.bound(1)
    world.start(*RELEASE, "--recheck=1")
    world.event(world.create(dns(annotations=linear(min=3), cpu="1")), "NoRoom", "only 1")
    world.api.patch(hog, {"spec": {"replicas": 0}})
    world.bound(3, "dns")
    elsewhere = world.create(dns("batch", annotations=linear(min=3), schedulerName="volcano"))
    assert "volcano" in world.event(elsewhere, "NoRoom", "Not modelled")["message"]


def test_it_scales_down_only_after_the_window_which_a_new_leader_starts_afresh(world):
    world.api.create_all(nodes(4))
    first = world.start(*RELEASE, "--stabilisation=3600")
    world.create(dns())
    await_count(world, 4)
    set_ready(world, ["n2", "n3", "n4"], "Unknown")
    # Once this one has grown to suit a single ready node, the controller has seen the outage.
    world.create(dns("witness", 0, {KEY: json.dumps({"ladder": {"nodesToReplicas": [[1, 1], [2, 0]]}})}))
    await_count(world, 1, "witness")
    first.process.terminate()
    first.process.wait(60)
    assert count(world) == 4
    second = world.start(*RELEASE, "--stabilisation=3")
    await_count(world, 1)
    scaled = wait_for("the log", lambda: second.log("Scaled from 4 to 1"))[0]
    assert _seconds(scaled) - _seconds(second.log("started")[0]) >= 3


def test_it_stands_back_for_an_hpa_or_another_writer_and_a_bad_annotation_stops_nothing(world):
    world.api.create_all(nodes(3))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "loaded"}
    spec = {"scaleTargetRef": target, "maxReplicas": 9}
    chart.apply(
        world.plane, [obj("autoscaling/v2", "HorizontalPodAutoscaler", "cpu", spec=spec)], "-n", world.namespace
    )
    bad = world.create(dns("bad", annotations={KEY: '{"linear": {"nodesPerReplicas": 1}}'}))
    loaded, made = world.create(dns("loaded")), world.create(dns())
    world.start(*RELEASE, "--stabilisation=0")
    await_count(world, 3)
    world.event(bad, "BadAnnotation", "nodesPerReplica")
    world.event(loaded, "ReplicasSetByAnother", "HorizontalPodAutoscaler cpu")
    assert (count(world, "bad"), count(world, "loaded")) == (1, 1)
    world.plane.kubectl("scale", "deployment/dns", "--replicas=7", "-n", world.namespace)
    world.event(made, "ReplicasSetByAnother", "kubectl has set the replicas")
    world.plane.kubectl("delete", "hpa/cpu", "-n", world.namespace)
    await_count(world, 3, "loaded")
    assert count(world) == 7
    world.annotate(made, linear(min=2))
    await_count(world, 3)


def test_a_count_that_was_handed_over_unchanged_is_still_ours_after_a_restart(world):
    world.api.create_all(nodes(3))
    made = world.create(deployment("dns"))
    world.plane.kubectl("scale", "deployment/dns", "--replicas=3", "-n", world.namespace)
    first = world.start(*RELEASE).ready()
    world.annotate(made, linear())
    wait_for("the claim", lambda: first.metric("bayplan_writes_total", resource="deployments/scale", result="ok"))
    first.process.terminate()
    first.process.wait(60)
    world.start(*RELEASE)
    world.api.create(node("n4"))
    await_count(world, 4)
    world.plane.kubectl("scale", "deployment/dns", "--replicas=2", "-n", world.namespace)
    world.event(made, "ReplicasSetByAnother", "kubectl has set the replicas")


def _seconds(line):
    return datetime.fromisoformat(line["time"]).timestamp()
