"""All the readers together."""

from bayplan.platforms.machines.anywhere import groups as anywhere
from bayplan.platforms.machines.anywhere.spec import specs
from bayplan.platforms.machines.cluster_api import groups as cluster_api
from bayplan.platforms.machines.cluster_api.topology import is_made_from_topology, topologies
from bayplan.platforms.machines.model import Key, MachineGroupSpec
from bayplan.platforms.machines.objects import MachineObjects


def read_groups(objects: MachineObjects) -> dict[Key, MachineGroupSpec]:
    """Control planes first. An EKS Anywhere spec or a topology overrules the objects that were made from it."""
    described = specs(objects)
    groups = [group for spec in described.values() for group in anywhere.groups(spec)]
    classed = topologies(objects)
    groups += [group for topology in classed.values() for group in topology.groups()]
    for key, document in cluster_api.group_documents(objects).items():
        if key.cluster not in described and not (key.cluster in classed and is_made_from_topology(key, document)):
            groups.append(cluster_api.group(objects, key, document))
    return {group.key: group for group in sorted(groups, key=lambda group: not group.control_plane)}
