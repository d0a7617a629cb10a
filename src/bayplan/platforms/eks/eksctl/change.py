"""A ClusterConfig as a change: whatever it takes to get from the cluster as it is to the one described."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id
from bayplan.kube.meta import Json, value_at
from bayplan.kube.node import NODE_GROUP, NodeGroupObject
from bayplan.kube.taints import parse_taint
from bayplan.platforms.aws import instances
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.aws.labels import COMPUTE_TYPE
from bayplan.platforms.eks import fargate_profiles
from bayplan.platforms.eks.addons import COREDNS, WORKLOADS, with_env
from bayplan.platforms.eks.eksctl import addons, coverage, refusals
from bayplan.platforms.eks.eksctl import cluster as described
from bayplan.platforms.eks.eksctl.config import ClusterConfig
from bayplan.platforms.eks.eksctl.groups import GroupReader
from bayplan.platforms.eks.eksctl.refusals import Refusal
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
        if refusal := next(self._refusals(readers), None):
            self.run.log.refuse(document, *refusal)
            return False
        self._flag_unsimulated(readers)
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

    def _refusals(self, readers: list[GroupReader]) -> Iterator[Refusal]:
        """A fault that a group had already is not this change's doing."""
        known = {}
        if self.old_document and self.old:
            yield from refusals.of_transition(self.old, self.new)
            known = refusals.of_groups(self.old_document, self.old)
        yield from filter(None, (reader.refusal() for reader in readers))
        yield from (each for key, each in refusals.of_groups(self.document, self.new).items() if key not in known)

    def _flag_unsimulated(self, readers: list[GroupReader]) -> None:
        old = self.old_document.data if self.old_document else self._as_running(readers)
        advice = "" if self.old_document else "If this is not new, pass the present ClusterConfig with -c."
        for field, effect in coverage.unsimulated(old, self.document):
            self.run.log.not_simulated(self.document.id, effect.reason, field, advice or effect.help)

    def _as_running(self, readers: list[GroupReader]) -> Json:
        """Without a former config, the groups and add-ons that run already are taken to be as the new one has them."""
        data = self.document.data
        labels = {
            value for each in self.cluster.workloads.values() for value in each.spec.template.metadata.labels.values()
        }
        running = {name for name, ref in WORKLOADS.items() if ref in self.cluster.workloads} | labels
        groups = [value_at(data, reader.at) for reader in readers if reader.nodes]
        installed = [each for each in data.get("addons") or () if each and each["name"] in running]
        return {"nodeGroups": groups, "managedNodeGroups": groups, "addons": installed}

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
            for each in addons.objects(document, new, cluster.workloads, cluster.note):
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
