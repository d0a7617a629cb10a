"""Keep a DaemonSet off the kinds of node that cannot run it."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import REQUIRED_TERMS, EditableTemplate, template_of
from bayplan.edits import Append, Operation, Set
from bayplan.findings import daemonset_cannot_run
from bayplan.findings.context import Stuck
from bayplan.kube.meta import Json
from bayplan.kube.node import INSTANCE_TYPE, Node
from bayplan.kube.well_known import POOL_LABELS
from bayplan.platforms.aws.labels import COMPUTE_TYPE
from bayplan.results.words import agree, count, listed

# Nodes with one of these labels are not machines, and never run a DaemonSet.
_VIRTUAL = ((COMPUTE_TYPE, "fargate"), ("type", "virtual-kubelet"))
# Labels that name a kind of node, the one that best outlasts new nodes first.
_KINDS = tuple(dict.fromkeys((COMPUTE_TYPE, *POOL_LABELS, INSTANCE_TYPE)))


class Excluded(NamedTuple):
    key: str
    value: str


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    stuck = case.context.stuck(template.workload) if template else None
    if template is None or stuck is None:
        return
    nodes = case.context.cluster.nodes
    failing = [node for pod in stuck.pods if (node := nodes.get(pod.target))]
    served = [node for pod in case.context.pods(template.workload) if (node := nodes.get(pod.node))]
    hopeless = [node for node in failing if _virtual(node) or _too_small(case, stuck, node)]
    full = [node for node in failing if node not in hopeless]
    never = _kinds(hopeless, served, full)
    if never:
        cost = "none, since such nodes could never run it"
        yield _candidate("exclude-nodes", template, never, Loss.NONE, cost)
    if (more := [kind for kind in _kinds(full, served, []) if kind not in never]) and served:
        cost = f"{count(len(full), 'node')} that {agree(len(full), 'is', 'are')} only taken up will go without it"
        # To leave out a pool is to drop replicas. A compute type that it has never run on is a fair guess.
        loss = Loss.PURPOSE if all(kind.key == COMPUTE_TYPE for kind in more) else Loss.DROPPED
        yield _candidate("exclude-full-nodes", template, never + more, loss, cost)


def _virtual(node: Node) -> Excluded | None:
    return next((Excluded(key, value) for key, value in _VIRTUAL if node.labels.get(key) == value), None)


def _too_small(case: Case, stuck: Stuck, node: Node) -> bool:
    """Even if it were empty."""
    nodes, usage = case.context.cluster.nodes, stuck.cycle.cls.requests | {"pods": 1}
    return any(nodes.allocatable(resource)[nodes.rows[node.name]] < amount for resource, amount in usage.items())


def _kinds(nodes: list[Node], served: list[Node], full: list[Node]) -> list[Excluded]:
    """A label for each of these nodes that no node shares on which it runs, or could."""
    wanted = {(key, node.labels.get(key)) for node in (*served, *full) for key in _KINDS}

    def kind(node: Node) -> Excluded | None:
        labels = (Excluded(key, node.labels[key]) for key in _KINDS if key in node.labels)
        return _virtual(node) or next((label for label in labels if label not in wanted and (served or full)), None)

    return sorted(set(filter(None, map(kind, nodes))))


def _candidate(name: str, template: EditableTemplate, kinds: list[Excluded], loss: Loss, cost: str) -> Candidate:
    values: dict[str, list[str]] = {}
    for key, value in kinds:
        values.setdefault(key, []).append(value)
    expressions = [{"key": key, "operator": "NotIn", "values": each} for key, each in values.items()]
    wording = listed(f"{key} NotIn [{', '.join(each)}]" for key, each in values.items())
    return Candidate(
        name=name,
        summary=f"require {wording}",
        loss=loss,
        cost=cost,
        edits=template.edit(*_on_every_term(template, expressions)),
    )


def _on_every_term(template: EditableTemplate, expressions: list[Json]) -> Iterator[Operation]:
    """Terms are alternatives, so a term of its own would exclude nothing."""
    terms = template.get(*REQUIRED_TERMS)
    if not terms:
        yield Set(template.path(*REQUIRED_TERMS), [{"matchExpressions": expressions}])
    for index, term in enumerate(terms or ()):
        if not (term and any(term.values())):  # an empty term matches no node, and must not begin to
            continue
        path = template.path(*REQUIRED_TERMS, index, "matchExpressions")
        present = [(each["key"], each["operator"]) for each in term.get("matchExpressions") or ()]
        for expression in expressions:
            if (same := (expression["key"], "NotIn")) in present:
                yield from (Append((*path, present.index(same), "values"), value) for value in expression["values"])
            else:
                yield Append(path, expression)


CURE = Cure((daemonset_cannot_run.RULE,), propose)
