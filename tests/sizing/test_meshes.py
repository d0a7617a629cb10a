import json

import pytest

from tests.builders import after, codes, deployment, finding, nodes, obj, pod, state_of

CPU, LINKERD_CPU = "sidecar.istio.io/proxyCPU", "config.linkerd.io/proxy-cpu-request"
ON, INJECT = {"istio-injection": "enabled"}, {"linkerd.io/inject": "enabled"}


def webhook(name, labels=None, **selectors):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    hooks = [{"name": name, "rules": [rule]} | selectors]
    metadata = {"uid": name, "labels": labels or {}}
    return obj(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, metadata=metadata, webhooks=hooks
    )


def values(name, written):
    return obj("v1", "ConfigMap", name, metadata={"namespace": "mesh"}, data={"values": json.dumps(written)})


def istio_values(cpu, name="istio-sidecar-injector"):
    return values(name, {"global": {"proxy": {"resources": {"requests": {"cpu": cpu}}}}})


def space(labels=None, annotations=None):
    return obj("v1", "Namespace", "default", metadata={"labels": labels or {}, "annotations": annotations or {}})


def web(annotations=None, replicas=1, **options):
    made = deployment(replicas=replicas, **{"cpu": "1"} | options)
    made["spec"]["template"]["metadata"]["annotations"] = annotations or {}
    return made


def quota(**hard):
    return obj("v1", "ResourceQuota", "team", spec={"hard": {key.replace("_", "."): n for key, n in hard.items()}})


ISTIO = webhook("namespace.sidecar-injector.istio.io", namespaceSelector={"matchLabels": ON})
CANARY = webhook("rev.namespace.sidecar-injector.istio.io", {"istio.io/rev": "canary"})
LINKERD = webhook("linkerd-proxy-injector.linkerd.io")
LINKERD_VALUES = values("linkerd-config", {"proxy": {"resources": {"cpu": {"request": "50m", "limit": ""}}}})
RANGE = obj("v1", "LimitRange", "all", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "70m"}}]})
LIVE = pod("web-1", "n1", {"app": "web"}, cpu="1")
LIVE["spec"]["containers"].append({"name": "istio-proxy", "image": "proxy", "resources": {"requests": {"cpu": "30m"}}})
MESHED = [ISTIO, space(ON), web(), LIVE]

PROXIES = {
    "Istio's defaults": ([ISTIO, space(ON)], [web()], 100),
    "its installed values": ([ISTIO, space(ON), istio_values("250m")], [web()], 250),
    "a revision's values": ([CANARY, istio_values("300m", "istio-sidecar-injector-canary")], [web()], 300),
    "an annotation": ([ISTIO, space(ON)], [web({CPU: "500m"})], 500),
    "any annotation discards the defaults": ([ISTIO, space(ON)], [web({"sidecar.istio.io/proxyMemory": "1Gi"})], 0),
    "a namespace that is not selected": ([ISTIO, space()], [web()], 0),
    "an opt-out": ([ISTIO, space(ON)], [web({"sidecar.istio.io/inject": "false"})], 0),
    "the host's network": ([ISTIO, space(ON)], [web(hostNetwork=True)], 0),
    "a label with no Istio": ([space(ON)], [web()], 0),
    "an input with values and no webhooks": ([space(ON), istio_values("250m")], [web()], 250),
    "Linkerd's values": ([LINKERD, LINKERD_VALUES, space(None, INJECT)], [web()], 50),
    "a namespace's annotation": ([LINKERD, LINKERD_VALUES, space(None, {LINKERD_CPU: "80m"})], [web(INJECT)], 80),
    "a pod's beats it": ([LINKERD, space(None, INJECT | {LINKERD_CPU: "80m"})], [web({LINKERD_CPU: "90m"})], 90),
    "its opt-out": ([LINKERD, LINKERD_VALUES, space(None, INJECT)], [web({"linkerd.io/inject": "disabled"})], 0),
    "a LimitRange fills the proxy in": ([LINKERD, RANGE], [web(INJECT)], 70),
    "a live pod beats the estimate": (MESHED, [web(image="app:2")], 30),
    "a new annotation beats the live pod": (MESHED, [web({CPU: "500m"})], 500),
    "so do new values": (MESHED, [web(image="app:2"), istio_values("250m")], 250),
    "and switching injection off": (MESHED, [web(image="app:2"), space({"istio-injection": "disabled"})], 0),
}


@pytest.mark.parametrize(("cluster", "manifests", "millicores"), PROXIES.values(), ids=PROXIES)
def test_what_the_proxy_requests(cluster, manifests, millicores):
    state = after(nodes(1) + cluster, apply=manifests)

    assert state.pools[0].cpu.requested == 1000 + millicores
    assert not state.findings


def test_quota_sees_the_proxy():
    state = after([*nodes(1), ISTIO, space(ON), quota(requests_cpu="2")], apply=[web(replicas=2)])

    assert (state_of(state, "web").running, state_of(state, "web").not_created) == (1, 1)


def test_a_size_that_cannot_be_read_refuses_the_pod():
    state = after([*nodes(1), ISTIO, space(ON)], apply=[web({CPU: "lots"})])

    assert "is not a quantity" in finding(state, "pod-not-created").message


def cni(enabled):
    return values("linkerd-config", {"cniEnabled": enabled})


BASELINE = {"pod-security.kubernetes.io/enforce": "baseline"}
SWITCHES = {
    "room to spare": ([ISTIO, web()], space(ON), None),
    "no room for the surge": ([ISTIO, web(cpu="1990m")], space(ON), "would fit on no node"),
    "no room at all": ([ISTIO, web(cpu="3950m")], space(ON), "would fit on no node"),
    "no surge before either": ([ISTIO, web(cpu="3")], space(ON), None),
    "a quota": ([LINKERD, web(), quota(requests_cpu="9")], space(None, INJECT), "linkerd-proxy does not"),
    "Pod Security": ([LINKERD, cni(False), space(BASELINE), web()], space(BASELINE, INJECT), "needs NET_ADMIN"),
    "but for a CNI plugin": ([LINKERD, cni(True), space(BASELINE), web()], space(BASELINE, INJECT), None),
    "larger values": (MESHED, istio_values("3"), "would fit on no node"),
}


@pytest.mark.parametrize(("cluster", "manifest", "words"), SWITCHES.values(), ids=SWITCHES)
def test_a_change_of_injection_is_tried_on_the_next_pods(cluster, manifest, words):
    state = after([*nodes(1), space(), *cluster], apply=[manifest])

    assert codes(state) == ({"next-pods-too-large"} if words else set())
    assert all(words in each.message for each in state.findings)
