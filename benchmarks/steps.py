"""Hard steps on 5,000 nodes, timed alone: from the settled cluster to the step's findings."""

import gc
import time
from collections.abc import Callable
from typing import NamedTuple

from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.planning.inputs import Listener
from bayplan.planning.stages import Stage, advance, load
from bayplan.planning.summary import grouping, summarise
from bayplan.results.plan import State
from benchmarks import workload
from benchmarks.workload import Json

NODES = 5000
_EVERYWHERE = [{"operator": "Exists"}]


class Timed(NamedTuple):
    seconds: float
    stage: Stage
    state: State


def timer(objects: list[Json]) -> Callable[[list[Json]], Timed]:
    """Settle a cluster once; the result times changes to it."""
    start = advance(load(inputs.documents(workload.nodes(NODES) + objects)), None, 0, Listener())
    before = summarise(start, None, grouping(None))

    def step(manifests: list[Json]) -> Timed:
        gc.disable()  # as the command line does
        began = time.perf_counter()
        stage = advance(start.cluster, Change(apply=inputs.documents(manifests, manifest=True)), 0, Listener())
        state = summarise(stage, before, grouping(None))
        seconds = time.perf_counter() - began
        gc.enable()
        return Timed(seconds, stage, state)

    return step


def fit_nowhere(step: Callable[[list[Json]], Timed]) -> float:
    timed = step([workload.deployment(f"huge-{n}", 25, {"cpu": f"{31_000 + n}m"}) for n in range(800)])
    _require(sum(each.pending for each in timed.state.workloads), 20_000, "pending pods")
    return timed.seconds


def one_per_node(step: Callable[[list[Json]], Timed]) -> float:
    affinity = workload.one_per_host("wide")
    timed = step([workload.deployment("wide", NODES, {"cpu": "10m"}, affinity=affinity, tolerations=_EVERYWHERE)])
    (wide,) = (each for each in timed.state.workloads if each.ref.endswith("/wide"))
    _require(len(wide.nodes), NODES, "nodes used")
    return timed.seconds


def preemptions() -> float:
    """Every node is full with 32 pods, of 5,000 Deployments; 80 more Deployments outrank them."""
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    fillers = [workload.deployment(f"fill-{n}", 32, {"cpu": "1"}, tolerations=_EVERYWHERE) for n in range(NODES)]
    wanted = [
        workload.deployment(f"urgent-{n}", 25, {"cpu": f"{2000 - n}m"}, priorityClassName="urgent") for n in range(80)
    ]
    timed = timer([urgent, *fillers])(wanted)
    _require(len(timed.stage.log.preemptions), 2000, "preemptions")
    return timed.seconds


def _require(got: int, wanted: int, what: str) -> None:
    if got != wanted:
        raise SystemExit(f"the benchmark did not do its job: {got} {what}, not {wanted}")
