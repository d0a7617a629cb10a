"""What follows from a step for Karpenter's nodes: those of a deleted pool go, and those that drift are replaced."""

from collections.abc import Collection, Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document, Origin
from bayplan.platforms.autoscalers.blockers import Rules
from bayplan.platforms.autoscalers.karpenter import replacement, termination
from bayplan.platforms.autoscalers.karpenter.api import CLAIM, POOL, POOL_LABEL, NodeClaim
from bayplan.platforms.autoscalers.karpenter.claims import claim_of
from bayplan.platforms.autoscalers.karpenter.controller import controller_of, unready
from bayplan.platforms.autoscalers.karpenter.drift import Blueprint, Edit, earlier_drift
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, node_pools, note_deleted, read_pool, staying
from bayplan.platforms.autoscalers.karpenter.records import Cause, Held, Turnover
from bayplan.platforms.autoscalers.karpenter.termination import MADE_FROM, TERMINATING
from bayplan.results.disruption import Disruption
from bayplan.simulation.run import Run

_Work = list[tuple[NodePool, Turnover]]
_REPLICAS = ("spec", "replicas")


def follow(run: Run, before: Cluster) -> None:
    earlier = {pool.name: pool for pool in node_pools(before)}
    for pool in node_pools(run.cluster):
        _remember_blueprints(run, before, earlier.get(pool.name) or NodePool(pool.name), pool)
    removals = _removals(run, before, earlier)
    _remove(run, removals)
    drifted = [(pool, Turnover(pool.name, "replace", _drifted(run, before, pool))) for pool in node_pools(run.cluster)]
    drifted = [(pool, turnover) for pool, turnover in drifted if turnover.causes]
    if drifted:
        replacement.replace_nodes(run, drifted)
    _report(run, removals + drifted)


def replace_on_request(run: Run, names: list[str]) -> list[str]:
    """As if these nodes had drifted. Returns those that are not Karpenter's, or whose pool is not in the input."""
    cluster, rest, work = run.cluster, dict.fromkeys(names), []
    for pool in node_pools(cluster):
        own = [node for node in pool.group(cluster).nodes if node.name in rest]
        turnover = Turnover(pool.name, "replace", {}, asked=True)
        for node in own:
            blockers = [each for each in termination.blockers(Rules(cluster), pool, node) if each.rule != "budget"]
            if pool.document or blockers:
                turnover.causes[node.name] = [Cause("the step replaces it")]
                run.log.drained[node.name] = False
                del rest[node.name]
        if turnover.causes:
            work.append((pool, turnover))
    if work:
        replacement.replace_nodes(run, work)
        _report(run, work)
    return list(rest)


def _remember_blueprints(run: Run, before: Cluster, was: NodePool, pool: NodePool) -> None:
    """Where the input lacks an object, the manifest that was applied last time stands in for it."""
    cluster, node_class = run.cluster, pool.class_document(run.cluster)
    if was.document is None and (previous := _previous(run, pool.document)):
        was = read_pool(previous)
    old = Blueprint(was, was.class_document(before) or _previous(run, node_class))
    if (was.document, old.node_class) != (pool.document, node_class):
        made = dict.fromkeys((node.name for node in was.group(before).nodes), old)
        cluster.platform_state[MADE_FROM] = made | cluster.platform_state.get(MADE_FROM, {})
    spec, was_spec = pool.spec.disruption, was.spec.disruption
    freed = any(was_spec.forbids(reason) and not spec.forbids(reason) for reason in ("Empty", "Underutilized"))
    if freed and pool.document and was.group(before).nodes:
        reason = "it lets Karpenter consolidate nodes, which a plan does not carry out"
        run.log.not_simulated(pool.document.id, reason, ("spec", "disruption"))


def _previous(run: Run, document: Document | None) -> Document | None:
    diff = run.log.diffs.get(document.id) if document else None
    return diff.before if diff else None


def _drifted(run: Run, before: Cluster, pool: NodePool) -> dict[str, list[Cause]]:
    cluster, now = run.cluster, Blueprint(pool, pool.class_document(run.cluster))
    made_from, freed, found = cluster.platform_state.get(MADE_FROM, {}), _set_free(run, before, pool), {}
    if pool.document is None or not (made_from or freed):
        return {}
    edits: dict[tuple[Document | None, Document | None], Edit] = {}
    for node in staying(cluster, pool):
        causes: list[Cause] = []
        if was := made_from.get(node.name):
            if (was.pool.document, was.node_class) not in edits:
                edits[was.pool.document, was.node_class] = Edit(cluster, was, now)
            causes = edits[was.pool.document, was.node_class].causes(node)
        if causes and causes[0].certain:
            found[node.name] = causes
        elif reason := freed.get(node.name):
            found[node.name] = [Cause(f"they had drifted before ({reason}), and what held them is gone")]
        else:
            _note_doubts(run, causes)
    return found


