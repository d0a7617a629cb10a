"""--ask-server against a real API server, with a mutating and a validating webhook on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import bayplan
from bayplan.live import dry_run
from conformance.harness import wait_for
from tests import builders as b
from tests.integration.controller.chart import loopback_certificate
from tests.integration.reading.conftest import ROLE
from tests.integration.reading.conftest import bayplan as command

SIDECAR = {"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "700m"}}}
ADMISSION = "admissionregistration.k8s.io/v1"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        self.server.heard.append(request)
        response = {"uid": request["uid"], "allowed": True}
        if self.path.startswith("/mutate"):
            patch = json.dumps([{"op": "add", "path": "/spec/containers/-", "value": SIDECAR}]).encode()
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}
        elif f"no-{request['kind']['kind'].lower()}" in json.dumps(request["object"]):
            response |= {"allowed": False, "status": {"message": "that image is banned"}}
        data = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data.encode())

    def log_message(self, *_):
        pass


def namespace(name="meshed", **labels):
    return b.obj("v1", "Namespace", name, metadata={"labels": {"mesh": "on"} | labels})


def quota(cpu):
    return b.obj("v1", "ResourceQuota", "cap", metadata={"namespace": "capped"}, spec={"hard": {"requests.cpu": cpu}})


@pytest.fixture(scope="module")
def hooks(plane):
    folder = loopback_certificate(plane, "asking")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.socket, server.heard = tls.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def configuration(kind, path, resources):
            authority = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
            rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
            hook = {
                "name": f"{path}.example.com",
                "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/{path}", "caBundle": authority},
                "rules": [rule | {"resources": resources}],
                "namespaceSelector": {"matchLabels": {"mesh": "on"}},
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
            }
            return b.obj(ADMISSION, f"{kind}WebhookConfiguration", path, webhooks=[hook])

        objects = [
            configuration("Mutating", "mutate", ["pods"]),
            configuration("Validating", "validate", ["pods", "deployments", "secrets"]),
            quota("500m"),
            b.deployment("idle", 0, metadata={"namespace": "meshed"}, spec=b.rolling(1, 0)),
        ]
        plane.apply(namespace(), namespace("capped"), *objects)
        wait_for("the webhooks", lambda: "banned" in str(ask(plane, [b.deployment(image="no-pod")]).steps[0].findings))
        wait_for("the quota", lambda: plane.api.get("ResourceQuota", "capped", "cap")["status"].get("used"))
        yield server
        plane.kubectl("delete", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        server.shutdown()


def ask(plane, apply, kubeconfig=None, where="meshed", runs=1, ask_server=True):
    given = bayplan.Inputs(
        kubeconfig=kubeconfig or plane.kubeconfig, ask_server=ask_server, apply=apply, namespace=where
    )
    return bayplan.plan(given, runs=runs)


def added_cpu(plan):
    before, after = (sum(pool.cpu.requested for pool in state.pools) for state in (plan.start, plan.steps[0]))
    return after - before


def new(plan):
    return {each.code: each.message for each in plan.steps[0].findings if each.new and each.severity != "note"}


def gaps(plan):
    return "\n".join(gap.reason for gap in plan.not_modelled)


def test_pods_get_the_sidecar_once_asked_and_nothing_is_stored(plane, hooks):
    change = [b.deployment("fresh"), b.stateful_set("rows"), b.job(), b.obj("v1", "Secret", "key")]
    hooks.heard.clear()
    assert added_cpu(ask(plane, change, ask_server=False)) == 300
    assert not hooks.heard
    plan = ask(plane, change, runs=3)
    assert (added_cpu(plan), new(plan), "may change new pods" in gaps(plan)) == (2400, {}, False)
    assert sorted(each["kind"]["kind"] for each in hooks.heard) == ["Deployment"] + ["Pod"] * 6
    assert all(each["dryRun"] for each in hooks.heard)
    assert not plane.api.items("Pod", "meshed")
    assert [each["metadata"]["name"] for each in plane.api.items("Deployment", "meshed")] == ["idle"]


def test_refusals_come_in_the_servers_words(plane, hooks):
    found = new(ask(plane, [b.deployment("one", image="no-pod"), b.deployment("idle", image="no-deployment")]))
    assert found.keys() == {"pod-not-created", "change-refused"}
    assert all("denied the request: that image is banned" in message for message in found.values())


def test_an_update_removes_what_the_manifest_dropped(plane, hooks):
    assert new(ask(plane, [b.deployment("idle", spec={"strategy": {"type": "Recreate"}})])) == {}


def test_what_the_change_creates_first_is_no_refusal(plane, hooks):
    plan = ask(plane, [b.priority_class("soon", 5), b.deployment(priorityClassName="soon")])
    assert (new(plan), added_cpu(plan)) == ({}, 800)
    plan = ask(plane, [namespace("unborn"), b.deployment()], where="unborn")
    assert (list(new(plan)), added_cpu(plan)) == (["change-not-simulated"], 100)  # the mesh selects it
    assert "namespace unborn does not exist yet" in gaps(plan)


def test_a_refusal_that_the_change_may_lift_is_a_warning(plane, hooks):
    assert "pod-not-created" in new(ask(plane, [namespace(), b.deployment(image="no-pod")]))
    found = new(ask(plane, [namespace(mesh="off"), b.deployment(image="no-pod")]))
    assert found.keys() == {"change-not-simulated"}


def test_a_full_quota_is_counted_with_the_sidecar(plane, hooks):
    assert "a pod needs 800m" in new(ask(plane, [b.deployment()], where="capped"))["pod-not-created"]
    plan = ask(plane, [quota("1"), b.deployment()], where="capped")
    assert ("pod-not-created" in new(plan), added_cpu(plan)) == (False, 800)


def test_the_shipped_role_is_enough_and_its_lack_is_a_gap(plane, hooks, tmp_path):
    reader = plane.reader("asking")
    plan = ask(plane, [b.deployment()], reader)
    assert (new(plan), added_cpu(plan), gaps(plan).count("you may not make this dry run")) == ({}, 100, 2)
    plane.kubectl("apply", "-f", str(ROLE.with_name("asker.yaml")))
    binding = ("--clusterrole=bayplan-asker", "--serviceaccount=default:asking")
    plane.kubectl("-n", "meshed", "create", "rolebinding", "asker", *binding)
    (tmp_path / "web.json").write_text(json.dumps(b.deployment(image="no-pod")))
    flags = ("--kubeconfig", reader, "--ask-server", "-n", "meshed", "-f", tmp_path / "web.json")
    result = wait_for("the role", lambda: (done := command("plan", *flags)).exit_code == 1 and done)
    assert "banned" in result.stdout
    assert "may not" not in result.stdout
    assert "banned" in command("why", "deploy/web", *flags).stdout


def test_the_limit_is_a_gap(plane, hooks, monkeypatch):
    monkeypatch.setattr(dry_run, "MOST_CALLS", 1)
    plan = ask(plane, [b.deployment()])
    assert (added_cpu(plan), "the limit of 1 dry runs" in gaps(plan)) == (100, True)


def test_an_unchanged_object_of_an_unlisted_kind_is_no_change(plane, hooks):
    plane.apply(b.definition("example.com", "Cache", "caches", "Namespaced", "v1"))
    plane.kubectl("wait", "--for=condition=Established", "crd/caches.example.com")

    def cache(replicas):
        return b.obj("example.com/v1", "Cache", "hot", metadata={"namespace": "meshed"}, spec={"replicas": replicas})

    def actions(replicas, kubeconfig=None):
        return [each.action for each in ask(plane, [cache(replicas)], kubeconfig, ask_server=False).steps[0].changes]

    plane.apply(cache(2))
    assert (actions(2), actions(3), actions(2, plane.reader("no-caches"))) == ([], ["update"], ["create"])


def test_pods_are_sent_as_their_controllers_would_send_them(plane, hooks):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    mounting = {"name": "main", "image": "a", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    claims = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
    assert "pod-not-created" not in new(ask(plane, [b.stateful_set("rows", spec=claims, containers=[mounting])]))
    assert added_cpu(ask(plane, [b.daemon_set("each"), b.pod("lone")])) == 4 * 800
    hooks.heard.clear()
    ask(plane, [b.obj("v1", "ServiceAccount", "soon"), b.deployment(serviceAccountName="soon")])
    pods = [each["object"] for each in hooks.heard if each["kind"]["kind"] == "Pod"]
    assert {pod["spec"].get("serviceAccountName", "default") for pod in pods} == {"default"}


def test_other_questions_ask_too(plane, hooks):
    given = {"kubeconfig": plane.kubeconfig, "namespace": "meshed", "apply": [b.deployment(cpu="2", replicas=9)]}
    hooks.heard.clear()
    bayplan.fix(bayplan.Inputs(ask_server=True, **given))
    assert any(each["kind"]["kind"] == "Pod" for each in hooks.heard)
    room = [bayplan.capacity(bayplan.Inputs(ask_server=asks, **given), "deploy/idle") for asks in (False, True)]
    assert room[1].more < room[0].more
