"""How machines take part in a simulation. The rest is imported only for a cluster that has any."""

from collections.abc import Callable, Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.platforms.machines.objects import GROUP_KINDS, STATE, is_relevant
from bayplan.simulation.node_groups import NodeGroup
from bayplan.simulation.run import Run


class Machines:
    def is_present(self, cluster: Cluster) -> bool:
        return STATE in cluster.platform_state or any(map(cluster.objects.has, GROUP_KINDS))

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        if not any(document.kind in GROUP_KINDS for document in documents):
            return documents
        from bayplan.platforms.machines.loading import with_nodes

        return with_nodes(documents, note)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        if not any(is_relevant(document.kind) for document in documents):
            return documents
        from bayplan.platforms.machines.controller import review

        return review(run, documents)

    def reconcile(self, run: Run) -> bool:
        from bayplan.platforms.machines.controller import follow

        return follow(run)

    def own_groups(self, cluster: Cluster) -> Iterator[NodeGroup]:
        fleet = cluster.platform_state.get(STATE)
        if fleet is None:
            return
        for machines in fleet.machines.values():
            if nodes := [node for machine in machines if (node := cluster.nodes.get(machine.node))]:
                yield NodeGroup(fleet.title(machines[0].built), nodes, unlisted=len(machines) - len(nodes))

    def resize_group(self, run: Run, name: str, size: int) -> bool:
        if not self.is_present(run.cluster):
            return False
        from bayplan.platforms.machines.controller import resize

        return resize(run, name, size)

    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        if not (names and self.is_present(run.cluster)):
            return names
        from bayplan.platforms.machines.controller import replace

        return replace(run, names)
