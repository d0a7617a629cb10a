"""Static pools, which keep `replicas` nodes whatever the pods need."""

from collections import Counter

from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.autoscalers import launching
from bayplan.platforms.autoscalers.karpenter.api import NAME
from bayplan.platforms.autoscalers.karpenter.controller import unready
from bayplan.platforms.autoscalers.karpenter.market import Market
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, staying
from bayplan.platforms.autoscalers.karpenter.provisioner import launches
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.run import Run


def grow(run: Run, pool: NodePool) -> bool:
    """Returns whether it launched anything."""
    cluster, group = run.cluster, pool.group(run.cluster)
    room = min(
        MAX_NODES - len(cluster.nodes.rows), MAX_NODES if group.max_size is None else group.max_size - group.size
    )
    missing = min((pool.spec.replicas or 0) - len(staying(cluster, pool)), room)
    if missing <= 0 or unready(cluster, pool):
        return False
    new = launches([pool], templates(run, pool, missing))
    for launch, names in zip(new, launching.start_nodes(run, new), strict=True):
        launching.record(cluster, NAME, launch, names)
    return bool(new)


def templates(run: Run, pool: NodePool, number: int) -> list[NodeTemplate]:
    """No pod is asked, so each is the cheapest that the pool permits."""
    market, peers = Market(run.cluster, pool, ()), Counter(node.zone for node in pool.group(run.cluster).nodes)
    if market.permitted is None or not (working := market.permitted.offerings & market.working).any():
        return []
    found = []
    for _ in range(number):
        found.append(market.cheapest(market.permitted._replace(offerings=working), peers))
        peers[found[-1].node.zone] += 1
    return found
