"""MutatingPolicies within a plan."""

import pytest

from tests.builders import after, codes, deployment, finding, node, obj, priority_class, state_of
from tests.snapshot.saving import text_of

POOLS = [node("a", labels={"pool": "a"}), node("b", labels={"pool": "b"})]
TO_B = 'Object{spec: Object.spec{nodeSelector: {"pool": "b"},},}'
UNRUN = 'Object{spec: Object.spec{nodeSelector: {"pool": http.Post("x")}}}'
SPREAD, PINNED = {"a": 1, "b": 1}, {"b": 2}


def policy(*expressions, resource="pods", group="", kind="MutatingPolicy", metadata=None, match=None, **spec):
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
    mutations = [{"jsonPatch" if "JSONPatch" in e else "applyConfiguration": {"expression": e}} for e in expressions]
    spec |= {"matchConstraints": {"resourceRules": [rule]} | (match or {}), "mutations": mutations}
    return obj("policies.kyverno.io/v1", kind, "pin", metadata=metadata or {}, spec=spec)


def when(expression):
    return [{"name": "when", "expression": expression}]


def excepting(app):
    refs = [{"name": "pin", "kind": "MutatingPolicy"}]
    spec = {"policyRefs": refs, "matchConditions": when(f'object.metadata.labels.app == "{app}"')}
    return obj("policies.kyverno.io/v1", "PolicyException", "spare", spec=spec)


ADD_SELECTOR = 'JSONPatch{op: "add", path: "/spec/nodeSelector", value: {}}'
ADD_POOL = 'JSONPatch{op: "add", path: "/spec/nodeSelector/" + jsonpatch.escapeKey("pool"), value: "b"}'
LOOKED_UP = [{"name": "pool", "expression": 'resource.Get("v1", "nodes", "", "b").metadata.labels.pool'}]
RUN = {
    "an apply configuration": ([policy(TO_B)], PINNED),
    "each patch sees the last": (
        [policy(f"[{ADD_SELECTOR}]", f"has(object.spec.nodeSelector) ? [{ADD_POOL}] : []")],
        PINNED,
    ),
    "a failed test": (
        [policy(f'[{ADD_SELECTOR}, {ADD_POOL}, JSONPatch{{op: "test", path: "/kind", value: 1}}]')],
        SPREAD,
    ),
    "a lookup": ([policy(TO_B.replace('"b"', "variables.pool"), variables=LOOKED_UP)], PINNED),
    "a false condition": ([policy(UNRUN, matchConditions=when('object.metadata.labels.app == "db"'))], SPREAD),
    "another selector": ([policy(UNRUN, match={"objectSelector": {"matchLabels": {"app": "db"}}})], SPREAD),
    "another namespace": ([policy(TO_B, kind="NamespacedMutatingPolicy", metadata={"namespace": "other"})], SPREAD),
    "its own namespace": ([policy(TO_B, kind="NamespacedMutatingPolicy")], PINNED),
    "admission off": ([policy(TO_B, evaluation={"admission": {"enabled": False}})], SPREAD),
    "an exception": ([policy(TO_B), excepting("web")], SPREAD),
    "another's exception": ([policy(TO_B), excepting("db")], PINNED),
    "no bearing": ([policy('Object{metadata: Object.metadata{annotations: {"a": http.Post("x")}}}')], SPREAD),
    "a priority, set on the template": (
        [policy('Object{spec: Object.spec{priorityClassName: "high"}}'), priority_class("high", 100)],
        SPREAD,
    ),
}
FLAGGED = {
    "Post": policy(UNRUN),
    "cannot add /spec/nodeSelector/pool": policy(f"[{ADD_POOL}]"),
    "targetMatchConstraints": policy(TO_B, targetMatchConstraints={"resourceRules": [{"resources": ["pods"]}]}),
    "edits the Deployment": policy(
        f"Object{{spec: Object.spec{{template: {TO_B}}}}}", resource="deployments", group="apps"
    ),
    "identity": policy('[JSONPatch{op: "remove", path: "/metadata"}]'),
}


@pytest.mark.parametrize(("objects", "nodes"), RUN.values(), ids=RUN)
def test_a_policy_is_run_on_new_pods(objects, nodes):
    state = after([*POOLS, *objects], apply=[deployment("web", 2)])
    assert state_of(state, "web").nodes == nodes
    assert "change-not-simulated" not in codes(state)


@pytest.mark.parametrize(("words", "given"), FLAGGED.items(), ids=FLAGGED)
def test_one_that_cannot_be_run_flags_the_workload(words, given):
    message = finding(after([*POOLS, given], apply=[deployment("web", 2)]), "change-not-simulated").message
    assert "MutatingPolicy pin" in message
    assert words in message


def test_only_a_step_that_creates_pods_is_flagged():
    cluster = [*POOLS, policy(UNRUN), deployment("web", 2)]
    assert "change-not-simulated" in codes(after(cluster, scale={"deployment/default/web": 3}))
    assert "change-not-simulated" not in codes(after(cluster, apply=[node("c")]))


def test_a_new_policy_is_flagged_for_the_running_pods_that_it_would_change():
    cluster = [*POOLS, deployment("web", 2)]
    assert "next pods of web" in finding(after(cluster, apply=[policy(TO_B)]), "change-not-simulated").message
    assert "change-not-simulated" not in codes(after(cluster, apply=[policy(TO_B, matchConditions=when("false"))]))
    restarted = after(cluster, apply=[policy(TO_B)], restart=["deployment/default/web"])
    assert state_of(restarted, "web").nodes == PINNED
    assert "change-not-simulated" not in codes(restarted)


def test_a_snapshot_keeps_only_expressions_that_are_clear_of_secrets():
    def saved(expression):
        return text_of([policy(expression, metadata={"uid": "1"})])

    assert "nodeSelector" in saved(TO_B)
    assert "deletion-cost" in saved(
        'Object{metadata: {annotations: {"controller.kubernetes.io/pod-deletion-cost": "1"}}}'
    )
    assert "hunter2" not in saved('Object{spec: {nodeSelector: {}, containers: [{env: [{value: "hunter2"}]}]}}')
    assert "hunter2" not in saved('Object{metadata: {annotations: {"a/pod-deletion-cost": "1", "key": "hunter2"}}}')
