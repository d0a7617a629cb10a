"""Kyverno's rules within a plan."""

import pytest

from bayplan.kube.document import InputError
from tests.builders import after, daemon_set, deployment, finding, node, obj, plan, pod, priority_class, state_of
from tests.replicas.builders import BURST, BY_PREFERENCE, COST, apply, gaps, play, scale, web


def policy(*rules, kind="ClusterPolicy", metadata=None, **spec):
    return obj("kyverno.io/v1", kind, "policy", metadata=metadata or {}, spec={"rules": list(rules)} | spec)


def rule(kind="Pod", patch=None, resources=None, mutate=None, **fields):
    match = {"any": [{"resources": {"kinds": [kind]} | (resources or {})}]}
    mutate = ({"patchStrategicMerge": patch} if patch else {}) | (mutate or {})
    return {"name": "rule", "match": match, **({"mutate": mutate} if mutate else {}), **fields}


def call(name, path, query):
    return {"name": name, "apiCall": {"urlPath": path, "jmesPath": query}}


def filters(text):
    return obj("v1", "ConfigMap", "kyverno", metadata={"namespace": "kyverno"}, data={"resourceFilters": text})


NAME, NAMESPACE = "{{ request.object.metadata.name }}", "{{ request.object.metadata.namespace }}"
SITE = call("site", "/api/v1/nodes/{{ request.object.target.name }}", "metadata.labels.site")
ON_OWN = {"all": [{"key": "{{ site }}", "operator": "Equals", "value": "own"}]}
COSTLY = {"metadata": {"annotations": {COST: "1"}}}
THE_POD = {"apiVersion": "v1", "kind": "Pod", "name": NAME, "namespace": NAMESPACE}


def on_binding(target=THE_POD, patch=COSTLY, context=(), **fields):
    mutate = {"targets": [target]} if target else {}
    return rule("Pod/binding", patch, mutate=mutate, context=[SITE, *context], preconditions=ON_OWN, **fields)


def of_app(app):
    return THE_POD | {
        "preconditions": [{"key": "{{ target.metadata.labels.app }}", "operator": "Equals", "value": app}]
    }


WEIGHT = "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight"
BY_WEIGHT = on_binding(
    patch={"metadata": {"annotations": {COST: "{{ to_string(weight) }}"}}},
    context=[call("weight", f"/api/v1/namespaces/{NAMESPACE}/pods/{NAME}", WEIGHT)],
)
BINDINGS = {
    "a target gets the cost": ([policy(on_binding())], 3),
    "a binding's own annotations reach the pod": ([policy(on_binding(target=None))], 3),
    "a rule can read the whole pod": ([policy(BY_WEIGHT)], 3),
    "a target's preconditions can pick the app": ([policy(on_binding(of_app("web")))], 3),
    "or another app": ([policy(on_binding(of_app("api")))], 0),
    "a binding has no labels to select": (
        [policy(on_binding(resources={"selector": {"matchLabels": {"app": "web"}}}))],
        0,
    ),
    "a Policy acts in its namespace": ([policy(on_binding(target=None), kind="Policy")], 3),
    "and no other": ([policy(on_binding(target=None), kind="Policy", metadata={"namespace": "other"})], 0),
    "resourceFilters can drop bindings": ([policy(on_binding()), filters("[Event,*,*] [Pod/binding,*,*]")], 0),
    "or let them through": ([policy(on_binding()), filters("[Event,*,*] [*/*,kube-system,*]")], 3),
}


@pytest.mark.parametrize(("objects", "on_own"), BINDINGS.values(), ids=BINDINGS)
def test_burst_and_return(tmp_path, objects, on_own):
    last = play(tmp_path, [*BURST, *objects, web()], scale(15), scale(3)).steps[-1]
    assert state_of(last, "web").nodes.get("own", 0) == on_own


def test_a_policy_does_not_reach_pods_that_were_bound_before_it(tmp_path):
    last = play(tmp_path, [*BURST, web(15)], apply(policy(on_binding())), scale(3)).steps[-1]
    assert "own" not in state_of(last, "web").nodes


def test_the_annotation_yields_to_a_policy():
    state = after([*BURST, policy(on_binding()), web(3, BY_PREFERENCE)])
    assert "3 pods have a deletion cost from another writer" in finding(state, "scaling-ignored").message


