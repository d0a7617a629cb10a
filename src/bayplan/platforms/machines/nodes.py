"""The Node that a machine becomes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import msgspec

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, ObjectMeta
from bayplan.kube.node import HOSTNAME, NODE_GROUP, ZONE, Node, NodeSpec, NodeStatus
from bayplan.kube.quantity import Quantity, ResourceList, parse_quantity
from bayplan.kube.taints import Taint
from bayplan.kube.well_known import inheritable
from bayplan.platforms.derived import derive
from bayplan.platforms.machines.hardware import Hardware
from bayplan.platforms.machines.model import MachineGroupSpec
from bayplan.platforms.machines.node_matching import CLUSTER_ANNOTATION
from bayplan.results.words import listed

_GUESS = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "100Gi"}
_GUESSED = "estimate: the input does not give the size of its machines; each is taken to have 16 CPUs and 64Gi"
_COPIED = "estimate: its new machines are taken to be as large as a node in the input"
_GUESS_ANNOTATION = "bayplan/size-is-a-guess"
_EVICTION_MEMORY = parse_quantity("100Mi")  # the kubelet's default threshold; kubeadm reserves nothing else
_SET_BY_SYSTEM = re.compile(
    r"((beta\.|topology\.|node\.|failure-domain\.beta\.)?kubernetes\.io|bayplan|.*x-k8s\.io)/.*"
)


class NodeMaker:
    """Makes a group's nodes. `sibling` is one that it has, with the group as it then was; `other` is any node."""

    def __init__(
        self,
        group: MachineGroupSpec,
        note: Callable[[str, str], None],
        other: Node | None = None,
        zones: Iterable[str] = (),
    ) -> None:
        self._group, self._note, self._other = group, note, other
        self._zones = Counter(zones)  # of its up-to-date nodes

    def node(self, name: str, hardware: Hardware | None, sibling: tuple[Node, MachineGroupSpec] | None = None) -> Node:
        group = self._group
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        labels |= self._inherited(sibling[0].renamed(name), sibling[1]) if sibling else {NODE_GROUP: group.name}
        if group.zones:
            labels[ZONE] = min(group.zones, key=self._zones.__getitem__)
            self._zones[labels[ZONE]] += 1
        if group.unread and not sibling:
            self._note(group.ref, f"its nodes are made without {listed(map(str, group.unread))}")
        size, guessed = self._size(hardware, sibling)
        return Node(
            metadata=ObjectMeta(
                name=name,
                labels=labels | group.labels | group.synced_labels | {HOSTNAME: name},
                annotations={CLUSTER_ANNOTATION: group.key.cluster} | ({_GUESS_ANNOTATION: "true"} if guessed else {}),
            ),
            spec=NodeSpec(taints=tuple(dict.fromkeys(group.taints))),
            status=NodeStatus(allocatable=size),
        )

    def _inherited(self, node: Node, built: MachineGroupSpec) -> Labels:
        written = built.labels | built.synced_labels
        labels = {key: value for key, value in inheritable(node.labels).items() if key not in written}
        if added := sorted(key for key in labels if not _SET_BY_SYSTEM.fullmatch(key)):
            reason = f"its nodes have labels that the spec does not set ({listed(added)}); new nodes are given them too"
            self._note(self._group.ref, f"{reason}, but in truth someone or something must put them back")
        return labels

    def _size(
        self, hardware: Hardware | None, sibling: tuple[Node, MachineGroupSpec] | None
    ) -> tuple[ResourceList, bool]:
        model = sibling[0] if sibling else self._other
        if model and _GUESS_ANNOTATION in model.metadata.annotations:
            model = None
        # What the spec said before too, the node shows better: it has the kubelet's share taken off.
        was = sibling[1].size if sibling and model else {}
        known = {name: amount for name, amount in self._group.size.items() if was.get(name) != amount}
        known |= hardware.size if hardware else {}
        if "memory" in known:
            known["memory"] = Quantity(max(known["memory"] - _EVICTION_MEMORY, 0))
        size = {name: parse_quantity(amount) for name, amount in _GUESS.items()}
        if model:  # a node of another group says nothing of devices
            size |= {name: amount for name, amount in model.allocatable.items() if sibling or name in _GUESS}
            size |= {"pods": parse_quantity(_GUESS["pods"])} if "pods" in was.keys() - self._group.size.keys() else {}
        certain = {"cpu", "memory"} <= known.keys() | was.keys()
        if not certain:
            self._note(self._group.ref, _COPIED if model else _GUESSED)
        return size | known, not certain and model is None


def as_document(node: Node, group: MachineGroupSpec) -> Document:
    """With the group's place in the user's file as its own."""
    data = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": msgspec.to_builtins(node.metadata),
        "spec": {"taints": msgspec.to_builtins(list(node.spec.taints))},
        "status": {"allocatable": {name: f"{amount}m" for name, amount in node.allocatable.items()}},
    }
    return derive(group.count_field.document, data, group.count_field.path)


def with_labels(node: Node, old: Labels, new: Labels) -> Node:
    return node.with_labels({key: value for key, value in node.labels.items() if key not in old} | new)


def with_taints(node: Node, old: tuple[Taint, ...], new: tuple[Taint, ...]) -> Node:
    taints = (*(taint for taint in node.spec.taints if taint not in old + new), *new)
    return msgspec.structs.replace(node, spec=msgspec.structs.replace(node.spec, taints=taints))
