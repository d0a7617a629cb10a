"""Finding the Kubernetes binaries, or installing them."""

import os
import shutil
import subprocess
from pathlib import Path

from conformance.harness.waiting import HarnessError

VERSION = "1.34.3"
VARIABLE = "BAYPLAN_K8S_BIN"
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
PROGRAMS = (*CONTROL_PLANE, "kubectl", "helm", "kustomize", "kyverno")
PREFIX = Path(__file__).parents[2] / ".tools" / f"kubernetes-{VERSION}"


def find_binaries() -> Path:
    """The folder that holds all of PROGRAMS."""
    given = os.environ.get(VARIABLE)
    folder = Path(given).resolve() if given else PREFIX / "bin"
    if not given and _missing(folder):
        _install()
    if missing := _missing(folder):
        raise HarnessError(f"{folder} lacks {', '.join(missing)}; set {VARIABLE} to a folder of Kubernetes {VERSION}")
    return folder


def _missing(folder: Path) -> list[str]:
    return [name for name in PROGRAMS if not os.access(folder / name, os.X_OK)]


def _install() -> None:
    micromamba = shutil.which("micromamba")
    if not micromamba:
        raise HarnessError(f"no Kubernetes binaries: install micromamba, or set {VARIABLE} to a folder that has them")
    command = [micromamba, "create", "--yes", "--quiet", "--prefix", str(PREFIX), "--channel", "conda-forge"]
    packages = ["etcd", f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}"]
    packages += ["kubernetes-helm", "kustomize", "kyverno-cli"]
    done = subprocess.run([*command, *packages], capture_output=True, text=True)
    if done.returncode:
        raise HarnessError(f"micromamba could not install Kubernetes {VERSION}:\n{done.stderr[-2000:]}")
