"""Before loading: check the specs, and mark their machines' nodes, or make them if the input has none."""

from collections.abc import Callable

from msgspec.structs import replace

from bayplan.kube.document import Document
from bayplan.kube.node import Node, NodeSpec
from bayplan.platforms.fields import spec_of
from bayplan.platforms.machines.anywhere import rules
from bayplan.platforms.machines.anywhere.spec import specs
from bayplan.platforms.machines.cluster_api.status import seen_groups
from bayplan.platforms.machines.discovery import FleetDiscovery
from bayplan.platforms.machines.groups import read_groups
from bayplan.platforms.machines.nodes import NodeMaker, as_document
from bayplan.platforms.machines.objects import CAPI_CLUSTER, MACHINE_KIND, MachineObjects
from bayplan.simulation.node_groups import as_member


def with_nodes(documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
    objects = MachineObjects(documents)
    for spec in specs(objects).values():
        served = spec.document.obj.metadata.uid
        if not served and (fault := next(rules.faults(spec), None)):
            raise fault.field.document.error(fault.reason, fault.field.path)
    for cluster in objects.all(CAPI_CLUSTER):
        kind = spec_of(cluster).under("controlPlaneRef.kind").value
        if kind not in (None, "KubeadmControlPlane"):
            note(cluster.ref, f"its {kind} is not read, so any machines that it has are not followed")
    groups = read_groups(objects)
    for key, seen in seen_groups(objects).items():
        if key not in groups and seen.document.kind == MACHINE_KIND:
            note(seen.document.ref, "it belongs to no group in the input, so it gives no node and is not followed")
    sketched = {document.name for document in documents if document.kind == "NodeGroup"}
    if real := {document.name: document.view(Node) for document in documents if document.kind == "Node"}:
        fleet = FleetDiscovery(objects, groups, list(real.values()), lambda ref, reason: None).fleet()
        names = {m.node: group.name for key, group in groups.items() for m in fleet.machines[key]}
        members = {node: name for node, name in names.items() if name not in sketched}
        return [as_member(d, members[d.name]) if d.kind == "Node" and d.name in members else d for d in documents]
    fleet = FleetDiscovery(objects, groups, None, note).fleet()
    nodes = []
    for key, group in groups.items():
        machines = fleet.machines[key] if key.cluster == fleet.home and group.name not in sketched else ()
        maker = NodeMaker(group, note)
        for index, machine in enumerate(machines):
            node = maker.node(machine.node, objects.hardware.get(machine.hardware))
            if index == 0 and group.first_taints is not None:
                node = replace(node, spec=NodeSpec(taints=group.first_taints))
            nodes.append(as_document(node, group))
    return documents + nodes