def _note_doubts(run: Run, causes: list[Cause]) -> None:
    for text, (document, field), _ in causes:
        if document and document.id in run.log.diffs and document.id not in run.log.unsimulated:
            run.log.not_simulated(document.id, text, field, "To see the worst case, --replace the pool's nodes.")


def _set_free(run: Run, before: Cluster, pool: NodePool) -> dict[str, str]:
    """Drift that the input shows is not a step's doing, unless the step lifts what held it. With its reasons."""
    was = next((each for each in node_pools(before) if each.name == pool.name), None)
    if was is None or all(changed.kind == "Node" for changed in run.log.diffs):
        return {}
    reasons = {node.name: why for node in was.group(before).nodes if (why := earlier_drift(before, was, node))}
    if not reasons:
        return {}
    freed = _held(before, was, reasons) - _held(run.cluster, pool, reasons)
    return {name: why for name, why in reasons.items() if name in freed}


def _held(cluster: Cluster, pool: NodePool, names: Collection[str]) -> set[str]:
    if isinstance(replacement.allowance(cluster, pool), Held):
        return set(names)
    rules, nodes = Rules(cluster), filter(None, map(cluster.nodes.get, names))
    return {node.name for node in nodes if replacement.passed_over(rules, pool, node)}


def _removals(run: Run, before: Cluster, earlier: dict[str, NodePool]) -> _Work:
    work: dict[str, tuple[NodePool, Turnover]] = {}
    for pool, node, cause in _leaving(run, before, earlier):
        if node in run.cluster.nodes.rows:
            _, turnover = work.setdefault(pool.name, (pool, Turnover(pool.name, "remove", {})))
            turnover.causes.setdefault(node, [cause])
    return list(work.values())


def _leaving(run: Run, before: Cluster, earlier: dict[str, NodePool]) -> Iterator[tuple[NodePool, str, Cause]]:
    cluster = run.cluster
    for diff in [each for each in run.log.diffs.values() if each.action == "delete" and each.before]:
        assert diff.before is not None
        if diff.id.kind == POOL:
            note_deleted(cluster, POOL)
            pool = read_pool(diff.before)
            yield from (
                (pool, node.name, Cause(f"NodePool {pool.name} is deleted")) for node in pool.group(cluster).nodes
            )
        elif diff.id.kind == CLAIM:
            claim = diff.before.decode(NodeClaim)
            pool = earlier.get(claim.metadata.labels.get(POOL_LABEL, "")) or NodePool(diff.id.name)
            for node in (node for node in before.nodes.all() if claim_of(before, node) == claim):
                yield pool, node.name, Cause(f"NodeClaim {diff.id.name} is deleted")
    for pool in node_pools(cluster):
        resized = pool.name in earlier and pool.spec.replicas != earlier[pool.name].spec.replicas
        if resized and pool.is_static and not unready(cluster, pool):
            cause = Cause(f"NodePool {pool.name} has replicas: {pool.spec.replicas}", Origin(pool.document, _REPLICAS))
            fullest = sorted(staying(cluster, pool), key=lambda node: -len(termination.guests(cluster, node.name)))
            yield from ((pool, node.name, cause) for node in fullest[pool.spec.replicas :])
    for name, pool in cluster.platform_state.get(TERMINATING, {}).items():
        yield pool, name, Cause("they were deleted in an earlier step")


def _remove(run: Run, work: _Work) -> None:
    """No budget restrains this, and nothing checks first that the pods fit elsewhere."""
    cluster = run.cluster
    going: dict[str, tuple[NodePool, Turnover]] = {}
    for pool, turnover in work:
        if stopped := controller_of(cluster, pool).stopped:
            turnover.held = dict.fromkeys(turnover.causes, Held("stopped", stopped.text, stopped.origin))
            waiting = cluster.platform_state.get(TERMINATING, {})
            cluster.platform_state[TERMINATING] = waiting | dict.fromkeys(turnover.causes, pool)
        else:
            turnover.at_once = len(turnover.causes)
            going |= dict.fromkeys(turnover.causes, (pool, turnover))
    if going:
        termination.terminate(run, going, max((pod.id for pod in cluster.pods), default=0))


def _report(run: Run, work: _Work) -> None:
    for pool, turnover in work:
        if pool.document and not pool.class_kind and any(held.kind == "unfit" for held in turnover.held.values()):
            reason = "only the types that the pool has are known, so Karpenter may replace more nodes"
            _note_doubts(run, [Cause(reason, Origin(pool.document))])
        result = Disruption(
            pool=turnover.pool,
            action=turnover.action,
            nodes=sorted(turnover.gone),
            pods=turnover.pods,
            at_once=turnover.at_once,
            causes=[cause.text for cause in turnover.reasons()],
            blocked={name: held.text for name, held in sorted(turnover.held.items())},
        )
        run.log.records += [turnover, result]
