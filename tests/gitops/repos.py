"""Small Git repositories, and the objects that go in them."""

import subprocess

import yaml

from bayplan import Inputs, Listener, plan

URL = "https://git.example.com/acme/platform.git"
FINALIZER = "resources-finalizer.argocd.argoproj.io"


class Repo(Listener):
    def __init__(self, root):
        self.root, self.warnings = root, []
        root.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def warn(self, message):
        self.warnings.append(message)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True)

    def write(self, files):
        """A value is text, an object, a list of objects, or None to delete the file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, str):
                path.write_text(content)
            else:
                path.write_text(yaml.safe_dump_all(content if isinstance(content, list) else [content]))

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")

    def inputs(self, *running, folder="prod", base="main", **more):
        return Inputs(cluster=[NODE, *running], repo=self.root / folder, base=base, **more)

    def step(self, *running, **more):
        return plan(self.inputs(*running, **more), listener=self).steps[0]


NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "node-a"},
    "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "50"}, "nodeInfo": {"kubeletVersion": "v1.31.2"}},
}


def running(step):
    return {each.ref.removeprefix("deployment/"): each.running for each in step.workloads if each.running}


def effects(step):
    return {each.object: each.effect for each in step.changes}


def unknowns(step):
    return [each for each in step.findings if each.code == "change-not-simulated"]


def deployment(name, replicas=1, cpu="100m", namespace=None, annotations=None):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    container = {"name": "main", "image": "example.com/app:1", "resources": {"requests": {"cpu": cpu}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def application(name, path=None, *, prune=True, finalizers=(FINALIZER,), source=None, **spec):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd", "finalizers": list(finalizers)},
        "spec": {
            "source": {"repoURL": URL, "targetRevision": "HEAD", "path": path, **(source or {})},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
            "syncPolicy": {"automated": {"prune": prune}},
            **spec,
        },
    }


def application_set(generator, name, path, **spec):
    template = {"metadata": {"name": name}, "spec": application(name, path)["spec"]}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "all", "namespace": "argocd"},
        "spec": {"generators": [generator], "template": template, **spec},
    }


OWN_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def flux(name, path, **spec):
    return {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": "flux-system"},
        "spec": {"path": path, "prune": True, "sourceRef": OWN_SOURCE, **spec},
    }


def config_map(name, namespace="flux-system", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}
