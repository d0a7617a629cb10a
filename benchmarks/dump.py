"""A dump of the benchmark's cluster, with the bulk that real objects carry, as `kubectl get -o json` prints it."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

import msgspec

from benchmarks import workload
from benchmarks.workload import Json

_TIME = "2026-01-05T09:00:00Z"
_HASH = "7d9c6b5f48"
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")


def write(path: Path, nodes: int, pods: int) -> None:
    with path.open("wb") as file:
        file.write(b'{\n    "apiVersion": "v1",\n    "items": [\n')
        for number, item in enumerate(_objects(nodes, pods)):
            text = msgspec.json.format(msgspec.json.encode(item), indent=4)
            if number:
                file.write(b",\n")
            file.write(b"        " + text.replace(b"\n", b"\n        "))
        file.write(b'\n    ],\n    "kind": "List",\n    "metadata": {"resourceVersion": ""}\n}\n')


def _objects(node_count: int, pods: int) -> Iterator[Json]:
    rng, nodes = Random(0), workload.nodes(node_count)
    for node in nodes:
        images = [{"names": [f"example.com/base-{n}:1"], "sizeBytes": 10**8} for n in rng.sample(range(200), 20)]
        yield node | {"metadata": _stored(node["metadata"], rng), "status": node["status"] | {"images": images}}
    homes = cycle([node["metadata"]["name"] for node in nodes if not node["spec"]["taints"]])
    for deployment in workload.deployments(pods):
        yield from _family(deployment, homes, rng)


def _family(deployment: Json, homes: Iterator[str], rng: Random) -> Iterator[Json]:
    name, spec = deployment["metadata"]["name"], deployment["spec"]
    container = spec["template"]["spec"]["containers"][0]
    container["env"] = [{"name": f"SETTING_{n}", "value": f"value-{n}-of-{name}"} for n in range(8)]
    container["ports"] = [{"containerPort": 8080, "name": "http", "protocol": "TCP"}]
    container["readinessProbe"] = {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    labels = {"app": name, "pod-template-hash": _HASH}
    status = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), spec["replicas"])
    yield deployment | {"metadata": _stored(deployment["metadata"], rng), "status": status}
    metadata: Json = {"name": f"{name}-{_HASH}", "namespace": workload.NAMESPACE, "labels": labels}
    template = spec["template"] | {"metadata": {"labels": labels}}
    yield {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": _stored(metadata | _owned("Deployment", name), rng),
        "spec": spec | {"selector": {"matchLabels": labels}, "template": template},
    }
    for number in range(spec["replicas"]):
        own = metadata | {"name": f"{metadata['name']}-{number:05}"} | _owned("ReplicaSet", metadata["name"])
        yield _pod(_stored(own, rng), template["spec"], next(homes), rng)


def _pod(metadata: Json, spec: Json, node: str, rng: Random) -> Json:
    token, address = f"kube-api-access-{rng.getrandbits(20):05x}", f"10.{rng.randrange(256)}.{rng.randrange(256)}.7"
    mounts = [{"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}]
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    tolerations = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("not-ready", "unreachable")
    ]
    container = spec["containers"][0] | {"volumeMounts": mounts, "imagePullPolicy": "IfNotPresent"}
    running = {
        "name": "main",
        "containerID": f"containerd://{rng.getrandbits(256):064x}",
        "image": container["image"],
        "imageID": f"example.com/app@sha256:{rng.getrandbits(256):064x}",
        "ready": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": _TIME}},
        "volumeMounts": mounts,
    }
    volumes = [{"name": token, "projected": {"defaultMode": 420, "sources": sources}}]
    added = {"containers": [container], "nodeName": node, "priority": 0, "tolerations": tolerations, "volumes": volumes}
    conditions = [
        {"type": t, "status": "True", "lastProbeTime": None, "lastTransitionTime": _TIME} for t in _CONDITIONS
    ]
    status = {"phase": "Running", "conditions": conditions, "containerStatuses": [running], "startTime": _TIME}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec
        | added
        | {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "serviceAccountName": "default"},
        "status": status | {"podIP": address, "podIPs": [{"ip": address}], "qosClass": "Burstable"},
    }


def _stored(metadata: Json, rng: Random) -> Json:
    return metadata | {"uid": f"{rng.getrandbits(128):032x}", "creationTimestamp": _TIME, "resourceVersion": "4711"}


def _owned(kind: str, name: str) -> Json:
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}]}
