import pytest

from tests.admission.builders import DEPLOYMENTS, namespace, policy, refusal, running
from tests.builders import after, codes, deployment, finding, nodes, obj, plan

WEB = "deployment/default/web"
CLUSTER = [*nodes(1), deployment()]
FEW = "object.spec.replicas < 3"
PINNED = {"pattern": {"spec": {"containers": [{"image": "!*:latest"}]}}}


def kyverno(validate, kinds=("Pod",), action="Enforce", more=(), **spec):
    match = {"any": [{"resources": {"kinds": list(kinds)}}]}
    rules = [*more, {"name": "check", "match": match, "validate": validate}]
    return obj(
        "kyverno.io/v1", "ClusterPolicy", "tags", spec={"validationFailureAction": action, "rules": rules} | spec
    )


def test_a_refused_update_leaves_the_object_as_it_was():
    state = after([*CLUSTER, *policy(FEW, DEPLOYMENTS)], apply=[deployment(replicas=5)])
    assert (running(state), codes(state)) == (1, {"change-refused"})


def test_an_unchanged_manifest_is_not_sent():
    assert not refusal([*nodes(1), deployment(replicas=5), *policy(FEW, DEPLOYMENTS)], apply=[deployment(replicas=5)])


def test_scale_is_a_subresource_and_restart_is_an_update():
    assert running(after([*CLUSTER, *policy(FEW, DEPLOYMENTS)], scale={WEB: 5})) == 5
    assert FEW in refusal([*CLUSTER, *policy(FEW, DEPLOYMENTS | {"resources": ["deployments/scale"]})], scale={WEB: 5})
    assert refusal([*CLUSTER, *policy("object.spec.template == oldObject.spec.template", DEPLOYMENTS)], restart=[WEB])


def test_a_policy_that_is_relaxed_in_the_same_change_refuses_nothing():
    relaxed = policy("object.spec.replicas < 9", DEPLOYMENTS)
    assert not refusal([*CLUSTER, *policy(FEW, DEPLOYMENTS)], apply=[deployment(replicas=5), *relaxed])


@pytest.mark.parametrize(
    "expression",
    ["authorizer.path('/').check('get').allowed()", "isIP(object.spec.hostname)", "object.metadata.uid == ''"],
)
def test_what_cannot_be_run_is_a_gap_and_no_refusal(expression):
    result = plan([*CLUSTER, *policy(expression)], restart=[WEB])
    assert not codes(result.steps[0])
    assert [each.object for each in result.not_modelled] == ["validatingadmissionpolicy/house-rule"]
    assert codes(after(CLUSTER, apply=policy(expression))) == {"change-not-simulated"}


def test_parameters_that_the_input_may_leave_out_are_a_gap():
    options = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "rule": DEPLOYMENTS}
    bound = {"paramRef": {"name": "limits", "parameterNotFoundAction": "Deny"}}
    cluster = [*CLUSTER, *policy("object.spec.replicas <= int(params.data.most)", binding=bound, **options)]
    limits, change = obj("v1", "ConfigMap", "limits", data={"most": "2"}), [deployment(replicas=3)]
    assert refusal([*cluster, limits], apply=change)
    assert not refusal(cluster, apply=change)
    assert "finds no ConfigMap" in finding(after([*cluster, limits], delete=["cm/limits"]), "next-pod-refused").message


def test_a_computed_message_never_quotes_an_env_value():
    web = deployment(containers=[{"name": "main", "image": "a:1", "env": [{"name": "KEY", "value": "hunter2"}]}])
    for field, shown in (("env[0].value", "no"), ("image", "a:1")):
        rule = {"expression": "false", "message": "no", "messageExpression": f"object.spec.containers[0].{field}"}
        assert refusal([*nodes(1), *policy("", validations=[rule])], apply=[web]).endswith(f"denies it: {shown}")


@pytest.mark.parametrize(
    ("brought", "next_one"),
    [
        (policy("has(object.spec.nodeSelector)"), "pod"),
        (policy("object.spec.replicas > 1", DEPLOYMENTS), "update"),
        ([kyverno({"pattern": {"metadata": {"labels": {"team": "?*"}}}})], "pod"),
        (policy(FEW, DEPLOYMENTS), None),
        ([kyverno(PINNED)], None),
    ],
)
def test_a_new_policy_is_tried_on_what_runs(brought, next_one):
    state = after(CLUSTER, apply=brought)
    assert codes(state) == ({"next-pod-refused"} if next_one else set())
    assert all(f"its next {next_one} will be refused" in each.message for each in state.findings)


@pytest.mark.parametrize(
    ("rule", "refused"),
    [
        (kyverno(PINNED), "the cluster refuses"),
        (kyverno(PINNED | {"failureAction": "Enforce"}, action="Audit"), "the cluster refuses"),
        (kyverno(PINNED, action="Audit"), ""),
        (kyverno(PINNED | {"failureActionOverrides": [{"action": "Audit", "namespaces": ["def*"]}]}), ""),
        (kyverno(PINNED, kinds=("Pod", "Service")), "the rollout of web stalls"),
        (kyverno({"podSecurity": {"level": "restricted"}}), "the rollout of web stalls"),
        (kyverno({"cel": {"expressions": [{"expression": "object.spec.containers[0].image == 'app:1'"}]}}), "the cl"),
        (kyverno({"pattern": {"spec": {"replicas": "<2"}}}, kinds=["Deployment"]), "the cluster refuses"),
    ],
)
def test_kyverno_refuses_the_workload_or_else_its_pods(rule, refused):
    said = refusal([*nodes(1), deployment(), *_running(), rule], apply=[deployment(replicas=2, image="app:latest")])
    assert said.startswith(refused) and bool(said) == bool(refused)


def _running():
    owner = {"ownerReferences": [{"kind": "ReplicaSet", "name": "web-abc", "controller": True}]}
    metadata = owner | {"labels": {"app": "web", "pod-template-hash": "abc"}}
    spec = deployment()["spec"]["template"]["spec"] | {"nodeName": "n1"}
    return [obj("v1", "Pod", "web-abc-1", metadata=metadata, spec=spec)]


def test_a_policy_exception_lets_it_pass():
    spec = {"exceptions": [{"policyName": "tags", "ruleNames": ["check", "autogen-check"]}]}
    spec["match"] = {"any": [{"resources": {"kinds": ["Pod", "Deployment"], "names": ["web*"]}}]}
    cluster = [*CLUSTER, kyverno(PINNED), obj("kyverno.io/v2", "PolicyException", "web", spec=spec)]
    assert not refusal(cluster, apply=[deployment(image="app:latest")])
    assert refusal(cluster, apply=[deployment("api", image="app:latest")])


def test_pod_security_sees_the_pod_that_kyverno_has_changed():
    patch = {"mutate": {"patchStrategicMerge": {"spec": {"hostPID": False}}}}
    mend = {"name": "mend", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}} | patch
    cluster, web = [*nodes(1), namespace("baseline")], deployment(hostPID=True)
    assert refusal(cluster, apply=[web])
    assert not refusal([*cluster, kyverno(PINNED, more=[mend])], apply=[web])
