"""The API group is part of an object's identity."""

import pytest

import bayplan
from bayplan.kube.kinds import parse_ref
from tests.builders import after, codes, finding, nodes, obj, pod, stateful_set

BUILT_IN, CUSTOM = "statefulset/default/db", "statefulset.apps.example.com/default/db"


def custom_set(group="apps.example.com"):
    return obj(f"{group}/v1", "StatefulSet", "db", spec={"replicas": 1})


def custom_pod():
    owner = {"apiVersion": "apps.example.com/v1", "kind": "StatefulSet", "name": "db", "controller": True}
    return pod("other-0", on="n1", metadata={"ownerReferences": [owner]})


def running(state):
    return {each.ref: each.running for each in state.workloads}


def both():
    return [*nodes(2), stateful_set("db", 2), custom_set(), custom_pod()]


def test_only_a_ref_that_would_collide_shows_its_group():
    assert running(after([*nodes(1), custom_set(), custom_pod()])) == {BUILT_IN: 1}
    assert running(after(both())) == {BUILT_IN: 2, CUSTOM: 1}


def test_a_ref_is_the_same_before_and_after_the_step_that_brings_its_namesake():
    plan = bayplan.plan(bayplan.Inputs(cluster=[*nodes(1), custom_pod()], apply=[stateful_set("db", 2)]))
    assert running(plan.start) == {CUSTOM: 1}
    assert running(plan.steps[0]) == {BUILT_IN: 2, CUSTOM: 1}


@pytest.mark.parametrize(
    ("ref", "left"),
    [
        ("sts/db", {CUSTOM: 1}),
        ("statefulsets.v1.apps/db", {CUSTOM: 1}),
        ("statefulsets.apps.example.com/db", {BUILT_IN: 2}),
    ],
)
def test_deleting_one_spares_its_namesake(ref, left):
    assert running(after(both(), delete=[ref])) == left


@pytest.mark.parametrize("present", [[custom_set()], []])
def test_pruning_a_custom_kind_spares_the_built_in_one(present):
    own = stateful_set("db", 2)
    assert running(after([*nodes(2), own, *present], previous=[own, custom_set()], apply=[own])) == {BUILT_IN: 2}


def test_a_ref_with_another_group_names_nothing():
    with pytest.raises(bayplan.InputError, match="is not in the cluster"):
        after([*nodes(1), stateful_set("db")], delete=[CUSTOM])


def test_a_short_ref_to_two_custom_kinds_is_refused():
    with pytest.raises(bayplan.InputError, match=r"could be statefulset\.a\.example/default/db or statefulset\.b\."):
        after([*nodes(1), custom_set("a.example"), custom_set("b.example")], delete=["sts/db"])


def test_a_waiver_for_a_custom_kind_does_not_cover_its_namesake():
    spec = {"code": "unschedulable", "object": CUSTOM, "reason": "accepted"}
    waiver = obj("bayplan/v1", "Waiver", "custom", spec=spec)
    state = after([*nodes(1), custom_set(), waiver], apply=[stateful_set("db", cpu="64")])
    assert "unschedulable" in codes(state)
    assert finding(state, "unschedulable").waived is None


@pytest.mark.parametrize(
    ("typed", "ref"),
    [
        ("deploy.apps/web", "deployment/default/web"),
        ("Rollout.v1alpha1.argoproj.io/shop/web", "rollout.argoproj.io/shop/web"),
        ("node/a.example.com", "node/a.example.com"),
    ],
)
def test_a_typed_ref_keeps_only_a_custom_group(typed, ref):
    assert parse_ref(typed) == ref


@pytest.mark.parametrize(("metadata", "namespace"), [({}, "shop"), ({"namespace": "shop"}, None)])
def test_a_kind_with_no_namespace_is_the_same_object_in_any(metadata, namespace):
    def config(subnet, **metadata):
        return obj("crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", "a", spec={"subnet": subnet}, metadata=metadata)

    role = obj("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", rules=[], metadata=metadata)
    state = after([*nodes(1), config("one")], apply=[config("two", **metadata), role], namespace=namespace)
    assert {each.object: each.action for each in state.changes} == {
        "clusterrole/reader": "create",
        "eniconfig/default/a": "update",
    }
