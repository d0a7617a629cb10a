"""What the tool, EKS and Auto Scaling do to the nodes of one group."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, with_value
from bayplan.kube.node import NODE_GROUP, Node
from bayplan.platforms.aws import cni, instances
from bayplan.platforms.aws.labels import MANAGED_GROUP
from bayplan.platforms.eks.scale_in import terminate
from bayplan.platforms.iac import aws, groups
from bayplan.platforms.iac.cluster import first_size, subnet_zones
from bayplan.platforms.iac.groups import DeclaredGroup
from bayplan.platforms.iac.outcome import Outcome, simulated_attributes, summary
from bayplan.platforms.iac.records import Outage
from bayplan.platforms.iac.resources import Gap, Resource, as_document, unreadable
from bayplan.platforms.iac.values import opaque_at
from bayplan.results.plan import MachineGroup
from bayplan.simulation import resizing
from bayplan.simulation.node_groups import counted_by, group_document
from bayplan.simulation.run import Run

# The attributes whose values are needed. Of the others it is enough to know that they change.
_READ = {"labels", "taint", "scaling_config", "instance_types", "capacity_type", "disk_size", "instance_type"}
_READ |= {"desired_capacity", "min_size", "max_size"}
_ROLLS = {"version", "release_version", "launch_configuration"}
_SUBNETS = {"subnet_ids", "vpc_zone_identifier"}
_NO_MATCH = "Plan against the cluster that it belongs to, with all its nodes in the input."
_TWO_APPLIES = "Add the new nodes in one apply, and remove the old in the next."
_CREATE_FIRST = {
    "terraform": "Set lifecycle.create_before_destroy, and give the group a name prefix in place of a name.",
    "pulumi": "Let Pulumi name the group, and do not set deleteBeforeReplace.",
}


@dataclass
class GroupChange:
    """Its phases run in the order of the tool's actions, among those of the other groups."""

    run: Run
    outcome: Outcome
    resource: Resource
    was: DeclaredGroup
    now: DeclaredGroup
    nodes: list[Node]
    record: MachineGroup = field(init=False)

    def __post_init__(self) -> None:
        self.record = MachineGroup(group=self.was.name)

    @classmethod
    def of(cls, run: Run, outcome: Outcome, resource: Resource) -> "GroupChange | None":
        """None if there is nothing to do, or no way to tell what."""
        cluster, stack = run.cluster, outcome.stack
        zones, settings = subnet_zones(stack, cluster.objects), cni.cluster_settings(cluster)
        prefixes = bool(settings and (settings.prefix_delegation or settings.ipv6))

        def described(each: Resource, before: bool) -> DeclaredGroup:
            return groups.describe(each, stack, zones, before=before, prefixes=prefixes)

        was, now = described(resource, bool(resource.before)), described(resource, not resource.after)
        if not now.template.seen:
            now = now.with_user_data_of(was)
        outcome.cover(resource)
        if (
            resource.action in ("update", "no-op")
            and not simulated_attributes(resource)
            and was.template.key == now.template.key
        ):
            return None
        others = (described(each, True) for each in stack.of(aws.AUTO_SCALING_GROUP) if each.before)
        nodes = groups.members(was, others, list(cluster.nodes.all())) if resource.before else []
        if resource.leftover and not nodes:
            return None
        if resource.before and not nodes and (nodes is None or first_size(was)):
            evidence = f"no node has the label {MANAGED_GROUP}={was.name}"
            if not was.managed:
                evidence = "its nodes cannot be told by their instance type and the labels in its user data"
            advice = _NO_MATCH if was.managed else f"{_NO_MATCH} Give its nodes a label of their own."
            outcome.leave_out(Gap(resource, (), evidence, advice))
            return None
        change = cls(run, outcome, resource, was, now, nodes or [])
        if change._document(now, 0) is None:
            reason = instances.unknown_type(next(iter(now.types), "its type"), instances.catalog(cluster.objects))
            outcome.leave_out(Gap(resource, ("instance_types",), reason, "Correct the type, or supply it."))
            return None
        return change

    def phases(self) -> list[tuple[int, Callable[[], None]]]:
        """Terraform orders a deletion after nothing but its own replacement. Pulumi leaves deletions until last."""
        resource = self.resource
        if resource.action == "no-op":
            return [(2, self._follow_template)]
        late = resource.creates_first if resource.action == "replace" else resource.source.tool == "pulumi"
        create, update, delete = (1, self._create), (2, self._update), (3 if late else 0, self._delete)
        by_action = {"create": [create], "update": [update], "delete": [delete], "replace": [create, delete]}
        if resource.action == "replace" and late and self.was.name == self.now.name:
            self._refuse(("node_group_name",), "a group of that name still exists; use a name prefix")
            return []
        return [(-1, self._begin), *by_action[resource.action], (4, self._end)]

    def _follow_template(self) -> None:
        """An Auto Scaling group on `$Latest` keeps its nodes. Those that it launches from now on differ."""
        cluster, name = self.run.cluster, self.now.name
        self._adopt_nodes()
        self._put(self.now, len(self.nodes))
        if template := self.now.template.resource:
            self.outcome.simulated(template, [f"nodegroup/{name}"])
            self.outcome.leave_out(*self._gaps())
            cluster.note(f"nodegroup/{name}", f"only its new nodes follow {template.address}; --replace shows them")

    def _adopt_nodes(self) -> None:
        self.run.cluster.put_nodes([node.with_labels(node.labels | {NODE_GROUP: self.was.name}) for node in self.nodes])

    def _begin(self) -> None:
        cluster, name = self.run.cluster, self.was.name
        pods = (pod for node in self.nodes for pod in cluster.pods.on(cluster.nodes.rows[node.name]))
        touched = {pod.cls.owner for pod in pods} | {f"node/{node.name}" for node in self.nodes}
        touched |= {f"nodegroup/{name}", f"nodegroup/{self.now.name}"}
        self.outcome.simulated(self.resource, touched)
        if (template := self.now.template.resource) and template.action != "no-op" and self._launches_anew:
            self.outcome.simulated(template, touched if simulated_attributes(template) else None)
        self.outcome.leave_out(*self._gaps())
        self._adopt_nodes()
        self.record = replace(self.record, causes=[summary(self.resource)])

    def _end(self) -> None:
        record = self.record
        if self.resource.action == "replace":
            both = min(record.create, record.delete)
            record = replace(record, create=record.create - both, delete=record.delete - both, replace=both)
        if record.create or record.replace or record.delete:
            self.run.log.records.append(record)

    def _create(self) -> None:
        if refusal := self._refusal():
            self._refuse(*refusal)
            return
        count = first_size(self.now)
        self._resize(self._put(self.now, count), count)

    def _delete(self) -> None:
        run, cluster = self.run, self.run.cluster
        nodes = self._members(self.was)
        owners = {pod.cls.owner for node in nodes for pod in cluster.pods.on(cluster.nodes.rows[node.name])}
        before = Counter({owner: self._ready(owner) for owner in sorted(owners)})
        if document := self._document(self.was, 0):  # so that no autoscaler grows it meanwhile
            cluster.objects.put(_with(document, minCount=0, maxCount=0))
            run.objects_changed()
        terminate(run, nodes)
        if document := group_document(cluster, self.was.name):
            cluster.objects.remove(document)
        run.objects_changed()
        ready = {owner: now for owner in before if (now := self._ready(owner)) < before[owner]}
        resource, replaced = self.resource, self.resource.action == "replace"
        remedy = _CREATE_FIRST[resource.source.tool] if replaced else _TWO_APPLIES
        run.log.records.append(Outage(resource.address, self.was.name, replaced, ready, remedy, resource.source))
        how = "drained together and ended, whatever the budgets say" if self.was.managed else "ended without a drain"
        if replaced:
            how += ", once the new ones are ready" if resource.creates_first else ", before any new one starts"
        self.record = replace(self.record, delete=len(nodes), causes=[*self.record.causes, f"the old nodes are {how}"])

    def _update(self) -> None:
        """The provider sends a new version first, and the other edits only if that succeeds."""
        was, now, cluster = self.was, self.now, self.run.cluster
        size, refusal = len(self._members(was)), self._refusal()
        old, new = self._document(was, size), self._put(now, size)
        assert old is not None
        if now.managed:
            self._upgrade(old, new)
        else:
            self._refresh()
        if refusal:
            self._refuse(*refusal)
        if refusal or self.record.blocked:
            cluster.objects.put(old)
            return
        # An edit that leaves the desired size alone does not undo what an autoscaler did.
        size = first_size(now) if now.scaling.desired_size != was.scaling.desired_size else len(self._members(now))
        size = max(size if now.scaling.max_size is None else min(size, now.scaling.max_size), now.scaling.min_size or 0)
        self._resize(self._put(now, size), size)

    def _upgrade(self, old: Document, new: Document) -> None:
        run, cluster = self.run, self.run.cluster
        if self._launches_anew:
            # The nodes that it launches have the new template, and the group's own labels and taints as they were.
            staged = self.now.with_marks_of(self.was)
            old = self._put(staged, len(self.nodes))
            known = len(run.log.records)
            resizing.replace_nodes(run, [node.name for node in self._members(staged)])
            for record in run.log.records[known:]:
                if isinstance(record, MachineGroup) and record.group == self.was.name:
                    run.log.records.remove(record)
                    self.record = replace(record, causes=self.record.causes + record.causes)
        if not self.record.blocked and not self._refusal():
            resizing.relabel(cluster, old, new)

    def _refresh(self) -> None:
        """An instance refresh ends each batch without a drain, and first launches only what its maximum allows."""
        run, refresh = self.run, self.resource.decode(aws.AutoScalingGroup).instance_refresh
        if refresh is None or not (
            self._launches_anew or {str(p[0]) for p in self.resource.changes} & {*refresh.triggers}
        ):
            return
        nodes, preferences = self._members(self.now), refresh.preferences
        most = max(preferences.max_healthy_percentage, 100)
        at_once = max(len(nodes) * (most - preferences.min_healthy_percentage) // 100, 1)
        early = -(-len(nodes) * (most - 100) // 100) or int(preferences.min_healthy_percentage == 100)
        for start in range(0, len(nodes), at_once):
            batch = nodes[start : start + at_once]
            self._succeed(batch[:early])
            terminate(run, batch)
            self._succeed(batch[early:])
        causes = [*self.record.causes, f"an instance refresh ends {at_once} at a time, without a drain"]
        self.record = replace(self.record, replace=len(nodes), causes=causes)

    def _succeed(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.run.cluster.put_nodes([resizing.successor(self.run, node)])
        self.run.settle()

    def _resize(self, document: Document, size: int) -> None:
        group = counted_by(self.run.cluster, document)
        more = size - group.size
        self.record = replace(self.record, create=max(more, 0), delete=self.record.delete + max(-more, 0))
        resizing.resize(self.run, group, size)

    @property
    def _launches_anew(self) -> bool:
        """Whether its next node would differ from its last, by more than labels and taints."""
        was, now = self.was, self.now
        edited = any(path[0] in _ROLLS for path in self.resource.changes)
        templates = [(each.template.key, each.types) for each in (was, now)]
        return self.resource.action in ("create", "replace") or edited or templates[0] != templates[1]

    def _gaps(self) -> Iterator[Gap]:
        resource, was, now = self.resource, self.was, self.now
        if not resource.after:
            return
        for each in filter(None, (resource, now.template.resource if self._launches_anew else None)):
            for path in each.changes:
                if path[0] in _READ and opaque_at(each.after, path) and not each.is_computed(path):
                    yield unreadable(each, path)
        written = resource.references(("instance_types",))
        if written and not (now.types or self.nodes) and resource.is_computed(("instance_types",)):
            yield unreadable(resource, ("instance_types",))
        if not self.nodes or (was.types, was.template.key) != (now.types, now.template.key):
            yield from now.template.gaps
        moved = next((path[:1] for path in resource.changes if path[0] in _SUBNETS), None)
        if moved and not now.zones:
            advice = "Give the JSON of aws ec2 describe-subnets with -c."
            yield Gap(resource, moved, f"the zones of {resource.attribute(*moved)} are not in the input", advice)

    def _refusal(self) -> tuple[FieldPath, str] | None:
        """What is well formed, but EKS rejects."""
        now, scaling = self.now, self.now.scaling
        if not now.managed:
            return None
        if scaling.min_size is not None and first_size(now) < scaling.min_size:
            return ("scaling_config", "min_size"), f"it is above the desired size, {scaling.desired_size}"
        if scaling.max_size is not None and first_size(now) > scaling.max_size:
            return ("scaling_config", "max_size"), f"it is below the desired size, {scaling.desired_size}"
        image, catalog = self.resource.after.get("ami_type"), instances.catalog(self.run.cluster.objects)
        if isinstance(image, str) and "_64" in image:
            for instance in filter(None, map(catalog.get, now.types)):
                if (instance.architecture == "arm64") != ("ARM_64" in image):
                    return ("ami_type",), f"{image} does not run on {instance.name}"
        return None

    def _refuse(self, attribute: FieldPath, reason: str) -> None:
        self.outcome.simulated(self.resource)
        self.run.log.refuse(
            as_document(self.resource, self.outcome.stack), self.resource.source.spelt(attribute), reason
        )

    def _document(self, group: DeclaredGroup, count: int) -> Document | None:
        return group.node_group(count, instances.catalog(self.run.cluster.objects), self.was, self.nodes)

    def _put(self, group: DeclaredGroup, count: int) -> Document:
        document = self._document(group, count)
        assert document is not None
        self.run.cluster.objects.put(document)
        self.run.objects_changed()
        return document

    def _members(self, group: DeclaredGroup) -> list[Node]:
        return [node for node in self.run.cluster.nodes.all() if node.labels.get(NODE_GROUP) == group.name]

    def _ready(self, owner: str) -> int:
        return sum(pod.ready for pod in self.run.cluster.pods.of(owner))


def _with(document: Document, **spec: object) -> Document:
    return Document.of(with_value(document.data, ("spec",), document.data["spec"] | spec), document.source)
