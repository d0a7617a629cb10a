"""Operators that build their pods themselves: Prometheus, CloudNativePG, Strimzi, Longhorn, and unknown ones."""

import pytest

import bayplan
from tests.builders import HOST, after, codes, deployment, finding, node, nodes, obj, plan, pod, state_of
from tests.cli.running import save, scenario
from tests.operators.dumps import DISK, changed, cpu, database, instances, kafka, owned_by, pool, prometheus, set_of

SHARDED = prometheus(replicas=2, shards=2, resources=cpu("1"), retention="1d")
SHARDS = [
    *set_of(SHARDED, "prometheus-main", "n1", "n2", cpu="1", nodeSelector={"os": "linux"}),
    *set_of(SHARDED, "prometheus-main-shard-1", "n1", "n2", cpu="1", nodeSelector={"os": "linux"}),
]


@pytest.mark.parametrize(
    ("edit", "expected", "effect"),
    [
        ({"ruleSelector": {"matchLabels": {"a": "b"}}}, (4, 0, 4), "none"),
        ({"retention": "2d"}, (4, 4, 2), "simulated"),
        ({"resources": cpu("2")}, (4, 4, 2), "simulated"),
        ({"resources": cpu("5")}, (2, 2, 2), "simulated"),  # the third node has the room, and not the live selector
        ({"shards": 3}, (6, 2, 4), "simulated"),
        ({"replicas": 1}, (2, 0, 2), "simulated"),
        ({"paused": True}, (4, 0, 4), "unknown"),
    ],
)
def test_shards_are_one_workload_and_each_rolls_by_itself(edit, expected, effect):
    cluster = [*nodes(2, labels={"os": "linux"}), node("big", cpu="64"), SHARDED, *SHARDS]
    result = plan(cluster, apply=[changed(SHARDED, **edit)])
    assert [(each.ref, each.created) for each in result.start.workloads] == [("prometheus/default/main", 0)]
    main = state_of(result.steps[0], "main")
    assert (main.running, main.created, main.lowest_available) == expected
    assert [each.effect for each in result.steps[0].changes] == [effect]


@pytest.mark.parametrize(
    ("custom", "milli", "mebibytes"),
    [
        (prometheus(), 10, 50),
        (prometheus("Alertmanager"), 10, 250),
        (prometheus(thanos={"resources": cpu("1")}), 1010, 50),
        (prometheus(containers=[{"name": "prometheus", "resources": cpu("2")}]), 2010, 50),
    ],
)
def test_what_the_operator_adds_takes_room(custom, milli, mebibytes):
    (used,) = after(nodes(1), apply=[custom]).pools
    assert (used.cpu.requested, used.memory.requested) == (milli, mebibytes << 20)


def test_an_unchanged_manifest_adopts_children_whose_owner_the_dump_lacks():
    state = after([*nodes(2, labels={"os": "linux"}), *SHARDS], apply=[SHARDED])
    assert [(each.ref, each.running, each.created) for each in state.workloads] == [("prometheus/default/main", 4, 0)]


def test_deleting_and_pruning_take_the_pods_and_budgets():
    cluster = [*nodes(3), DISK, database(1)]
    for change in ({"delete": ["cluster/db"]}, {"previous": [database(1)], "apply": [DISK]}):
        assert after(cluster, **change).workloads == []


@pytest.mark.parametrize(("count", "drained"), [(1, False), (2, True), (3, True)])
def test_any_node_of_a_new_database_can_be_drained_unless_it_is_alone(count, drained):
    losses = bayplan.survive(bayplan.Inputs(cluster=[*nodes(3), DISK, database(count)]), drain=True).losses
    assert any(loss.blocked for loss in losses) != drained
    assert not any(loss.down or loss.interrupted for loss in losses)


def test_the_primary_does_not_move_to_a_cordoned_node():
    cluster = [*nodes(3), database(2), *instances(database(2), db_1="n1", db_2="n2")]
    assert after(cluster, cordon=["n2"], drain=["n1"]).drained == {"n1": False}


