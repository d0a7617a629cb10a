"""Why pods are stuck, or are where they are."""

from bayplan.results.base import FORMAT_VERSION, Gap, Record


class NodeVerdict(Record, frozen=True, kw_only=True):
    name: str
    pool: str
    feasible: bool
    reasons: list[str] = []  # every filter that refuses it, in kube-scheduler's words
    details: list[str] = []  # the same in the user's terms
    scores: dict[str, int] = {}  # weighted, by plugin; empty if the node was not scored
    preference: int = 0  # the summed weight of the pod's preferred terms that it meets


class NodeGroupVerdict(Record, frozen=True, kw_only=True):
    """The nodes of one pool that are refused for the same reasons."""

    pool: str
    nodes: list[str]
    details: list[str]


class Victims(Record, frozen=True, kw_only=True):
    node: str
    victims: list[str]


class PreemptionOptions(Record, frozen=True, kw_only=True):
    candidates: list[Victims]  # they tie for best


class Observed(Record, frozen=True, kw_only=True):
    """What the input says of the pod."""

    conditions: list[str] = []
    events: list[str] = []
    disagreement: str | None = None


class PodExplanation(Record, frozen=True, kw_only=True):
    ref: str
    workload: str
    summary: str
    node: str | None = None
    message: str | None = None  # kube-scheduler's first sentence, if the pod fits nowhere
    same_as: str | None = None  # an earlier pod in the list with the same explanation
    stands_for: int = 1  # placed pods of a workload that this one was chosen to represent
    nodes: list[NodeVerdict] = []
    refused: list[NodeGroupVerdict] = []
    preemption: PreemptionOptions | None = None
    autoscaler: list[str] = []  # for a pending pod: the node that one would add, or why none does
    observed: Observed | None = None


class Why(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    pods: list[PodExplanation]
    not_modelled: list[Gap] = []
