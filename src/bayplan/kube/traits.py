"""What each kind of workload is like. Other code asks for a trait, and never for the kind."""

from typing import NamedTuple

from bayplan.kube.meta import FieldPath
from bayplan.kube.pod import REVISION_HASH, TEMPLATE_HASH


class Traits(NamedTuple):
    """A field's path is empty where the kind has no such field. For a custom kind, it is a path in its translation."""

    kind: str  # with its API group, unless it is built in
    like: str = ""  # the built-in controller that makes its pods; empty if none is known
    template_field: FieldPath = ("spec", "template")
    replicas_field: FieldPath = ()
    strategy_field: FieldPath = ()
    hash_label: str = ""  # the label that tells its revisions apart
    replica_sets: bool = False  # each revision is a ReplicaSet
    identity: bool = False  # each pod keeps its name and its claims
    per_node: bool = False
    finishes: bool = False  # its pods run to completion
    bare: bool = False  # it is a pod with no owner
    node_bound: bool = False  # its pod serves one node, and is not wanted anywhere else
    sharded: bool = False  # an HPA sets the number of its shards, and not of its replicas
    spreads: bool = True  # its pods are a ReplicaSet's or StatefulSet's, which the scheduler spreads by default

    @property
    def simulated(self) -> bool:
        return bool(self.like)

    @property
    def rolls(self) -> bool:
        """Whether a new template replaces its pods."""
        return bool(self.strategy_field)

    @property
    def replicated(self) -> bool:
        """Whether it keeps a number of pods running, which an HPA can set and a budget can read."""
        return bool(self.replicas_field) and not self.finishes

    @property
    def interchangeable(self) -> bool:
        """Whether any of its replicas may go on a scale-in, as the ReplicaSet controller ranks them."""
        return self.replicated and not self.identity


_REPLICAS, _UPDATE_STRATEGY = ("spec", "replicas"), ("spec", "updateStrategy")

DAEMON_SET = Traits("DaemonSet", "DaemonSet", strategy_field=_UPDATE_STRATEGY, hash_label=REVISION_HASH, per_node=True)
STATEFUL_SET = Traits(
    "StatefulSet",
    "StatefulSet",
    replicas_field=_REPLICAS,
    strategy_field=_UPDATE_STRATEGY,
    hash_label=REVISION_HASH,
    identity=True,
)
DEPLOYMENT = Traits(
    "Deployment",
    "Deployment",
    replicas_field=_REPLICAS,
    strategy_field=("spec", "strategy"),
    hash_label=TEMPLATE_HASH,
    replica_sets=True,
)
REPLICA_SET = Traits("ReplicaSet", "ReplicaSet", replicas_field=_REPLICAS)
JOB = Traits("Job", "Job", replicas_field=("spec", "parallelism"), finishes=True)
POD = Traits("Pod", template_field=(), bare=True)

_BUILT_IN = {traits.kind: traits for traits in (DAEMON_SET, STATEFUL_SET, DEPLOYMENT, REPLICA_SET, JOB, POD)}


def traits_of(kind: str) -> Traits:
    """Of an unknown kind, nothing is known."""
    return _BUILT_IN.get(kind) or Traits(kind)
