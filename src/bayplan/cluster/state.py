"""The cluster at one moment, and the few ways in which it changes."""

import copy
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from bayplan.cluster.daemons import DaemonPods
from bayplan.cluster.index import PodIndex
from bayplan.cluster.memory import Memory
from bayplan.cluster.nodes import Ints, NodeTable
from bayplan.cluster.objects import Objects
from bayplan.cluster.pods import Pod, PodClass, count_ready
from bayplan.cluster.storage import Storage
from bayplan.cluster.usage import Usage
from bayplan.cluster.workloads import Refused, Workloads
from bayplan.kube.document import Document
from bayplan.kube.dry_run import Server
from bayplan.kube.kinds import ObjectId, Refs, object_id
from bayplan.kube.meta import Json, Labels
from bayplan.kube.node import Node
from bayplan.kube.pod import deletion_cost

PodChange = tuple[Pod | None, Pod | None]
_UNSTORED = ("Pod", "Node", "Namespace")  # these may exist with no object in the input
_WORTH_BULK = 4
_PREDICTED = "-new"  # real pods' names end at random; ours say that the pod is a prediction


class Cluster:
    def __init__(self) -> None:
        self.now = 0.0  # seconds since the input was captured
        self.captured_at = 0.0  # when that was, as a Unix time; 0 if the input has no timestamps
        self.nodes = NodeTable()
        self.pods = PodIndex()
        self.objects = Objects()
        self.storage = Storage(self.objects)
        self.refs = Refs()
        self.workloads = Workloads()
        # Each change to a pod as (before, after), until the simulation has reacted to it.
        self.journal: list[PodChange] = []
        # Kinds that the real cluster may have and the input does not show.
        self.unlisted: frozenset[str] = frozenset()
        self.unread: frozenset[str] = frozenset()  # those of them that a live read asked for and did not get
        self.server: Server | None = None  # set when admission is to be asked, and not worked out
        self.lacking_pods = ""  # what shows that a dump has only some of the pods
        self.static_pods: dict[str, dict[str, Pod]] = {}  # by node, even a removed one, and manifest
        self.replica_failures: dict[str, Refused] = {}  # by workload: the refusals that the input reports
        # Kinds, each with a namespace, of which the input evidently has every object. * is any that has a Namespace.
        self.listed: frozenset[tuple[str, str]] = frozenset()
        self.deleted: dict[ObjectId, None] = {}  # by steps
        self.retired: dict[str, tuple[Document, ...]] = {}  # by Deployment: the templates of its empty ReplicaSets
        self.unseen_usage: Mapping[tuple[str, str], int] = {}  # of quota, by namespace and resource
        self.last_applied: dict[ObjectId, Json] = {}  # what steps have applied
        # What admission said of each workload and revision. It holds until an object changes.
        self.admitted: dict[tuple[str, str], PodClass | Refused] = {}
        self.not_created: dict[str, Refused] = {}  # by workload: why admission refuses its pods
        self.held: dict[int, Pod] = {}  # bound pods that wait for a volume, a Secret or a ConfigMap
        # By pod, its owner and a claim: chance decided whether it went to the node that has that claim's volume.
        self.by_chance: dict[int, tuple[str, str]] = {}
        self.not_modelled: dict[tuple[str, str], None] = {}  # object and reason
        self.platform_state = Memory()  # immutable values, so that forks can share them
        self.lowest_priority = 2**31  # of any pod that was ever placed
        self.usage = Usage()
        self.daemons = DaemonPods()
        self._pods_made = 0

    def fork(self) -> "Cluster":
        """An independent copy, in time proportional to the workloads and nodes and not to the pods."""
        fork = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | list | Memory):
                setattr(fork, name, value.copy())
        fork.pods = self.pods.fork()
        fork.objects = self.objects.fork()
        fork.storage = self.storage.fork(fork.objects)
        fork.usage, fork.daemons = self.usage.copy(len(self.nodes)), self.daemons.copy(len(self.nodes))
        return fork

    def note(self, ref: str, reason: str) -> None:
        """Record something that bears on placement and is not modelled, or is only estimated."""
        self.not_modelled[ref, reason] = None

    def identify(self, ref: str) -> list[ObjectId]:
        """What a reference from `parse_ref` may mean. As in kubectl, Kubernetes' own kinds come before custom ones."""
        if ref in self.workloads:
            return [self.workloads[ref].id]
        typed, *_, name = parts = ref.split("/")
        namespace = parts[1] if len(parts) == 3 else ""
        kinds = {*self.objects.kinds(), *(workload.kind for workload in self.workloads.values()), *_UNSTORED}
        named = [object_id(kind, namespace, name) for kind in sorted(kinds) if _is_spelled(kind, typed)]
        found = [each for each in named if self.has(each)] or [each for each in named if each.kind in _UNSTORED]
        return [each for each in found if "." not in each.kind] or found

    def has(self, target: ObjectId) -> bool:
        workload = self.workloads.get(self.refs.of(target))
        return bool(self.objects.get(target.kind, target.ref) or (workload and workload.id == target))

    def lacks(self, target: ObjectId) -> bool:
        """Whether it surely does not exist. That the input leaves it out is not enough."""
        kind, namespace, _ = target
        everywhere = (kind, "*") in self.listed and self.has(object_id("Namespace", "", namespace))
        return not self.has(target) and (everywhere or (kind, namespace) in self.listed or target in self.deleted)

    def ready_pods(self, owner: str) -> int:
        known = self.daemons.ready.get(owner)
        return count_ready(self.pods.of(owner)) if known is None else known

    def requested(self, resource: str) -> Ints:
        """How much of a resource the pods on each node hold."""
        return self.usage.column(resource)

    def namespace_labels(self, name: str) -> Labels:
        document = self.objects.get("Namespace", f"namespace/{name}")
        return (document.obj.metadata.labels if document else {}) | {"kubernetes.io/metadata.name": name}

    def put_nodes(self, nodes: Iterable[Node]) -> None:
        """Add nodes, or update those of the same name."""
        self.nodes = self.nodes.changed(put=nodes)
        if len(self.nodes) != self.usage.rows:
            self.usage, self.daemons = self.usage.copy(len(self.nodes)), self.daemons.copy(len(self.nodes))

    def remove_nodes(self, names: Iterable[str]) -> None:
        """Their pods go with them, as the pod garbage collector sees to."""
        gone = dict.fromkeys(names)
        for name in gone:
            for pod in list(self.pods.on(self.nodes.rows[name])):
                self.swap(pod, None if pod.node else replace(pod, row=-1))
        self.nodes = self.nodes.changed(remove=gone)

    def next_pod_id(self) -> int:
        self._pods_made += 1
        return self._pods_made

    def new_pod_name(self, prefix: str) -> str:
        return f"{prefix}{_PREDICTED}{self._pods_made + 1}"

    def create(self, cls: PodClass, name: str, target: str = "") -> Pod:
        cost = deletion_cost(cls.annotations)
        pod = Pod(self.next_pod_id(), name, cls, self.now, target=target or cls.spec.node_name, deletion_cost=cost)
        self.swap(None, pod)
        return pod

    def create_many(self, cls: PodClass, prefix: str, count: int) -> list[Pod]:
        """As `create` would make them one by one, with a `new_pod_name` each."""
        cost, target = deletion_cost(cls.annotations), cls.spec.node_name
        ids = range(self._pods_made + 1, self._pods_made + count + 1)
        stem, now = prefix + _PREDICTED, self.now
        pods = [Pod(i, f"{stem}{i}", cls, now, target=target, deletion_cost=cost) for i in ids]
        self._pods_made += count
        self.swap_alike([None] * count, pods)
        return pods

    def bind(self, pod: Pod, row: int, missed_preference: str = "") -> None:
        self.swap(pod, *self.bound([pod], [row], [missed_preference]))

    def bound(self, pods: list[Pod], rows: list[int], missed_preferences: list[str]) -> list[Pod]:
        """The pods as they would be once bound, as far as there are rows."""
        names, now = self.nodes.name_by_row, self.now
        return [
            replace(pod, node=names[row], row=row, started=now, missed_preference=missed)
            for pod, row, missed in zip(pods, rows, missed_preferences, strict=False)
        ]

    def annotate(self, pod: Pod, annotations: Labels) -> None:
        """Replace a pod's annotations, and with them its deletion cost."""
        self.swap(pod, replace(pod, annotated=annotations, deletion_cost=deletion_cost(annotations)))

    def delete(self, pod: Pod) -> None:
        """A bound pod keeps its place until it has terminated; a pending one goes at once."""
        if not pod.terminating:
            self.swap(pod, replace(pod, terminating=True) if pod.node else None)

    def swap(self, old: Pod | None, new: Pod | None) -> None:
        """Add, update or remove a pod. Every change to one passes through here, or through `swap_alike`."""
        self.pods.swap(old, new)
        self.journal.append((old, new))
        if old is not None and old.cls.daemon:
            self.daemons.count(old, -1)
        if new is not None and new.cls.daemon:
            self.daemons.count(new, 1)
        if old is not None and new is not None and old.row == new.row and old.cls is new.cls:
            return
        if old is not None and old.row >= 0:
            self._occupy(old, -1)
        if new is not None and new.row >= 0:
            self._occupy(new, 1)
            if new.cls.priority < self.lowest_priority:
                self.lowest_priority = new.cls.priority

    def swap_alike(self, olds: Sequence[Pod | None], news: Sequence[Pod]) -> None:
        """`swap` each pair, for pods of one class that are all created pending, or all bound, or all started.

        None of them is terminating or nominated.
        """
        if len(news) < _WORTH_BULK or news[0].cls.claims or news[0].cls.daemon:
            for old, new in zip(olds, news, strict=True):
                self.swap(old, new)
            return
        self.pods.swap_alike(olds, news)
        self.journal += zip(olds, news, strict=True)
        old, new = olds[0], news[0]
        if new.node and old is not None and not old.node:
            self.usage.add([pod.row for pod in news], new.cls.usage)
            self.lowest_priority = min(self.lowest_priority, new.cls.priority)

    def _occupy(self, pod: Pod, sign: int) -> None:
        cls, row = pod.cls, pod.row
        self.usage.add((row,), cls.usage, sign)
        if cls.claims:
            self.storage.mount(cls, row, sign)


def _is_spelled(kind: str, typed: str) -> bool:
    return typed in (kind.lower(), kind.partition(".")[0].lower())
