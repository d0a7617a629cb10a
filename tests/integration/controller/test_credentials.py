import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bayplan.live import client as client_module
from bayplan.live import kubeconfig
from bayplan.live.client import Client, Resource
from bayplan.live.errors import CredentialError
from bayplan.live.kubeconfig import Server, Target, User, find_target
from bayplan.live.transport import Transport
from tests.builders import nodes
from tests.integration.controller import chart
from tests.integration.controller.process import connect

V1 = "client.authentication.k8s.io/v1"
NODES = Resource.of("Node").path()


@pytest.fixture
def release(plane):
    return chart.install(plane, "bayplan-scale-in", "replicas.enabled=false")


def with_plugin(release, folder, code):
    config = json.loads(release.kubeconfig.read_text())
    config["users"][0]["user"] = {"exec": {"apiVersion": V1, "command": sys.executable, "args": ["-S", "-c", code]}}
    (folder / "config").write_text(json.dumps(config))
    return str(folder / "config")


def token_of(release):
    return find_target(str(release.kubeconfig)).user.token


def test_a_plugin_is_asked_again_when_its_token_is_refused_and_lists_are_paged(world, release, tmp_path, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 2)
    world.api.create_all(nodes(5))
    code = f"""import json, pathlib
flag = pathlib.Path({str(tmp_path / "asked")!r})
print(json.dumps({{"apiVersion": {V1!r}, "status": {{"token": {token_of(release)!r} if flag.exists() else "old"}}}}))
flag.touch()"""
    listing = connect(with_plugin(release, tmp_path, code)).list(NODES, lambda raw: json.loads(bytes(raw)))
    assert [each["metadata"]["name"] for each in listing.items] == ["n1", "n2", "n3", "n4", "n5"]


def test_a_pod_uses_its_service_account_and_takes_up_a_new_token(plane, release, tmp_path, monkeypatch):
    (tmp_path / "ca.crt").write_bytes(plane.authority.read_bytes())
    (tmp_path / "token").write_text("expired")
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    client = connect()
    with pytest.raises(CredentialError, match="does not accept the credentials of the pod's service account"):
        client.get(NODES, dict)
    (tmp_path / "token").write_text(token_of(release))
    assert client.get(NODES, dict)["kind"] == "NodeList"


def test_a_server_that_the_authority_did_not_sign_is_not_trusted(plane):
    server = Server(f"https://127.0.0.1:{plane.port}", str(chart.loopback_certificate(plane) / "ca.crt"))
    with pytest.raises(CredentialError, match="no trusted connection"):
        Client(Transport(Target("c", "default", server, User()))).get(NODES, dict)


def test_a_client_certificate_is_presented(plane):
    class WhoAreYou(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(self.connection.getpeercert()["subject"]).encode())

    authority, *pair = (str(chart.loopback_certificate(plane) / name) for name in ("ca.crt", "tls.crt", "tls.key"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pair)
    tls.load_verify_locations(authority)
    tls.verify_mode = ssl.CERT_REQUIRED
    with HTTPServer(("127.0.0.1", 0), WhoAreYou) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        user = User(client_cert=pair[0], client_key=pair[1])
        target = Target("c", "default", Server(f"https://127.0.0.1:{server.server_port}", authority), user)
        assert Client(Transport(target)).get("/", list) == [[["commonName", "test"]]]


def test_the_controller_says_that_its_plugin_failed(release, tmp_path):
    config = with_plugin(release, tmp_path, "import sys; sys.exit('please sign in')")
    command = [sys.executable, "-m", "bayplan", "controller", f"--kubeconfig={config}", "--listen=127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 2
    assert done.stderr == f"error: the credential plugin {sys.executable} failed with exit status 1: please sign in\n"
