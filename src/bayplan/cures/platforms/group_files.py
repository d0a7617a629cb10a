"""Where the user describes a group of nodes: in an eksctl file, a kOps InstanceGroup or a NodeGroup."""

from typing import Literal, NamedTuple

from bayplan.cures.cure import Case
from bayplan.edits import Edit, Set
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, value_at
from bayplan.platforms.eks import eksctl
from bayplan.platforms.kops.kinds import GROUP_KINDS


class GroupFile(NamedTuple):
    tool: Literal["eksctl", "kops", "bayplan"]
    document: Document
    at: FieldPath  # of the group's settings

    def get(self, *field: str) -> object:
        return value_at(self.document.data, (*self.at, *field))

    def setting(self, field: FieldPath, value: object) -> Edit:
        return Edit(self.document, (Set((*self.at, *field), value),))


def group_file(case: Case, name: str) -> GroupFile | None:
    if written := case.documents.get(("NodeGroup", f"nodegroup/{name}")):
        return GroupFile("bayplan", written, ("spec",))
    for config in case.all_written(eksctl.KIND)[-1:]:
        for key in ("nodeGroups", "managedNodeGroups"):
            for index, group in enumerate(config.data.get(key) or ()):
                if value_at(group, ("name",)) == name:
                    return GroupFile("eksctl", config, (key, index))
    groups = (document for kind in GROUP_KINDS for document in case.all_written(kind))
    return next((GroupFile("kops", each, ("spec",)) for each in groups if each.name == name), None)
