"""Before the cluster is loaded: check the specs, and give their machines nodes if the input has none."""

from collections.abc import Callable

from msgspec.structs import replace

from bayplan.kube.document import Document
from bayplan.kube.node import NodeSpec
from bayplan.platforms.machines.anywhere import rules
from bayplan.platforms.machines.anywhere.spec import specs
from bayplan.platforms.machines.discovery import FleetDiscovery
from bayplan.platforms.machines.groups import read_groups
from bayplan.platforms.machines.nodes import NodeMaker, as_document
from bayplan.platforms.machines.objects import MachineObjects


def with_nodes(documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
    objects = MachineObjects(documents)
    for spec in specs(objects).values():
        served = spec.document.obj.metadata.uid
        if not served and (fault := next(rules.faults(spec), None)):
            raise fault.field.document.error(fault.reason, fault.field.path)
    if any(document.kind == "Node" for document in documents):
        return documents
    groups = read_groups(objects)
    fleet = FleetDiscovery(objects, groups, None, note).fleet()
    sketched = {document.name for document in documents if document.kind == "NodeGroup"}
    nodes = []
    for key, group in groups.items():
        machines = fleet.machines[key] if key.cluster == fleet.home and group.name not in sketched else ()
        for index, machine in enumerate(machines):
            node = NodeMaker(group, note).node(machine.node, objects.hardware.get(machine.hardware))
            if index == 0 and group.first_taints is not None:
                node = replace(node, spec=NodeSpec(taints=group.first_taints))
            nodes.append(as_document(node, group))
    return documents + nodes
