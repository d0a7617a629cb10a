from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.findings import unread
from bayplan.findings.context import Context
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.results.words import count, listed
from bayplan.simulation.draining import is_evictable
from bayplan.simulation.log import Log, Missing

EXPLANATION = """\
Something is missing from the input that could change the verdict, so this plan should not be trusted as a pass. \
Supply what the finding names and plan again. Gaps that are less likely to matter are listed under "Not modelled".

With a live cluster or a snapshot, it names a kind that could not be read and that this change depends on, such as \
PodDisruptionBudgets during a drain.

With a dump, the change moves pods and the dump is evidently partial: a status counts pods that it lacks, it has the \
pods of one namespace only, or it has pods without their owners.
"""
_DUMP = "Dump all namespaces and all kinds, as deploy/dump.sh does, or use --live."
_GRANT = "Read the cluster with the role in deploy/reader.yaml, or add those objects with -c."


def check(context: Context) -> Iterator[Problem]:
    for record in context.log.of(Missing):
        yield Problem("error", record.object, record.message, help=record.help)
    yield from _unread(context)
    yield from _partial(context)
    if len(context.cluster.nodes) or "Node" in context.cluster.unread:
        return
    if waiting := {workload.ref: state.pending for workload, state in context.stalled if context.stuck(workload)}:
        pods = sum(waiting.values())
        message = f"the input has no nodes, so there is nowhere to place {count(pods, 'pod')}"
        help_ = "Add them with -c: the output of kubectl get nodes -o json, or a NodeGroup."
        yield Problem("error", "cluster", message, pods, help=help_, explains=tuple(waiting))


def _partial(context: Context) -> Iterator[Problem]:
    cluster, before, log = context.cluster, context.before, context.log
    if before is None:
        return
    if cluster.lacking_pods and (nodes := _emptied(before, cluster, log)):
        message = f"{cluster.lacking_pods}, so which pods must leave {listed(nodes)} is unknown"
        yield Problem("error", "kind/Pod", message, help=_DUMP)
    if not cluster.unread and (ownerless := [ref for ref in sorted(log.deleted) if _needs_owner(context, before, ref)]):
        message = f"the input has pods of {listed(ownerless)} without their owner, so how they are replaced is unknown"
        yield Problem("error", "cluster", message, help=_DUMP)


def _emptied(before: Cluster, after: Cluster, log: Log) -> list[str]:
    """The nodes that the step drains, removes, loses or gives a NoExecute taint."""
    was, now = node_lifecycle.evicting(before), node_lifecycle.evicting(after)
    return [
        name
        for name, row in before.nodes.rows.items()
        if name in log.drained or name not in after.nodes.rows or (now[row] and not was[row])
    ]


def _needs_owner(context: Context, before: Cluster, ref: str) -> bool:
    """A pod shows its template, but not its owner's replicas, which budgets go by, nor how that rolls."""
    workload, was = context.cluster.workloads.get(ref), before.workloads.get(ref)
    if workload is None or was is None or workload.document or not workload.traits.simulated:
        return False
    dumped = [pod for pod in before.pods.of(ref) if pod.seen and pod.seen.obj.metadata.uid]
    drained = any(pod.node in context.log.drained and is_evictable(pod) for pod in dumped)
    return drained or (bool(dumped) and workload.digest != was.digest)


def _unread(context: Context) -> Iterator[Problem]:
    if not context.cluster.unread:
        return
    nowhere = tuple(context.states) if "Node" in context.cluster.unread else ()
    if context.before is not None:
        for kind, risk in unread.in_step(context):
            name = kind.partition(".")[0]
            message = f"{name} objects could not be read, so {risk}"
            yield Problem("error", f"kind/{kind}", message, help=_GRANT, explains=nowhere)
    elif kinds := [kind.partition(".")[0] for kind in unread.at_start(context)]:
        message = f"{listed(kinds)} objects could not be read, so this is not the whole cluster"
        yield Problem("error", "cluster", message, help=_GRANT, explains=nowhere)


RULE = Rule(
    "plan-incomplete",
    "The input lacks something that could alter the verdict.",
    EXPLANATION,
    check,
    STUCK,
    damage=True,
    event=True,
)