def test_a_lone_instance_gets_the_operators_advice_and_no_looser_budget():
    alone = database(1)
    inputs = {"cluster": [*nodes(2), DISK, alone, *instances(alone, db_1="n1")], "drain": ["n1"]}
    assert "spec.instances" in finding(after(**inputs), "drain-blocked").help
    (fix,) = bayplan.fix(bayplan.Inputs(**inputs), runs=1).fixes
    assert [each.name for each in (*fix.runners_up, *fix.rejected)] == ["more-replicas"]
    assert fix.runners_up
    assert after(**inputs, apply=[changed(alone, enablePDB=False)]).drained == {"n1": True}


def test_serial_numbers_may_have_gaps_and_the_primary_is_updated_last():
    old = database()
    cluster = [*nodes(3), DISK, old, *instances(old, db_7="n1", db_2="n2", db_4="n3")]
    assert state_of(after(cluster), "db").created == 0
    assert state_of(after(cluster, apply=[changed(old, resources=cpu("9"))]), "db").nodes == {"n1": 1, "n2": 1}
    assert state_of(after(cluster, scale={"cluster/db": 1}), "db").nodes == {"n1": 1}


def test_required_anti_affinity_limits_the_instances():
    strict = database(affinity={"podAntiAffinityType": "required"})
    assert state_of(after([*nodes(2), DISK], apply=[strict]), "db").pending == 1
    assert bayplan.capacity(bayplan.Inputs(cluster=[*nodes(5), DISK, strict]), "cluster/db").more == 2


def test_a_default_that_only_the_server_wrote_rolls_nothing():
    live = database(imageName="postgres:17", postgresql={"parameters": {"max_worker_processes": "32"}})
    live["metadata"]["uid"] = "u"
    state = after([*nodes(3), DISK, live, *instances(live, db_1="n1", db_2="n2", db_3="n3")], apply=[database(4)])
    assert (state_of(state, "db").created, codes(state)) == (1, set())


def cleaner(**variables):
    found = deployment("cleaner", image="strimzi/drain-cleaner:1.4.0", nodeSelector={HOST: "n3"})
    found["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": k, "value": v} for k, v in variables.items()]
    return found


@pytest.mark.parametrize(
    ("others", "drained"),
    [
        ([kafka(1)], True),
        ([kafka(0)], False),
        ([kafka(0), cleaner()], True),
        ([kafka(0), cleaner(STRIMZI_DRAIN_NAMESPACES="a,b")], False),
    ],
)
def test_one_budget_covers_all_pools(others, drained):
    state = after([*nodes(3), pool(), pool("controllers"), *others], drain=["n1"])
    assert state.drained == {"n1": drained}
    if not drained:
        assert "Drain Cleaner" in finding(state, "drain-blocked").help


def test_a_pool_inherits_from_its_kafka_and_the_budget_follows_both():
    cluster = [*nodes(3), kafka(0), pool(), pool("own", 1, resources=cpu("1"))]
    state = after(cluster, apply=[kafka(0, resources=cpu("9"))])
    assert (state_of(state, "brokers").pending, state_of(state, "own").created) == (1, 0)
    assert after(cluster, apply=[kafka(1), pool(replicas=2)], drain=["n1"]).drained == {"n1": True}


def longhorn(policy, *replicas):
    found = [obj("longhorn.io/v1beta2", "Setting", "node-drain-policy", value=policy)]
    for name in ("n1", "n2"):
        labels = {"longhorn.io/component": "instance-manager", "longhorn.io/node": name}
        found.append(pod(f"im-{name}", name, labels, owned_by(obj("longhorn.io/v1beta2", "InstanceManager", name))))
        spec = {"minAvailable": 1, "selector": {"matchLabels": labels}}
        found.append(obj("policy/v1", "PodDisruptionBudget", f"im-{name}", spec=spec))
    for name in replicas:
        spec = {"volumeName": "uploads", "nodeID": name, "healthyAt": "2026-01-01T00:00:00Z"}
        found.append(obj("longhorn.io/v1beta2", "Replica", f"r-{name}", spec=spec, status={"currentState": "stopped"}))
    return [*nodes(2), *found]


