from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.iac.records import Outage
from bayplan.results.plan import Location
from bayplan.results.words import listed

EXPLANATION = """\
A Terraform or Pulumi plan destroys a node group before the nodes that take over are there. Its pods have no other \
place, so they wait for the minutes that a new group takes, and no PodDisruptionBudget prevents it. It is an error if \
a replacement leaves a workload with no ready pod. When one group is deleted and another is created, Terraform does \
both at once, so the gap is only likely.

Give the group a name prefix in place of a name, and in Terraform set `create_before_destroy`. Or add the new group in \
one apply, and remove the old in the next.
"""


def check(context: Context) -> Iterator[Problem]:
    for outage in context.log.of(Outage):
        # A workload that never recovers has a finding of its own.
        states = [context.states[ref] for ref in outage.ready if ref in context.states]
        waiting = [
            state
            for state in states
            if state.ready > outage.ready[state.ref] and not context.cluster.workloads[state.ref].traits.per_node
        ]
        if not waiting:
            continue
        down = [context.cluster.workloads[state.ref].name for state in waiting if not outage.ready[state.ref]]
        short = [context.cluster.workloads[state.ref].name for state in waiting]
        order = "is destroyed before its replacement is made" if outage.replaced else "may go before the new nodes come"
        harm = f"no pod of {listed(down)} is ready" if down else f"pods of {listed(short)} have no place"
        source = outage.source
        yield Problem(
            "error" if down and outage.replaced else "warning",
            f"nodegroup/{outage.group}",
            f"{outage.address} {order}, and for those minutes {harm}",
            pods=sum(state.ready - outage.ready[state.ref] for state in waiting),
            details=[f"{state.ref}: {outage.ready[state.ref]} of {state.desired} ready" for state in waiting],
            help=outage.remedy,
            source=Location.of(source.name, source.line(), source.path),
        )


RULE = Rule(
    "node-group-outage", "A node group is destroyed before its successor exists.", EXPLANATION, check, event=True
)
