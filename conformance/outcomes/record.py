"""Running scenarios on a real control plane, several at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from conformance.harness import ApiError, ControlPlane, HarnessError, Json, control_plane
from conformance.outcomes.cell import Cell
from conformance.outcomes.generate import PRIORITY_CLASSES, scenario

_RUNS = 3
_MORE_RUNS = 12
_CELLS = 18
_QUIET_CELLS = 12
_CONTROLLERS = [
    f"{name}-controller"
    for name in (
        "deployment",
        "replicaset",
        "daemonset",
        "statefulset",
        "disruption",
        "resourcequota",
        "taint-eviction",
    )
]
# The cells together pass 100 nodes, and sampling must not start because of the neighbours.
_SCHEDULER = {"percentageOfNodesToScore": 100, "podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}


def record(seeds: Sequence[int]) -> Iterator[Json]:
    blank = [{"name": f"sequence-{seed}", "scenario": scenario(seed), "runs": [], "unsettled": 0} for seed in seeds]
    return _add_runs(blank, _RUNS, ["shared"] * _CELLS)


def look_again(recordings: Sequence[Json]) -> Iterator[Json]:
    """More runs, because a few can agree by luck on something that a tie or a race decides.

    Each has a scheduler to itself. That costs more, but in a shared queue the neighbours' pods can tilt a race.
    """
    return _add_runs(recordings, _MORE_RUNS, [f"scheduler-{index}" for index in range(_QUIET_CELLS)])


def _add_runs(recordings: Sequence[Json], count: int, schedulers: Sequence[str]) -> Iterator[Json]:
    """As many cells run at a time as there are items in `schedulers`."""
    with control_plane(_CONTROLLERS, scheduler=False) as plane:
        plane.api.create_all(PRIORITY_CLASSES)
        for name in set(schedulers):
            plane.start_scheduler(_SCHEDULER | {"profiles": [{"schedulerName": name}]}, name=name)
        free: SimpleQueue[str] = SimpleQueue()
        for name in schedulers:
            free.put(name)
        pool = ThreadPoolExecutor(len(schedulers))
        try:
            started = [
                [pool.submit(_run, plane, f"{case['name']}-{run}", case["scenario"], free) for run in range(count)]
                for case in recordings
            ]
            for recording, futures in zip(recordings, started, strict=True):
                runs = [run for future in futures if (run := future.result())]
                unsettled = recording["unsettled"] + count - len(runs)
                yield recording | {"runs": recording["runs"] + runs, "unsettled": unsettled}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _run(plane: ControlPlane, name: str, scenario: Json, schedulers: SimpleQueue[str]) -> list[Json] | None:
    """None if the cluster never came to rest, as when a pod is preempted and put back for ever."""
    scheduler = schedulers.get()
    try:
        return Cell(plane, name, scheduler).run(scenario)
    except ApiError:
        raise
    except HarnessError:
        plane.check()
        return None
    finally:
        schedulers.put(scheduler)
