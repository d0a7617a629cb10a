"""Add-ons' objects, with a secret wherever plans need not look, give the same plans from a snapshot."""

import json

import pytest

from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.kube.merge import LAST_APPLIED
from tests.admission.builders import account, namespace, policy, webhook
from tests.builders import HOST, deployment, nodes, obj
from tests.snapshot.saving import both_plans, text_of

SECRET = "hunter2"
ENV = [{"name": "PASSWORD", "value": SECRET}]
SIZE = {"resources": {"requests": {"cpu": "300m"}}}
MAIN = {"name": "main", "image": "app:1", "args": [SECRET], "env": ENV, **SIZE}
WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
FAILING = {"conditions": [{"type": "Synced", "status": "False", "reason": "Refused", "message": SECRET}]}
LOGIN = {"url": f"https://me:{SECRET}@example.com"}
ISTIO = {"global": {"proxy": {"resources": {"requests": {"cpu": "700m"}}}}, "token": SECRET}
SERVICE = {"service": {"namespace": "default", "name": "web", "path": f"/{SECRET}", "port": 443}, "caBundle": SECRET}
INJECTOR = {"name": "namespace.sidecar-injector.istio.io", "clientConfig": SERVICE}
CLASS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "main"}
POOL = {"nodeClassRef": CLASS, "requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}
VPA_STATUS = {"recommendation": {"containerRecommendations": [{"containerName": "main", "target": {"cpu": "2"}}]}}
GENERATING = {"name": "copy", "match": {"resources": {"kinds": ["Namespace"]}}, "generate": {"data": {"a": SECRET}}}


def custom(api_version, kind, status=None, **spec):
    return obj(api_version, kind, "main", spec=spec, status=FAILING | (status or {}))


def replicated(api_version, kind, **spec):
    labels = {"app": "main"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [MAIN]}}
    return custom(api_version, kind, replicas=2, selector={"matchLabels": labels}, template=template, **spec)


def add_ons():
    steps = [{"setWeight": 50}, {"pause": {"duration": "1m"}}, {"analysis": {"args": ENV}}]
    pool = custom("kafka.strimzi.io/v1beta2", "KafkaNodePool", replicas=2, roles=["broker"], **SIZE)
    pool["metadata"]["labels"] = {"strimzi.io/cluster": "main"}
    pool["spec"]["template"] = {"kafkaContainer": {"env": ENV}}
    trigger = {"type": "redis", "metadata": {"address": SECRET, "name": SECRET}}
    return {
        "Argo Rollouts": [replicated("argoproj.io/v1alpha1", "Rollout", strategy={"canary": {"steps": steps}})],
        "OpenKruise": [replicated("apps.kruise.io/v1alpha1", "CloneSet")],
        "CloudNativePG": [
            custom(
                *("postgresql.cnpg.io/v1", "Cluster"),
                instances=2,
                env=ENV,
                bootstrap={"initdb": {"postInitSQL": [SECRET]}},
                externalClusters=[{"name": "old", "connectionParameters": {"password": SECRET}}],
                **SIZE,
            )
        ],
        "Prometheus": [custom("monitoring.coreos.com/v1", "Prometheus", remoteWrite=[LOGIN], containers=[MAIN])],
        "Strimzi": [custom("kafka.strimzi.io/v1beta2", "Kafka", kafka={"config": {"ssl.key.password": SECRET}}), pool],
        "Longhorn": [obj("longhorn.io/v1beta2", "Setting", "backup-target", value=SECRET)],
        "KEDA": [custom("keda.sh/v1alpha1", "ScaledObject", scaleTargetRef=WEB, maxReplicaCount=3, triggers=[trigger])],
        "VPA": [custom("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", VPA_STATUS, targetRef=WEB)],
        "Istio": [
            namespace(labels={"istio-injection": "enabled"}),
            obj("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "istio", webhooks=[INJECTOR]),
            obj("v1", "ConfigMap", "istio-sidecar-injector", data={"values": json.dumps(ISTIO), "config": SECRET}),
        ],
        "Karpenter": [
            custom("karpenter.sh/v1", "NodePool", template={"spec": POOL}),
            custom("karpenter.k8s.aws/v1", "EC2NodeClass", userData=SECRET, tags={"name": SECRET}, amiFamily="AL2023"),
            custom("karpenter.sh/v1", "NodeClaim", {"allocatable": {"cpu": "8", "memory": "8Gi", "pods": "9"}}, **POOL),
        ],
        "admission": [
            *policy(f"object.spec.containers.all(c, !has(c.env) || c.env.all(e, e.value != '{SECRET}'))"),
            *webhook(clientConfig={"url": f"https://127.0.0.1/{SECRET}"}),
            account("default") | {"imagePullSecrets": [{"name": SECRET}]},
        ],
        "Kyverno": [
            custom("kyverno.io/v1", "ClusterPolicy", rules=[GENERATING]),
            custom("policies.kyverno.io/v1", "MutatingPolicy", mutations=[{"expression": f"nodeSelector {SECRET}"}]),
        ],
        "Tinkerbell": [custom("tinkerbell.org/v1alpha1", "Hardware", userData=SECRET)],
    }


def annotated(name):
    objects = [deployment(replicas=2), *add_ons()[name]]
    return [each | {"metadata": each["metadata"] | {"annotations": {"token": SECRET}}} for each in objects]


@pytest.mark.parametrize("name", add_ons())
def test_no_secret_is_saved(name):
    assert SECRET not in text_of(annotated(name))


@pytest.mark.parametrize("name", add_ons())
def test_plans_are_the_same_and_what_is_applied_as_it_is_has_not_changed(name, tmp_path):
    cluster = inputs.documents([*nodes(2), *annotated(name)])
    again = Change(apply=tuple(inputs.documents(annotated(name))))
    live, saved = both_plans(tmp_path, cluster, [again])
    assert saved == live
    assert saved["steps"][0]["changes"] == []

    moves = [Change(scale={"deployment/default/web": 5}), Change(drain=(f"{HOST}=n1",))]
    live, saved = both_plans(tmp_path, cluster, moves)
    if name != "admission":  # its policy reads env values, so a snapshot cannot run it
        assert saved == live


@pytest.mark.parametrize(("last_scope", "changed"), [({}, False), ({"scope": "Namespaced"}, True)])
def test_a_default_in_a_list_is_no_change_but_a_dropped_field_is(last_scope, changed, tmp_path):
    def configuration(**more):
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"], **more}
        hook = {"name": "a.example.com", "clientConfig": {"url": "https://127.0.0.1"}, "rules": [rule]}
        return obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "a", webhooks=[hook])

    stored = configuration(**{"scope": "*"} | last_scope)
    stored["metadata"] |= {"uid": "1", "annotations": {LAST_APPLIED: json.dumps(configuration(**last_scope))}}
    change = Change(apply=tuple(inputs.documents([configuration()])))
    for plan in both_plans(tmp_path, inputs.documents([*nodes(1), stored]), [change]):
        assert bool(plan["steps"][0]["changes"]) == changed
