from collections.abc import Callable, Iterator

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.trials import Failure, failure
from bayplan.kube import webhooks
from bayplan.platforms.meshes import MESHES
from bayplan.platforms.vertical import recommendations
from bayplan.simulation import editing
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf

EXPLANATION = """\
The change switches on a mesh's injection or a VerticalPodAutoscaler, or alters the sizes that they give. Running \
pods stay as they are, so nothing fails now. But bayplan replaced all the pods concerned, together, on a copy of \
the cluster, and this workload's were refused or found no node, which was not so before the change. Its next \
rollout, drain or scale-up would meet that.

Raise the quota or make room, give the proxy the requests and limits that the namespace demands, or set `maxAllowed` \
in the VerticalPodAutoscaler.
"""
_MESH_SETTINGS = ("Namespace", "ConfigMap", webhooks.MUTATING)
Renewal = Callable[[Run, str], None]


def check(context: Context) -> Iterator[Problem]:
    if context.before is None:
        return
    causes = dict(_resized(context, context.before))
    failures: dict[str, Failure] = {}
    if causes:
        # A rollout needs room for its surge as well, but tells nothing where it lacked that already.
        for renew in (editing.restart, _delete_pods):
            failures |= _new_failures(context, context.before, list(causes), renew)
    for ref, failed in failures.items():
        workload = context.cluster.workloads[ref]
        yield Problem(
            "warning",
            ref,
            f"with {causes[ref]}, the next pods of {workload.name} {failed.cause}",
            pods=context.states[ref].desired,
            details=failed.details,
            help=f"To see it happen, add --restart {ref}",
            source=context.locate_in_pod(workload, failed.field),
        )


def _resized(context: Context, before: Cluster) -> Iterator[tuple[str, str]]:
    """The healthy workloads whose pods admission now sizes otherwise, and what does it."""
    cluster = context.cluster
    reconfigured = any(target.kind in _MESH_SETTINGS for target in context.log.diffs)
    meshes = {mesh: mesh.is_installed(before) for mesh in MESHES if reconfigured and mesh.is_installed(cluster)}
    vpas, earlier = recommendations.active(cluster), recommendations.active(before)
    if not (meshes or vpas):
        return
    for workload, state in context.workloads():
        ref, template = workload.ref, workload.spec.template
        if not (state.running and state.rollout == "complete" and _keeps_its_pods(workload, before)):
            continue
        vpa, was = vpas.get(workload.id), earlier.get(workload.id)
        if vpa and (was is None or was.advice != vpa.advice):
            yield ref, f"what VerticalPodAutoscaler {vpa.document.name} recommends"
        for mesh, was_installed in meshes.items():
            proxy = mesh.proxy_for(cluster, workload.namespace, template)
            if proxy.wanted and not (was_installed and proxy == mesh.proxy_for(before, workload.namespace, template)):
                yield ref, f"{mesh.title}'s proxy"


def _keeps_its_pods(workload: Workload, before: Cluster) -> bool:
    was = before.workloads.get(workload.ref)
    return workload.traits.rolls and was is not None and was.digest == workload.digest


def _new_failures(context: Context, before: Cluster, refs: list[str], renew: Renewal) -> dict[str, Failure]:
    found = _failures(context, context.cluster, refs, renew)
    known = _failures(context, before, refs, renew) if found else {}
    return {ref: failed for ref, failed in found.items() if ref not in known}


def _failures(context: Context, cluster: Cluster, refs: list[str], renew: Renewal) -> dict[str, Failure]:
    trial = WhatIf(cluster, context.hooks)
    trial.cluster.now += 1  # so that a restart differs from one in the last step
    for ref in refs:
        renew(trial, ref)
    trial.settle()
    return {ref: failed for ref in refs if (failed := failure(context, trial, ref))}


def _delete_pods(run: Run, ref: str) -> None:
    for pod in list(run.cluster.pods.of(ref)):
        run.cluster.delete(pod)


RULE = Rule(
    "next-pods-too-large",
    "A proxy or a recommendation would stop a workload's next pods.",
    EXPLANATION,
    check,
    ("next-pod-refused",),
    event=True,
)
