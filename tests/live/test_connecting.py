"""What kubectl accepts in a kubeconfig, from the command line to a server that speaks TLS."""

import base64
import json
import ssl
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner

from bayplan.cli import main
from bayplan.live import client
from tests.builders import node
from tests.live.secured import LOGIN, NAME, Authority, NotSocks, Socks, WithLogin, proxy
from tests.live.stand_in import Handler, StandIn

V1 = "client.authentication.k8s.io/v1"
TOKEN = "t0ps3cret"


class Guarded(Handler):
    def do_GET(self):
        self.server.heard.append(self.headers)
        if self.headers["Authorization"] == self.server.expected or self.connection.getpeercert():
            super().do_GET()
        else:
            self.send_error(401)


class Secured(StandIn):
    def __init__(self, folder):
        super().__init__(folder)
        self.RequestHandlerClass, self.heard, self.expected = Guarded, [], f"Bearer {TOKEN}"
        self.authority = Authority(folder / "ca")
        self.tls = self.authority.server_context()
        self.add(node("n1"))

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True), address

    def configure(self, user=None, cluster=None):
        usual = {"server": f"https://127.0.0.1:{self.server_port}", "certificate-authority": "ca/authority.crt"}
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": usual | (cluster or {})}],
            "users": [{"name": "test", "user": user or {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        return ["snapshot", "--kubeconfig", str(self.kubeconfig)]

    def read(self, user=None, cluster=None):
        result = CliRunner().invoke(main, self.configure(user, cluster), catch_exceptions=False)
        assert "s3cret" not in result.output
        return result

    def is_read(self, user=None, cluster=None):
        result = self.read(user, cluster)
        assert result.exit_code == 0, result.stderr
        return '"n1"' in result.stdout

    def refusal(self, user=None, cluster=None):
        result = self.read(user, cluster)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "pause", lambda *_: 0)
    with Secured(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def printing(text, version=V1):
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-S", "-c", f"print({text!r})"]}}


def encoded(file):
    return base64.b64encode(file.read_bytes()).decode()


@pytest.mark.parametrize(("relay", "prefix"), [(Socks, "socks5://"), (WithLogin, f"http://{LOGIN}@")])
def test_a_proxy_url_is_used_and_the_server_name_holds_through_it(api, relay, prefix):
    api.tls = api.authority.server_context(by_address=False)
    with proxy(relay, api) as between:
        assert api.is_read(cluster={"proxy-url": prefix + between.address, "tls-server-name": NAME})
    assert between.relayed


@pytest.mark.parametrize(
    ("relay", "url", "words"),
    [
        (WithLogin, "http://bob:s3cret@{}", "407 Proxy Authentication Required"),
        (NotSocks, "socks5://{}", "no answer from"),
        (WithLogin, "ftp://ann:s3cret@{}", "the proxy's URL"),
        (WithLogin, "http://ann:s3cret/@{}", "the proxy's URL"),
    ],
)
def test_a_proxy_that_fails_is_reported_without_its_password(api, relay, url, words):
    with proxy(relay, api) as between:
        assert words in api.refusal(cluster={"proxy-url": url.format(between.address)})


@pytest.mark.parametrize(("exempt", "used"), [("other.test", True), ("127.0.0.0/8", False)])
def test_the_proxy_of_the_environment(api, monkeypatch, exempt, used):
    with proxy(WithLogin, api) as between:
        monkeypatch.setenv("https_proxy", f"http://{LOGIN}@{between.address}")
        monkeypatch.setenv("no_proxy", exempt)
        assert api.is_read()
    assert bool(between.relayed) == used


def test_an_authority_without_key_usage_is_trusted_where_python_is_strict(api, monkeypatch):
    create = ssl.create_default_context

    def as_in_python_3_13(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    assert api.is_read()


def test_the_chain_and_the_name_are_verified(api, tmp_path):
    for cluster in (
        {"certificate-authority": str(Authority(tmp_path / "other").file)},
        {"certificate-authority": None},
        {"tls-server-name": "other.test"},
    ):
        assert "no trusted connection" in api.refusal(cluster=cluster)
    assert not api.heard


@pytest.mark.parametrize("authority", [None, "other/authority.crt"])
def test_skipping_verification_is_said_once(api, tmp_path, authority):
    Authority(tmp_path / "other")
    arguments = api.configure(cluster={"insecure-skip-tls-verify": True, "certificate-authority": authority})
    command = [sys.executable, "-m", "bayplan", "plan", *arguments[1:]]
    done = subprocess.run(command, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line.startswith("warning: "), "insecure-skip-tls-verify" in line) == (0, True, True)


@pytest.mark.parametrize("version", [V1, f"{V1}beta1"])
def test_a_plugin_may_print_yaml(api, version):
    text = f"apiVersion: {version}\nstatus:\n  token: {TOKEN}\n  expirationTimestamp: 2999-01-01T00:00:00Z"
    assert api.is_read(printing(text, version))


def test_a_plugin_may_print_json_with_tabs(api):
    assert api.is_read(printing(json.dumps({"apiVersion": V1, "status": {"token": TOKEN}}, indent="\t")))


def test_what_a_plugin_printed_is_not_quoted(api):
    assert "did not print an ExecCredential" in api.refusal(printing(f"status:\n  token: {TOKEN}: ["))


def test_client_certificates_in_every_form(api, tmp_path):
    certificate, key = api.authority.issue("ann")
    (tmp_path / "both.pem").write_text(certificate.read_text() + key.read_text())
    issued = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    assert api.is_read({"client-certificate": "ca/ann.crt", "client-key": "ca/ann.key"})
    assert api.is_read({"client-certificate": "both.pem"})
    assert api.is_read({"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)})
    assert api.is_read(printing(json.dumps({"apiVersion": V1, "status": issued})))


def test_an_embedded_authority_wins_over_a_file(api):
    cluster = {"certificate-authority": "absent", "certificate-authority-data": encoded(api.authority.file)}
    assert api.is_read(cluster=cluster)


def test_tokens_and_passwords_in_every_form(api, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    assert api.is_read({"tokenFile": "token"})
    assert api.is_read({"token": "", "auth-provider": {"name": "oidc", "config": {"id-token": TOKEN}}})
    api.expected = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
    assert api.is_read({"token": "", "username": "ann", "password": "s3cret"})


def test_impersonation(api):
    assert api.is_read({"token": TOKEN, "as": "zoë", "as-groups": ["a", "b"]})
    assert api.heard[0]["Impersonate-User"].encode("latin-1").decode() == "zoë"
    assert api.heard[0].get_all("Impersonate-Group") == ["a", "b"]


@pytest.mark.parametrize(
    ("user", "cluster", "words"),
    [
        ({"token": f"{TOKEN}\nmore"}, None, "cannot be sent in a header"),
        ({"token": "s3cret"}, None, "does not accept the credentials"),
        ({"client-certificate-data": "s3cret", "client-key-data": "s3cret"}, None, "cannot be used"),
        ({"client-certificate-data": "AAAA"}, None, "cannot be used"),
        (None, {"certificate-authority": "absent.crt"}, "absent.crt"),
        (None, {"server": "https://127.0.0.1:port"}, "is not a URL"),
    ],
)
def test_bad_settings_are_explained(api, user, cluster, words):
    assert words in api.refusal(user, cluster)


def test_opening_a_snapshot_loads_no_client(api, tmp_path):
    (tmp_path / "saved.json").write_text(api.read().stdout)
    code = "import sys, bayplan; bayplan.plan(bayplan.Inputs(cluster=['saved.json'])); print('httpx2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"
