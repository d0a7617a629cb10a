from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.replicas.horizontal import Bounded
from bayplan.platforms.replicas.proportional import Ladder
from bayplan.platforms.replicas.sizing import Resized, Wish
from bayplan.results.words import count

EXPLANATION = """\
A workload's replica count changes here though no manifest says so. Either it follows the size of the cluster, through \
cluster-proportional-autoscaler or the `bayplan/replicas` annotation, or it was outside the bounds of its \
HorizontalPodAutoscaler or ScaledObject. A count set by `replicas` or by `kubectl scale` lasts only until then.

Leave `replicas` out of such a manifest, so that applying it does not reset the count for a moment.
"""


def check(context: Context) -> Iterator[Problem]:
    for bounded in context.log.of(Bounded):
        yield _bounded(context, bounded)
    changes: dict[str, list[Resized]] = {}
    for record in context.log.of(Resized):
        changes.setdefault(record.wish.ref, []).append(record)
    for ref, records in changes.items():
        before, (wish, _, after) = records[0].before, records[-1]
        # One that stops short of its wish is reported as held back.
        if ref in context.cluster.workloads and before != after == wish.replicas:
            name = context.cluster.workloads[ref].name
            message = f"{wish.by} takes {name} from {before:,} to {count(after, 'replica')}, for {basis(wish)}"
            source = locate(wish.setting.document, wish.setting.field)
            yield Problem("note", ref, message, abs(after - before), source=source)


def _bounded(context: Context, record: Bounded) -> Problem:
    scaler, before, after = record
    bound, which = (scaler.least, "minimum") if after > before else (scaler.most, "maximum")
    message = f"{scaler} takes {scaler.target.name} from {before:,} to {count(after, 'replica')}, its {which}"
    ref = context.cluster.refs.of(scaler.target)
    return Problem("note", ref, message, abs(after - before), source=locate(scaler.document, bound.field))


def basis(wish: Wish) -> str:
    """What the formula counts: `800 nodes`, or `3 nodes and 12 cores`."""
    formula = wish.setting.formula
    if isinstance(formula, Ladder):
        by_nodes, by_cores = bool(formula.nodes_to_replicas), bool(formula.cores_to_replicas)
    else:
        by_nodes, by_cores = bool(formula.nodes_per_replica), bool(formula.cores_per_replica)
    nodes, cores = count(wish.size.nodes, "node"), count(wish.size.cores, "core")
    if not by_cores:
        return nodes
    return f"{nodes} and {cores}" if by_nodes else cores


RULE = Rule(
    "replicas-resized", "An autoscaler or an annotation changes a replica count.", EXPLANATION, check, event=True
)
