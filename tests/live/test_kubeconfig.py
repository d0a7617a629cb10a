import json
import math
import os
import sys

import pytest

from bayplan import InputError
from bayplan.live import kubeconfig
from bayplan.live.errors import CredentialError
from bayplan.live.exec_plugin import run_plugin
from bayplan.live.kubeconfig import Plugin, Server, Target, User, Variable, find_target
from bayplan.live.transport import Transport, current_user

V1 = "client.authentication.k8s.io/v1"
SERVER = Server("https://127.0.0.1:1")  # never contacted


def write(path, current="", **sections):
    config = {f"{key}s": [{"name": n, key: body} for n, body in named.items()] for key, named in sections.items()}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config | {"current-context": current}))
    return str(path)


def whole(path, name, port=1):
    cluster = {"server": f"https://127.0.0.1:{port}"}
    return write(path, name, cluster={name: cluster}, context={name: {"cluster": name, "namespace": f"{name}-space"}})


@pytest.fixture(autouse=True)
def nowhere(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)


def listed(*files):
    return os.pathsep.join(map(str, files))


def plugin(code, **more):
    return Plugin(V1, sys.executable, args=["-S", "-c", code], interactive_mode="Never", **more)


def printing(status, version=V1):
    return plugin(f"print({json.dumps({'apiVersion': version, 'status': status})!r})")


def test_the_first_file_wins_and_missing_or_empty_ones_are_skipped(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    files = [whole(tmp_path / "1", "a", 1), whole(tmp_path / "2", "a", 2), whole(tmp_path / "3", "b", 3)]
    monkeypatch.setenv("KUBECONFIG", listed(tmp_path / "missing", tmp_path / "empty", *files))
    assert find_target().server.server.endswith(":1")
    assert find_target(context="b").namespace == "b-space"
    assert find_target(files[1]).server.server.endswith(":2")


def test_the_default_file_is_in_the_home_folder(tmp_path):
    whole(tmp_path / ".kube" / "config", "home")
    assert find_target().context == "home"


def test_paths_start_from_the_file_that_holds_them(tmp_path, monkeypatch):
    cluster = {"server": SERVER.server, "certificate-authority": "ca.crt"}
    user = {
        "client-key": "me.key",
        "exec": {"command": "./login", "apiVersion": V1, "args": None, "env": [{"name": "EMPTY"}]},
    }
    first = write(tmp_path / "a" / "config", "x", cluster={"c": cluster}, context={"x": {"cluster": "c", "user": "u"}})
    monkeypatch.setenv("KUBECONFIG", listed(first, write(tmp_path / "b" / "config", user={"u": user})))
    target = find_target()
    assert target.server.certificate_auth == str(tmp_path / "a" / "ca.crt")
    assert (target.user.client_key, target.user.exec.command) == (f"{tmp_path}/b/me.key", f"{tmp_path}/b/login")


def test_a_pod_uses_its_service_account_and_rereads_the_token(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("first\n")
    (tmp_path / "namespace").write_text("ops")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    target = find_target()
    assert (target.server.server, target.namespace) == ("https://[::1]:1", "ops")
    user, good_until = current_user(target)
    assert (user.token, good_until < math.inf) == ("first", True)
    with pytest.raises(InputError, match="no kubeconfig at"):
        find_target(context="named")


@pytest.mark.parametrize(
    ("text", "context", "words"),
    [
        (None, None, "cannot read this kubeconfig: No such file"),
        ("users:\n- token: secret: [", None, "config:2: not a kubeconfig: mapping values are not allowed[a-z ]*$"),
        ("clusters: 3", None, "not a kubeconfig: Expected `array`"),
        ("contexts: [{name: a}]", None, r"no current context.*there are: a"),
        ("contexts: [{name: a}]", "b", r"no context named b \(there are: a\)"),
        ("contexts: [{name: a, context: {cluster: c}}]", "a", "cluster 'c', for which no server is given"),
    ],
)
def test_a_bad_kubeconfig_is_explained(tmp_path, text, context, words):
    if text:
        (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match=words):
        find_target(str(tmp_path / "config"), context)


def test_a_plugin_gets_its_environment_and_the_cluster():
    code = """import json, os
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(info | {"status": {"token": os.environ["WHO"] + info["spec"]["cluster"]["server"]}}))"""
    issued = run_plugin(plugin(code, env=[Variable("WHO", "me@")], provide_cluster_info=True), SERVER)
    assert issued.token == f"me@{SERVER.server}"


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        (plugin("import sys; sys.exit('SSO session expired')"), "failed with exit status 1: SSO session expired"),
        (Plugin(V1, "/nonexistent/login", installHint="Install it."), "could not be run: No such .*\nInstall it."),
        (plugin("print('hello')"), "did not print an ExecCredential"),
        (printing({}), "neither a token nor a certificate"),
        (printing({"token": "t"}, f"{V1}alpha1"), "answered with .*v1alpha1"),
    ],
)
def test_a_failed_plugin_is_reported_as_such(failing, words):
    with pytest.raises(CredentialError, match=f"the credential plugin .* {words}"):
        Transport(Target("c", "default", SERVER, User(exec=failing))).session()


def test_a_plugin_that_hangs_is_given_up_on():
    with pytest.raises(CredentialError, match="gave no answer"):
        run_plugin(plugin("import time; time.sleep(60)"), SERVER, timeout=0.05)


@pytest.mark.parametrize(("expiry", "runs"), [("2001-01-01T00:00:00Z", 2), ("2999-01-01T00:00:00Z", 1)])
def test_a_plugin_is_run_again_only_once_its_token_expires(tmp_path, expiry, runs):
    code = f"open({str(tmp_path / 'runs')!r}, 'a').write('x');"
    code += printing({"token": "t", "expirationTimestamp": expiry}).args[-1]
    transport = Transport(Target("c", "default", SERVER, User(exec=plugin(code))))
    transport.session()
    assert transport.session().user.token == "t"
    assert len((tmp_path / "runs").read_text()) == runs
