"""Before the cluster is loaded: NodeGroups for the InstanceGroups, and Typha."""

from bayplan.kube.document import Document
from bayplan.kube.node import INSTANCE_TYPE, Node
from bayplan.kube.traits import traits_of
from bayplan.platforms.aws import instances
from bayplan.platforms.kops import typha
from bayplan.platforms.kops.groups import Note, instance_types, node_group
from bayplan.platforms.kops.kinds import GROUP_LABEL
from bayplan.platforms.kops.spec import read_cluster
from bayplan.simulation.node_groups import as_member


def with_groups(documents: list[Document], note: Note) -> list[Document]:
    """Where the input has Nodes, they are all that there is, and join their groups by label."""
    kops, catalog = read_cluster(documents), instances.catalog_from(documents)
    real = {document.name: document for document in documents if document.kind == "Node"}
    members: dict[str, list[Document]] = {}
    for document in real.values():
        members.setdefault(document.obj.metadata.labels.get(GROUP_LABEL, ""), []).append(document)
    derived = []
    for name, group in kops.groups.items():
        own = members.get(name, [])
        if real and not own and group.spec.bounds[0]:
            note(group.document.ref, f"no Node in the input has the label {GROUP_LABEL}={name}, so it counts as empty")
        nodes, types = (document.view(Node) for document in own), instance_types(group.spec)[:1]
        typical = (node for node in nodes if node.labels.get(INSTANCE_TYPE) in (None, *types))
        model = next((node for node in typical if {"cpu", "memory"} <= node.allocatable.keys()), None)
        derived.append(node_group(kops, group, len(own) if real else group.spec.bounds[0], catalog, model, note))
        derived += [as_member(document, name) for document in own]
    shown = any(
        d.name.startswith(typha.NAME) for d in documents if (traits_of(d.kind).interchangeable or d.kind == "Pod")
    )
    if not shown and typha.replicas(kops):
        note(typha.DEPLOYMENT, typha.ESTIMATE)
        documents = typha.documents(kops) + documents
    return documents + derived
