"""A plan with every node and pod, and the reasons behind them: all that the page draws.

Nodes, pods, workloads and reasons are each listed once, and referred to by their place in that list.
"""

from typing import Literal

from bayplan.results.base import Record
from bayplan.results.fix import Fix
from bayplan.results.plan import Plan

PodStatus = Literal["running", "unready", "terminating", "no-address", "not-started", "pending", "not-created"]
Mark = Literal["drained", "drain blocked", "replaced", "removed", "to be replaced", "to be removed"]
NOWHERE = -1  # in place of a node


class Berth(Record, frozen=True, kw_only=True):
    """What a node keeps for life."""

    name: str
    pool: str
    zone: str = ""
    instance_type: str = ""
    unlisted: bool = False  # pods name it, but the input lacks it


class Load(Record, frozen=True, kw_only=True):
    """A node at one moment. Each gauge is what is taken and what there is, in millicores, bytes or pods."""

    node: int
    cpu: tuple[int, int] = (0, 0)
    memory: tuple[int, int] = (0, 0)
    pods: tuple[int, int] = (0, 0)
    addresses: tuple[int, int] | None = None  # None where no limit is known
    extended: tuple[tuple[str, int, int], ...] = ()  # GPUs and other extended resources, each with its name first
    cordoned: bool = False
    readiness: str = "True"  # of its Ready condition
    taints: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # as `key=value`


class Fate(Record, frozen=True, kw_only=True):
    """What a step does to a node, or tries to."""

    node: int
    mark: Mark
    causes: list[str]


class Departure(Record, frozen=True, kw_only=True):
    """Pods that a step deletes for one reason."""

    why: str
    pods: list[int]
    successors: list[int]  # the new pods that stand in for them


class Batch(Record, frozen=True, kw_only=True):
    """Pods that are alike in all but their name and node."""

    workload: int
    status: PodStatus
    why: int
    cpu: int = 0  # requests
    memory: int = 0
    outdated: bool = False  # of an older template
    pods: list[int]
    nodes: list[int]


class Refusal(Record, frozen=True, kw_only=True):
    nodes: str  # in words
    details: tuple[str, ...]


class Candidate(Record, frozen=True, kw_only=True):
    node: str
    role: str
    scores: tuple[int, ...]  # weighted


class Ranking(Record, frozen=True, kw_only=True):
    plugins: tuple[str, ...]
    candidates: tuple[Candidate, ...]  # the pod's own node first
    ties: int  # nodes with the best total


class Reason(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Why pods are stuck, or are where they are."""

    summary: str
    message: str | None = None  # kube-scheduler's first sentence
    refusals: tuple[Refusal, ...] = ()
    ranking: Ranking | None = None


class Concern(Record, frozen=True, kw_only=True):
    """What a finding is about."""

    pods: list[int] = []
    nodes: list[int] = []


class Frame(Record, frozen=True, kw_only=True):
    """One state of the plan, as what differs from the frame before."""

    loads: list[Load]
    removed: list[int]  # nodes
    batches: list[Batch]
    gone: list[int]  # pods
    fates: list[Fate]
    departures: list[Departure]
    concerns: list[Concern]  # one for each of the state's findings


class Picture(Record, frozen=True, kw_only=True):
    plan: Plan
    fixes: list[Fix] | None  # None if cures were not looked for
    nodes: list[Berth]
    pods: list[str]  # names; empty for a pod that was never created
    workloads: list[str]  # references
    reasons: list[Reason]
    frames: list[Frame]  # the start, then each step
