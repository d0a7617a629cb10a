"""eksctl's ClusterConfig, as a cluster and as a change. Its modules load only when there is one."""

from collections.abc import Callable

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import Coverage, unknown
from bayplan.kube.document import Document
from bayplan.simulation.run import Run

KIND = "ClusterConfig.eksctl.io"


def coverage_of(cluster: Cluster, document: Document) -> Coverage:
    if cluster.objects.get(KIND, document.ref) is None:
        return {"": unknown("deleting a whole cluster is not simulated")}
    from bayplan.platforms.eks.eksctl.coverage import DECLARED

    return DECLARED


class Eksctl:
    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        configs = [document for document in documents if document.kind == KIND]
        if not configs:
            return documents
        last = configs[-1]
        if other := next((each for each in configs if each.name != last.name), None):
            raise last.error(f"the input describes another cluster too, {other.name}; give one", ("metadata", "name"))
        from bayplan.platforms.eks.eksctl.cluster import expand

        return expand(last, documents, note)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        configs = [document for document in documents if document.kind == KIND]
        if not configs:
            return documents
        if len(configs) > 1:
            raise configs[1].error("a change can hold only one ClusterConfig")
        from bayplan.platforms.eks.eksctl.change import Change

        accepted = Change(run, configs[0], next(iter(run.cluster.objects.all(KIND)), None)).begin()
        return [document for document in documents if accepted or document.kind != KIND]

    def resize_group(self, run: Run, name: str, size: int) -> bool:
        """It only refuses, as `eksctl scale nodegroup` does."""
        for document in run.cluster.objects.all(KIND):
            from bayplan.platforms.eks.eksctl.refusals import of_resize

            if refusal := of_resize(document, name, size):
                run.log.refuse(document, *refusal)
                return True
        return False
