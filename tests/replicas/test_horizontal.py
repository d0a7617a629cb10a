"""HPAs and KEDA: their bounds, the dip, and the peak."""

import json

import pytest

import bayplan
from tests.builders import (
    after,
    budget,
    codes,
    deployment,
    finding,
    node_group,
    nodes,
    obj,
    plan,
    state_of,
    stateful_set,
)
from tests.replicas.builders import apply, gaps, hpa, play, scale

NODES = nodes(2)  # they hold 8 pods of one CPU
PAUSED = "autoscaling.keda.sh/paused"


def web(replicas=2, name="web"):
    made = deployment(name, replicas, cpu="1")
    if replicas is None:
        del made["spec"]["replicas"]
    return made


def bounds(least, most, name="web", kind="Deployment"):
    made = hpa(name, most)
    made["spec"]["scaleTargetRef"]["kind"] = kind
    return made | {"spec": made["spec"] | {"minReplicas": least}}


def keda(annotations=None, **spec):
    spec = {"scaleTargetRef": {"name": "web"}, "triggers": [{"type": "cron"}]} | spec
    return obj("keda.sh/v1alpha1", "ScaledObject", "web", metadata={"annotations": annotations or {}}, spec=spec)


def kedas_hpa(least, most):
    owner = {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": "web", "controller": True}
    return bounds(least, most) | {"metadata": {"name": "keda-hpa-web", "ownerReferences": [owner]}}


PEAK = {"peak": True}
COUNTS = {
    "a higher minimum": ([web(), bounds(1, 6)], apply(bounds(4, 6)), 4),
    "a lower maximum": ([web(6), bounds(1, 6)], apply(bounds(1, 3)), 3),
    "a higher maximum moves nothing": ([web(), bounds(1, 4)], apply(bounds(1, 50)), 2),
    "a manual scale is corrected": ([web(), bounds(2, 4)], scale(7), 4),
    "an HPA leaves zero alone": ([web(0)], apply(bounds(4, 6)), 0),
    "a StatefulSet": ([stateful_set("web")], apply(bounds(3, 6, kind="StatefulSet")), 3),
    "KEDA lifts zero to its minimum": ([web(0)], apply(keda(minReplicaCount=3)), 3),
    "KEDA rests at zero": ([web(0)], apply(keda()), 0),
    "KEDA rests at its idle count": ([web(0)], apply(keda(minReplicaCount=3, idleReplicaCount=0)), 0),
    "KEDA speaks for its HPA": ([web(4), keda(), kedas_hpa(1, 4)], apply(keda(minReplicaCount=6)), 6),
    "its HPA stands in for it": ([web(), kedas_hpa(1, 4)], scale(7), 4),
    "its HPA goes with it": ([web(), keda(), kedas_hpa(1, 4)], scale(7) | {"delete": ["scaledobject/web"]}, 7),
    "a pinned count": ([web()], apply(keda({f"{PAUSED}-replicas": "5"}, maxReplicaCount=3)), 5),
    "the peak": ([web(), bounds(1, 6)], PEAK, 6),
    "the peak of a new HPA": ([web()], apply(bounds(1, 5)) | PEAK, 5),
    "the peak leaves an HPA's zero alone": ([web(0), bounds(1, 6)], PEAK, 0),
    "the peak wakes KEDA's zero": ([web(0), keda()], PEAK, 100),
    "a paused ScaledObject has no peak": ([web(), keda({PAUSED: "true"})], PEAK, 2),
}


@pytest.mark.parametrize(("objects", "change", "desired"), COUNTS.values(), ids=COUNTS)
def test_the_count(objects, change, desired):
    state = after(NODES + objects, **change)

    assert state_of(state, "web").desired == desired
    assert "change-not-simulated" not in codes(state)


def test_a_count_that_is_moved_is_explained():
    state = after([*NODES, web()], **apply(bounds(9, 12)))

    assert "takes web from 2 to 9 replicas, its minimum" in finding(state, "replicas-resized").message
    assert finding(state, "unschedulable").pods == 1


DIPS = {
    "replicas in the manifest": ([web(2), bounds(2, 8)], web(2), 2),
    "replicas dropped from it": ([web(2), bounds(2, 8)], web(None), 1),
    "neither manifest has them": ([web(None), bounds(2, 8)], web(None), None),
    "the present count": ([web(2), bounds(2, 8)], web(5), None),
    "zero switches an HPA off": ([web(2), bounds(2, 8)], web(0), None),
    "KEDA": ([web(2), keda()], web(2), 2),
    "no autoscaler": ([web(2)], web(2), None),
}


@pytest.mark.parametrize(("first", "manifest", "lowest"), DIPS.values(), ids=DIPS)
def test_the_dip(tmp_path, first, manifest, lowest):
    last = play(tmp_path, NODES, apply(*first), scale(5), apply(manifest)).steps[-1]

    assert ("replicas-dip" in codes(last)) == (lowest is not None)
    if lowest:
        assert (state_of(last, "web").lowest_available, state_of(last, "web").running) == (lowest, 2)


def test_ranges_that_fit_alone_fail_together(tmp_path):
    cluster = [*NODES, web(), bounds(1, 5), web(name="api"), bounds(1, 5, "api")]
    result = play(tmp_path, cluster, PEAK)

    assert not result.start.findings
    assert sum(each.pending for each in result.steps[0].workloads) == 2


def test_node_autoscalers_act_at_the_peak():
    state = after([node_group("pool", 1, minCount=1, maxCount=5), web(), bounds(1, 12)], autoscale=True, peak=True)

    assert (state_of(state, "web").running, state.pools[0].nodes) == (12, 3)


def test_every_question_takes_the_peak():
    inputs = bayplan.Inputs(cluster=[*NODES, web(), bounds(1, 6)], peak=True)

    assert bayplan.capacity(inputs, "deploy/web").more == 2
    assert [loss.unplaced for loss in bayplan.survive(inputs).losses] == [{"deployment/default/web": 2}] * 2


def test_a_peak_says_what_it_cannot_scale():
    assert "a peak moves nothing" in gaps(plan([*NODES, web()], peak=True))
    assert "change-not-simulated" in codes(after([*NODES, bounds(1, 6)], peak=True))


def test_a_peak_takes_no_argument(tmp_path):
    with pytest.raises(bayplan.InputError, match="write peak: true"):
        play(tmp_path, NODES, {"peak": "web"})


def fixed(tmp_path, cluster, manifest, pick=(), **change):
    path = tmp_path / "change.json"
    path.write_text(json.dumps(manifest, indent=1))
    bayplan.fix(bayplan.Inputs(cluster=NODES + cluster, apply=[path], **change), pick=pick, write=True)
    return json.loads(path.read_text())["spec"]


def test_fix_lowers_the_bound_that_is_the_cause(tmp_path):
    pick = ["fewer-replicas"]

    assert fixed(tmp_path, [web()], bounds(10, 20), pick)["minReplicas"] == 8
    assert fixed(tmp_path, [web()], keda(maxReplicaCount=20), pick, peak=True)["maxReplicaCount"] == 8


def test_fix_avoids_the_dip(tmp_path):
    def live(last):
        record = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(last)}
        return [deployment("web", 5, cpu="1", metadata={"annotations": record}), bounds(2, 8)]

    assert "replicas" not in fixed(tmp_path, live(web(None)), web(2))
    assert fixed(tmp_path, live(web(2)), web(2))["replicas"] == 5
    assert "replicas" not in fixed(tmp_path, live(web(2)), web(2), ["leave-replicas-out"])


def test_one_dip_does_not_keep_another_from_being_cured(tmp_path):
    path, names = tmp_path / "change.json", ("web", "api")
    path.write_text(json.dumps([web(1, name) for name in names], indent=1))
    cluster = [each for name in names for each in (web(3, name), bounds(1, 4, name))]

    result = bayplan.fix(bayplan.Inputs(cluster=NODES + cluster, apply=[path]))

    assert [fix.cure.name for fix in result.fixes] == ["present-replicas"] * 2


def test_fix_raises_the_minimum_for_a_budget(tmp_path):
    assert fixed(tmp_path, [web(), budget(minAvailable=2)], bounds(2, 4), drain=["n1"])["minReplicas"] == 3


def test_an_operators_workload_is_scaled_too(tmp_path):
    rollout = web() | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    rollout["spec"]["strategy"] = {"canary": {}}
    scaler = keda(
        scaleTargetRef={"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"}, maxReplicaCount=6
    )

    at_peak, applied = play(tmp_path, [*NODES, rollout, scaler], PEAK, apply(rollout)).steps

    assert state_of(at_peak, "web").running == 6
    assert "from 6 pods to 2" in finding(applied, "replicas-dip").message
