"""Which underused nodes an autoscaler can remove, and what keeps the others. Nothing is removed."""

from collections import Counter
from collections.abc import Collection, Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers.blockers import ClusterAutoscalerRules, Rules
from bayplan.platforms.autoscalers.groups import managed_groups
from bayplan.platforms.autoscalers.karpenter import api
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, node_pools
from bayplan.platforms.autoscalers.settings import NAME, Settings, find_settings
from bayplan.platforms.autoscalers.shrinking import GPU, UNDERUSED, Candidate, Review, Shrinking, use_of
from bayplan.simulation.hooks import Hooks

# Each trial costs a pass over all nodes. Upstream, too, looks at only some candidates at a time.
MOST_NODES_TRIED = 100


def reviews(cluster: Cluster, hooks: Hooks, spared: Collection[str] = ()) -> Iterator[Review]:
    """`spared` are nodes too new to be looked at."""
    settings = find_settings(cluster)
    if settings and settings.switch("scale-down-enabled", default=True):
        yield _by_cluster_autoscaler(cluster, hooks, settings, spared)
    if pools := [pool for pool in node_pools(cluster) if pool.document and not pool.is_static]:
        yield _by_karpenter(cluster, pools, spared)


def _by_cluster_autoscaler(cluster: Cluster, hooks: Hooks, settings: Settings, spared: Collection[str]) -> Review:
    groups, _ = managed_groups(cluster, hooks, settings)
    usual, of_gpu = (settings.number(f"scale-down-{kind}utilization-threshold", UNDERUSED) for kind in ("", "gpu-"))
    ignored = [settings.switch(f"ignore-{kind}-utilization", default=False) for kind in ("daemonsets", "mirror-pods")]
    review, candidates = Review(NAME), []
    for group in groups:
        if group.min_size == group.max_size == len(group.nodes):
            continue
        for node in _reviewable(group.nodes, spared):
            use = use_of(cluster, node, *ignored)
            threshold = of_gpu if use.resource == GPU else usual
            if use.share < threshold or (use.share == threshold and settings.minor >= 35):
                candidates.append(Candidate(node, use, group.name))
    minimums = {group.name: (len(group.nodes), group.min_size or 0) for group in groups}
    shrunk = _shrink(cluster, ClusterAutoscalerRules(cluster, settings), review, minimums, candidates)
    review.unknown_minimum = [group.name for group in groups if group.min_size is None and shrunk[group.name]]
    return review


def _by_karpenter(cluster: Cluster, pools: list[NodePool], spared: Collection[str]) -> Review:
    review, rules, candidates, minimums = Review(api.NAME), Rules(cluster), [], {}
    for pool in pools:
        members = pool.group(cluster).nodes
        minimums[pool.name] = (len(members), 0)
        for node in _reviewable(members, spared):
            use = use_of(cluster, node)
            candidate = Candidate(node, use, pool.name, use.share < UNDERUSED)
            busy = any(map(rules.must_move, cluster.pods.on(cluster.nodes.rows[node.name])))
            if setting := pool.spec.disruption.forbids("Underutilized" if busy else "Empty"):
                review.stays(candidate, f"NodePool {pool.name} has {setting}")
            else:
                candidates.append(candidate)
    _shrink(cluster, rules, review, minimums, candidates)
    return review


def _reviewable(nodes: list[Node], spared: Collection[str]) -> list[Node]:
    return [node for node in nodes if node.readiness == "True" and node.name not in spared]


def _shrink(
    cluster: Cluster, rules: Rules, review: Review, minimums: dict[str, tuple[int, int]], candidates: list[Candidate]
) -> Counter[str]:
    """Returns how many nodes each group loses."""
    free = []
    for candidate in candidates:
        size, least = minimums[candidate.group]
        if size > least and (blockers := list(rules.blockers(candidate.node))):
            review.keeps(candidate, blockers)
        else:
            free.append(candidate)
    shrinking = Shrinking(cluster, rules.must_move, review, minimums, MOST_NODES_TRIED)
    shrinking.try_all(free)
    return shrinking.removed
