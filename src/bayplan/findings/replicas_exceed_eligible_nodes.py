from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.exclusion import Exclusion, exclusion
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.results.words import count, listed

EXPLANATION = """\
A workload allows only one of its pods per node or zone, and wants more replicas than there are places that it may \
use. No amount of CPU or memory helps.

One per node comes from a host port or from required anti-affinity to its own pods. With `hostNetwork: true`, every \
`containerPort` is a host port, even though none is written.

Add nodes that it can use, widen its selector or tolerations, or make the anti-affinity a preference.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        stuck = context.stuck(workload) if workload.traits.replicated else None
        found = exclusion(stuck.cycle) if stuck else None
        if stuck is None or found is None or not 0 < found.places < state.desired:
            continue
        short = state.desired - found.places
        # Other obstacles matter too, if they keep it from filling even the places that there are.
        details = context.describe(stuck.obstacles) if state.running < found.places else []
        ruled_out = [each for each in stuck.obstacles if each.check not in stuck.cycle.limits]
        yield Problem(
            "error",
            workload.ref,
            f"{workload.name} wants {count(state.desired, 'replica')}, but {found.rule} and {_supply(found)}",
            pods=max(short, state.desired - state.running),
            details=details or context.describe(ruled_out),
            help=f"It needs {count(short, f'more {found.place}')} that it may use.",
            source=context.locate_in_pod(workload, found.check.field),
        )


def _supply(found: Exclusion) -> str:
    places = count(found.places, found.place)
    if not found.narrowed_by:
        return f"the cluster has {places}"
    singular = len(set(found.narrowed_by)) == 1 and found.narrowed_by[0].startswith("its ")
    return f"{listed(found.narrowed_by)} {'leaves' if singular else 'leave'} {places}"


RULE = Rule(
    "replicas-exceed-eligible-nodes",
    "One pod per node, and more replicas than nodes.",
    EXPLANATION,
    check,
    STUCK,
    damage=True,
)
