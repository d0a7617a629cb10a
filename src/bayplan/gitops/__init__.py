"""What a GitOps tool would do when a folder goes from a commit to the working tree."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bayplan.gitops.cluster_facts import ClusterFacts
from bayplan.gitops.comparison import Comparison
from bayplan.gitops.recipe import Workshop
from bayplan.gitops.repository import Repository
from bayplan.gitops.sync import Sync
from bayplan.gitops.tools import Tools
from bayplan.kube.change import Change
from bayplan.kube.document import Document, InputError
from bayplan.results.words import listed


def read_change(
    folder: str, base: str, cluster: Sequence[Document], *, fetch: bool, namespace: str, warn: Callable[[str], None]
) -> Change:
    """`namespace` is for the objects of a plain folder that name none."""
    with tempfile.TemporaryDirectory(prefix="bayplan-") as scratch:
        tools = Tools(Path(scratch).resolve(), fetch=fetch)
        shop = Workshop(
            Repository(folder, base, tools), tools, ClusterFacts(cluster), lambda text: warn(tools.secrets.masked(text))
        )
        try:
            comparison = Comparison(shop, namespace)
            if comparison.is_empty:
                raise InputError("this folder holds no Kubernetes objects, kustomization or chart", folder)
            if not comparison.pairs and (unread := comparison.unread_edits()):
                warn(f"nothing that {folder} syncs reads {listed(unread)}")
            return Sync(shop, comparison).change()
        except InputError as error:
            raise InputError(tools.secrets.masked(error.cause), error.file, error.line) from None
