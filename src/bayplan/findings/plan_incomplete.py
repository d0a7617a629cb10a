from collections.abc import Iterator

from bayplan.findings import unread
from bayplan.findings.context import Context
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.results.words import count, listed
from bayplan.simulation.log import Missing

EXPLANATION = """\
Something is missing from the input that could change the verdict, so this plan should not be trusted as a pass. \
Supply what the finding names and plan again. Gaps that are less likely to matter are listed under "Not modelled".

With a live cluster or a snapshot, it names a kind that could not be read and that this change depends on, such as \
PodDisruptionBudgets during a drain.
"""
_GRANT = "Read the cluster with the role in deploy/reader.yaml, or add those objects with -c."


def check(context: Context) -> Iterator[Problem]:
    for record in context.log.of(Missing):
        yield Problem("error", record.object, record.message, help=record.help)
    yield from _unread(context)
    if len(context.cluster.nodes) or "Node" in context.cluster.unread:
        return
    if waiting := {workload.ref: state.pending for workload, state in context.stalled if context.stuck(workload)}:
        pods = sum(waiting.values())
        message = f"the input has no nodes, so there is nowhere to place {count(pods, 'pod')}"
        help_ = "Add them with -c: the output of kubectl get nodes -o json, or a NodeGroup."
        yield Problem("error", "cluster", message, pods, help=help_, explains=tuple(waiting))


def _unread(context: Context) -> Iterator[Problem]:
    """A step's findings are on other objects than the start's, so that they are new and fail the change."""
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
    "plan-incomplete", "The input lacks something that could alter the verdict.", EXPLANATION, check, STUCK, damage=True
)
