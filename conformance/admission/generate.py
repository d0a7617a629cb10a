"""A namespace with random admission rules, and requests to try in it."""

from copy import deepcopy

from conformance.harness import Json
from conformance.objects import Dice, make, present, workload

_ENFORCE = "pod-security.kubernetes.io/enforce"
_VERSIONS = ("latest", "v1.34", "v1.33", "v1.30", "v1.28", "v1.24", "v1.22", "v1.18", "v1.7")
_COMPLIANT = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
_INHERITED = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
_EITHER_CONTEXT = (
    {"runAsNonRoot": False},
    {"runAsUser": 0},
    {"runAsUser": 1000},
    {"seccompProfile": {"type": "Unconfined"}},
    {"seccompProfile": {"type": "Localhost", "localhostProfile": "own.json"}},
    {"appArmorProfile": {"type": "Unconfined"}},
    {"appArmorProfile": {"type": "RuntimeDefault"}},
    {"seLinuxOptions": {"user": "root"}},
    {"seLinuxOptions": {"type": "spc_t"}},
    {"seLinuxOptions": {"type": "container_engine_t", "level": "s0"}},
)
_CONTAINER_CONTEXT = (
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"allowPrivilegeEscalation": None},
    {"capabilities": {"drop": ["NET_RAW"]}},
    {"readOnlyRootFilesystem": True},
    *({"capabilities": {"drop": ["ALL"], "add": [name]}} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_RAW")),
)
_SYSCTLS = ("kernel.shm_rmid_forced", "kernel.msgmax", "net.ipv4.tcp_rmem", "net.ipv4.tcp_fin_timeout")
_POD_CONTEXT = tuple({"sysctls": [{"name": name, "value": "1"}]} for name in _SYSCTLS)
_CONTAINER_FIELDS = (
    {"ports": [{"containerPort": 80}]},
    {"ports": [{"containerPort": 80, "hostPort": 80}]},
    {"readinessProbe": {"httpGet": {"port": 80}}},
    {"livenessProbe": {"tcpSocket": {"port": 80, "host": "127.0.0.1"}}},
    {"lifecycle": {"preStop": {"httpGet": {"port": 80, "host": "127.0.0.1"}}}},
    {"env": [{"name": "MODE", "value": "debug"}]},
)
_VOLUMES = (
    {"hostPath": {"path": "/var"}},
    {"emptyDir": {}},
    {"nfs": {"server": "127.0.0.1", "path": "/"}},
    {"configMap": {"name": "limits"}},
    {},
)
_POD_FIELDS = (
    {"hostNetwork": True},
    {"hostNetwork": False},
    {"hostPID": True},
    {"hostIPC": True},
    {"serviceAccountName": "runner"},
    {"serviceAccountName": "nobody"},
    {"serviceAccount": "nobody", "automountServiceAccountToken": False},
    {"automountServiceAccountToken": False},
    {"priorityClassName": "high"},
    {"priorityClassName": "gone"},
    {"runtimeClassName": "gone"},
    {"nodeSelector": {"pool": "blue"}},
    *({"volumes": [{"name": "data"} | source]} for source in _VOLUMES),
)
_RESOURCES = (
    {},
    {"requests": {"cpu": "100m", "memory": "64Mi"}},
    {"limits": {"cpu": 1, "memory": "1Gi"}},
    {"requests": {"cpu": "0.5", "memory": "1Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}},
)
_QUOTAS = (
    {"hard": {"requests.cpu": "600m"}},
    {"hard": {"pods": "0"}, "scopes": ["BestEffort"]},
    {"hard": {"limits.memory": "1Gi"}, "scopes": ["NotBestEffort", "NotTerminating"]},
    *(
        {"hard": {"pods": "0"}, "scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass"} | each]}}
        for each in ({"operator": "In", "values": ["high"]}, {"operator": "Exists"})
    ),
    {"hard": {"requests.storage": "10Gi"}},
    {"hard": {"fast.storageclass.storage.k8s.io/requests.storage": "1Gi"}},
    {"hard": {"fast.storageclass.storage.k8s.io/persistentvolumeclaims": "0", "count/deployments.apps": "0"}},
)
# POD is the spec of the pod, or of the template.
_EXPRESSIONS = (
    "POD.containers.all(c, !c.image.endsWith(':latest'))",
    "variables.all.all(c, c.image.split('/')[0] in params.data.registries.split(','))",
    "POD.containers.all(c, c.image.matches('^[a-z.]+/.+:[0-9]+$') || c.name != 'main')",
    "POD.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)",
    "POD.containers.all(c, quantity(c.resources.requests.cpu).isLessThan(quantity('700m')))",
    "variables.all.all(c, quantity(c.resources.?limits.memory.orValue('0')).compareTo(quantity('1Gi')) <= 0)",
    "POD.containers.exists(c, c.imagePullPolicy == 'IfNotPresent')",
    "POD.containers.exists_one(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false)",
    "POD.containers.all(c, !has(c.securityContext.privileged))",
    "POD.containers.filter(c, has(c.ports)).all(c, c.ports.all(p, p.protocol == 'TCP' && !has(p.hostPort)))",
    "POD.containers.all(c, !has(c.readinessProbe) || c.readinessProbe.periodSeconds < 10)",
    "POD.containers.map(c, c.name).join('+').lowerAscii() == 'main'",
    "!has(POD.hostNetwork)",
    "POD.hostNetwork == false || size(POD.containers) == 1",
    "!has(POD.volumes) || POD.volumes.all(v, has(v.emptyDir) || has(v.projected))",
    "POD.?serviceAccountName.orValue('') != 'default'",
    "POD.securityContext.?runAsNonRoot.hasValue() && POD.restartPolicy == 'Always'",
    "!has(POD.tolerations) || POD.tolerations.all(t, t.key.startsWith('node.kubernetes.io/'))",
    "has(POD.priorityClassName) ? POD.priorityClassName == 'high' : POD.terminationGracePeriodSeconds <= 30.5",
    "has(object.metadata.labels) && 'team' in object.metadata.labels",
    "object.metadata.labels['team'] == namespaceObject.metadata.labels.team",
    "object.metadata.?labels[?'team'].orValue('none') != 'red'",
    "object.spec != null && oldObject == null && request.operation == 'CREATE' && request.namespace != ''",
    "object.spec.replicas <= int(params.data.replicas)",
    "object.kind != 'Deployment' || object.spec.strategy.rollingUpdate.maxSurge == '25%' && object.spec.replicas > 1",
)
_CONDITIONS = (
    "object.metadata.name.endsWith('1')",
    "object.metadata.labels.team == 'blue'",
    "size(POD.containers) < 2",
)
_SELECTORS = (
    {"matchLabels": {"team": "blue"}},
    {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]},
    {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["red"]}]},
)


