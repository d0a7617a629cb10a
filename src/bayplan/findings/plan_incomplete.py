from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.results.words import count
from bayplan.simulation.log import Missing

EXPLANATION = """\
Something is missing from the input that could change the verdict, so this plan should not be trusted as a pass. \
Supply what the finding names and plan again. Gaps that are less likely to matter are listed under "Not modelled".
"""


def check(context: Context) -> Iterator[Problem]:
    for record in context.log.records:
        if isinstance(record, Missing):
            yield Problem("error", record.object, record.message, help=record.help)
    if len(context.cluster.nodes):
        return
    if waiting := {workload.ref: state.pending for workload, state in context.stalled if context.stuck(workload)}:
        pods = sum(waiting.values())
        message = f"the input has no nodes, so there is nowhere to place {count(pods, 'pod')}"
        help_ = "Add them with -c: the output of kubectl get nodes -o json, or a NodeGroup."
        yield Problem("error", "cluster", message, pods, help=help_, explains=tuple(waiting))


RULE = Rule("plan-incomplete", "The input lacks something that could alter the verdict.", EXPLANATION, check, STUCK)
