from collections import Counter
from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.findings.context import Context
from bayplan.findings.preference import FIELD, Preference, preferences
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import agree, count
from bayplan.scheduler.diagnosis import obstacles

EXPLANATION = """\
Pods run on other nodes than those that their preferred node affinity asks for, though those have room. The scheduler \
decides once and never moves a pod. There are three usual causes.

No room at the time: during a rollout the old pods hold their ports and resources until they are gone, and the new \
ones are placed meanwhile.

Not sampled: above 100 nodes the scheduler scores only a rotating window of them, so a few preferred nodes are often \
not in it. `percentageOfNodesToScore: 100` cures that.

Outscored: a preference is worth at most 200 points, whatever its weight, and spreading or taints can outweigh it. \
`bayplan why` shows the scores.

Overflow from preferred nodes that are full is not reported. It is a note when no pod at all can use them.
"""
_CAUSES = {
    "no-room": "there was no room at the time that they were placed",
    "not-sampled": "the scheduler scores only a sample of a large cluster, and those nodes were not in it",
    "outscored": "other scores outweighed the preference",
    "": "they were placed before, and the scheduler never moves a pod",
}


def check(context: Context) -> Iterator[Problem]:
    present = context.cluster.nodes.present
    for each in preferences(context):
        best = each.weights[present].max()
        astray = [pod for pod in each.pods if each.weights[pod.row] < best]
        if astray and (problem := _judge(context, each, astray)):
            yield problem


def _judge(context: Context, each: Preference, astray: list[Pod]) -> Problem | None:
    workload, weights = each.workload, each.weights
    cycle = context.cycle(astray[-1].cls)
    if cycle is None:
        return None
    source = context.locate_in_pod(workload, FIELD)
    best_open = weights[cycle.feasible].max(initial=0)
    movable = [pod for pod in astray if weights[pod.row] < best_open]
    if movable:
        cause = Counter(pod.missed_preference for pod in movable).most_common(1)[0][0]
        message = (
            f"{workload.name} prefers {each.wording}, but {len(movable):,} of its {count(len(each.pods), 'pod')} "
            f"{agree(len(movable), 'runs', 'run')} elsewhere although such a node has room: {_CAUSES[cause]}"
        )
        help_ = f"The scores: bayplan why {workload.ref}"
        return Problem("warning" if cause else "note", workload.ref, message, len(movable), help=help_, source=source)
    if any(weights[pod.row] for pod in each.pods):
        return None
    details = context.describe(obstacles(cycle, (weights > 0) & context.cluster.nodes.present))
    message = f"{workload.name} prefers {each.wording}, but no such node can take it"
    return Problem("note", workload.ref, message, len(astray), details, source=source)


RULE = Rule("preference-not-met", "Pods miss the nodes that they prefer.", EXPLANATION, check)
