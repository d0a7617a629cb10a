"""Which nodes can go or be swapped for cheaper ones, what would that save, and what is in the way?"""

from collections.abc import Iterator

from bayplan.cluster.budgets import BUDGET
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.planning.cost import basis, bill_of, total
from bayplan.planning.inputs import Inputs, Listener, read_inputs
from bayplan.planning.plan import gaps_of
from bayplan.planning.savings.rehearsal import MANY, Move, rehearse, rehearse_swaps
from bayplan.planning.savings.swaps import Swaps
from bayplan.planning.savings.terms import Terms, terms_of
from bayplan.planning.stages import stages_of
from bayplan.platforms import HOOKS
from bayplan.platforms.autoscalers.blockers import Rules
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.platforms.autoscalers.shrinking import UNDERUSED, Candidate, Review, Shrinking, use_of
from bayplan.platforms.aws.prices import price_of
from bayplan.results.savings import Action, Hourly, Obstacle, Savings
from bayplan.results.words import count
from bayplan.simulation.draining import note_unseen_budgets


def savings(inputs: Inputs, *, seed: int = 0, listener: Listener | None = None) -> Savings:
    """For the cluster as it is after the change, if there is one."""
    listener = listener or Listener()
    cluster = stages_of(read_inputs(inputs, listener), seed, listener)[-1].cluster
    if BUDGET in cluster.unlisted:
        note_unseen_budgets(cluster)
    if cluster.lacking_pods:
        cluster.note("cluster", f"no node is known to be spare, since {cluster.lacking_pods}")
    search = _Search(cluster, [] if cluster.lacking_pods else terms_of(cluster, HOOKS))
    moves = search.moves(seed, listener)
    bill = bill_of(cluster)
    after = bill | {move.old.name: price_of(cluster.objects, move.new) if move.new else None for move in moves}
    priced = any(bill.values())
    return Savings(
        hourly=Hourly(before=total(bill) if priced else None, after=total(after) if priced else None),
        actions=list(map(search.action, moves)),
        blockers=sorted(search.obstacles(moves), key=lambda each: (-(each.hourly_saving or 0), each.node)),
        unpriced=list(bill.values()).count(None),
        basis=basis([*bill.values(), *after.values()]),
        not_modelled=gaps_of(cluster),
    )


class _Search:
    def __init__(self, cluster: Cluster, groups: list[Terms]) -> None:
        self._cluster, self._groups, self._swaps, self._review = cluster, groups, Swaps(cluster), Review("")
        self._terms = {node.name: terms for terms in groups for node in terms.nodes}
        self._held = {node.name: terms.holds(cluster, node) for terms in groups for node in terms.nodes}
        self._free = [node for terms in groups for node in terms.nodes if not self._held[node.name]]
        self._minimums = {terms.ref: (terms.size, terms.least) for terms in groups}
        self._shrinking = Shrinking(cluster, Rules(cluster).must_move, self._review, self._minimums)
        self._unfit: dict[str, Blocker] = {}  # by node, a pod of its that fits on no other
        self._failed: dict[str, str] = {}  # by node, the workload that its drain left short

    def moves(self, seed: int, listener: Listener) -> list[Move]:
        """Removals first, and then swaps for the pods that each remaining node has come to hold."""
        cluster, nodes = self._cluster, self._cluster.nodes
        self._shrinking.try_all(list(map(self._candidate, self._free)), in_batches=True)
        wanted = [Move(nodes[nodes.rows[name]]) for name in self._review.removable]
        if self._shrinking.out_of_room and len(wanted) > MANY:
            # The scheduler packs less tightly than the search, so the last would fail and cost a second rehearsal.
            del wanted[len(wanted) - min((len(nodes.rows) - len(wanted)) // 16, len(wanted) // 8) :]
        removed = rehearse(cluster, wanted, seed, listener)
        gone = {move.old.name for move in removed.moves}
        left = [node for node in self._free if node.name not in gone]
        swaps = [Move(node, self._swaps.cheapest(removed.cluster, node, self._terms[node.name].pool)) for node in left]
        swapped = rehearse_swaps(removed.cluster, [move for move in swaps if move.new], seed, listener)
        self._unfit = {each.node.name: each.blockers[0] for each in self._review.kept}
        self._failed = removed.failed
        return removed.moves + swapped

    def _candidate(self, node: Node) -> Candidate:
        use = use_of(self._cluster, node)
        return Candidate(node, use, self._terms[node.name].ref, use.share < UNDERUSED, self._hourly(node) is None)

    def action(self, move: Move) -> Action:
        old, new = move
        replacement = new.instance_type if new else None
        saving = self._saving(old, new)
        return Action(nodes=[old.name], replacement=replacement, hourly_saving=saving, instance_type=old.instance_type)

    def obstacles(self, moves: list[Move]) -> Iterator[Obstacle]:
        """A node that is plainly needed as it is has none."""
        moved = {move.old.name: move.new for move in moves}
        for terms in self._groups:
            for node in terms.nodes:
                if staying := moved.get(node.name, node):
                    holds, saving = self._in_the_way(terms, node, staying)
                    for ref, reason in holds.items():
                        yield Obstacle(node=node.name, object=ref, reason=reason, hourly_saving=saving)

    def _in_the_way(self, terms: Terms, node: Node, staying: Node) -> tuple[dict[str, str], float | None]:
        """`staying` is the node, or what it is swapped for."""
        hourly, underused = self._hourly(staying), use_of(self._cluster, node).share < UNDERUSED
        if holds := self._held[node.name]:
            if terms.size > terms.least and self._shrinking.obstacle_alone(node) is None:
                return holds, hourly
            cheaper = self._swaps.cheapest(self._cluster, node, terms.pool)
            return (holds, self._saving(node, cheaper)) if cheaper else ({}, None)
        if not underused:
            return {}, None
        if terms.least and terms.size - self._shrinking.removed[terms.ref] <= terms.least:
            if self._shrinking.obstacle_alone(node) is None:
                return {terms.ref: f"{terms.ref} may not go below {count(terms.least, 'node')}"}, hourly
        elif staying is node and (blocker := self._unfit.get(node.name)) and blocker.pod:
            return {blocker.pod.ref: str(blocker)}, hourly
        elif staying is node and (ref := self._failed.get(node.name)):
            return {ref: f"{ref} is left short when this node is drained with the others"}, hourly
        return {}, None

    def _hourly(self, node: Node) -> float | None:
        price = price_of(self._cluster.objects, node)
        return price.hourly if price else None

    def _saving(self, old: Node, new: Node | None) -> float | None:
        before, after = self._hourly(old), self._hourly(new) if new else 0
        return None if before is None or after is None else round(before - after, 6)
