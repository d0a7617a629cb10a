"""Custom resources, and what their operators leave in a dump."""

import copy

from tests.builders import obj, pod, pod_spec, stateful_set

ROLLOUT_HASH = "rollouts-pod-template-hash"
DISK = obj(
    "storage.k8s.io/v1",
    "StorageClass",
    "disk",
    metadata={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    provisioner="disk.example.com",
    volumeBindingMode="WaitForFirstConsumer",
)


def cpu(amount):
    return {"requests": {"cpu": amount}}


def changed(custom, **spec):
    """As a manifest. None removes a field."""
    new = copy.deepcopy({key: value for key, value in custom.items() if key != "status"})
    new["metadata"].pop("uid", None)
    new["spec"] = {key: value for key, value in (new["spec"] | spec).items() if value is not None}
    return new


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    return {"ownerReferences": [reference | {"controller": True}]}


def template(name="web", **options):
    return {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**options)}


def selecting(name="web", replicas=4, **options):
    return {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(name, **options)}


def rollout(strategy, replicas=4, **options):
    return obj(
        "argoproj.io/v1alpha1", "Rollout", "web", spec=selecting("web", replicas, **options) | {"strategy": strategy}
    )


def rollout_children(owner, *homes):
    labels = {"app": "web", ROLLOUT_HASH: "abc"}
    spec = selecting(replicas=len(homes))
    spec["template"]["metadata"]["labels"] = labels
    replica_set = obj("apps/v1", "ReplicaSet", "web-abc", metadata=owned_by(owner), spec=spec)
    return [replica_set, *(pod(f"web-abc-{n}", on, labels, owned_by(replica_set)) for n, on in enumerate(homes))]


def set_of(owner, name, *homes, labels=None, **options):
    """A StatefulSet with its pods."""
    child = stateful_set(name, len(homes), {"podManagementPolicy": "Parallel"}, metadata=owned_by(owner), **options)
    labels = {"app": name, "controller-revision-hash": f"{name}-1"} | (labels or {})
    return [child, *(pod(f"{name}-{n}", on, labels, owned_by(child), **options) for n, on in enumerate(homes))]


def prometheus(kind="Prometheus", **spec):
    return obj("monitoring.coreos.com/v1", kind, "main", spec=spec)


def database(instances=3, **spec):
    spec = {"instances": instances, "resources": cpu("1"), "storage": {"size": "1Gi"}} | spec
    return obj("postgresql.cnpg.io/v1", "Cluster", "db", spec=spec)


def instances(owner, **homes):
    """The first is the primary."""
    found = []
    for name, on in homes.items():
        role = "replica" if found else "primary"
        labels = {"cnpg.io/cluster": "db", "cnpg.io/podRole": "instance", "cnpg.io/instanceRole": role}
        found.append(pod(name.replace("_", "-"), on, labels, owned_by(owner), cpu="1"))
    return found


def kafka(unavailable=1, **spec):
    spec = {"template": {"podDisruptionBudget": {"maxUnavailable": unavailable}}} | spec
    return obj("kafka.strimzi.io/v1beta2", "Kafka", "events", spec={"kafka": spec})


def pool(name="brokers", replicas=3, **spec):
    metadata = {"labels": {"strimzi.io/cluster": "events"}}
    return obj("kafka.strimzi.io/v1beta2", "KafkaNodePool", name, metadata=metadata, spec={"replicas": replicas} | spec)


def workload_kind(**spec):
    fields = {"group": "example.com", "kind": "Cache", "like": "StatefulSet", "replicas": "spec.size"}
    return obj("bayplan/v1", "WorkloadKind", "cache", spec=fields | {"resources": "spec.server.resources"} | spec)


def cache(size=2, amount="1", **spec):
    return obj("example.com/v1", "Cache", "hot", spec={"size": size, "server": {"resources": cpu(amount)}} | spec)
