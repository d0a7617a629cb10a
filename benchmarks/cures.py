"""What looking for cures costs, against a plan of the same change, in a cluster that is short of room."""

import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import click
import msgspec

from benchmarks import measure, workload
from benchmarks.workload import Json

_PODS_A_NODE = 12  # in the cluster, and again in the change. Each lot asks for 60% of the CPU
_JOBS = (
    ("`fix`", ("fix",), "would help: add", 10, (30, 300)),
    ("`plan -o html`", ("plan", "-o", "html"), "Would help", 5, (8, 80)),
)


def rows(folder: Path, repeat: int) -> Iterator[tuple[str, str, str, bool]]:
    for title, command, expect, target, sizes in _JOBS:
        for nodes in sizes:
            inputs = _short_of_room(folder, nodes)
            # In turns, so that both meet the machine at the same speed.
            pairs = [
                (_cpu_seconds("plan", *inputs, expect="new errors"), _cpu_seconds(*command, *inputs, expect=expect))
                for _ in range(repeat)
            ]
            ratio = median(job / plan for plan, job in pairs)
            result = f"{median(job for _, job in pairs):.2f} s of CPU; {ratio:.1f}x `plan`"
            yield f"{title}, {nodes} nodes that are short of room", result, f"{target}x", ratio <= target


def _short_of_room(folder: Path, count: int) -> list[str | Path]:
    nodes = workload.nodes(count)
    for number, node in enumerate(nodes):
        node["metadata"]["labels"]["pool"] = f"pool-{number % 2}"
        node["spec"]["taints"] = []
        node["status"]["allocatable"]["cpu"] = "8"
    arguments: list[str | Path] = []
    for flag, name, others in (("-c", "old", nodes), ("-f", "new", [])):
        path, items = folder / f"short-{name}.json", others + _deployments(name, count * _PODS_A_NODE)
        path.write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": items}))
        arguments += [flag, path]
    return arguments


def _deployments(prefix: str, pods: int) -> list[Json]:
    """Of 6 replicas, which ask for 100m to 700m."""
    return [workload.deployment(f"{prefix}-{n}", 6, {"cpu": f"{100 + n * 5 % 13 * 50}m"}) for n in range(pods // 6)]


def _cpu_seconds(*args: str | Path, expect: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure.bayplan(*args, expect=expect, repeat=1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command()
@click.option("--repeat", default=3, type=click.IntRange(min=1), help="Runs of each process, for the median.")
def main(repeat: int) -> None:
    """Measure the search for cures alone."""
    with tempfile.TemporaryDirectory() as folder:
        for job, result, target, met in rows(Path(folder), repeat):
            click.echo(f"| {job} | {result} | {target} | {'yes' if met else 'no'} |")


if __name__ == "__main__":
    main()
