from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.eks.upgrades import UpgradeFailure
from bayplan.simulation.node_groups import group_document

EXPLANATION = """\
A managed node group's update stops with an error. `NodeCreationFailure`: a new node never becomes Ready, often \
because the surge needs more addresses than a subnet has. `PodEvictionFailure`: an old node never empties, because \
pods that tolerate a cordon keep coming back to it.

An update that a PodDisruptionBudget stops is reported as `drain-blocked`.
"""


def check(context: Context) -> Iterator[Problem]:
    for failure in context.log.of(UpgradeFailure):
        message = f"the update of {failure.group} fails with {failure.error}: {failure.cause}"
        source = locate(group_document(context.cluster, failure.group))
        yield Problem("error", f"nodegroup/{failure.group}", message, help=failure.remedy, source=source)


RULE = Rule("upgrade-fails", "A managed node group's update fails.", EXPLANATION, check, event=True)
