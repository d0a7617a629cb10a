"""Small builders for Kubernetes objects, and shortcuts to plan with them."""

import bayplan

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"


def obj(api_version, kind, name, /, **fields):
    metadata = {"name": name} | fields.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(name, cpu="4", memory="16Gi", pods=110, labels=None, zone=None, taints=(), **more):
    labels = {HOST: name} | (labels or {}) | ({ZONE: zone} if zone else {})
    status = {"allocatable": {"cpu": cpu, "memory": memory, "pods": pods} | more}
    return obj("v1", "Node", name, metadata={"labels": labels}, spec={"taints": list(taints)}, status=status)


def nodes(count, prefix="n", **options):
    return [node(f"{prefix}{number}", **options) for number in range(1, count + 1)]


def pod_spec(cpu="100m", image="app:1", port=None, **fields):
    container = {"name": "main", "image": image}
    container |= {"resources": {"requests": {"cpu": cpu}}} if cpu else {}
    container |= {"ports": [{"containerPort": port, "hostPort": port}]} if port else {}
    return {"containers": [container]} | fields


def pod(name, on=None, labels=None, metadata=None, status=None, **options):
    spec = pod_spec(**options) | ({"nodeName": on} if on else {})
    metadata = {"labels": labels or {}} | (metadata or {})
    return obj("v1", "Pod", name, metadata=metadata, spec=spec, status=status or {})


def workload(kind, name, spec=None, metadata=None, **options):
    """`spec` adds to the workload's own spec; other options go to `pod_spec`."""
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**options)}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template} | (spec or {})
    return obj("apps/v1", kind, name, metadata=metadata or {}, spec=spec)


def deployment(name="web", replicas=1, spec=None, **options):
    return workload("Deployment", name, {"replicas": replicas} | (spec or {}), **options)


def stateful_set(name="db", replicas=1, spec=None, **options):
    return workload("StatefulSet", name, {"replicas": replicas, "serviceName": name} | (spec or {}), **options)


def daemon_set(name="agent", spec=None, **options):
    return workload("DaemonSet", name, spec, **options)


def job(name="batch", spec=None, metadata=None, **options):
    template = {"spec": pod_spec(restartPolicy="Never", **options)}
    return obj("batch/v1", "Job", name, metadata=metadata or {}, spec={"template": template} | (spec or {}))


def budget(app="web", name=None, **spec):
    return obj("policy/v1", "PodDisruptionBudget", name or app, spec={"selector": {"matchLabels": {"app": app}}} | spec)


def priority_class(name, value, **fields):
    return obj("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def node_group(name, count, cpu="4", memory="16Gi", **spec):
    return obj("bayplan/v1", "NodeGroup", name, spec={"count": count, "size": {"cpu": cpu, "memory": memory}} | spec)


def rolling(surge, unavailable):
    return {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


def apart(app="web", key=HOST):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def prefers(key, value, weight=100):
    term = {"weight": weight, "preference": {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}


def spread(app="web", key=ZONE, **fields):
    selector = {"matchLabels": {"app": app}}
    return [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector} | fields
    ]


def plan(cluster, seed=0, runs=1, **change):
    return bayplan.plan(bayplan.Inputs(cluster=cluster, **change), seed=seed, runs=runs)


def after(cluster, **options):
    """The last state of the plan."""
    result = plan(cluster, **options)
    return result.steps[-1] if result.steps else result.start


def state_of(state, name):
    """The one workload with this name."""
    (found,) = (each for each in state.workloads if each.ref.rpartition("/")[2] == name)
    return found


def codes(state):
    return {finding.code for finding in state.findings}


def finding(state, code):
    (found,) = (each for each in state.findings if each.code == code)
    return found


def definition(group, kind, plural, scope, version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
