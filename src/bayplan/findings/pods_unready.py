from collections.abc import Iterator

from bayplan.findings.context import Context, locate, on_down_node
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
Pods have a node but are not ready: the input shows them so, or their node is down and they tolerate that for ever. \
bayplan cannot tell why a container fails, so it takes such a pod to stay unready until it is replaced, and takes the \
replacement to start well. Meanwhile it uses up its workload's budget, which can block drains and rollouts.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, _ in context.stalled:
        pods = [p for p in context.pods(workload) if p.running and not p.ready and not on_down_node(context.cluster, p)]
        if pods:
            subject = f"{count(len(pods), 'pod')} of {workload.name} {agree(len(pods), 'is', 'are')}"
            message = f"{subject} not ready, and taken to stay so: {listed(pod.name for pod in pods)}"
            yield Problem(
                "warning", workload.ref, message, len(pods), source=locate(pods[0].seen, ("status", "conditions"))
            )


RULE = Rule("pods-unready", "Pods are placed but not ready.", EXPLANATION, check, damage=True)
