"""What differs between two states of a plan, apart from how it is shown."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from bayplan.results.plan import MachineGroup, Pool, State, WorkloadState
from bayplan.results.words import count


class WorkloadChange(NamedTuple):
    sign: Literal["+", "~", "-"]
    ref: str
    before: WorkloadState | None
    after: WorkloadState | None
    pool_of: Mapping[str, str]  # by node

    @property
    def troubled(self) -> bool:
        return self.after is not None and self.after.rollout == "stalled"

    @property
    def counts(self) -> str:
        """`3 -> 2 of 4 running`"""
        if self.after is None:
            return f"{self.before.running if self.before else 0:,} -> 0 running"
        after, was = self.after, self.before.running if self.before else None
        lead = "" if was in (None, after.running) else f"{was:,} -> "
        return f"{lead}{after.running:,}{'' if after.running == after.desired else f' of {after.desired:,}'} running"

    @property
    def trouble(self) -> str:
        if self.after is None:
            return ""
        after = self.after
        parts = {
            "pending": after.pending,
            "without an IP": after.without_ip,
            "unable to start": after.not_started,
            "not created": after.not_created,
            "not ready": after.running - after.ready,
            "not updated": after.outdated,
        }
        return ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)

    @property
    def availability(self) -> str:
        """How it fares on the way, if running pods are replaced."""
        before, after = self.before, self.after
        if before is None or after is None or not before.ready:
            return ""
        pods = min(after.deleted - max(before.running - after.running, 0), before.running)
        if pods <= 0 or not after.created:
            return ""
        replaced = f"{count(pods, 'pod')} replaced"
        if after.lowest_available >= min(before.ready, after.desired):
            return f"{replaced}, no downtime"
        dip = f"drops to {after.lowest_available:,} of {after.desired:,}"
        return f"{replaced}, no downtime ({dip})" if after.lowest_available else f"{replaced}, {dip}"

    @property
    def placement(self) -> list[str]:
        """`spot 2 -> 5` for each pool, those that change most first."""
        pools = _by_pool(self.before, self.after, self.pool_of)
        ordered = sorted(pools.items(), key=lambda item: (-abs(item[1][1] - item[1][0]), item[0]))
        return [
            f"{pool} {now:,}" if was == now or self.sign == "+" else f"{pool} {was:,} -> {now:,}"
            for pool, (was, now) in ordered
        ]


def workload_changes(before: State | None, after: State, pool_of: Mapping[str, str]) -> list[WorkloadChange]:
    """With no state before, the workloads that the simulation had to act on for the cluster to settle."""
    old = {state.ref: state for state in before.workloads} if before else {}
    changes = []
    for state in after.workloads:
        was = old.pop(state.ref, None)
        if state.created or state.deleted or (before and (was is None or _outcome(was) != _outcome(state))):
            changes.append(WorkloadChange("~" if was else "+", state.ref, was, state, pool_of))
    changes += [WorkloadChange("-", ref, was, None, pool_of) for ref, was in old.items()]
    return sorted(changes, key=lambda change: (not change.troubled, change.ref))


def machine_counts(groups: list[MachineGroup]) -> str:
    """`1 to create, 3 to replace`"""
    totals = {verb: sum(getattr(group, verb) for group in groups) for verb in ("create", "replace", "delete")}
    return ", ".join(f"{number:,} to {verb}" for verb, number in totals.items() if number)


def machine_change(group: MachineGroup) -> str:
    return machine_counts([group]) or ("updated in place" if group.causes else "")


def drains(state: State) -> dict[str, list[str]]:
    """The nodes that were `drained`, and those with their `drain blocked`."""
    by_verdict = {"drained": True, "drain blocked": False}
    nodes = {
        verdict: [name for name, got in state.drained.items() if got == done] for verdict, done in by_verdict.items()
    }
    return {verdict: names for verdict, names in nodes.items() if names}


def pool_changes(before: State | None, after: State) -> list[tuple[str, str]]:
    """Each pool whose nodes change, and how. As a cluster settles, only their number can."""
    old = {pool.name: pool for pool in (before or after).pools}
    described = ((pool.name, _pool_change(old.get(pool.name), pool)) for pool in after.pools)
    return [(name, text) for name, text in described if text]


def _pool_change(was: Pool | None, now: Pool) -> str:
    parts = []
    if now.added or now.removed:
        moves = [f"{verb} {count(n, 'node')}" for verb, n in (("adds", now.added), ("removes", now.removed)) if n]
        parts.append(f"{', '.join(moves)} ({now.nodes - now.added + now.removed:,} -> {now.nodes:,})")
    for word, earlier, later in (
        ("cordoned", was and was.cordoned, now.cordoned),
        ("down", was and was.down, now.down),
    ):
        if later != (earlier or 0):
            parts.append(f"{later:,} of {count(now.nodes, 'node')} {word}")
    return ", ".join(parts)


def _outcome(state: WorkloadState) -> tuple[object, ...]:
    return (
        state.desired,
        state.pending,
        state.without_ip,
        state.not_started,
        state.not_created,
        state.ready,
        state.outdated,
        state.nodes,
    )


def _by_pool(
    before: WorkloadState | None, after: WorkloadState | None, pool_of: Mapping[str, str]
) -> dict[str, tuple[int, int]]:
    was, now = _per_pool(before, pool_of), _per_pool(after, pool_of)
    return {pool: (was[pool], now[pool]) for pool in was | now}


def _per_pool(state: WorkloadState | None, pool_of: Mapping[str, str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    if state:
        for node, pods in state.nodes.items():
            counts[pool_of.get(node, "unlisted nodes")] += pods
    return counts
