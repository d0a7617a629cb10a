"""The picture of 5,000 nodes: the time to write the page, its size, and the time to open and use it."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click
import msgspec

from benchmarks import workload
from benchmarks.workload import Json
from tests.integration.browser.browsers import Page, started

PODS_PER_NODE = 30
TARGET_SECONDS = 3


@click.command()
@click.option("--nodes", default=5000, show_default=True)
@click.option("--repeat", default=3, show_default=True, help="How often to open the page. Times are medians.")
@click.option("--keep", type=click.Path(path_type=Path), help="Write the page here.")
def main(nodes: int, repeat: int, keep: Path | None) -> None:
    """Place 30 pods a node, draw the plan, and open it in headless Chromium."""
    with tempfile.TemporaryDirectory() as name:
        file = keep or Path(name, "picture.html")
        writing = _write(Path(name), file, nodes)
        size = file.stat().st_size
        with started("chromium") as page:
            visits = [_use(page, file, nodes) for _ in range(repeat)]
    times = {job: median(each[job] for each in visits) for job in visits[0]}
    print(f"| {nodes:,} nodes, {nodes * PODS_PER_NODE:,} pods | Result |\n|---|---|")
    print(f"| `plan -o html` | {writing:.1f} s |\n| Page size | {size / 2**20:.1f} MiB |")
    for job, seconds in times.items():
        print(f"| {job} | {seconds:.2f} s |")
    if times["Open"] >= TARGET_SECONDS:
        raise SystemExit(f"opening missed its target of {TARGET_SECONDS} s")


def _write(folder: Path, file: Path, nodes: int) -> float:
    def listed(name: str, objects: list[Json]) -> Path:
        (folder / name).write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects}))
        return folder / name

    cluster = listed("nodes.json", workload.nodes(nodes))
    change = listed("apps.json", workload.deployments(nodes * PODS_PER_NODE))
    command = [Path(sys.executable).with_name("bayplan"), "plan", "-c", cluster, "-f", change, "-o", "html"]
    with file.open("wb") as output:
        began = time.perf_counter()
        subprocess.run([*command, "--fail-on", "never"], stdout=output, check=True)
    return time.perf_counter() - began


def _use(page: Page, file: Path, nodes: int) -> dict[str, float]:
    times = {"Open": _timed(page, lambda: page.visit(file.resolve().as_uri()))}
    if f"{nodes * PODS_PER_NODE:,} pods running" not in (tally := page.text("#tally")):
        raise SystemExit(f"the benchmark did not do its job: the page says {tally!r}")
    times["Open a node"] = _timed(page, lambda: page.click("#bay [data-node]"))
    times["Open one of its pods"] = _timed(page, lambda: page.click("#inspector [data-pod]"))
    times["Filter by its workload"] = _timed(page, lambda: page.click("#inspector [data-workload]"))
    return times


def _timed(page: Page, action: Callable[[], None]) -> float:
    began = time.perf_counter()
    action()
    page.painted()
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
