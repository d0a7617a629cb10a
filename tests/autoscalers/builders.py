"""Builders for autoscalers, and ways to read what they did."""

from tests.builders import deployment, obj, pod

SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def asked_for(*flags, version=""):
    return obj("bayplan/v1", "ClusterAutoscaler", "default", spec={"flags": list(flags), "version": version})


def running_autoscaler(*flags, version="v1.34.0", replicas=1, cpu="100m"):
    image = f"example.com/autoscaling/cluster-autoscaler:{version}"
    found = deployment("autoscaler", replicas, image=image, cpu=cpu)
    found["spec"]["template"]["spec"]["containers"][0]["command"] = ["./cluster-autoscaler", *flags]
    return found


def node_pool(name="default", requirements=None, version="v1", taints=(), labels=None, claim=None, **spec):
    """`requirements` maps a key to its values, or to an operator and values."""
    written = [
        {"key": key, "operator": value[0], "values": list(value[1:])}
        if isinstance(value, tuple)
        else {"key": key, "operator": "In", "values": value}
        for key, value in (requirements or {}).items()
    ]
    claim = {"requirements": written, "taints": list(taints)} | (claim or {})
    template = {"metadata": {"labels": labels or {}}, "spec": claim}
    return obj(f"karpenter.sh/{version}", "NodePool", name, spec={"template": template} | spec)


def config_map(name, **data):
    return obj("v1", "ConfigMap", name, metadata={"namespace": "kube-system"}, data=data)


def owned_pod(name, on, kind="ReplicaSet", annotations=None, namespace="default", created=None, **options):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True, "uid": name}
    metadata = {"namespace": namespace, "annotations": annotations or {}, "ownerReferences": [owner] if kind else []}
    metadata |= {"creationTimestamp": f"2026-01-01T{created}:00Z"} if created else {}
    return pod(name, on, labels={"app": name}, metadata=metadata, **options)


def zonal_volume(zone, key="topology.kubernetes.io/zone"):
    """A claim named data, and its volume."""
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [zone]}]}
    both = {"accessModes": ["ReadWriteOnce"]}
    volume = both | {"capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    claim = both | {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": "disk"}
    return [obj("v1", "PersistentVolume", "disk", spec=volume), obj("v1", "PersistentVolumeClaim", "data", spec=claim)]


MOUNTS_DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def added(state):
    return {pool.name: pool.added for pool in state.pools if pool.added}


def errors(state):
    return {finding.code for finding in state.findings if finding.severity == "error"}
