"""Running a credential plugin, such as `aws eks get-token`.

lightkube's own runner knows neither the v1 protocol, nor expiry, nor certificates.
"""

import base64
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import msgspec
import yaml

from bayplan.kube.meta import Json, Model
from bayplan.live.errors import CredentialError
from bayplan.live.kubeconfig import Plugin, Server

TIMEOUT_SECONDS = 60.0  # with nobody at a terminal; a person signing in may take as long as they like
_EXTENSION = "client.authentication.k8s.io/exec"


class Credential(Model, frozen=True):
    token: str = ""
    client_certificate_data: str = ""  # PEM
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Answer(Model, frozen=True):
    api_version: str = ""
    status: Credential = Credential()


def run_plugin(plugin: Plugin, server: Server, timeout: float = TIMEOUT_SECONDS) -> Credential:
    def failure(cause: str) -> CredentialError:
        return CredentialError(f"the credential plugin {plugin.command} {cause}".rstrip())

    interactive = plugin.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if plugin.interactive_mode == "Always" and not interactive:
        raise failure("needs a terminal, and there is none")
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _described(server)
    request = msgspec.json.encode({"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": spec}).decode()
    try:
        done = subprocess.run(
            [plugin.command, *(plugin.args or ())],
            env={**os.environ, **{each.name: each.value for each in plugin.env or ()}, "KUBERNETES_EXEC_INFO": request},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            timeout=None if interactive else timeout,
        )
    except subprocess.TimeoutExpired:
        raise failure(f"gave no answer in {timeout:g} s") from None
    except OSError as error:
        raise failure(f"could not be run: {error.strerror}\n{plugin.installHint or ''}") from None
    if done.returncode:
        said = (done.stderr or b"").decode(errors="replace").strip()[-1000:]
        raise failure(f"failed with exit status {done.returncode}" + (f": {said}" if said else ""))
    try:
        answer = _decoded(done.stdout)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise failure(f"did not print an ExecCredential: {error}") from None
    except (yaml.YAMLError, ValueError):  # the text of these quotes the token
        raise failure("did not print an ExecCredential in JSON or YAML") from None
    if answer.api_version != plugin.apiVersion:
        raise failure(f"answered with {answer.api_version or 'no apiVersion'}, not {plugin.apiVersion}")
    if not (answer.status.token or (answer.status.client_certificate_data and answer.status.client_key_data)):
        raise failure("printed neither a token nor a certificate with its key")
    return answer.status


def _decoded(output: bytes) -> _Answer:
    if output.lstrip().startswith(b"{"):  # JSON may be indented with tabs, which YAML forbids
        return msgspec.json.decode(output, type=_Answer)
    return msgspec.convert(yaml.safe_load(output), _Answer)


def _described(server: Server) -> Json:
    described: Json = msgspec.to_builtins(msgspec.structs.replace(server, extensions=(), certificate_auth=None))
    if server.certificate_auth:
        described["certificate-authority-data"] = base64.b64encode(Path(server.certificate_auth).read_bytes()).decode()
    own = [each.get("extension") for each in server.extensions if each.get("name") == _EXTENSION]
    return described | ({"config": own[0]} if own else {})