def rules(dice: Dice, namespace: str) -> list[Json]:
    labels = {"team": "blue"}
    if dice.chance(0.6):
        labels[dice.choice((_ENFORCE,) * 5 + (_ENFORCE.replace("enforce", "warn"),))] = dice.choice(
            ("baseline", "restricted")
        )
        labels |= {f"{_ENFORCE}-version": dice.choice(_VERSIONS)} if dice.chance(0.5) else {}
    objects = [make("Namespace", namespace, labels=labels)]
    objects += [make("ServiceAccount", name, namespace) for name in ("default", "runner")]
    objects.append(make("ConfigMap", "kube-root-ca.crt", namespace))  # like `default`, it is in every namespace
    objects.append(make("ConfigMap", "limits", namespace, data={"replicas": "2", "registries": "one.test,two.test"}))
    if dice.chance(0.4):
        objects.append(make("ResourceQuota", "quota", namespace, spec=dice.choice(_QUOTAS)))
    if dice.chance(0.2):
        limits = [{"type": "Container", "default": {"cpu": "500m", "memory": "1Gi"}, "max": {"cpu": "1"}}]
        objects.append(make("LimitRange", "range", namespace, spec={"limits": limits}))
    for number in range(dice.randint(0, 2)):
        objects += _policy(dice, f"{namespace}-{number}", namespace)
    return objects


