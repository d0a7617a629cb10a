"""What carrying out a plan comes to: for each resource, whether it was simulated, and what was left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bayplan.kube.coverage import SIMULATED, effect_on
from bayplan.kube.diff import Action, Diff
from bayplan.kube.meta import FieldPath
from bayplan.platforms.iac import aws
from bayplan.platforms.iac.resources import Gap, Resource, Stack, as_document
from bayplan.results.words import listed
from bayplan.simulation.log import Cause, Log

_VERBS = {"create": "creates", "delete": "deletes", "replace": "replaces", "update": "changes"}


@dataclass
class Outcome:
    log: Log
    stack: Stack
    _simulated: set[str] = field(default_factory=set)
    _gaps: dict[str, list[Gap]] = field(default_factory=dict)

    def open(self, resource: Resource) -> None:
        """It has no effect until something says that it has."""
        document = as_document(resource, self.stack, simulated=resource.address in self._simulated)
        action: Action = resource.action if resource.action in ("create", "delete") else "update"
        self.log.diffs[document.id] = Diff(document.id, action, None, document)

    def cover(self, resource: Resource) -> None:
        """Account for each attribute that changes, by its type's table."""
        if not resource.after:
            return
        for path in resource.changes:
            effect = effect_on(aws.COVERAGE[resource.type], path)
            if effect.name == "unknown" and not resource.is_computed(path):
                named = path if resource.type == aws.SUBNET else path[:1]
                self.leave_out(Gap(resource, named, f"{resource.attribute(*named)}: {effect.reason}", effect.help))

    def simulated(self, resource: Resource, objects: Iterable[str] | None = None) -> None:
        """With the objects that it touches, whose new findings then name it."""
        self._simulated.add(resource.address)
        self.open(resource)
        if objects is not None:
            self.log.records.append(Cause(as_document(resource, self.stack).id, summary(resource), frozenset(objects)))

    def leave_out(self, *gaps: Gap) -> None:
        for gap in gaps:
            resource = gap.resource
            found = self._gaps.setdefault(resource.address, [])
            found.append(gap)
            target = as_document(resource, self.stack).id
            reasons = list(dict.fromkeys(each.reason for each in found))
            advice = " ".join(dict.fromkeys(each.help for each in found))
            self.log.unsimulated.pop(target, None)
            for each in found:
                self.log.not_simulated(target, "; ".join(reasons[:4]), resource.source.spelt(each.attribute), advice)


def simulated_attributes(resource: Resource) -> list[FieldPath]:
    """Those that change, down to the settings of a lone block."""
    table = aws.COVERAGE.get(resource.type, {"": SIMULATED})
    paths = [
        path for path in resource.changes if effect_on(table, path) == SIMULATED and not resource.is_computed(path)
    ]
    return list(dict.fromkeys(path[:2] if path[0] in aws.LONE_BLOCKS else path[:1] for path in paths))


def summary(resource: Resource) -> str:
    """As in `the plan changes labels of aws_eks_node_group.general`."""
    start = f"the plan {_VERBS[resource.action]}"
    if resource.action == "update":
        names = listed(resource.attribute(*path) for path in simulated_attributes(resource))
        return f"{start} {names} of {resource.address}"
    if resource.forcing:
        return f"{start} {resource.address}, because of {listed(map(resource.attribute, resource.forcing))}"
    return f"{start} {resource.address}"
