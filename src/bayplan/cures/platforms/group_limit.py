"""Pods wait because the group that would take them is at its maximum."""

from collections.abc import Iterator

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.platforms.group_files import GroupFile, group_file
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.platforms.autoscalers.holds import unhelped
from bayplan.results.words import count

_FIELDS = {"bayplan": "maxCount", "eksctl": "maxSize", "kops": "maxSize"}


def propose(case: Case) -> Iterator[Candidate]:
    cluster = case.context.cluster
    if not has_node_autoscaler(cluster):
        return
    waiting = unhelped(cluster, case.context.hooks)
    holds = [hold for each in waiting if each.pods[0].cls.owner == case.finding.object for hold in each.holds]
    limits = (hold.origin.document for hold in holds if hold.cause == "limit")
    for name in dict.fromkeys(each.name for each in limits if each and each.kind == "NodeGroup"):
        file = group_file(case, name)
        if file and (candidate := _least_raise(case, name, file)):
            yield candidate
            return


def _least_raise(case: Case, name: str, file: GroupFile) -> Candidate | None:
    field = _FIELDS[file.tool]
    limit = file.get(field)
    if not isinstance(limit, int):
        return None

    def raised(more: int) -> Candidate:
        return Candidate(
            name="raise-maximum",
            summary=f"raise {field} of {name} from {limit:,} to {limit + more:,}",
            loss=Loss.PURPOSE,
            cost=f"the autoscaler may run {count(more, 'more node')}",
            offer="on-request",  # it is a limit on spending
            edits=[file.setting((field,), limit + more)],
        )

    more = case.least(raised, max(case.finding.pods, 1))
    return raised(more) if more else None


CURE = Cure(NO_PLACE, propose, last_resort=True)
