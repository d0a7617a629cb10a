"""Rules that change a pod once it has a node: those on `Pod/binding`, and those with `targets`."""

import dataclasses
from contextlib import suppress

from msgspec.structs import replace

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.meta import Json
from bayplan.platforms.kyverno.catalogue import Entry
from bayplan.platforms.kyverno.cel_mutation import Mutator
from bayplan.platforms.kyverno.errors import Unsupported
from bayplan.platforms.kyverno.webhook import Webhook


def pods_bound(cluster: Cluster, pods: list[Pod]) -> None:
    webhook = Webhook(cluster)
    direct = webhook.rules("Pod/binding", with_targets=False)
    on_binding, on_pod = (webhook.rules(kind, with_targets=True) for kind in ("Pod/binding", "Pod"))
    in_cel = Mutator(webhook)
    heard = in_cel.hears_bindings()
    if not (direct or on_binding or on_pod or heard):
        return
    for pod in pods:
        webhook.api.subject = pod
        # These run in the background after the pod's creation, which is as good as now.
        if pod.seen is None:
            for entry in on_pod:
                with suppress(Unsupported):  # admission has said that its template is unknown
                    _change_targets(webhook, entry, _as_created(webhook.api.pod(pod), pod))
        if pod.cls.spec.node_name:  # no scheduler, so no Binding
            continue
        binding = webhook.mutated(direct, _binding(pod))
        if heard:
            binding = in_cel.mutated(binding, pod.cls.owner)
        # The API server copies a Binding's annotations to the pod.
        if (added := binding["metadata"].get("annotations")) and (current := cluster.pods.current(pod)):
            cluster.annotate(current, current.annotations | added)
        for entry in on_binding:
            _change_targets(webhook, entry, binding)


def _binding(pod: Pod) -> Json:
    """As kube-scheduler sends it: without the pod's labels, so no selector matches it."""
    metadata = {"name": pod.name, "namespace": pod.cls.namespace}
    return {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"kind": "Node", "name": pod.node}}


def _as_created(data: Json, pod: Pod) -> Json:
    spec = {key: value for key, value in data["spec"].items() if key != "nodeName" or pod.cls.spec.node_name}
    return data | {"spec": spec}


def _change_targets(webhook: Webhook, entry: Entry, trigger: Json) -> None:
    cluster, api = webhook.cluster, webhook.api
    for changed in webhook.targets(entry, trigger):
        metadata = changed["metadata"]
        pod = api.found.get((metadata["namespace"], metadata.get("name")))
        if pod is None or (pod := cluster.pods.current(pod)) is None:
            continue
        if changed.get("spec") != api.pod(pod)["spec"]:
            webhook.note(entry, "is not simulated: changes to the spec of a pod that exists")
            continue
        if (labels := metadata.get("labels", {})) != pod.cls.labels:
            old, pod = pod, replace(pod, cls=dataclasses.replace(pod.cls, labels=labels))
            cluster.swap(old, pod)
        cluster.annotate(pod, metadata.get("annotations", {}))
