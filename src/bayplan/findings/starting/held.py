"""What the findings about held pods share."""

from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.results.words import count


def held_pods(context: Context, cause: str) -> Iterator[tuple[Workload, list[Pod]]]:
    for workload, state in context.stalled:
        if state.not_started and (pods := [pod for pod in context.pods(workload) if pod.cannot_start == cause]):
            yield workload, pods


def subject(workload: Workload, pods: list[Pod]) -> str:
    return workload.name if workload.traits.bare else f"{count(len(pods), 'pod')} of {workload.name}"
