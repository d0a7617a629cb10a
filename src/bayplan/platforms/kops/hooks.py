"""How kOps takes part in a simulation. The rest is imported only for a cluster that has its files."""

from collections.abc import Callable

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.platforms.kops.kinds import KINDS
from bayplan.platforms.kops.state import STATE
from bayplan.simulation.run import Run


class Kops:
    def is_present(self, cluster: Cluster) -> bool:
        return STATE in cluster.platform_state or any(map(cluster.objects.has, KINDS))

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        if not any(document.kind in KINDS for document in documents):
            return documents
        from bayplan.platforms.kops.loading import with_groups

        return with_groups(documents, note)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        if not any(document.kind in KINDS for document in documents):
            return documents
        from bayplan.platforms.kops.rolling_update import review

        return review(run, documents)

    def reconcile(self, run: Run) -> bool:
        from bayplan.platforms.kops.rolling_update import follow

        return follow(run)
