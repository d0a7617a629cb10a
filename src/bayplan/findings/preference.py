"""How well a workload's pods meet its preferred node affinity."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.kube.affinity import PREFERRED
from bayplan.results.words import listed
from bayplan.scheduler.plugins.node_affinity import preference

FIELD = ("affinity", "nodeAffinity", PREFERRED)


class Preference(NamedTuple):
    workload: Workload
    weights: Ints  # by node row
    pods: list[Pod]  # those that are running

    @property
    def wording(self) -> str:
        terms = self.workload.spec.template.spec.affinity.node_affinity.preferred
        return listed(str(term.preference) for term in sorted(terms, key=lambda term: -term.weight))


def preferences(context: Context) -> Iterator[Preference]:
    for workload, state in context.workloads():
        terms = workload.spec.template.spec.affinity.node_affinity.preferred
        if terms and state.running and workload.kind != "DaemonSet":
            pods = [pod for pod in context.pods(workload) if pod.running and pod.row >= 0]
            if pods:
                yield Preference(workload, preference(context.cluster.nodes, terms), pods)
