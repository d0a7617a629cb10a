from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.starting.held import subject
from bayplan.kube.pod import PodSpec
from bayplan.results.words import agree, listed

EXPLANATION = """\
The step puts a workload's first pod on Windows, or on an architecture other than the one where it has run, and the \
workload does not ask for that. Nothing in Kubernetes checks an image's platform: if the image lacks this one, the pod \
ends in ImagePullBackOff or `exec format error`. The plan takes the pod to start.

Add a nodeSelector for `kubernetes.io/os` or `kubernetes.io/arch`. If the image is built for both, say so with a node \
affinity that lists both.
"""

OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"


class Move(NamedTuple):
    label: str
    known: set[str]  # the values that it is taken to run on
    pods: list[Pod]  # those on any other


def check(context: Context) -> Iterator[Problem]:
    for workload, move in moves(context):
        nodes, known = context.cluster.nodes, listed(sorted(move.known))
        target = listed(sorted({nodes[pod.row].labels[move.label] for pod in move.pods}))
        yield Problem(
            "warning",
            workload.ref,
            f"{subject(workload, move.pods)} {agree(len(move.pods), 'goes', 'go')} to {target}, where it has not run, "
            f"on {context.name_nodes({pod.row for pod in move.pods})}: an image built only for {known} will not start",
            len(move.pods),
            help=f"Add the nodeSelector {move.label}: {min(move.known)}, unless the image is built for {target} too.",
            source=context.locate_in_pod(workload, ("nodeSelector",)),
        )


def moves(context: Context) -> Iterator[tuple[Workload, Move]]:
    before, cluster = context.before, context.cluster
    if before is None:
        return
    # A row keeps its values when its node goes, so this sees a pool that was replaced as well.
    mixed = [label for label in (OS, ARCH) if len(set(cluster.nodes.label(label).code_of) - {None}) > 1]
    proven = cache(partial(_images_on, before))
    for label in mixed:
        for workload in filter(None, map(cluster.workloads.get, context.log.touched)):
            if move := _move(before, cluster, workload, label):
                spec, value = move.pods[0].cls.spec, _platform(cluster, move.pods[0], label)
                if not (_asks_for(spec, value) or _images(spec) <= proven(label, value)):
                    yield workload, move


def _move(before: Cluster, cluster: Cluster, workload: Workload, label: str) -> Move | None:
    earlier = [pod for pod in before.pods.of(workload.ref) if pod.running]
    known = {_platform(before, pod, label) for pod in earlier} - {""}
    if label == OS:
        known.add("linux")
    stayed = {pod.id for pod in earlier}
    arrived = [pod for pod in cluster.pods.of(workload.ref) if pod.running and pod.id not in stayed]
    pods = [pod for pod in arrived if _platform(cluster, pod, label) not in (*known, "")]
    return Move(label, known, pods) if known and pods else None


def _platform(cluster: Cluster, pod: Pod, label: str) -> str:
    return cluster.nodes[pod.row].labels.get(label, "") if pod.row >= 0 else ""


def _asks_for(spec: PodSpec, value: str) -> bool:
    """Any mention will do, such as the beta label, a pool called windows-2022, or a toleration of arch=arm64."""
    return value in repr((spec.os, spec.node_selector, spec.affinity.node_affinity, spec.tolerations))


def _images(spec: PodSpec) -> set[str]:
    return {container.image for container in spec.containers + spec.init_containers}


def _images_on(cluster: Cluster, label: str, value: str) -> set[str]:
    """Those that are known to run on such nodes."""
    rows = (row for row in cluster.nodes.rows.values() if cluster.nodes[row].labels.get(label) == value)
    classes = {pod.cls for row in rows for pod in cluster.pods.on(row) if pod.ready}
    return {image for cls in classes for image in _images(cls.spec)}


RULE = Rule("platform-untried", "A workload moves to Windows or to another architecture.", EXPLANATION, check)
