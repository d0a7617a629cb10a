"""What the other questions cost, against a plan of the same cluster. Each is asked at two sizes, ten times apart."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

import click
import msgspec

from benchmarks import measure, workload
from benchmarks.measure import Cost, Job
from benchmarks.workload import Json

Row = tuple[str, str, str, bool | None]

_NODE_CPU = 8000
_MOST_GROWTH = 15  # close to linear, for ten times the size
_AUTOSCALER = {"apiVersion": "bayplan/v1", "kind": "ClusterAutoscaler", "metadata": {"name": "default"}, "spec": {}}


def rows(folder: Path, repeat: int, largest: int = 1000) -> Iterator[Row]:
    yield from _survive(folder, repeat, largest)
    yield from _why(folder, repeat, largest * 3 // 10)
    yield from _drain(folder, repeat, largest)


def against_release(folder: Path, repeat: int, release: Path) -> Iterator[Row]:
    """`release` is the `bayplan` program of version 3fd885f."""
    for nodes, target in ((50, 1), (500, 1), (5000, 2)):
        pods = 30 * nodes
        cluster, change = _file(folder, workload.nodes(nodes)), _file(folder, workload.deployments(pods), "change")
        job = Job(("plan", "-c", cluster, "-f", change), f"{pods:,} pods created")
        old, new = measure.in_turns(job._replace(program=release), job, repeat=repeat)
        ratio = old.cpu_seconds / new.cpu_seconds
        result = f"{_show(new)}; {ratio:.2f}x the release's speed"
        yield f"Place {pods:,} pods on {nodes:,} nodes", result, f"{target}x", ratio >= target


def _survive(folder: Path, repeat: int, largest: int) -> Iterator[Row]:
    for nodes in (largest // 10, largest):
        path = _file(folder, _filled(nodes, 0.6))
        survive = Job(("survive", "--jobs", "1", "-c", path), f"Of {nodes:,} nodes")
        plan, cost = measure.in_turns(Job(("plan", "-c", path), "pods running"), survive, repeat=repeat)
        time, memory = cost.cpu_seconds / plan.cpu_seconds, cost.mebibytes / plan.mebibytes
        result = f"{_show(cost)}; {time:.1f}x `plan`, in {memory:.1f}x its memory"
        yield f"`survive --jobs 1`, {nodes:,} nodes", result, "5x, in 2x", time <= 5 and memory <= 2


def _why(folder: Path, repeat: int, largest: int) -> Iterator[Row]:
    for nodes in (largest // 10, largest):
        path = _file(folder, _nodes(nodes) + [_oversized_pod(number) for number in range(10 * nodes)])
        jobs = Job(("plan", "-c", path), "fits on no node"), Job(("why", "-c", path), "It fits on no node")
        plan, cost = measure.in_turns(*jobs, repeat=repeat)
        time = cost.cpu_seconds / plan.cpu_seconds
        title = f"`why`, {10 * nodes:,} different pods that fit on none of {nodes:,} nodes"
        yield title, f"{_show(cost)}; {time:.1f}x `plan`", "2x", time <= 2


def _drain(folder: Path, repeat: int, largest: int) -> Iterator[Row]:
    sizes, jobs = (largest // 10, largest), []
    for nodes in sizes:
        path = _file(folder, [*_filled(nodes, 0.85), _AUTOSCALER], f"autoscaled-{nodes}")
        jobs.append(Job(("plan", "-c", path, "--drain", f"{workload.ZONE}=zone-0"), "cluster-autoscaler to add"))
    small, large = measure.in_turns(*jobs, repeat=repeat)
    growth, title = large.cpu_seconds / small.cpu_seconds, "`plan --drain` of a zone, with cluster-autoscaler"
    yield f"{title}, {sizes[0]:,} nodes", _show(small), "", None
    result = f"{_show(large)}; {growth:.1f}x a tenth of that"
    yield f"{title}, {sizes[1]:,} nodes", result, f"{_MOST_GROWTH}x", growth <= _MOST_GROWTH


def _nodes(count: int) -> list[Json]:
    nodes = workload.nodes(count)
    for number, node in enumerate(nodes):
        node["metadata"]["labels"]["pool"] = f"pool-{number % 2}"
        node["spec"]["taints"] = []
        node["status"]["allocatable"]["cpu"] = f"{_NODE_CPU}m"
    return nodes


def _filled(nodes: int, share: float) -> list[Json]:
    """Nodes with three DaemonSets, and small Deployments that ask for this share of their CPU."""
    objects, rng, wanted = _nodes(nodes), Random(0), share * nodes * _NODE_CPU
    for number in range(3):
        agent = workload.deployment(f"agent-{number}", 1, {"cpu": "50m"}) | {"kind": "DaemonSet"}
        del agent["spec"]["replicas"]
        objects.append(agent)
    while wanted > 0:
        cpu, replicas = rng.randrange(100, 900, 50), rng.randint(2, 12)
        objects.append(workload.deployment(f"app-{len(objects)}", replicas, {"cpu": f"{cpu}m", "memory": f"{cpu}Mi"}))
        wanted -= cpu * replicas
    return objects


def _oversized_pod(number: int) -> Json:
    name = f"waiting-{number}"
    spec = workload.deployment(name, 1, {"cpu": f"{_NODE_CPU + 1 + number}m"})["spec"]["template"]["spec"]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def _file(folder: Path, objects: list[Json], name: str = "asked") -> Path:
    path = folder / f"{name}.json"
    path.write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects}))
    return path


def _show(cost: Cost) -> str:
    return f"{cost.cpu_seconds:.2f} s of CPU, {cost.mebibytes:,.0f} MiB"


@click.command()
@click.option("--repeat", default=3, type=click.IntRange(min=1), help="Runs of each process, for the median.")
@click.option("--nodes", default=1000, type=click.IntRange(min=100), help="The larger of the two sizes.")
@click.option("--release", type=click.Path(exists=True, path_type=Path), help="Instead, race this bayplan program.")
def main(repeat: int, nodes: int, release: Path | None) -> None:
    """Measure `survive`, `why` and a drain alone."""
    with tempfile.TemporaryDirectory() as name:
        measured = against_release(Path(name), repeat, release) if release else rows(Path(name), repeat, nodes)
        for job, result, target, met in measured:
            verdict = {True: "yes", False: "no", None: ""}[met]
            click.echo(f"| {job} | {result} | {target} | {verdict} |")


if __name__ == "__main__":
    main()
