"""Run the benchmarks and print a table."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import msgspec

from benchmarks import cures, dump, gitops, measure, questions, workload
from benchmarks.measure import Cost
from benchmarks.workload import Json
from conformance.harness.binaries import find_binaries

NODES, PODS = 5000, 150_000
REAL_PODS = 10_000
GIB = 1024


class Row(NamedTuple):
    job: str
    result: str
    target: str = ""
    met: bool | None = None


class Bench:
    def __init__(self, folder: Path, repeat: int) -> None:
        self.folder, self.repeat = folder, repeat

    def file(self, name: str, objects: list[Json]) -> Path:
        path = self.folder / f"{name}.json"
        path.write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects}))
        return path

    def place(self, nodes: int, pods: int) -> Cost:
        cluster, change = self.file("nodes", workload.nodes(nodes)), self.file("apps", workload.deployments(pods))
        done = f"{pods:,} pods created, 0 deleted"
        if nodes > 100:
            done += "; no new problems"
        return measure.bayplan("plan", "-c", cluster, "-f", change, expect=done, repeat=self.repeat)

    def small(self) -> Iterator[Row]:
        cost = measure.bayplan("--help", expect="Usage", repeat=5 * self.repeat)
        yield Row("`--help`", _show(cost), "0.15 s", cost.seconds < 0.15)
        cost = self.place(50, 1500)
        yield Row("Place 1,500 pods on 50 nodes", _show(cost), "0.6 s", cost.seconds < 0.6)
        cost = self.place(1000, 30_000)
        yield Row("Place 30,000 pods on 1,000 nodes", _show(cost), "5 s", cost.seconds < 5)
        limit = 3 * cost.seconds + 10
        placed = ("-c", self.folder / "nodes.json", "-c", self.folder / "apps.json")
        cost = measure.bayplan("survive", *placed, expect="Of 1,000 nodes", repeat=self.repeat)
        target = f"3x placing + 10 s = {limit:.1f} s"
        yield Row("Place them, then `survive` each node", _show(cost), target, cost.seconds < limit)

    def savings(self) -> Iterator[Row]:
        typed = workload.nodes(1000)
        for node in typed:
            node["metadata"]["labels"]["node.kubernetes.io/instance-type"] = "m5.8xlarge"
        cluster = self.file("priced", typed + workload.deployments(30_000))
        plan = measure.bayplan("plan", "-c", cluster, expect="30,000 pods running", repeat=self.repeat)
        cost = measure.bayplan("savings", "-c", cluster, expect="These work all together", repeat=self.repeat)
        ratio = cost.seconds / plan.seconds
        yield Row("Place them, then `savings`", f"{_show(cost)}; {ratio:.1f}x placing", "10x", ratio <= 10)

    def one_application(self) -> Iterator[Row]:
        os.environ["PATH"] += f"{os.pathsep}{find_binaries()}"
        costs = []
        for count in (1, 200):
            root = self.folder / f"repository-{count}"
            cluster = self.file("synced", workload.nodes(20) + gitops.write(root, count))
            flags = ("-c", cluster, "--repo", root / "clusters/prod", "--base", "HEAD")
            costs.append(measure.bayplan("plan", *flags, expect="3 pods created, 0 deleted", repeat=self.repeat))
        ratio = costs[1].seconds / costs[0].seconds
        yield Row("`--repo`: one changed app among 200", f"{_show(costs[1])}; {ratio:.1f}x alone", "3x", ratio <= 3)

    def large(self, full: Cost) -> Iterator[Row]:
        yield Row("Place 150,000 pods on 5,000 nodes", _show(full), "1.5 GiB", full.mebibytes < 1.5 * GIB)
        tenth = self.place(NODES // 10, PODS // 10)
        growth = full.seconds / tenth.seconds
        yield Row("A tenth of that", f"{_show(tenth)}; full size costs {growth:.1f}x", "15x", growth <= 15)
        cluster = self.file("cluster", workload.nodes(NODES) + workload.deployments(PODS))
        change = self.file("next", workload.deployments(PODS, "example.com/app:2"))
        done = f"{PODS:,} pods created, {PODS:,} deleted; no new problems"
        cost = measure.bayplan("plan", "-c", cluster, "-f", change, expect=done, repeat=self.repeat)
        ratio = cost.seconds / full.seconds
        yield Row("Place them, then roll every Deployment", f"{_show(cost)}; {ratio:.1f}x placing", "4x", ratio < 4)

    def from_dump(self) -> Iterator[Row]:
        path, change = self.folder / "dump.json", self.file("one", [workload.deployment("new", 30, {"cpu": "1"})])
        dump.write(path, NODES, PODS)
        cost = measure.bayplan("plan", "-c", path, "-f", change, expect="30 pods created", repeat=self.repeat)
        job = f"One Deployment against a {path.stat().st_size / 1e9:.1f} GB dump of them"
        yield Row(job, _show(cost), "20 s, 4 GiB", cost.seconds < 20 and cost.mebibytes < 4 * GIB)
        path.unlink()


def hard_steps(full: Cost) -> Iterator[Row]:
    from benchmarks import steps

    step = steps.timer(workload.deployments(PODS))
    for job, seconds in (
        ("Step alone: 20,000 pods that fit nowhere", steps.fit_nowhere(step)),
        ("Step alone: 5,000 replicas with anti-affinity", steps.one_per_node(step)),
        ("Step alone: 2,000 preemptions on full nodes", steps.preemptions()),
    ):
        yield Row(job, f"{seconds:.2f} s", "the time to place", seconds < full.seconds)


def against_real(full: Cost) -> Iterator[Row]:
    from conformance.rate import binding_rate

    rate, ours = binding_rate(workload.nodes(NODES), workload.deployments(REAL_PODS)), PODS / full.seconds
    yield Row("kube-scheduler 1.34.3: 10,000 pods on 5,000 nodes", f"{rate:,.0f} pods/s")
    yield Row("bayplan against that", f"{ours:,.0f} pods/s; {ours / rate:.0f}x", "150x", ours / rate >= 150)


@click.command()
@click.option("--quick", is_flag=True, help="Only the jobs of up to 1,000 nodes.")
@click.option("--real/--no-real", default=True, help="Time the real kube-scheduler too. It needs the binaries.")
@click.option("--repeat", default=3, type=click.IntRange(min=1), help="Runs of each process, for the median.")
def main(quick: bool, real: bool, repeat: int) -> None:
    """Measure bayplan. Run it on an idle machine."""
    click.echo("| Job | Result | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in _rows(Bench(Path(folder), repeat), quick=quick, real=real):
            met = {True: "yes", False: "no", None: ""}[row.met]
            click.echo(f"| {row.job} | {row.result} | {row.target} | {met} |")


def _rows(bench: Bench, *, quick: bool, real: bool) -> Iterator[Row]:
    yield Row("Yardstick: plain Python sums a million squares", f"{measure.yardstick():.3f} s")
    yield from bench.small()
    yield from bench.savings()
    yield from (Row(*each) for each in cures.rows(bench.folder, bench.repeat))
    yield from (Row(*each) for each in questions.rows(bench.folder, bench.repeat))
    if quick:
        return
    yield from bench.one_application()
    full = bench.place(NODES, PODS)
    yield from bench.large(full)
    yield from bench.from_dump()
    # Last, because this process grows here, and a child's peak memory starts from its parent's.
    yield from hard_steps(full)
    if real:
        yield from against_real(full)


def _show(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.mebibytes:,.0f} MiB"


if __name__ == "__main__":
    main()
