"""Manifests full of what the API server defaults, drops or respells, and small edits of them."""

from collections.abc import Callable
from copy import deepcopy

from conformance.harness import Json
from conformance.objects import ZONE, Dice, workload

_NAME_FIELD = {"fieldRef": {"fieldPath": "metadata.name"}}
_CPU_FIELD = {"resourceFieldRef": {"containerName": "main", "resource": "limits.cpu"}}
_CONTAINER_FIELDS: dict[str, tuple[object, ...]] = {
    "ports": ([{"containerPort": 8080}], [{"containerPort": 53, "protocol": "UDP", "name": "dns", "hostPort": 0}], []),
    "readinessProbe": ({"httpGet": {"port": 8080}}, {"tcpSocket": {"port": "dns"}, "initialDelaySeconds": 0}),
    "livenessProbe": ({"grpc": {"port": 9000}}, {"exec": {"command": ["true"]}, "timeoutSeconds": 5}),
    "startupProbe": ({"httpGet": {"port": 8080, "path": "/up", "httpHeaders": []}, "failureThreshold": 30},),
    "lifecycle": ({"preStop": {"httpGet": {"port": 8080}}}, {"preStop": {"sleep": {"seconds": 5}}}),
    "securityContext": ({}, {"privileged": False, "runAsUser": 0}, {"capabilities": {"drop": ["ALL"], "add": []}}),
    "args": ([], ["--port", "8080", ""], None),
    "envFrom": ([{"configMapRef": {"name": "settings"}}], [{"secretRef": {"name": "keys"}, "prefix": ""}]),
    "imagePullPolicy": ("Always", "IfNotPresent", ""),
    "stdin": (False,),
    "resources": (
        {},
        {"requests": {"cpu": 0.1, "memory": "1024Mi"}},
        {"limits": {"cpu": "1000m", "memory": "0.5Gi"}},
        {"requests": {"cpu": "0.0101", "memory": 128974848}, "limits": {"cpu": 1, "memory": "129e7"}},
        {"requests": {}, "limits": None},
    ),
}
_POD_FIELDS: dict[str, tuple[object, ...]] = {
    "serviceAccountName": ("runner", ""),
    "automountServiceAccountToken": (False,),
    "enableServiceLinks": (True, False),
    "hostPID": (False,),
    "dnsPolicy": ("ClusterFirst", "Default"),
    "terminationGracePeriodSeconds": (10, 30, 60),
    "securityContext": ({}, {"fsGroup": 2000, "runAsNonRoot": False}, None),
    "nodeSelector": ({}, {"pool": "blue"}),
    "imagePullSecrets": ([], [{"name": "registry"}]),
    "affinity": ({}, {"podAntiAffinity": {}}, None),
    "priorityClassName": ("", "system-cluster-critical"),
    "tolerations": ([], [{"key": "spot", "value": "yes"}], [{"operator": "Exists", "effect": ""}]),
    "topologySpreadConstraints": ([{"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],),
    "initContainers": (
        [{"name": "setup", "image": "example.com/setup"}],
        [{"name": "proxy", "image": "example.com/proxy:2", "restartPolicy": "Always", "ports": [{"containerPort": 1}]}],
    ),
}
_VOLUMES: tuple[Json, ...] = (
    {},
    {"emptyDir": {}},
    {"emptyDir": {"medium": "Memory", "sizeLimit": "1024Mi"}},
    {"configMap": {"name": "settings"}},
    {"secret": {"secretName": "keys", "optional": False}},
    {"hostPath": {"path": "/var/log"}},
    {"downwardAPI": {"items": [{"path": "name", **_NAME_FIELD}, {"path": "cpu", **_CPU_FIELD}]}},
    {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}, {"configMap": {"name": "settings"}}]}},
)
_ENV: tuple[Json, ...] = (
    {"name": "EMPTY", "value": ""},
    {"name": "POD", "valueFrom": _NAME_FIELD},
    {"name": "CPUS", "valueFrom": _CPU_FIELD},
    {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "main"}}},
)


def manifest(dice: Dice, namespace: str) -> list[Json]:
    kinds = ("Deployment", "Deployment", "StatefulSet", "DaemonSet")
    return [_workload(dice, kind, f"{kind.lower()}-{index}", namespace) for index, kind in enumerate(kinds)]


def _workload(dice: Dice, kind: str, name: str, namespace: str) -> Json:
    image = dice.choice(("example.com/app:1", "example.com/app:latest", "example.com/app", "example.com:5000/app"))
    env = [{"name": "MODE", "value": "fast"}, *dice.some(_ENV, 3, least=0)]
    container = {"name": "main", "image": image, "env": env} | _some_fields(dice, _CONTAINER_FIELDS)
    volumes = [{"name": f"volume-{index}"} | source for index, source in enumerate(dice.some(_VOLUMES, 4, least=0))]
    container["volumeMounts"] = [{"name": v["name"], "mountPath": f"/{v['name']}", "readOnly": False} for v in volumes]
    pod = {"containers": [container], "volumes": volumes} | _some_fields(dice, _POD_FIELDS)
    if kind == "DaemonSet" and dice.chance(0.5):
        pod["hostNetwork"] = True
    made = workload(kind, name, pod, namespace)
    made["spec"]["template"]["metadata"] |= dice.choice(({}, {"creationTimestamp": None}, {"annotations": {}}))
    if kind != "DaemonSet" and dice.chance(0.7):
        made["spec"]["replicas"] = 2
    return deepcopy(made)


def _some_fields(dice: Dice, options: dict[str, tuple[object, ...]]) -> Json:
    return {field: dice.choice(values) for field, values in options.items() if dice.chance(0.4)}


def _pod(obj: Json) -> Json:
    spec: Json = obj["spec"]["template"]["spec"]
    return spec


def _main(obj: Json) -> Json:
    container: Json = _pod(obj)["containers"][0]
    return container


# Whether an edit rolls the pods is for the real API server to say.
EDITS: dict[str, Callable[[Json], object]] = {
    "unchanged": lambda obj: None,
    "image": lambda obj: _main(obj).update(image="example.com/app:2"),
    "env-value": lambda obj: _main(obj)["env"][0].update(value="slow"),
    "env-removed": lambda obj: _main(obj)["env"].pop(0),
    "pod-annotation": lambda obj: obj["spec"]["template"]["metadata"].update(annotations={"checksum": "1f"}),
    "own-annotation": lambda obj: obj["metadata"].update(annotations={"owner": "shop"}),
    "default-spelled-out": lambda obj: _pod(obj).update(restartPolicy="Always", schedulerName="default-scheduler"),
    "probe-removed": lambda obj: _main(obj).pop("readinessProbe", None),
}


def edited(objects: list[Json], edit: str) -> list[Json]:
    copies = deepcopy(objects)
    for obj in copies:
        EDITS[edit](obj)
    return copies
