"""Why is this pod stuck, or why on that node?"""

from collections.abc import Hashable, Iterable, Sequence

from msgspec.structs import replace

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.findings.autoscalers import scale_up_blocked
from bayplan.findings.rules import NO_START
from bayplan.kube.change import Change
from bayplan.kube.document import InputError
from bayplan.planning.departed import explain_departed
from bayplan.planning.inputs import Inputs, Listener, read_inputs, to_ref
from bayplan.planning.next_jobs import with_next_jobs
from bayplan.planning.observations import failed_to_attach, observed
from bayplan.planning.plan import gaps_of
from bayplan.planning.stages import Stage, load, simulate
from bayplan.planning.summary import PoolOf, context_of, grouping, summarise
from bayplan.planning.verdicts import explain_choice, explain_pending, explain_placed
from bayplan.platforms.autoscalers.records import launched
from bayplan.results.why import PodExplanation, Why
from bayplan.scheduler.cycle import Cycle
from bayplan.simulation.steps import did_you_mean


def why(
    inputs: Inputs,
    refs: Sequence[str] = (),
    *,
    seed: int = 0,
    group_by: str | None = None,
    every_node: bool = True,
    listener: Listener | None = None,
) -> Why:
    """Explain these pods or workloads, or with none every pending pod, as things stand after the change.

    Without `every_node`, which is far quicker, a pending pod's `nodes` are only those that it fits on.
    """
    listener = listener or Listener()
    wanted = [to_ref(text, inputs.namespace) for text in refs]
    question, wanted = with_next_jobs(read_inputs(inputs, listener), wanted)
    given, pool_of = load(question.cluster, question.changes), grouping(group_by)
    wanted = [given.refs.printed(ref) for ref in wanted]
    stages = list(simulate(given, question.changes, seed, listener))
    last = stages[-1]
    departed = {ref: found for ref in wanted if (found := explain_departed(ref, question.cluster, stages))}
    subjects = _Subjects(given if not question.changes else None, last.cluster)
    pending, placed, refused = subjects.choose(
        [ref for ref in wanted if ref not in departed], pool_of, everything=not wanted
    )
    simulated = [group[0] for group in placed if _was_placed(given, group[0])]
    decided = _replay(given, question.changes, seed, listener, simulated, pool_of)
    pods = [*departed.values(), *_explain_all(pending, last, pool_of, listener, every_node)]
    causes = _why_no_start(last, pool_of) if any(group[0].cannot_start for group in placed) else {}
    for pod, *others in placed:
        explanation = decided.get(pod.id) or explain_placed(last.cluster, pod, pool_of)
        if pod.cannot_start:
            cause = causes.get((pod.cls.owner, pod.cannot_start), "")
            summary = f"It is bound to {pod.node}, but cannot start. {cause}".strip()
            explanation = replace(explanation, summary=summary)
        elif not pod.ready and failed_to_attach(last.cluster, pod):
            summary = f"It is bound to {pod.node}, but the cluster could not attach its volume."
            explanation = replace(explanation, summary=summary)
        pods.append(replace(explanation, stands_for=1 + len(others), observed=observed(last.cluster, pod, explanation)))
    for ref in refused:
        summary = f"Its pods are refused at admission: {last.cluster.not_created[ref].reason}."
        pods.append(PodExplanation(ref=ref, workload=ref, summary=summary))
    return Why(pods=pods, not_modelled=gaps_of(last.cluster))


class _Subjects:
    """The pods to choose from. With no change, one that is pending in the input is judged on the input as it is."""

    def __init__(self, given: Cluster | None, settled: Cluster) -> None:
        self._settled = settled
        as_given = {pod.id: (given, pod) for pod in given.pods.unbound.values()} if given else {}
        self._pods = {pod.id: (settled, pod) for pod in settled.pods if not pod.terminating} | as_given

    def choose(
        self, refs: list[str], pool_of: PoolOf, *, everything: bool
    ) -> tuple[list[tuple[Cluster, Pod]], list[list[Pod]], list[str]]:
        """Pending pods, groups of placed ones, and workloads whose pods admission refuses."""
        everyone = sorted(self._pods.values(), key=lambda each: (each[1].cls.owner, each[1].id))
        if everything:
            stranded = _alike(self._settled, (pod for _, pod in everyone if self._is_stranded(pod)), pool_of)
            return [each for each in everyone if each[1].pending], stranded, []
        pending: dict[int, tuple[Cluster, Pod]] = {}
        placed: list[list[Pod]] = []
        for ref in refs:
            matches = [each for each in everyone if ref in (each[1].cls.owner, each[1].ref)]
            if not matches and ref not in self._settled.workloads:
                known = [*self._settled.workloads, *(pod.ref for _, pod in everyone if ref.startswith("pod/"))]
                raise InputError(f"{ref} is not in the cluster{did_you_mean(ref, known)}")
            pending |= {pod.id: (cluster, pod) for cluster, pod in matches if pod.pending}
            placed += _alike(self._settled, (pod for _, pod in matches if not pod.pending), pool_of)
        return list(pending.values()), placed, [ref for ref in refs if ref in self._settled.not_created]

    def _is_stranded(self, pod: Pod) -> bool:
        return bool(pod.cannot_start) or (pod.running and not pod.ready and failed_to_attach(self._settled, pod))


