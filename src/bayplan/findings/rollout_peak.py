from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.quantity import format_units
from bayplan.results.words import count, listed

EXPLANATION = """\
A blue-green or canary rollout runs more pods on its way than before or after it. The plan takes every pause as \
promoted; in the cluster, the extra pods hold their room for as long as a pause lasts.

If other deploys must fit meanwhile, keep that room free, or use `dynamicStableScale` with small steps.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.workloads():
        extra = workload.peak - state.desired
        was = context.before.workloads.get(workload.ref) if extra > 0 and context.before else None
        pods = context.pods(workload) if was and was.digest != workload.digest else []
        if not pods or state.rollout != "complete":
            continue
        requests = pods[-1].cls.requests
        amounts = [
            f"{format_units(name, extra * requests[name])} {name}" for name in ("cpu", "memory") if requests.get(name)
        ]
        message = (
            f"the rollout of {workload.name} peaks at {count(workload.peak, 'pod')}, {extra} more than its replicas"
        )
        if amounts:
            message += f", which request {listed(amounts)}"
        source = locate(workload.document, workload.traits.strategy_field)
        yield Problem("note", workload.ref, message, extra, source=source)


RULE = Rule("rollout-peak", "A staged rollout needs extra room on its way.", EXPLANATION, check, event=True)
