"""The controller against a real control plane: `python -m benchmarks.controller [--pods N]`. Linux only."""

import json
import re
import statistics
import time
from pathlib import Path

import click

from conformance.harness import ControlPlane, Json, control_plane, wait_for
from conformance.harness.api import path
from conformance.objects import expression, node, workload
from tests.integration.controller import chart
from tests.integration.controller.process import Replica

COST = "controller.kubernetes.io/pod-deletion-cost"
PODS_PER_DEPLOYMENT = PODS_PER_NODE = 50
WEIGHTS = {"reserved": 100, "spot": 10}  # neither is 0, so every pod needs a write
TIMEOUT = 1800
PODS, MOST_MIB = 5000, 300
SMALL_BURST = 12
TRIALS = 3  # one alone would not show memory that is never given back


def managed(name: str, replicas: int, annotations: Json | None = None) -> Json:
    terms = [
        {"weight": n, "preference": {"matchExpressions": [expression("pool", "In", p)]}} for p, n in WEIGHTS.items()
    ]
    env = [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(20)]  # about a real pod's bulk
    container = {"name": "main", "image": "app:1", "env": env, "resources": {"requests": {"cpu": "10m"}}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
    made = workload("Deployment", name, {"containers": [container], "affinity": affinity}, "default", replicas=replicas)
    made["metadata"]["annotations"] = {"bayplan/scale-in": "by-preference"} | (annotations or {})
    return made


def cost_of(pod: Json) -> str | None:
    return pod["metadata"].get("annotations", {}).get(COST)


def await_costs(plane: ControlPlane, count: int) -> None:
    def right(pod: Json) -> bool:
        return "nodeName" in pod["spec"] and cost_of(pod) == str(WEIGHTS[pod["spec"]["nodeName"].partition("-")[0]])

    wait_for("the right costs", lambda: sum(map(right, plane.kubelet.pods("default"))) >= count, TIMEOUT, 0.2)


def fill(plane: ControlPlane, pods: int, burst: int) -> None:
    names = [f"{list(WEIGHTS)[n % 2]}-{n}" for n in range((pods + burst) // PODS_PER_NODE + 2)]
    size = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    plane.api.create_all(node(name, {"pool": name.partition("-")[0]}, size) for name in names)
    starts = range(0, pods, PODS_PER_DEPLOYMENT)
    plane.api.create_all(managed(f"app-{start}", min(PODS_PER_DEPLOYMENT, pods - start)) for start in starts)

    def running() -> int:
        return sum(pod["status"]["phase"] == "Running" for pod in plane.kubelet.pods("default"))

    wait_for("the pods to run", lambda: running() == pods, TIMEOUT, 1)


def latencies(plane: ControlPlane, deployment: str, burst: int) -> list[float]:
    """For each pod of a new Deployment, from its binding to its cost, as one watch shows them."""
    since = plane.api.request("GET", path("Pod") + "?limit=1")["metadata"]["resourceVersion"]
    plane.api.create(managed(deployment, burst))
    bound, taken = {}, {}
    for event in plane.api.watch("Pod", since, TIMEOUT):
        now, pod = time.monotonic(), event["object"]
        name = pod["metadata"]["name"]
        if name.startswith(f"{deployment}-") and "nodeName" in pod["spec"]:
            bound.setdefault(name, now)
            if cost_of(pod):
                taken.setdefault(name, now - bound[name])
        if len(taken) == burst:
            return sorted(taken.values())
    raise click.ClickException(f"the watch ended with {len(taken)} of {burst} costs seen")


def spread(taken: list[float]) -> str:
    figures = (statistics.median(taken), taken[len(taken) * 99 // 100], taken[-1])
    return ", ".join(f"{seconds * 1000:.0f} ms" for seconds in figures)


def time_to_grow(plane: ControlPlane, name: str) -> float:
    """Growing makes the controller read and simulate the whole cluster, which is when it needs the most memory."""
    started = time.monotonic()
    plane.api.create(managed(name, 1, {"bayplan/replicas": json.dumps({"ladder": {"nodesToReplicas": [[1, 5]]}})}))
    wait_for("growth", lambda: plane.api.get("Deployment", "default", name)["spec"]["replicas"] == 5, TIMEOUT)
    return time.monotonic() - started


def peak_mib(replica: Replica) -> float:
    status = Path(f"/proc/{replica.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@click.command(help=__doc__)
@click.option("--pods", type=click.IntRange(min=1), default=PODS, show_default=True, help="Bound before it starts.")
@click.option("--burst", type=click.IntRange(min=1), default=200, show_default=True, help="Added while it runs.")
def main(pods: int, burst: int) -> None:
    with control_plane() as plane:
        release = chart.install(plane, "bayplan", "podIP.enabled=true")
        tls = f"--tls-dir={chart.loopback_certificate(plane)}"
        fill(plane, pods, burst + SMALL_BURST)
        started = time.monotonic()
        with Replica(plane, release, tls) as replica:
            await_costs(plane, pods)
            rows = {f"From start until {pods:,} pods have their cost": f"{time.monotonic() - started:.1f} s"}
            rows["The controller's CPU time until then"] = f"{replica.metric('process_cpu_seconds_total'):.1f} s"
            for name, count in (("few", SMALL_BURST), ("many", burst)):
                taken = latencies(plane, name, count)
                rows[f"Binding to cost, {count} more pods: median, 99th percentile, worst"] = spread(taken)
            writes = replica.metric("bayplan_writes_total", resource="pods")
            rows["Writes per pod, failed ones included"] = f"{writes / (pods + burst + SMALL_BURST):.3f}"
            rows["Peak memory so far"] = f"{peak_mib(replica):.0f} MiB"
            growth = statistics.median(time_to_grow(plane, f"grown-{number}") for number in range(TRIALS))
            rows[f"Finding room and growing a Deployment, median of {TRIALS}"] = f"{growth:.1f} s"
            peak = peak_mib(replica)
            rows["Peak memory after that"] = f"{peak:.0f} MiB"
    click.echo("| Measure | Result |\n|---|---|")
    for name, value in rows.items():
        click.echo(f"| {name} | {value} |")
    if pods <= PODS and peak >= MOST_MIB:
        raise click.ClickException(f"the controller took {peak:.0f} MiB, and should stay under {MOST_MIB}")


if __name__ == "__main__":
    main()