def _alike(cluster: Cluster, pods: Iterable[Pod], pool_of: PoolOf) -> list[list[Pod]]:
    """Placed pods by pool and kind of outcome, so that one can speak for each group."""
    groups: dict[Hashable, list[Pod]] = {}
    for pod in pods:
        pool = pool_of(cluster.nodes[pod.row]) if pod.row >= 0 else ""
        outcome = (pod.missed_preference, pod.cannot_start, pod.ready)
        groups.setdefault((pod.cls.owner, pod.cls.revision, pool, outcome), []).append(pod)
    return list(groups.values())


def _why_no_start(stage: Stage, pool_of: PoolOf) -> dict[tuple[str, str], str]:
    """By workload and cause. The scheduler was content with these pods, so the cause is a finding's to tell."""
    findings = summarise(stage, None, pool_of).findings
    return {(f.object, NO_START[f.code]): f"{f.message}. {f.help}" for f in findings if f.code in NO_START}


def _was_placed(given: Cluster, pod: Pod) -> bool:
    """By the simulation, and not before the input was taken."""
    return pod.seen is None or pod.id in given.pods.unbound


def _replay(
    given: Cluster, changes: Sequence[Change], seed: int, listener: Listener, pods: list[Pod], pool_of: PoolOf
) -> dict[int, PodExplanation]:
    """Run again, as it goes the same way, to catch these pods' scores at the moment of the decision."""
    wanted, caught = {pod.id for pod in pods}, {}

    def observe(pod: Pod, cycle: Cycle, scored: Ints, chosen: int) -> None:
        if pod.id in wanted:
            caught[pod.id] = explain_choice(pod, cycle, scored, chosen, pool_of)

    if wanted:
        list(simulate(given, changes, seed, listener, observe))
    return caught


def _explain_all(
    pending: list[tuple[Cluster, Pod]], last: Stage, pool_of: PoolOf, listener: Listener, every_node: bool
) -> list[PodExplanation]:
    autoscalers = _autoscalers(last, pool_of) if pending else {}
    first: dict[Hashable, PodExplanation] = {}
    explained: list[PodExplanation] = []
    for cluster, pod in pending:
        key = (id(cluster), pod.cls, pod.target)
        if key in first:
            explanation = replace(first[key], ref=pod.ref, same_as=first[key].ref)
        else:
            explanation = first[key] = explain_pending(cluster, pod, pool_of, every_node=every_node)
            listener.progress("Explaining pods", len(explained), len(pending))
        said = autoscalers.get(pod.cls.owner, [])
        explained.append(replace(explanation, autoscaler=said, observed=observed(cluster, pod, explanation)))
    return explained


def _autoscalers(stage: Stage, pool_of: PoolOf) -> dict[str, list[str]]:
    """By workload: where nodes are added for it, and why no more are."""
    said: dict[str, list[str]] = {}
    blocked = list(scale_up_blocked.check(context_of(stage, None, pool_of)))
    held_back = {problem.object for problem in blocked}
    for launch in launched(stage.cluster).values():
        doubt = f", but {launch.doubt}" if launch.doubt else ""
        for owner in launch.owners:
            whom = "other pods of this workload" if owner in held_back else "this workload"
            said.setdefault(owner, []).append(f"{launch.autoscaler} grows {launch.group} for {whom}{doubt}")
    for problem in blocked:
        said.setdefault(problem.object, []).extend([problem.message, *problem.details])
    return said
