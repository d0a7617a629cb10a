"""Partial dumps, and what applying means."""

import pytest

from tests.builders import after, codes, daemon_set, deployment, finding, job, node, nodes, obj, plan, pod, state_of

SIDECAR = {"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "1"}}}


def owned(kind, name, api_version="apps/v1"):
    return {
        "uid": "u",
        "ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": name, "controller": True}],
    }


def replica_set(replicas=2):
    labels = {"app": "web", "pod-template-hash": "abc"}
    spec = deployment(replicas=replicas)["spec"]
    spec |= {"selector": {"matchLabels": labels}, "template": spec["template"] | {"metadata": {"labels": labels}}}
    return obj("apps/v1", "ReplicaSet", "web-abc", metadata=owned("Deployment", "web"), spec=spec)


def web_pods(metadata=None, sidecar=False):
    metadata = owned("ReplicaSet", "web-abc") if metadata is None else metadata
    pods = [pod(f"web-abc-{n}", f"n{n}", {"app": "web", "pod-template-hash": "abc"}, metadata) for n in (1, 2)]
    for each in pods if sidecar else ():
        each["spec"]["containers"].append(SIDECAR)
    return pods


DUMPS = {
    "whole": [deployment(replicas=2), replica_set(), *web_pods()],
    "no ReplicaSet": [deployment(replicas=2), *web_pods()],
    "no Deployment": [replica_set(), *web_pods()],
    "only pods": web_pods(),
    "pods with no owners": [deployment(replicas=2), *web_pods(metadata={})],
}
each_dump = pytest.mark.parametrize("dump", DUMPS.values(), ids=list(DUMPS))


@each_dump
def test_a_healthy_dump_moves_nothing(dump):
    start = after([*nodes(2), *dump])
    (web,) = start.workloads
    assert (web.ref, web.nodes, web.created, web.deleted) == ("deployment/default/web", {"n1": 1, "n2": 1}, 0, 0)
    assert start.findings == []


@each_dump
@pytest.mark.parametrize(("image", "created"), [("app:1", 0), ("app:2", 2)])
def test_only_a_real_difference_rolls(dump, image, created):
    web = state_of(after([*nodes(2), *dump], apply=[deployment(replicas=2, image=image)]), "web")
    assert (web.created, web.rollout) == (created, "complete")


@each_dump
def test_an_evicted_pod_is_replaced_whatever_the_dump_lacks(dump):
    assert state_of(after([*nodes(2), *dump], drain=["n1"]), "web").nodes == {"n2": 2}


def test_replacements_carry_an_injected_sidecar_as_an_estimate():
    cluster = [*nodes(2, cpu="2"), deployment(replicas=2), replica_set(), *web_pods(sidecar=True)]
    result = plan(cluster, restart=["deploy/web"])
    assert "rollout-stalled" in codes(result.steps[0])
    assert any("proxy, +1 cpu" in gap.reason for gap in result.not_modelled)


def test_a_template_that_opts_out_of_injection_gets_no_sidecar():
    web = deployment(replicas=2)
    web["spec"]["template"]["metadata"]["annotations"] = {"mesh.example.com/inject": "false"}
    cluster = [*nodes(2, cpu="2"), deployment(replicas=2), replica_set(), *web_pods(sidecar=True)]
    assert state_of(after(cluster, apply=[web]), "web").rollout == "complete"


def test_an_inferred_daemon_set_keeps_off_the_nodes_that_it_was_not_on_and_joins_new_ones():
    cluster = [*nodes(2), pod("agent-x", "n1", {"app": "agent"}, owned("DaemonSet", "agent"))]
    result = plan(cluster, apply=[node("n3")])
    assert state_of(result.start, "agent").nodes == {"n1": 1}
    assert state_of(result.steps[0], "agent").nodes == {"n1": 1, "n3": 1}


def test_pods_of_an_unknown_owner_keep_their_room_and_finished_ones_do_not():
    theirs = pod("db-0", "n1", metadata=owned("Database", "db", "example.com/v1"), cpu="3")
    done = pod("done", "n1", cpu="4", status={"phase": "Succeeded"})
    state = after([*nodes(1), theirs, done], apply=[deployment(replicas=2, cpu="1")])
    assert [(each.ref, each.running) for each in state.workloads] == [
        ("database/default/db", 1),
        ("deployment/default/web", 1),
    ]


def test_a_pod_on_a_node_that_the_dump_lacks_stays_and_is_named():
    result = plan([*nodes(1), *DUMPS["whole"]])
    assert state_of(result.start, "web").created == 0
    assert [gap.object for gap in result.not_modelled] == ["node/n2"]


def test_a_live_pod_reveals_the_value_of_its_priority_class():
    resident = pod("low", "n1", metadata={"uid": "u"}, cpu="3", priority=0)
    witness = pod("high", "n1", metadata={"uid": "v"}, priority=1000, priorityClassName="gold")
    state = after([*nodes(1), resident, witness], apply=[deployment(cpu="3", priorityClassName="gold")])
    assert state_of(state, "web").running == 1


def test_replicas_left_out_stay_unless_the_last_apply_had_them():
    bare = deployment()
    del bare["spec"]["replicas"]
    cluster = [*nodes(1), deployment(replicas=5)]
    assert state_of(after(cluster, apply=[bare]), "web").desired == 5
    assert state_of(after(cluster, apply=[bare], previous=[deployment(replicas=5)]), "web").desired == 1


def test_previous_prunes_what_is_gone():
    state = after([*nodes(1), deployment(), daemon_set()], apply=[deployment()], previous=[deployment(), daemon_set()])
    assert [each.ref for each in state.workloads] == ["deployment/default/web"]


def test_a_changed_selector_is_refused_and_nothing_rolls():
    changed = deployment("other", image="app:2")
    changed["metadata"]["name"] = "web"
    state = after([*nodes(1), deployment()], apply=[changed])
    assert finding(state, "change-refused").severity == "error"
    assert state_of(state, "web").created == 0


def hook(events, cpu):
    return job("migrate", metadata={"annotations": {"helm.sh/hook": events}}, cpu=cpu)


@pytest.mark.parametrize(
    ("events", "cpu", "stays"),
    [("pre-install", "3", False), ("post-install", "3", True), ("test", "9", False), ("pre-upgrade", "9", False)],
)
def test_a_helm_hook_is_gone_afterwards_unless_it_cannot_run(events, cpu, stays):
    state = after(nodes(1), apply=[hook(events, cpu), deployment(cpu="3")])
    assert state_of(state, "web").running == 1
    assert codes(state) == ({"unschedulable"} if stays else set())
    assert len(state.workloads) == 1 + stays


def test_a_cluster_without_nodes_is_an_incomplete_plan():
    assert codes(after([obj("v1", "Namespace", "default")], apply=[deployment()])) == {"plan-incomplete"}
