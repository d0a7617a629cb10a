"""Add-ons that run in the cluster, and whose settings plans read from their pod specs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.pod import PodObject, PodSpec
from bayplan.kube.trees import under
from bayplan.kube.workloads import WorkloadObject

SYSTEM = "kube-system"


class Program(NamedTuple):
    """What a snapshot keeps of its container's environment and command line."""

    runs_in: Callable[[str, str], bool]  # is given a container's name and image
    variables: Collection[str] = ()
    flags: str = ""  # a pattern for their names, without the dashes
    in_shell: bool = False  # whether one argument may hold a whole command line


def pod_specs(documents: Sequence[Document]) -> Iterator[tuple[Document, PodSpec]]:
    """Pods stand in only if their owners could not be read."""
    owned = any(document.kind == "Deployment" for document in documents)
    for document in documents:
        if document.kind in WORKLOAD_KINDS and document.kind != "ReplicaSet":
            yield document, document.view(WorkloadObject).spec.template.spec
        elif document.kind == "Pod" and not owned:
            yield document, document.view(PodObject).spec


def flag_value(document: Document, name: str) -> str:
    """Empty if it is not given, or comes from the environment."""
    lists = [*under(document.data["spec"], "command"), *under(document.data["spec"], "args")]
    words = " ".join(str(word) for each in lists for word in each or ())
    match = re.search(rf"""(?:^|\s)--{name}[= ]["']?([\w.-]+)""", words)
    return match[1] if match else ""
