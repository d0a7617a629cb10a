"""The taints that cluster-autoscaler expects a new node to lose."""

from collections.abc import Container

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers.settings import Settings
from bayplan.simulation.observed import unix_time

_PREFIXES = ("startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/")


def without_taints(settings: Settings, node: Node, also: Container[str] = ()) -> Node:
    """Less its startup taints, and those with these keys."""
    prefixes = (*_PREFIXES, *settings.words("startup-taint-prefix"))
    keys = settings.words("startup-taint", "ignore-taint")
    taints = tuple(t for t in node.spec.taints if not (t.key.startswith(prefixes) or t.key in keys or t.key in also))
    return node if taints == node.spec.taints else replace(node, spec=replace(node.spec, taints=taints))


def finish(cluster: Cluster, settings: Settings) -> bool:
    """Open the input's young nodes, which the autoscaler counts on for pending pods. Returns whether there were any."""
    since, started = cluster.captured_at - settings.seconds("max-node-provision-time", 900), []
    for node in cluster.nodes.those(_is_dated_and_tainted):
        created = node.metadata.creation_timestamp
        if created and unix_time(created) > since:
            ready = without_taints(settings, node)
            if ready is not node:
                cluster.note(f"node/{node.name}", "it is still starting, and is taken to lose its startup taints")
                started.append(ready)
    if started:
        cluster.put_nodes(started)
    return bool(started)


def _is_dated_and_tainted(node: Node) -> bool:
    return bool(node.spec.taints and node.metadata.creation_timestamp)