def request(dice: Dice, name: str, namespace: str) -> Json:
    labels = dice.choice(({}, {"team": "blue"}, {"team": "blue"}, {"team": "red"}))
    if dice.chance(0.1):
        size = {"requests": {"storage": dice.choice(("1Gi", "5Gi", "20Gi"))}}
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": dice.choice(("fast", "slow")), "resources": size}
        return make("PersistentVolumeClaim", name, namespace, spec=spec)
    if dice.chance(0.25):
        deployment = workload("Deployment", name, _pod_spec(dice), namespace, **present(replicas=dice.randint(0, 3)))
        return deployment | {"metadata": deployment["metadata"] | present(labels=labels)}
    return make("Pod", name, namespace, labels, spec=_pod_spec(dice))


def _policy(dice: Dice, name: str, namespace: str) -> list[Json]:
    group, resource, path = dice.choice((("", "pods", "spec"),) * 2 + (("apps", "deployments", "spec.template.spec"),))

    def written(expression: str) -> Json:
        return {"expression": expression.replace("POD", f"object.{path}")}

    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}
    rule["operations"] = dice.choice((["CREATE"], ["*"], ["CREATE", "UPDATE"], ["CREATE"], ["UPDATE"]))
    policy = {
        "failurePolicy": dice.choice(("Fail", "Fail", "Ignore")),
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule]},
        "matchConditions": [{"name": "only"} | written(dice.choice(_CONDITIONS))] if dice.chance(0.25) else [],
        "variables": [{"name": "all"} | written("POD.containers + POD.?initContainers.orValue([])")],
        "validations": [written(each) for each in dice.some(_EXPRESSIONS, 2)],
    }
    selectors = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    selectors |= {"objectSelector": dice.choice(_SELECTORS)} if dice.chance(0.25) else {}
    reference = {"name": "limits" if dice.chance(0.9) else "absent"}
    binding = {
        "policyName": name,
        "validationActions": ["Deny"] if dice.chance(0.9) else ["Warn", "Audit"],
        "paramRef": reference | {"parameterNotFoundAction": dice.choice(("Allow", "Deny"))},
        "matchResources": selectors,
    }
    return [
        make("ValidatingAdmissionPolicy", name, spec=policy),
        make("ValidatingAdmissionPolicyBinding", name, spec=binding),
    ]


def _pod_spec(dice: Dice) -> Json:
    """It starts out fit for the restricted level, and a few things then go their own way."""
    spec: Json = {"containers": [_container(dice, "main")], "securityContext": {}}
    if dice.chance(0.4):
        spec.setdefault(dice.choice(("containers", "initContainers")), []).append(_container(dice, "other"))
    containers = spec["containers"] + spec.get("initContainers", [])
    if dice.chance(0.05):
        for container in containers:
            del container["securityContext"]
        return spec | {"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": dice.chance(0.8)}}
    for holder in [spec] if dice.chance(0.6) else dice.some(containers, len(containers)):
        holder["securityContext"] |= _INHERITED
    for _ in range(dice.randint(0, 2)):
        container = dice.choice(containers)
        target, options = dice.choice(
            (
                (spec, _POD_FIELDS),
                (spec, _POD_FIELDS),
                (spec["securityContext"], _EITHER_CONTEXT + _POD_CONTEXT),
                (container, _CONTAINER_FIELDS),
                (container["securityContext"], _EITHER_CONTEXT + _CONTAINER_CONTEXT),
            )
        )
        target |= dice.choice(options)
    return deepcopy(spec)


def _container(dice: Dice, name: str) -> Json:
    image = dice.choice(("one.test/app:1", "two.test/app:2", "one.test/app:latest", "app:3"))
    return {"name": name, "image": image, "securityContext": dict(_COMPLIANT), "resources": dice.choice(_RESOURCES)}
