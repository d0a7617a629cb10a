"""Running a credential plugin, such as `aws eks get-token`.

The official client only logs a plugin's failure and goes on without credentials, so the user would see a 401.
"""

import base64
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import msgspec

from bayplan.kube.meta import Json, Model
from bayplan.live.errors import CredentialError
from bayplan.live.kubeconfig import Plugin, Server

PATIENCE_SECONDS = 60.0  # with nobody at a terminal; a person signing in may take as long as they like
_EXTENSION = "client.authentication.k8s.io/exec"


class Credential(Model, frozen=True):
    token: str = ""
    client_certificate_data: str = ""  # PEM
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Answer(Model, frozen=True):
    api_version: str = ""
    status: Credential = Credential()


def run_plugin(plugin: Plugin, server: Server, patience: float = PATIENCE_SECONDS) -> Credential:
    def failure(cause: str) -> CredentialError:
        return CredentialError(f"the credential plugin {plugin.command} {cause}".rstrip())

    interactive = plugin.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if plugin.interactive_mode == "Always" and not interactive:
        raise failure("needs a terminal, and there is none")
    spec: Json = {"interactive": interactive} | ({"cluster": _described(server)} if plugin.provide_cluster_info else {})
    request = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).decode()
    try:
        done = subprocess.run(
            [plugin.command, *plugin.args],
            env={**os.environ, **{each.name: each.value for each in plugin.env}, "KUBERNETES_EXEC_INFO": request},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            timeout=None if interactive else patience,
        )
    except subprocess.TimeoutExpired:
        raise failure(f"gave no answer in {patience:g} s") from None
    except OSError as error:
        raise failure(f"could not be run: {error.strerror}\n{plugin.install_hint}") from None
    if done.returncode:
        said = (done.stderr or b"").decode(errors="replace").strip()[-1000:]
        raise failure(f"failed with exit status {done.returncode}" + (f": {said}" if said else ""))
    try:
        answer = msgspec.json.decode(done.stdout, type=_Answer)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise failure(f"did not print an ExecCredential: {error}") from None
    if answer.api_version != plugin.api_version:
        raise failure(f"answered with {answer.api_version or 'no apiVersion'}, not {plugin.api_version}")
    if not (answer.status.token or (answer.status.client_certificate_data and answer.status.client_key_data)):
        raise failure("printed neither a token nor a certificate with its key")
    return answer.status


def _described(server: Server) -> Json:
    described: Json = msgspec.to_builtins(msgspec.structs.replace(server, extensions=(), certificate_authority=""))
    if server.certificate_authority and not server.certificate_authority_data:
        authority = Path(server.certificate_authority).read_bytes()
        described["certificate-authority-data"] = base64.b64encode(authority).decode()
    own = [each.get("extension") for each in server.extensions if each.get("name") == _EXTENSION]
    return described | ({"config": own[0]} if own else {})
