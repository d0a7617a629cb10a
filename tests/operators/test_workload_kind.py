"""WorkloadKind, and how every command treats an operator's workload."""

import pytest
from jsonschema import Draft202012Validator

import bayplan
from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.planning.schemas import json_schema
from bayplan.platforms.declaration import custom_kinds
from tests.builders import after, apart, codes, deployment, finding, node, nodes, obj, plan, pod, state_of, stateful_set
from tests.cli.running import run
from tests.fix.fixing import cured, fixed, names, saved
from tests.live import stand_in
from tests.operators import dumps
from tests.operators.dumps import cache, changed, cpu, owned_by, rollout, set_of, template, workload_kind
from tests.snapshot.saving import both_plans, text_of

LIVE = [
    *nodes(2),
    workload_kind(),
    cache(),
    *set_of(cache(), "hot-server", "n1", "n2", cpu="1", affinity=apart("hot-server")),
]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, (2, 0, 0)),
        ({"apply": [cache(3)]}, (2, 1, 1)),  # the live StatefulSet has the anti-affinity
        ({"apply": [cache(amount="2")]}, (2, 0, 2)),
        ({"apply": [cache(amount="5")]}, (1, 1, 1)),
        ({"scale": {"cache/hot": 1}}, (1, 0, 0)),
        ({"restart": ["cache/hot"]}, (2, 0, 2)),
    ],
)
def test_the_live_child_supplies_the_rest(change, expected):
    state = after(LIVE, **change)
    assert [(each.running, each.pending, each.created) for each in state.workloads] == [expected]
    assert "change-not-simulated" not in codes(state)


@pytest.mark.parametrize(
    ("lists", "effect", "created"),
    [({}, "unknown", 0), ({"harmless": ["spec.mode"]}, "none", 0), ({"restarts": ["spec.mode"]}, "simulated", 2)],
)
def test_another_field_is_unknown_until_it_is_listed(lists, effect, created):
    state = after([*nodes(2), workload_kind(**lists), cache()], apply=[cache(mode="fast")])
    assert ([each.effect for each in state.changes], state_of(state, "hot").created) == ([effect], created)


@pytest.mark.parametrize(("more", "flagged"), [({"mode": "fast"}, False), ({"proxy": {"replicas": 2}}, True)])
def test_of_a_new_object_only_fields_that_describe_pods_are_in_doubt(more, flagged):
    assert ("change-not-simulated" in codes(after([*nodes(2), workload_kind()], apply=[cache(**more)]))) == flagged


@pytest.mark.parametrize(
    ("fields", "custom", "running"),
    [
        ({"like": "Deployment", "replicas": "sum(spec.zones[].size)"}, cache(zones=[{"size": 2}, {"size": 3}]), 5),
        ({"like": "DaemonSet", "replicas": ""}, cache(), 3),
        ({"template": "spec.pod", "resources": ""}, cache(5, pod=template(cpu="3")), 3),
    ],
)
def test_it_can_be_like_each_built_in_kind(fields, custom, running):
    assert state_of(after([*nodes(3), workload_kind(**fields)], apply=[custom]), "hot").running == running


def test_another_child_of_the_custom_resource_stays_a_workload_of_its_own():
    exporter = deployment("exporter", metadata=owned_by(cache()))
    assert [each.ref for each in after([*LIVE, exporter]).workloads] == [
        "cache/default/hot",
        "deployment/default/exporter",
    ]


def test_the_warning_for_an_unknown_kind_names_it():
    assert "WorkloadKind" in finding(after(nodes(1), apply=[cache()]), "change-not-simulated").help


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"replica": "spec.size"},
            r"kind.yaml:11: WorkloadKind cache: spec.replica: unknown field; did you mean replicas",
        ),
        ({"like": "Statefulset"}, r"kind.yaml:8: .*spec.like"),
        ({"replicas": ".spec.size"}, r"kind.yaml:9: .*not a JMESPath expression"),
        ({"group": "example.com/v1"}, "without its version"),
        ({"replicas": "abs(spec.server)"}, "it fails on cache/default/hot"),
        ({"replicas": "spec.server"}, "Cache hot: spec.server: expected"),
    ],
)
def test_a_slip_is_told_with_its_line(tmp_path, fields, message):
    with pytest.raises(bayplan.InputError, match=message):
        plan([*nodes(1), saved(tmp_path / "kind.yaml", workload_kind(**fields)), cache()])


def test_the_schema_tells_a_good_one_from_a_bad_one():
    validator = Draft202012Validator(json_schema("workloadkind"))
    assert [validator.is_valid(workload_kind(**each)) for each in ({}, {"like": "Job"}, {"size": "x"})] == [
        True,
        False,
        False,
    ]


def test_fix_edits_the_custom_resource_at_its_own_paths(tmp_path):
    files = {"cluster": [node("n1"), workload_kind()], "apply": [saved(tmp_path / "cache.yaml", cache(5))]}
    _, lines = cured("unschedulable", pick=["fewer-replicas"], **files)
    assert lines == ["-size: 5", "+size: 4"]


def test_fix_offers_no_edit_at_a_path_that_the_kind_lacks(tmp_path):
    tainted = node("n1", taints=[{"key": "db", "effect": "NoSchedule"}])
    manifest = saved(tmp_path / "cache.yaml", cache())
    for fields, offered in (({}, False), ({"tolerations": "spec.tolerate"}, True)):
        _, found = fixed("unschedulable", cluster=[tainted, workload_kind(**fields)], apply=[manifest])
        assert ("tolerate" in names([*found.runners_up, *found.rejected])) == offered


