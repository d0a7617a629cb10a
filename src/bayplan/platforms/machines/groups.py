"""Both readers together."""

from bayplan.platforms.machines.anywhere import groups as anywhere
from bayplan.platforms.machines.anywhere.spec import specs
from bayplan.platforms.machines.cluster_api import groups as cluster_api
from bayplan.platforms.machines.model import Key, MachineGroupSpec
from bayplan.platforms.machines.objects import MachineObjects


def read_groups(objects: MachineObjects) -> dict[Key, MachineGroupSpec]:
    """Control planes first. An EKS Anywhere spec overrules the Cluster API objects that were made from it."""
    described = specs(objects)
    groups = [group for spec in described.values() for group in anywhere.groups(spec)]
    for key, document in cluster_api.group_documents(objects).items():
        if key.cluster not in described:
            groups.append(cluster_api.group(objects, key, document))
    return {group.key: group for group in sorted(groups, key=lambda group: not group.control_plane)}
