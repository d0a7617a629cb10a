"""Give a rollout that is in its own way a strategy that can make progress."""

from collections.abc import Iterator
from dataclasses import replace

from bayplan.cluster.translation import SHRINKS_STABLE
from bayplan.controllers import deployment
from bayplan.cures.cure import Candidate, Case, Cure, Loss, Snippet
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import Operation, Remove, Set
from bayplan.findings import daemonset_cannot_run, next_rollout_stalls, pod_not_created, rollout_stalled
from bayplan.kube.change import Change
from bayplan.results.words import agree, listed

RECREATE_COST = "every rollout has a gap in service"
_ROLLING = ("spec", "strategy", "rollingUpdate")


def propose(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None:
        return
    workload, foreseen = template.workload, case.is_of(next_rollout_stalls.RULE)
    if not (foreseen or case.context.states[workload.ref].outdated):
        return
    if workload.traits.per_node:
        yield from _for_daemonset(template)
    elif workload.translation and workload.translation.keeps_stable:
        yield Candidate(
            name="dynamic-stable-scale",
            summary="set dynamicStableScale to true",
            loss=Loss.LOOSER,
            cost="an abort must scale the stable pods up again",
            edits=template.edit(Set(SHRINKS_STABLE, True)),
        )
    elif workload.traits.replica_sets and workload.spec.strategy.type != "Recreate" and not workload.spec.paused:
        candidates = [*_rolling(template, surge_is_refused=case.is_of(pod_not_created.RULE)), recreate(template)]
        foreseen = foreseen and not workload.translation  # an operator's restart is no rollout
        yield from (replace(each, proof=Change(restart=[workload.ref])) if foreseen else each for each in candidates)


def recreating() -> list[Operation]:
    return [Set(("spec", "strategy", "type"), "Recreate"), Remove(_ROLLING)]


def recreate(template: EditableTemplate) -> Candidate:
    edits = template.edit(*recreating())
    return Candidate(name="recreate", summary="roll with Recreate", loss=Loss.OUTAGE, cost=RECREATE_COST, edits=edits)


def _rolling(template: EditableTemplate, *, surge_is_refused: bool) -> list[Candidate]:
    spec = template.workload.spec
    surge, unavailable = deployment.limits(spec)
    one_may_go = [] if unavailable else [Set((*_ROLLING, "maxUnavailable"), 1)]
    left = spec.replicas - max(unavailable, 1)
    cost = f"a rollout may leave {left} of {spec.replicas} pods ready" if left else RECREATE_COST
    found = []
    if one_may_go:
        summary, edits = "set maxUnavailable to 1", template.edit(*one_may_go)
        found.append(Candidate(name="max-unavailable", summary=summary, loss=Loss.ROLLOUT, cost=cost, edits=edits))
    if surge:
        summary = "set maxSurge to 0 and maxUnavailable to 1" if one_may_go else "set maxSurge to 0"
        edits = template.edit(Set((*_ROLLING, "maxSurge"), 0), *one_may_go)
        found.append(Candidate(name="no-surge", summary=summary, loss=Loss.ROLLOUT, cost=cost, edits=edits))
    # A surge pod that a quota refuses makes the ReplicaSet back off, which slows the whole rollout.
    return found[::-1] if surge_is_refused else found


def _for_daemonset(template: EditableTemplate) -> Iterator[Candidate]:
    if template.workload.spec.update_strategy.rolling_update.max_surge not in (None, 0, "0%"):
        rolling = ("spec", "updateStrategy", "rollingUpdate")
        yield Candidate(
            name="no-surge",
            summary="set maxSurge to 0 and maxUnavailable to 1",
            loss=Loss.ROLLOUT,
            cost="in a rollout, each node in turn is briefly without it",
            edits=template.edit(Set((*rolling, "maxSurge"), 0), Set((*rolling, "maxUnavailable"), 1)),
        )


def delete_stuck_pod(case: Case) -> Iterator[Candidate]:
    """A StatefulSet waits for a Pending pod even after its template is mended."""
    workload = case.workload
    if workload is None or not workload.traits.identity or workload.newest is None:
        return
    pods = [pod for pod in case.context.pods(workload) if pod.pending and pod.cls.revision != workload.newest.hash]
    if pods:
        names = [pod.name for pod in pods]
        yield Candidate(
            name="delete-pod",
            summary=f"delete {listed(names)}, which {agree(len(pods), 'is', 'are')} Pending with the old template",
            loss=Loss.NONE,
            cost="nothing that runs is touched",
            # No edit to a change can say this, so its plan would go on failing.
            offer="advice" if case.step else "default",
            snippets=[
                Snippet("once the template is applied", f"kubectl -n {workload.namespace} delete pod {' '.join(names)}")
            ],
            meanwhile=Change(delete=[pod.ref for pod in pods]),
        )


CURES = (
    Cure((rollout_stalled.RULE, next_rollout_stalls.RULE, pod_not_created.RULE, daemonset_cannot_run.RULE), propose),
    Cure((rollout_stalled.RULE,), delete_stuck_pod),
)
