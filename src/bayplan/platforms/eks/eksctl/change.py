"""A ClusterConfig as a change: whatever it takes to get from the cluster as it is to the one described."""

from functools import partial

from msgspec.structs import replace

from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import NODE_GROUP, NodeGroupObject
from bayplan.kube.taints import parse_taint
from bayplan.platforms.aws import instances
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.aws.labels import COMPUTE_TYPE
from bayplan.platforms.eks import fargate_profiles
from bayplan.platforms.eks.addons import COREDNS, with_env
from bayplan.platforms.eks.eksctl import addons
from bayplan.platforms.eks.eksctl import cluster as described
from bayplan.platforms.eks.eksctl.config import ClusterConfig
from bayplan.platforms.eks.eksctl.groups import GroupReader
from bayplan.platforms.eks.launch import Launch, launch_of
from bayplan.platforms.eks.pod_cidr import max_pods_of
from bayplan.simulation import editing, node_groups, resizing
from bayplan.simulation.run import Run


class Change:
    def __init__(self, run: Run, document: Document, old_document: Document | None) -> None:
        self.run, self.cluster, self.document = run, run.cluster, document
        self.new = document.decode(ClusterConfig)
        self.old_document = old_document
        self.old = self.old_document.decode(ClusterConfig) if self.old_document else None

    def begin(self) -> bool:
        """Returns whether EKS would accept it."""
        cluster, document, new = self.cluster, self.document, self.new
        types = instances.catalog(cluster.objects)
        readers = described.group_readers(document, new, types, cluster.nodes.all(), cluster.note)
        if refusal := next(filter(None, [self._refusal(), *(reader.refusal() for reader in readers)]), None):
            self.run.log.refuse(document, *refusal)
            return False
        prefixes = described.cni_settings(document, new, cluster.note).prefix_delegation
        for reader in readers:
            self._change_group(reader, reader.node_group(self._count(reader), prefixes=prefixes))
        # eksctl creates the new groups before it deletes those that are gone.
        kept = {reader.group.name for reader in readers}
        if self.old:
            gone = [group.name for _, group in self.old.groups() if group.name not in kept]
            self.run.later += [partial(self._delete_group, name) for name in gone]
        self._change_profiles()
        self._change_addons()
        described.note_gaps(new, set(cluster.nodes.label(COMPUTE_TYPE).code_of), cluster.note)
        return True

    def _refusal(self) -> tuple[FieldPath, str] | None:
        old, new = self.old, self.new
        if old and old.metadata.name != new.metadata.name:
            return ("metadata", "name"), f"it describes another cluster than {old.metadata.name}"
        if old and old.metadata.region != new.metadata.region:
            return ("metadata", "region"), "a cluster cannot move to another region"
        if old and old.ipv6 != new.ipv6:
            return ("kubernetesNetworkConfig", "ipFamily"), "it is fixed when the cluster is created"
        return None

    def _count(self, reader: GroupReader) -> int:
        """An edit that leaves desiredCapacity alone does not undo what an autoscaler did."""
        group = reader.group
        was = next((old for _, old in self.old.groups() if old.name == group.name), None) if self.old else None
        if was is None or (was.desired_capacity, was.count) != (group.desired_capacity, group.count):
            return group.count
        count = max(len(reader.nodes), group.min_size or 0)
        return count if group.max_size is None else min(count, group.max_size)

    def _change_group(self, reader: GroupReader, new: Document) -> None:
        run, cluster = self.run, self.cluster
        old = node_groups.group_document(cluster, new.name)
        if old is None and reader.nodes:
            cluster.put_nodes([node.with_labels(node.labels | {NODE_GROUP: new.name}) for node in reader.nodes])
            cluster.objects.put(old := _as_found(reader, new))
        editing.store(run, new)
        if old is None:
            return
        was, now = old.view(NodeGroupObject).spec, new.view(NodeGroupObject).spec
        # A new size or type replaces the nodes unasked.
        if (was.size, was.instance_type) == (now.size, now.instance_type) and _fixed(old) != _fixed(new):
            run.later.append(partial(self._replace, [node.name for node in reader.nodes]))

    def _replace(self, names: list[str]) -> None:
        resizing.replace_nodes(self.run, [name for name in names if name in self.cluster.nodes.rows])

    def _delete_group(self, name: str) -> None:
        editing.delete(self.run, object_id("NodeGroup", "", name))

    def _change_profiles(self) -> None:
        objects, new = self.cluster.objects, described.profiles(self.document, self.new)
        dropped = {each.name for each in self.old.fargate_profiles} if self.old else set()
        dropped -= {each.name for each in new}
        for document in [each for each in objects.all(fargate_profiles.KIND) if each.name in dropped]:
            objects.remove(document)
        for document in new:
            objects.put(document)
        if dropped:
            self.run.later.append(partial(fargate_profiles.delete_pods, self.cluster, dropped))

    def _change_addons(self) -> None:
        run, cluster, document, new = self.run, self.cluster, self.document, self.new
        before = (self.old_document, self.old) if self.old_document and self.old else None
        aws_node = cluster.workloads.get(AWS_NODE)
        old_env, env = addons.cni_env(*before) if before else {}, addons.cni_env(document, new)
        if aws_node and env != old_env:
            if aws_node.document is None:
                cluster.note(AWS_NODE, "only its pods are in the input, so the add-on's new values are not applied")
            else:
                editing.store(run, Document.of(with_env(aws_node.document, old_env, env), aws_node.document.source))
        replicas = addons.coredns_replicas(document, new)
        if before and COREDNS in cluster.workloads and replicas != addons.coredns_replicas(*before):
            editing.scale(run, COREDNS, replicas)
        if not any(node.metadata.uid for node in cluster.nodes.all()):
            for each in addons.objects(document, new, cluster.note):
                if editing.live_document(cluster, each.kind, each.ref) is None:
                    editing.store(run, each)


def _fixed(group: Document) -> Launch:
    """What a node keeps for life."""
    return replace(launch_of(group) or Launch(), prefixes=False, max_unavailable=1)


def _as_found(reader: GroupReader, wanted: Document) -> Document:
    """The NodeGroup that a dump's nodes amount to: the wanted one, but for what they show to be otherwise."""
    node, spec = reader.nodes[0], dict(wanted.data["spec"])
    if node.instance_type not in (launch_of(wanted) or Launch()).instance_types:
        spec["instanceType"] = node.instance_type
    if "pods" in spec["size"]:
        spec["size"] = spec["size"] | {"pods": max_pods_of(node)}
    spec["labels"] = {key: node.labels[key] for key in spec["labels"] if key in node.labels}
    spec["taints"] = [taint for taint in spec["taints"] if parse_taint(taint) in node.spec.taints]
    return Document.of(wanted.data | {"spec": spec})