def test_fix_gives_a_canary_its_own_max_unavailable(tmp_path):
    old = rollout({"canary": {"maxSurge": 1}}, 2, affinity=apart())
    manifest = saved(tmp_path / "web.yaml", changed(old, template=template(image="app:2", affinity=apart())))
    _, lines = cured("rollout-stalled", cluster=[*nodes(2), old], apply=[manifest])
    assert lines == ["+maxUnavailable: 1"]


def test_why_and_the_picture_know_it_and_findings_point_at_its_line(tmp_path):
    cluster, manifest = saved(tmp_path / "c.yaml", *LIVE), saved(tmp_path / "cache.yaml", cache(amount="5"))
    assert "Insufficient cpu" in run("why", "cache/hot", "-c", cluster, "-f", manifest, "-o", "json").stdout
    assert "cache/default/hot" in run("plan", "-c", cluster, "-f", manifest, "-o", "html").stdout
    assert str(finding(after([cluster], apply=[manifest]), "rollout-stalled").source) == "cache.yaml:10"


SECRET = "hunter2"
DATABASE = dumps.database(bootstrap={"initdb": {"postInitSQL": [SECRET]}}, env=[{"name": "A", "value": SECRET}])
METRICS = dumps.prometheus(remoteWrite=[{"url": SECRET}], retention="1d", resources=cpu("1"), nodeSelector={"a": "b"})
WEB = rollout({"canary": {"maxSurge": "50%"}}, 2) | {"status": {"stableRS": "abc", "currentPodHash": "abc"}}
OPERATED = [
    *(DATABASE, *dumps.instances(DATABASE, db_1="n1", db_2="n2", db_3="n3"), METRICS),
    *(WEB, *dumps.rollout_children(WEB, "n1", "n2")),
    *(dumps.kafka(config={"password": SECRET}), dumps.pool(storage={"type": "persistent-claim", "size": "1Gi"})),
    obj("longhorn.io/v1beta2", "Setting", "backup-target", value=SECRET),
]


def test_a_snapshot_hides_secrets_and_plans_alike(tmp_path):
    assert SECRET not in text_of(OPERATED)
    manifests = [changed(DATABASE, instances=4), changed(METRICS, replicas=2), changed(WEB, template=template(cpu="1"))]
    changes = [Change(apply=inputs.documents(manifests, manifest=True)), Change(drain=["n1"])]
    live, snapshot = both_plans(
        tmp_path, inputs.documents([*nodes(4, labels={"a": "b"}), dumps.DISK, *OPERATED]), changes
    )
    assert snapshot == live
    assert [each["created"] for each in live["steps"][0]["workloads"]] == [1, 0, 1, 2]


@pytest.mark.parametrize("like", ["Deployment", "StatefulSet"])
def test_whatever_it_is_said_to_be_like_its_live_pods_are_not_doubled(like):
    child = deployment("hot-server", 2, metadata=owned_by(cache()), cpu="1")
    pods = [pod(f"hot-server-{name}", "n1", {"app": "hot-server"}, cpu="1") for name in "ab"]
    result = plan([*nodes(2), workload_kind(like=like), cache(), child, *pods], apply=[cache(amount="2")])
    assert [(each.running, each.created) for each in (*result.start.workloads, *result.steps[0].workloads)] == [
        (2, 0),
        (2, 2),
    ]


def test_a_live_plan_lists_known_and_taught_kinds(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (kind,) = custom_kinds("example.com", "Cache")
    monkeypatch.setitem(stand_in._BY_NAME, (kind.group, kind.name), kind)
    with stand_in.stand_in(tmp_path) as api:
        api.add(*nodes(2), cache(), WEB, *dumps.rollout_children(WEB, "n1", "n2"))
        state = after([workload_kind()], kubeconfig=api.kubeconfig)
    assert [(each.ref, each.running) for each in state.workloads] == [
        ("cache/default/hot", 2),
        ("rollout/default/web", 2),
    ]


def test_fix_lets_a_routed_canary_shrink_its_stable_pods(tmp_path):
    old = rollout({"canary": {"trafficRouting": {"nginx": {}}, "steps": [{"setWeight": 50}]}})
    manifest = saved(tmp_path / "web.yaml", changed(old, template=template(image="app:2")))
    _, lines = cured("rollout-stalled", cluster=[*nodes(1, pods=6), old], apply=[manifest])
    assert lines == ["+dynamicStableScale: true"]


def test_what_the_operator_made_stands_for_its_owner_and_is_not_edited():
    assert state_of(after(LIVE, restart=["sts/hot-server"]), "hot").created == 2
    state = after(LIVE, apply=[stateful_set("hot-server", 5)])
    assert [each.running for each in state.workloads] == [2]
    assert "cache/default/hot" in finding(state, "change-not-simulated").help
    assert finding(after(LIVE, delete=["sts/hot-server"]), "change-not-simulated").object == "cache/default/hot"


def test_an_autoscaler_scales_it():
    target = {"apiVersion": "example.com/v1", "kind": "Cache", "name": "hot"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 4}
    state = after(LIVE, apply=[obj("autoscaling/v2", "HorizontalPodAutoscaler", "hot", spec=spec)])
    assert state_of(state, "hot").desired == 3
