"""A GitOps repository in which one application has changed."""

import subprocess
from pathlib import Path

import yaml

from benchmarks import workload
from benchmarks.workload import Json

_URL = "https://git.example.com/acme/platform.git"


def write(root: Path, applications: int) -> list[Json]:
    """Argo CD Applications, each with a Kustomize base and overlay. Returns the Deployments of the commit."""
    deployments = [workload.deployment(f"app-{number}", 2, {"cpu": "100m"}) for number in range(applications)]
    _save(root / "clusters/prod/root.yaml", _application("root", "clusters/prod"))
    for deployment in deployments:
        name = deployment["metadata"]["name"]
        _save(root / f"clusters/prod/{name}.yaml", _application(name, f"apps/{name}/prod"))
        _save(root / f"apps/{name}/base/deployment.yaml", deployment)
        _save(root / f"apps/{name}/base/kustomization.yaml", {"resources": ["deployment.yaml"]})
        _save(root / f"apps/{name}/prod/kustomization.yaml", {"resources": ["../base"]})
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=Start"]):
        subprocess.run(["git", *identity, *command], cwd=root, check=True)
    scaled = {"resources": ["../base"], "replicas": [{"name": "app-0", "count": 5}]}
    _save(root / "apps/app-0/prod/kustomization.yaml", scaled)
    return deployments


def _application(name: str, path: str) -> Json:
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "source": {"repoURL": _URL, "targetRevision": "HEAD", "path": path},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
            "syncPolicy": {"automated": {"prune": True}},
        },
    }


def _save(path: Path, content: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(content))