@pytest.mark.parametrize(
    ("policy", "replicas", "expected"),
    [
        ("block-if-contains-last-replica", ["n1", "n2"], set()),
        ("block-if-contains-last-replica", ["n1"], {"drain-blocked"}),
        ("block-if-contains-last-replica", [], {"change-not-simulated"}),
        ("allow-if-replica-is-stopped", ["n1"], set()),
        ("always-allow", ["n1"], set()),
        ("block-for-eviction", ["n1"], set()),
        ("block-for-eviction", ["n1", "n2"], {"drain-blocked"}),
    ],
)
def test_longhorn_follows_its_drain_policy(policy, replicas, expected):
    state = after(longhorn(policy, *replicas), drain=["n1"])
    assert codes(state) == expected
    assert not any("loosen" in each.help for each in state.findings)


def test_longhorn_keeps_the_last_copy_and_loses_nothing_with_a_node(tmp_path):
    cluster = longhorn("block-if-contains-last-replica", "n1", "n2")
    assert after(cluster, drain=["n1", "n2"]).drained == {"n1": True, "n2": False}
    steps = [{"drain": "n1"}, {"uncordon": "n1"}, {"drain": "n2"}]
    in_turn = bayplan.plan(bayplan.Inputs(scenario=save(tmp_path / "s.yaml", scenario(cluster, *steps))))
    assert in_turn.steps[-1].drained == {"n2": True}
    assert [loss.severity for loss in bayplan.survive(bayplan.Inputs(cluster=cluster)).losses] == [None, None]


@pytest.mark.parametrize("verb", ["drain", "fail"])
@pytest.mark.parametrize(("room", "placed"), [("4", {"n2": 1}), ("1", {})])
def test_a_pod_of_an_unknown_controller_comes_back_as_an_estimate(verb, room, placed):
    owned = pod("thing-0", "n1", metadata=owned_by(obj("example.com/v1", "Thing", "thing")), cpu="2")
    result = plan([node("n1"), node("n2", cpu=room), owned], **{verb: ["n1"]})
    assert state_of(result.steps[0], "thing").nodes == placed
    assert ("unschedulable" in codes(result.steps[0])) == (not placed)
    assert any(gap.reason.startswith("estimate: the controller") for gap in result.not_modelled)


@pytest.mark.parametrize(
    ("kind", "desired", "effect"), [("Prometheus", 1, "unknown"), ("Alertmanager", 3, "simulated")]
)
def test_an_hpa_scales_the_shards_of_a_prometheus_and_the_replicas_of_an_alertmanager(kind, desired, effect):
    target = {"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "name": "main"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 4}
    hpa = obj("autoscaling/v2", "HorizontalPodAutoscaler", "main", spec=spec)
    state = after([*nodes(2), prometheus(kind)], apply=[hpa])
    assert state_of(state, "main").desired == desired
    assert [each.effect for each in state.changes if "autoscaler" in each.object] == [effect]


def test_instances_have_the_labels_that_they_inherit():
    shy = {"labelSelector": {"matchLabels": {"tier": "data"}}, "topologyKey": HOST}
    web = deployment(affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [shy]}})
    labelled = changed(database(1), inheritedMetadata={"labels": {"tier": "data"}})
    assert state_of(after([*nodes(1), DISK, labelled], apply=[web]), "web").pending == 1


@pytest.mark.parametrize(
    ("edit", "replaced"), [({"inheritedMetadata": {"labels": {"tier": "data"}}}, 0), ({"imageName": "postgres:18"}, 2)]
)
def test_a_new_image_replaces_the_instances_and_new_labels_do_not(edit, replaced):
    cluster = [*nodes(3), database(2), *instances(database(2), db_1="n1", db_2="n2")]
    state = after(cluster, apply=[changed(database(2), **edit)])
    assert state_of(state, "db").created == replaced
