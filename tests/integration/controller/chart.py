"""Rendering the chart with real helm, and installing the parts that work without machines."""

import base64
import json
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from conformance.harness import ControlPlane, HarnessError, Json

CHART = Path(__file__).parents[3] / "deploy" / "bayplan"
HOME = "bayplan-system"
WEBHOOK = "MutatingWebhookConfiguration"
_INSTALLED = ("ServiceAccount", "Role", "ClusterRole", "ValidatingAdmissionPolicy")
_CERTIFICATE = """{{- $ca := genCA "ca" 1 }}{{ $leaf := genSignedCert "test" (list "127.0.0.1") nil 1 $ca -}}
{{ dict "ca.crt" $ca.Cert "tls.crt" $leaf.Cert "tls.key" $leaf.Key | toJson }}"""


@dataclass(frozen=True)
class Release:
    name: str
    objects: list[Json]
    kubeconfig: Path  # as its service account

    def one(self, kind: str) -> Json:
        (found,) = (each for each in self.objects if each["kind"] == kind)
        return found

    @property
    def arguments(self) -> list[str]:
        return self.one("Deployment")["spec"]["template"]["spec"]["containers"][0]["args"]


def helm(plane: ControlPlane, *arguments: str) -> str:
    program = shutil.which("helm", path=plane.binaries) or shutil.which("helm")
    if not program:
        raise HarnessError(f"helm is neither in {plane.binaries} nor on the PATH")
    environment = {"HOME": str(plane.folder), "KUBECONFIG": str(plane.kubeconfig)}
    done = subprocess.run([program, *arguments], capture_output=True, text=True, env=environment)
    if done.returncode:
        raise HarnessError(f"helm {arguments[0]}: {done.stderr.strip()}")
    return done.stdout


def render(plane: ControlPlane, name: str, values: str = "", *flags: str) -> list[Json]:
    text = helm(plane, "template", name, str(CHART), "-n", HOME, "--kube-version=1.34.3", f"--set={values}", *flags)
    return list(filter(None, yaml.safe_load_all(text)))


def apply(plane: ControlPlane, objects: list[Json], *flags: str) -> str:
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return plane.kubectl("apply", "--server-side", "--validate=strict", "-f", "-", *flags, stdin=listing)


@cache
def install(plane: ControlPlane, name: str, values: str = "") -> Release:
    """Permissions and policies only. The API server would dial the webhook's Service, so that is never applied."""
    objects = render(plane, name, values)
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}}
    apply(plane, [home, *(each for each in objects if each["kind"].removesuffix("Binding") in _INSTALLED)])
    return Release(name, objects, plane.write_kubeconfig(name, plane.service_account_token(HOME, name)))


@cache
def loopback_certificate(plane: ControlPlane, name: str = "loopback") -> Path:
    """A folder with ca.crt, and with tls.crt and tls.key for 127.0.0.1."""
    folder = plane.folder / f"certificate-{name}"
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: certificate, version: 0.0.0}")
    (folder / "templates" / "files.yaml").write_text(_CERTIFICATE)
    for file, content in yaml.safe_load(helm(plane, "template", str(folder))).items():
        (folder / file).write_text(content)
    return folder


def loopback_webhook(release: Release, port: int, authority: Path) -> Json:
    """The chart's webhook, with 127.0.0.1 in place of its Service."""
    configuration = release.one(WEBHOOK)
    (hook,) = configuration["webhooks"]
    client = {
        "url": f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}",
        "caBundle": base64.b64encode(authority.read_bytes()).decode(),
    }
    return configuration | {"webhooks": [hook | {"clientConfig": client}]}
