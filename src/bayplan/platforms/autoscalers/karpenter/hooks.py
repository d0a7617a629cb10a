"""How Karpenter takes part in a step. What carries it out is imported only for a cluster that has it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import with_value
from bayplan.kube.node import NODE_GROUP
from bayplan.platforms.autoscalers.karpenter import claims, controller, pools
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, EC2_CLASS, POOL
from bayplan.platforms.autoscalers.karpenter.pools import has_karpenter, node_pools, read_pool
from bayplan.platforms.autoscalers.karpenter.validation import refusals
from bayplan.platforms.fields import as_applied
from bayplan.simulation.node_groups import NodeGroup
from bayplan.simulation.run import Run


class KarpenterHooks:
    def is_present(self, cluster: Cluster) -> bool:
        return has_karpenter(cluster) or cluster.objects.has(EC2_CLASS) or cluster.objects.has(AUTO_CLASS)

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        return claims.with_starting_nodes(documents, note)

    def own_groups(self, cluster: Cluster) -> Iterator[NodeGroup]:
        """Where a sketch makes a pool's nodes with a NodeGroup, that one stays in charge of their number."""
        for group in (pool.group(cluster) for pool in node_pools(cluster)):
            if nodes := [node for node in group.nodes if NODE_GROUP not in node.labels]:
                yield replace(group, nodes=nodes)

    def cluster_changed(self, run: Run) -> None:
        pools.note_listed_kinds(run.cluster)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        controller.note_edited_classes(run.cluster, documents)
        refused = []
        for document in (each for each in documents if each.kind == POOL):
            live, applied = run.cluster.objects.get(POOL, document.ref), as_applied(run.cluster, document)
            if refusal := next(refusals(read_pool(live) if live else None, read_pool(applied)), None):
                run.log.refuse(applied, *refusal)
                refused.append(document)
        return [document for document in documents if document not in refused]

    def reconcile(self, run: Run) -> bool:
        controller.note_if_running(run.cluster)
        static_pools = [pool for pool in node_pools(run.cluster) if pool.is_static]
        if not static_pools:
            return False
        from bayplan.platforms.autoscalers.karpenter import static

        return any(static.grow(run, pool) for pool in static_pools)

    def resize_group(self, run: Run, name: str, size: int) -> bool:
        """As `kubectl scale` does. The nodes follow with the rest of the step."""
        for pool in node_pools(run.cluster):
            if pool.name == name and pool.is_static and pool.document:
                data = with_value(pool.document.data, ("spec", "replicas"), size)
                run.cluster.objects.put(Document.of(data, pool.document.source))
                run.settle()
                return True
        return False

    def follow_change(self, run: Run, before: Cluster) -> None:
        if has_karpenter(before) or has_karpenter(run.cluster):
            from bayplan.platforms.autoscalers.karpenter import disruption

            disruption.follow(run, before)

    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        if not has_karpenter(run.cluster):
            return names
        from bayplan.platforms.autoscalers.karpenter import disruption

        return disruption.replace_on_request(run, names)
