"""A ClusterClass's patches are not run. This tells which of them could change what a group's nodes are like."""

import re
from collections.abc import Iterator

from bayplan.kube.meta import Json, value_at
from bayplan.kube.trees import mappings
from bayplan.platforms.fields import Field, spec_of
from bayplan.platforms.machines.cluster_api.templates import is_harmless

_PLACEMENT = re.compile(r"taints|node-labels|max-?pods|reserved|kubeletconfiguration|rollout", re.IGNORECASE)


def bearing(part: Field, worker_class: str) -> Iterator[Field]:
    """For the control plane's part of a class, or that of a worker class."""
    patches = spec_of(part.document).at("patches")
    for index, patch in enumerate(mappings(patches.written)):
        own = (each for each in mappings(patch.get("definitions")) if _selects(each, part, worker_class))
        if patch.get("external") or any(map(_bears, own)):
            yield patches.at(index)


def _selects(definition: Json, part: Field, worker_class: str) -> bool:
    resources = ("selector", "matchResources")
    if not worker_class:
        return bool(value_at(definition, (*resources, "controlPlane")))
    kind = "machinePoolClass" if "machinePools" in part.path else "machineDeploymentClass"
    names = value_at(definition, (*resources, kind, "names"))
    return isinstance(names, list) and any(name == worker_class or "*" in str(name) for name in names)


def _bears(definition: Json) -> bool:
    of_machines = "Machine" in str(value_at(definition, ("selector", "kind")))
    for operation in mappings(definition.get("jsonPatches")):
        path = str(operation.get("path"))
        if of_machines and not is_harmless(path.removeprefix("/spec/template/spec/").partition("/")[0]):
            return True
        if _PLACEMENT.search(str(operation)) or ("nodeRegistration" in path and "valueFrom" in operation):
            return True
    return False
