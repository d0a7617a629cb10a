"""Small valid objects, changed by a line of flow YAML."""

import yaml

from bayplan.inputs import documents


def flow(text):
    return yaml.safe_load(f"{{{text}}}")


def overlaid(base, changes):
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and value and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if nested else value
    return merged


def obj(api_version, kind, text=""):
    return overlaid({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}}, flow(text))


def template(pod="", container="", metadata=""):
    spec = {"containers": [{"name": "main", "image": "app:1"} | flow(container)]} | flow(pod)
    return {"metadata": overlaid({"labels": {"app": "web"}}, flow(metadata)), "spec": spec}


def workload(spec="", pod="", container="", metadata="", kind="Deployment"):
    base = {"selector": {"matchLabels": {"app": "web"}}, "template": template(pod, container, metadata)}
    return obj("apps/v1", kind) | {"spec": overlaid(base, flow(spec))}


def job(spec="", pod="restartPolicy: Never", container=""):
    return obj("batch/v1", "Job") | {"spec": {"template": template(pod, container)} | flow(spec)}


def pod(spec="", container="", metadata=""):
    return overlaid(obj("v1", "Pod"), template(spec, container, metadata))


def claim(spec=""):
    base = obj(
        "v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}"
    )
    return overlaid(base, {"spec": flow(spec)}) if spec else base


def document(data):
    (found,) = documents([data])
    return found
