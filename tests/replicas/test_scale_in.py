import pytest

from tests.builders import after, codes, deployment, finding, node, plan, pod, state_of, stateful_set
from tests.replicas.builders import BURST, BY_PREFERENCE, COST, apply, gaps, hpa, play, scale, web

LEAVES = "scale-in-leaves-preferred-nodes"
ON_OWN = {
    "without the annotation the preferred node empties": ([web()], [scale(15), scale(3)], 0),
    "with it the overflow goes first": ([web(3, BY_PREFERENCE)], [scale(15), scale(3)], 3),
    "it reaches pods that are running already": ([web(15)], [apply(web(15, BY_PREFERENCE)), scale(3)], 3),
    "it comes too late for a scale-in in the same change": ([web(15)], [apply(web(3, BY_PREFERENCE))], 0),
    "removing it removes the costs": ([], [apply(web(15, BY_PREFERENCE)), apply(web(15)), scale(3)], 0),
}


@pytest.mark.parametrize(("start", "steps", "on_own"), ON_OWN.values(), ids=ON_OWN)
def test_scale_in(tmp_path, start, steps, on_own):
    last = play(tmp_path, BURST + start, *steps).steps[-1]
    assert state_of(last, "web").nodes.get("own", 0) == on_own
    assert (LEAVES in codes(last)) == (on_own == 0)


def test_tiers_empty_from_the_worst_up(tmp_path):
    def tier(weight, site):
        return {
            "weight": weight,
            "preference": {"matchExpressions": [{"key": "site", "operator": "In", "values": [site]}]},
        }

    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [tier(90, "a"), tier(30, "b")]}}
    cluster = [node(site, cpu=cpu, labels={"site": site}) for site, cpu in (("a", "1"), ("b", "600m"), ("c", "400m"))]
    steps = play(tmp_path, [*cluster, web(10, BY_PREFERENCE, affinity=affinity)], scale(7), scale(4)).steps
    assert [state_of(step, "web").nodes for step in steps] == [{"a": 5, "b": 2}, {"a": 4}]


def test_costs_follow_node_labels(tmp_path):
    moved = [node("own", cpu="1700m", labels={"site": "sold"}), node("cloud1", cpu="1930m", labels={"site": "own"})]
    last = play(tmp_path, [*BURST, web(15, BY_PREFERENCE)], apply(*moved), scale(2)).steps[-1]
    assert state_of(last, "web").nodes == {"cloud1": 2}


def live(name, on, annotations=None):
    owner = {"kind": "ReplicaSet", "name": "web-abc", "controller": True}
    metadata = {"uid": name, "ownerReferences": [owner], "annotations": annotations or {}}
    return pod(name, on, {"app": "web", "pod-template-hash": "abc"}, metadata, cpu="200m")


def test_another_writers_cost_is_left_alone_and_reported():
    pods = [live("a", "own"), live("b", "cloud1", {COST: "500"})]
    result = plan([*BURST, web(2, BY_PREFERENCE), *pods], **scale(1))
    assert state_of(result.steps[0], "web").nodes == {"cloud1": 1}
    assert "1 pod has a deletion cost from another writer" in finding(result.start, "scaling-ignored").message


def test_live_pods_without_costs_suggest_that_no_controller_runs():
    written = {COST: "100", "bayplan/deletion-cost": "100"}
    assert "controller" in gaps(plan([*BURST, web(1, BY_PREFERENCE), live("a", "own")]))
    assert "controller" not in gaps(plan([*BURST, web(1, BY_PREFERENCE), live("a", "own", written)]))


def test_the_help_names_the_annotation_or_the_order():
    assert "bayplan/scale-in: by-preference" in finding(after([*BURST, web(15)], **scale(3)), LEAVES).help
    assert "first" in finding(after([*BURST, web(15)], **apply(web(3, BY_PREFERENCE))), LEAVES).help


def on_template():
    manifest = web()
    manifest["spec"]["template"]["metadata"]["annotations"] = BY_PREFERENCE
    return manifest


IGNORED = {
    "an unknown value": (web(1, {"bayplan/scale-in": "yes"}), "error", "the only one is by-preference"),
    "bad JSON": (web(1, {"bayplan/replicas": "{linear}"}), "error", "is not valid JSON"),
    "a misspelt key": (web(1, {"bayplan/scalein": "by-preference"}), "warning", "did you mean bayplan/scale-in?"),
    "no preference": (web(1, BY_PREFERENCE, affinity={}), "warning", "no preferred node affinity"),
    "on the template": (on_template(), "warning", "move it from the pod template"),
    "on a StatefulSet": (stateful_set(metadata={"annotations": BY_PREFERENCE}), "warning", "only on a Deployment"),
}


@pytest.mark.parametrize(("manifest", "severity", "words"), IGNORED.values(), ids=IGNORED)
def test_a_bad_annotation_is_reported_at_its_line(tmp_path, manifest, severity, words):
    found = finding(play(tmp_path, BURST, apply(manifest)).steps[0], "scaling-ignored")
    assert (found.severity, found.new) == (severity, True)
    assert words in found.message
    assert "bayplan/" in (tmp_path / "scenario.json").read_text().splitlines()[found.source.line - 1]


RANGES = {
    "a range that fits says nothing": ([web(affinity={}), hpa()], None),
    "a maximum that does not fit": ([web(affinity={}), hpa(most=50)], "to 50 replicas, but only 35 can run"),
    "an absurd maximum": ([web(affinity={}), hpa(most=2**31 - 1)], "but only 35 can run"),
    "a host port": ([web(affinity={}, port=80), hpa()], "host port 80 allows one per node, and it may use 4 nodes"),
    "there and back leaves the preferred node": ([web(), hpa()], "to 15 and back to 3 would take its pods"),
    "a small burst can be worse than the largest": ([web(), hpa(most=35)], "to 11 and back to 3"),
    "the annotation cures that": ([web(3, BY_PREFERENCE), hpa()], None),
    "a burst under way has its own finding": ([web(12), hpa()], None),
}


@pytest.mark.parametrize(("objects", "words"), RANGES.values(), ids=RANGES)
def test_an_autoscalers_range(objects, words):
    state = after(BURST + objects)
    notes = [each for each in state.findings if each.code == "hpa-range"]
    assert [(words in each.message, each.severity) for each in notes] == ([(True, "note")] if words else [])
    assert codes(state) - {"hpa-range"} == codes(after(BURST + objects[:1]))
    assert state_of(state, "web").running == objects[0]["spec"]["replicas"]


def test_trials_are_bounded_and_start_with_what_changed():
    apps = [each for n in range(80) for each in (deployment(f"app{n}", cpu="1m", port=1000 + n), hpa(f"app{n}"))]
    result = plan(BURST + apps, **scale(2, "app9"))
    tried = {each.object for each in result.steps[0].findings if each.code == "hpa-range"}
    assert "deployment/default/app9" in tried
    assert f"maxReplicas was not tried for {80 - len(tried)} HorizontalPodAutoscalers" in gaps(result)
