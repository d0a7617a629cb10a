"""Terraform, OpenTofu and Pulumi: plans as changes, and states as clusters. The rest loads only when there is one."""

import re
from collections.abc import Callable

from bayplan.cluster.state import Cluster
from bayplan.inputs import File
from bayplan.inputs.loader import Loader
from bayplan.kube.coverage import NONE, SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.platforms.declaration import Declaration
from bayplan.simulation.run import Run

KIND = "Resource.iac.bayplan"
RELEASE_NAME, RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
# How the tools' outputs begin, as they are written or with their keys sorted.
_START = re.compile(
    rb'\s*(?:\{\s*"(?:format_version|terraform_version|resource_changes|applyable|checks|complete|configuration|errored'
    rb'|config|steps|changeSummary|diagnostics|version|deployment|nodegroup|@level|sequence)"\s*:'
    rb"|\[command\]|Previewing update)"
    rb"|(?s:.*?)(?:(?:Terraform|OpenTofu) (?:used the selected|will perform)|: Refreshing state\.\.\. \[id=)"
)


class ToolOutput:
    def read(self, file: File, loader: Loader) -> list[Document] | None:
        if not (file.name.endswith((".tf", ".tofu")) or _START.match(file.content[:1024])):
            return None
        from bayplan.platforms.iac.files import read

        return read(file, loader)


class Resources:
    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        if not any(document.kind == KIND for document in documents):
            return documents
        from bayplan.platforms.iac.cluster import expand

        return expand(documents, note)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        if not any(document.kind == KIND for document in documents):
            return documents
        from bayplan.platforms.iac.change import begin

        return begin(run, documents)


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    """A resource's attributes are accounted for as it is carried out."""
    if document.kind != KIND:
        return {}
    return {"": SIMULATED if document.data.get("simulated") else NONE}


DECLARATION = Declaration(
    "Terraform and Pulumi",
    hooks=[Resources()],
    readers=[ToolOutput()],
    coverage=_coverage,
    annotations=[RELEASE_NAME, RELEASE_NAMESPACE],
)
