import json
import os
import socket
import sys

import pytest

from bayplan.live import client
from conformance.harness import wait_for
from tests.integration.controller.chart import loopback_certificate
from tests.integration.reading import shop
from tests.integration.reading.conftest import bayplan

V1 = "client.authentication.k8s.io/v1"


@pytest.fixture
def variant(kubeconfig, tmp_path):
    def variant(user=None, cluster=None, context=None):
        config = json.loads(kubeconfig.read_text())
        config["users"][0]["user"] = user or config["users"][0]["user"]
        config["clusters"][0]["cluster"] |= cluster or {}
        config["contexts"][0]["context"] |= context or {}
        (tmp_path / "config").write_text(json.dumps(config))
        return tmp_path / "config"

    return variant


@pytest.fixture(scope="module")
def usual(kubeconfig):
    return bayplan("plan", "--kubeconfig", kubeconfig).stdout


def plugin(code):
    return {"exec": {"apiVersion": V1, "command": sys.executable, "args": ["-S", "-c", code]}}


def test_it_only_reads_is_never_refused_and_pages(plane, usual, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    assert bayplan("plan", "--kubeconfig", plane.reader("paging")).stdout == usual

    def heard():
        requests = [each for each in plane.requests() if each["user"]["username"].endswith(":paging")]
        return any("dns-autoscaler" in each["requestURI"] for each in requests) and requests

    requests = wait_for("the audit log", heard)
    asked = {(each["verb"], each["objectRef"]["resource"]) for each in requests if "objectRef" in each}
    assert {each["verb"] for each in requests} == {"get", "list"}
    assert {each for each in asked if each[1] in ("secrets", "configmaps")} == {("get", "configmaps")}
    assert {each["responseStatus"]["code"] for each in requests} == {200, 404}  # no cluster-autoscaler runs
    assert all("limit=2" in each["requestURI"] for each in requests if each["verb"] == "list")
    assert sum(each["requestURI"].startswith("/api/v1/pods?") for each in requests) == 7


def test_forbidden_budgets_make_a_drain_incomplete_also_from_a_snapshot(plane, tmp_path):
    config, out = plane.reader("no-budgets", without="poddisruptionbudgets"), tmp_path / "saved.json"
    saved = bayplan("snapshot", "--kubeconfig", config, "--out", out)
    assert (saved.exit_code, "poddisruptionbudgets" in saved.stderr) == (0, True)
    for cluster in (("--kubeconfig", config), ("-c", out)):
        drained = bayplan("plan", *cluster, "--drain", "n1", "-o", "json")
        plan = json.loads(drained.stdout)
        errors = [each["code"] for each in plan["steps"][0]["findings"] if each["new"] and each["severity"] == "error"]
        assert (drained.exit_code, errors) == (1, ["plan-incomplete"])
        assert "poddisruptionbudgets" in [gap["object"] for gap in plan["notModelled"]]
        assert bayplan("plan", *cluster, "--scale", "deploy/shop/web=4").exit_code == 0


def test_an_exec_plugin(kubeconfig, variant, usual):
    answer = {"apiVersion": V1, "status": json.loads(kubeconfig.read_text())["users"][0]["user"]}
    assert bayplan("plan", "--kubeconfig", variant(plugin(f"print({json.dumps(answer)!r})"))).stdout == usual


def test_a_client_certificate(plane, variant, usual):
    folder = loopback_certificate(plane)
    user = {"client-certificate": str(folder / "tls.crt"), "client-key": str(folder / "tls.key")}
    assert bayplan("plan", "--kubeconfig", variant(user)).stdout == usual


def test_a_list_of_kubeconfigs_and_the_namespace_of_a_context(kubeconfig, tmp_path):
    context = {"cluster": "loopback", "user": "bayplan-reader", "namespace": shop.NAMESPACE}
    (tmp_path / "first").write_text(json.dumps({"contexts": [{"name": "shop", "context": context}]}))
    env = {"KUBECONFIG": os.pathsep.join(map(str, (tmp_path / "first", tmp_path / "absent", kubeconfig)))}
    assert bayplan("plan", "--context", "shop", "--scale", "deploy/web=4", env=env).exit_code == 0
    assert "deployment/default/web is not" in bayplan("plan", "--live", "--scale", "deploy/web=4", env=env).stderr
    assert json.loads(bayplan("snapshot", env=env).stdout)["kind"] == "List"


@pytest.mark.parametrize("command", ["plan", "snapshot"])
def test_each_failure_to_connect_is_named(variant, monkeypatch, command):
    monkeypatch.setattr(client, "pause", lambda *_: 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for changes, words in (
            ({"user": plugin("raise SystemExit('sign in')")}, "credential plugin"),
            ({"user": {"token": "expired"}}, "does not accept the credentials of context loopback"),
            ({"cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}, "no answer from"),
        ):
            result = bayplan(command, "--kubeconfig", variant(**changes))
            assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True), result.stderr


def test_a_user_with_no_role_is_told_so(plane):
    result = bayplan("plan", "--kubeconfig", plane.write_kubeconfig("guest", plane.tokens["guest"]))
    assert (result.exit_code, 'User "guest" cannot list' in result.stderr) == (2, True)