TAINT = {"key": "spot", "effect": "NoSchedule"}
POOLS = [
    node("a", labels={"pool": "a"}),
    node("b", labels={"pool": "b"}),
    node("spot", labels={"pool": "spot"}, taints=[TAINT]),
]
TO_B = {"spec": {"nodeSelector": {"pool": "b"}}}
TO_SPOT = {"spec": {"nodeSelector": {"pool": "spot"}, "+(tolerations)": [{"key": "spot"}]}}
APPEND = (
    "- {op: add, path: /spec/tolerations/-, value: {key: spot}}\n"
    "- {op: add, path: /spec/nodeSelector/pool, value: spot}"
)
BY_TEAM = rule(
    patch={"spec": {"nodeSelector": {"pool": "{{ pool }}"}}},
    context=[call("pool", "/api/v1/namespaces/{{ request.namespace }}", "metadata.labels.pool")],
)
BY_MAP = rule(
    patch={"spec": {"nodeSelector": {"pool": "{{ pools.data.web }}"}}},
    context=[{"name": "pools", "configMap": {"name": "pools", "namespace": "default"}}],
)
NO_AUTOGEN = {"annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}
SIDECAR = {"spec": {"containers": [{"name": "side", "image": "x", "resources": {"limits": {"cpu": "3"}}}]}}
ADMISSION = {
    "a node selector is added": ([policy(rule(patch=TO_B))], {"b": 2}),
    "an excluded pod is left alone": (
        [policy(rule(patch=TO_B, exclude={"resources": {"names": ["web-*"]}}))],
        {"a": 1, "b": 1},
    ),
    "a template lacks tolerations, so they are added": ([policy(rule(patch=TO_SPOT))], {"spot": 2}),
    "a pod has the default ones, so they are not": ([policy(rule(patch=TO_SPOT), metadata=NO_AUTOGEN)], {}),
    "a JSON patch appends to the default ones": ([policy(rule(mutate={"patchesJson6902": APPEND}))], {"spot": 2}),
    "a namespace is read": (
        [policy(BY_TEAM), obj("v1", "Namespace", "default", metadata={"labels": {"pool": "a"}})],
        {"a": 2},
    ),
    "a ConfigMap is read": ([policy(BY_MAP), obj("v1", "ConfigMap", "pools", data={"web": "b"})], {"b": 2}),
    "a sidecar's limit is its request": ([policy(rule(patch=TO_B), rule(patch=SIDECAR))], {"b": 1}),
    "applyRules One stops at the first": (
        [policy(rule(patch=TO_B), rule(patch=TO_SPOT), applyRules="One", metadata=NO_AUTOGEN)],
        {"b": 2},
    ),
}


@pytest.mark.parametrize(("objects", "placed"), ADMISSION.values(), ids=ADMISSION)
def test_admission(objects, placed):
    result = plan(POOLS + objects, **apply(deployment("web", 2)))
    assert state_of(result.steps[0], "web").nodes == placed
    assert gaps(result) == ""


def test_bare_pods_are_mutated_and_daemons_keep_their_tolerations():
    cordoned = node("b", labels={"pool": "b"}) | {"spec": {"unschedulable": True}}
    sized = {"spec": {"containers": [{"(name)": "*", "resources": {"requests": {"cpu": "3"}}}]}}
    state = after([POOLS[0], cordoned, policy(rule(patch=sized)), daemon_set()], **apply(pod("lone")))
    assert (state_of(state, "agent").running, state_of(state, "lone").pending) == (2, 1)


def test_system_namespaces_are_skipped_unless_a_rule_names_them():
    system = deployment("web", 2, metadata={"namespace": "kube-system"})
    skipped = plan([*POOLS, policy(rule(patch=TO_B)), system])
    assert state_of(skipped.start, "web").nodes == {"a": 1, "b": 1}
    assert "assumed to skip kube-system" in gaps(skipped)
    named = policy(rule(patch=TO_B, resources={"namespaces": ["kube-system"]}))
    assert state_of(after([*POOLS, named, system]), "web").nodes == {"b": 2}


BY_LABEL = rule(patch={"spec": {"nodeSelector": {"pool": "{{ request.object.metadata.labels.pool }}"}}})
HIGH = rule(patch={"spec": {"priorityClassName": "high"}})
REFUSALS = {
    "a missing label fails the rule": ([policy(BY_LABEL)], "request.object.metadata.labels.pool does not exist"),
    "a patch of the wrong type": ([policy(rule(patch={"spec": {"nodeSelector": ["b"]}}))], "makes it invalid"),
    "a class that does not exist": ([policy(HIGH)], "no PriorityClass named high"),
    "a class against the pod's priority": (
        [policy(HIGH, metadata=NO_AUTOGEN), priority_class("high", 9)],
        "remove its priority",
    ),
}


@pytest.mark.parametrize(("objects", "words"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(objects, words):
    assert words in finding(after([*POOLS, *objects, deployment()]), "pod-not-created").message


def with_variable(expression, *context):
    return rule(patch={"spec": {"nodeSelector": {"pool": f"{{{{ {expression} }}}}"}}}, context=list(context))


def enforcing(pattern):
    return rule(validate={"failureAction": "Enforce", "pattern": {"spec": pattern}})


OUTSIDE = {"name": "x", "apiCall": {"service": {"url": "http://127.0.0.1:9/"}}}
GAPS = {
    "a call to a service": (policy(with_variable("x", OUTSIDE)), "reads from outside the cluster"),
    "a call for an unknown kind": (
        policy(with_variable("x", call("x", "/apis/a/v1/things", "a"))),
        "/apis/a/v1/things",
    ),
    "a missing ConfigMap": (policy(BY_MAP), "configmap/default/pools, which is not in the input"),
    "a function with no fixed answer": (policy(with_variable("random('[a-z]')")), "the function random"),
    "bad JMESPath": (policy(with_variable("a..b")), "is not valid JMESPath"),
    "a failure that is ignored": (policy(BY_LABEL, failurePolicy="Ignore"), "fails here"),
    "matching on users": (policy(rule(patch=TO_B, exclude={"clusterRoles": ["admin"]})), "users or roles"),
    "a rule on Deployments": (policy(rule("Deployment", {"spec": {"replicas": 3}})), "changes to a Deployment"),
    "a rule on Nodes": (policy(rule("Node", {"metadata": {"labels": {"a": "b"}}})), "changes to a Node"),
    "another trigger": (policy(rule("Secret", COSTLY, mutate={"targets": [THE_POD]})), "triggered by a Secret"),
    "a validation that cannot be run": (policy(enforcing({"hostname": "{{ random('a') }}"})), "may refuse"),
    "a policy in CEL that a snapshot hides": (
        obj("policies.kyverno.io/v1", "MutatingPolicy", "p", spec={"touches": "affinity, requests or the like"}),
        "CEL",
    ),
    "any field of a pod": (policy(rule(patch={"metadata": {"labels": {"a": "{{ random('a') }}"}}})), "random"),
    "one that can": (policy(enforcing({"containers": [{"image": "!*:latest"}]})), None),
    "nor are other kinds": (policy(rule("Ingress", {"spec": {"limits": "{{ random('a') }}"}})), None),
}


@pytest.mark.parametrize(("given", "words"), GAPS.values(), ids=GAPS)
def test_what_is_not_modelled(given, words):
    result = plan([*POOLS, given, deployment("web", 2)])
    assert [words in gap.reason for gap in result.not_modelled] == ([True] if words else [])
    assert state_of(result.start, "web").nodes == {"a": 1, "b": 1}


def test_a_malformed_policy_is_bad_input(tmp_path):
    broken = policy(rule(patch=TO_B, preconditions={"all": [{"key": "a", "operator": "Equels", "value": "a"}]}))
    with pytest.raises(InputError, match="did you mean Equals") as raised:
        play(tmp_path, POOLS, apply(broken))
    assert "Equels" in (tmp_path / "scenario.json").read_text().splitlines()[raised.value.line - 1]


@pytest.mark.parametrize("path", ["", "/kind", "/metadata", "/metadata/name", "/metadata/namespace", "/spec"])
@pytest.mark.parametrize("operation", ["op: remove", "op: replace, value: [1]", "op: replace, value: null"])
def test_a_patch_that_wrecks_its_target_fails_alone(tmp_path, operation, path):
    wrecking = on_binding(patch=None)
    wrecking["mutate"]["patchesJson6902"] = f"- {{{operation}, path: '{path}'}}"
    cluster = [*BURST, policy(wrecking, on_binding() | {"name": "sound"}), web()]
    assert state_of(play(tmp_path, cluster, scale(15), scale(3)).steps[-1], "web").nodes == {"own": 3}
