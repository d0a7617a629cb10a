"""Every object that a step changes is simulated, without effect on placement, or flagged."""

import copy
import json

import pytest

from tests.builders import after, budget, codes, deployment, finding, node, nodes, obj, plan, pod
from tests.cli.running import run, save, scenario, waiver


def custom(kind, spec, group="example.com", **metadata):
    return obj(f"{group}/v1", kind, "x", spec=spec, metadata=metadata)


def edited(original, *path, to):
    changed = parent = copy.deepcopy(original)
    for key in path[:-1]:
        parent = parent[key] if isinstance(key, int) else parent.setdefault(key, {})
    parent[path[-1]] = to
    return changed


def webhooks(kind="Mutating", resource="pods", **fields):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
    hook = {"name": "a.example.com", "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook |= {"clientConfig": {"url": "https://127.0.0.1:1/"}} | fields
    return obj("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", "hook", webhooks=[hook])


def effects(cluster, **change):
    state = after([*nodes(2), *cluster], **change)
    flagged = {each.object for each in state.findings if each.code == "change-not-simulated" and each.new}
    assert flagged == {each.object for each in state.changes if each.effect == "unknown"}
    return {each.object: (each.action, each.effect) for each in state.changes}


WEB, SPACE = deployment(), obj("v1", "Namespace", "shop")
CERTIFICATE = custom("Certificate", {"dnsNames": ["a"], "secretTemplate": {"labels": {"image": "x"}}})
CACHE = custom("Cache", {"server": {"resources": {"requests": {"cpu": 1}}}, "eviction": "lru"})
MESH = webhooks(namespaceSelector={"matchLabels": {"mesh": "on"}})


@pytest.mark.parametrize(
    ("others", "live", "path", "value", "effect"),
    [
        ([], WEB, ("spec", "replicas"), 2, "simulated"),
        ([], WEB, ("metadata", "labels"), {"team": "a"}, "none"),
        ([], WEB, ("spec", "revisionHistoryLimit"), 3, "none"),
        ([], WEB, ("spec", "template", "spec", "schedulerName"), "other", "unknown"),
        ([WEB], budget(maxUnavailable=1), ("spec", "maxUnavailable"), 2, "simulated"),
        ([], node("n9"), ("metadata", "labels", "rack"), "7", "none"),
        ([deployment(nodeSelector={"rack": "7"})], node("n9"), ("metadata", "labels", "rack"), "7", "simulated"),
        ([MESH], SPACE, ("metadata", "labels", "team"), "a", "none"),
        ([MESH], SPACE, ("metadata", "labels", "mesh"), "off", "simulated"),
        ([MESH], SPACE, ("metadata", "labels", "mesh"), "on", "unknown"),
        ([], MESH, ("webhooks", 0, "clientConfig", "caBundle"), "YQ==", "none"),
        ([], MESH, ("webhooks", 0, "namespaceSelector"), {}, "unknown"),
        ([], webhooks(resource="services"), ("webhooks", 0, "failurePolicy"), "Ignore", "none"),
        ([], CERTIFICATE, ("spec", "dnsNames"), ["b"], "none"),
        ([], CACHE, ("spec", "eviction"), "lfu", "unknown"),
        ([], CACHE, ("metadata", "labels"), {"team": "a"}, "none"),
    ],
)
def test_an_update_is_judged_by_the_fields_that_change(others, live, path, value, effect):
    assert list(effects([*others, live], apply=[edited(live, *path, to=value)]).values()) == [("update", effect)]


@pytest.mark.parametrize(
    ("created", "effect"),
    [
        (WEB, "simulated"),
        (obj("networking.k8s.io/v1", "Ingress", "web", spec={"rules": [{"host": "a.example.com"}]}), "none"),
        (obj("rbac.authorization.k8s.io/v1", "Role", "web", rules=[]), "none"),
        (obj("resource.k8s.io/v1", "DeviceClass", "gpu", spec={}), "unknown"),
        (obj("v1", "ConfigMap", "aws-auth", metadata={"namespace": "kube-system"}, data={"a": "b"}), "unknown"),
        (CERTIFICATE, "none"),
        (custom("ExternalSecret", {"target": {"template": {"type": "Opaque"}}}), "none"),
        (custom("RoutePolicy", {"targetRef": {"kind": "Gateway"}, "from": [{"source": "a"}]}), "none"),
        (custom("Resizer", {"targetRef": {"kind": "Deployment"}}), "unknown"),
        (custom("Broker", {"groups": [{"minReplicas": 1}]}), "unknown"),
        (custom("Task", {"template": {"spec": {"containers": []}}}), "unknown"),
        (custom("ValidatingPolicy", {}, group="policies.kyverno.io"), "unknown"),
        (custom("ValidatingPolicy", {"validationActions": ["Audit"]}, group="policies.kyverno.io"), "none"),
        (custom("Release", {"chart": "a"}), "unknown"),
        (custom("RequiredLabels", {}, group="constraints.gatekeeper.sh"), "unknown"),
    ],
)
def test_an_object_that_comes_or_goes_is_judged_by_what_it_holds(created, effect):
    assert list(effects([], apply=[created]).values()) == [("create", effect)]
    assert list(effects([created, SPACE], previous=[created], apply=[SPACE]).values()) == [("delete", effect)]


def test_an_owner_of_pods_is_unknown_whatever_its_fields_are_called():
    def owned_by(kind):
        return {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": kind, "name": "x", "controller": True}]}

    top = custom("Stack", {"flavour": "small"})
    cluster = [top, custom("Tier", {}, **owned_by("Stack")), pod("x-0", on="n1", metadata=owned_by("Tier"))]
    assert effects(cluster, apply=[edited(top, "spec", "flavour", to="large")]) == {
        "stack/default/x": ("update", "unknown")
    }
    assert effects(cluster, delete=["stack/x"]) == {"stack/default/x": ("delete", "unknown")}


def test_what_is_applied_as_it_was_is_no_change():
    assert effects([WEB, CACHE, MESH], apply=[WEB, CACHE, MESH]) == {}


def test_the_last_manifest_stands_in_for_a_kind_that_the_input_lacks():
    assert effects([], previous=[CACHE], apply=[CACHE]) == {}


def test_a_servers_defaults_are_no_change_but_dropped_resources_are():
    live = edited(edited(CACHE, "spec", "port", to=6379), "metadata", "uid", to="1")
    assert effects([live], apply=[CACHE]) == {}
    assert effects([live], apply=[edited(CACHE, "spec", "server", to={})]) == {"cache/default/x": ("update", "unknown")}


def test_verbs_are_changes_too():
    assert effects([WEB, deployment("old")], scale={"deploy/web": 2}, delete=["deploy/old"], cordon=["n1"]) == {
        "deployment/default/old": ("delete", "simulated"),
        "deployment/default/web": ("update", "simulated"),
        "node/n1": ("update", "simulated"),
    }


def test_a_cluster_at_rest_says_nothing_of_its_custom_resources():
    result = plan([*nodes(1), CACHE])
    assert (codes(result.start), result.not_modelled, result.start.changes) == (set(), [], [])


def test_the_warning_names_the_field_and_its_line(tmp_path):
    change = save(tmp_path / "cache.yaml", edited(CACHE, "spec", "eviction", to="lfu"))
    found = finding(after([*nodes(1), CACHE], apply=[change]), "change-not-simulated")
    assert found.message.startswith("changing spec.eviction of Cache x is not simulated")
    assert change.read_text().splitlines()[found.source.line - 1].strip() == "eviction: lfu"


def test_the_warning_is_new_in_each_step(tmp_path):
    steps = [{"apply": [edited(CACHE, "spec", "eviction", to=policy)]} for policy in ("a", "b")]
    result = run("plan", "-s", save(tmp_path / "s.yaml", scenario([*nodes(1), CACHE], *steps)), "-o", "json")
    assert [[each["new"] for each in step["findings"]] for step in json.loads(result.stdout)["steps"]] == [[True]] * 2


@pytest.mark.parametrize("output", ["text", "markdown", "html", "sarif", "json"])
@pytest.mark.parametrize(("waivers", "status"), [([], 1), ([waiver("change-not-simulated", "cache/x")], 0)])
def test_no_format_claims_that_there_are_no_problems(tmp_path, output, waivers, status):
    cluster, change = save(tmp_path / "c.yaml", *nodes(1), *waivers), save(tmp_path / "f.yaml", CACHE)
    result = run("plan", "-c", cluster, "-f", change, "-o", output, "--fail-on", "warning")
    assert result.exit_code == status
    assert "change-not-simulated" in result.stdout
    assert "no new problems" not in result.stdout
