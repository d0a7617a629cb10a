"""Attributes to set in Terraform or Pulumi. A plan's JSON is not the user's to edit, so each is tried, and advised."""

import json
from collections.abc import Iterator
from dataclasses import replace

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.findings import daemonset_cannot_run, downtime, drain_blocked
from bayplan.findings.eks import max_pods_exceeds_ips, node_group_outage, pod_without_ip
from bayplan.findings.traps import next_pod_unschedulable
from bayplan.kube.change import Change
from bayplan.kube.meta import FieldPath, value_at, with_value
from bayplan.platforms.eks import addons
from bayplan.platforms.iac import KIND, aws, groups
from bayplan.platforms.iac.outcome import simulated_attributes
from bayplan.platforms.iac.resources import Declared, Resource, Stack, as_document
from bayplan.platforms.iac.values import UNKNOWN, is_opaque, leaves
from bayplan.simulation.log import Cause

_MOST_TRIED = 4  # resources
_IN_PLACE = ("labels", "taint", "scaling_config", "desired_capacity", "min_size", "max_size")
_NOT_QUOTED = ("user_data", "configuration_values")  # they may hold secrets that nobody has marked
_LONGEST = 80  # of a value that is quoted


def declared_group(case: Case, name: str) -> groups.DeclaredGroup | None:
    for stack in _stacks(case):
        for resource in stack.of(*aws.GROUPS):
            if (
                resource.after
                and (group := groups.describe(resource, stack, {}, before=False, prefixes=False)).name == name
            ):
                return group
    return None


def how_to_grow(case: Case, name: str, size: int) -> str:
    """A clause that names the attributes; empty for a group that no resource describes."""
    group = declared_group(case, name)
    if group is None:
        return ""
    too_low = group.scaling.max_size is not None and group.scaling.max_size < size
    names = " and ".join(map(group.attribute, ["desired_size", "max_size"] if too_low else ["desired_size"]))
    return f" (set {names} of {group.resource.address})"


def user_data_of(case: Case, name: str) -> str:
    """Where a group's user data is set; empty if no resource describes it."""
    group = declared_group(case, name)
    if group is None:
        return ""
    if template := group.template.resource:
        return f"in {template.attribute('user_data')} of {template.address}"
    return f"in {group.resource.attribute('user_data')} of a launch template for {group.resource.address}"


def with_cni_variable(case: Case, name: str, value: str) -> tuple[str, Change] | None:
    """What to set in the resource of the VPC CNI, if there is one, and that as a change."""
    for stack in _stacks(case):
        for addon in stack.of(aws.ADDON):
            text = addon.after.get("configuration_values") or ""
            if addon.after.get("addon_name") == "vpc-cni" and isinstance(text, str):
                values = json.dumps(with_value(addons.parse(text), ("env", name), value), default=str)
                edited = replace(addon, action="update", after=addon.after | {"configuration_values": values})
                where = f"{addon.attribute('configuration_values')} of {addon.address}"
                return f'set env.{name} to "{value}" in {where}', Change(apply=[as_document(edited, stack)])
    return None


def _stacks(case: Case) -> list[Stack]:
    """The latest first."""
    return list(dict.fromkeys(each.view(Declared).stack for each in reversed(case.all_written(KIND))))


def _suspects(case: Case) -> list[Declared]:
    """The AWS resources that the step changes, of those that touch the finding's object if any does."""
    causes = case.context.log.of(Cause)
    touching = [cause for cause in causes if case.finding.object in cause.objects] or causes
    documents = (case.documents.get((KIND, cause.origin.ref)) for cause in touching)
    declared = (document.view(Declared) for document in documents if document)
    return [each for each in declared if each.resource.type in aws.COVERAGE][:_MOST_TRIED]


def _advice(name: str, summary: str, loss: Loss, edited: Resource, stack: Stack) -> Candidate:
    change = Change(apply=[as_document(edited, stack)])
    return Candidate(name=name, summary=summary, loss=loss, offer="advice", meanwhile=change)


def create_first(case: Case) -> Iterator[Candidate]:
    for declared in _suspects(case):
        group = declared.resource
        if group.type not in aws.GROUPS or group.action != "replace" or group.creates_first:
            continue
        name = "node_group_name" if group.type == aws.NODE_GROUP else "name"
        if group.source.tool == "pulumi":
            summary = f"remove {group.attribute(name)} and deleteBeforeReplace from {group.address}"
        else:
            summary = f"set lifecycle.create_before_destroy on {group.address}"
            summary += "" if group.after.get(name) is UNKNOWN else f", and {name}_prefix in place of {name}"
        edited = replace(group, creates_first=True, after=group.after | {name: UNKNOWN})
        yield _advice("create-first", summary, Loss.ROLLOUT, edited, declared.stack)


def undo(case: Case) -> Iterator[Candidate]:
    for number, declared in enumerate(_suspects(case), 1):
        resource, stack = declared.resource, declared.stack
        if resource.action == "delete":
            kept = replace(resource, action="update", after=resource.before)
            yield _advice(f"keep-{number}", f"keep {resource.address}", Loss.DROPPED, kept, stack)
        elif resource.before:
            for path in simulated_attributes(resource):
                summary = f"set {resource.attribute(*path)} of {resource.address} back{_to_old_value(resource, path)}"
                yield _advice(f"undo-{number}-{path[-1]}", summary, Loss.DROPPED, _undone(resource, path), stack)


def _to_old_value(resource: Resource, path: FieldPath) -> str:
    old = value_at(resource.before, path)
    if path[0] in _NOT_QUOTED or any(is_opaque(value) for _, value in leaves(old)):
        return ""
    text = json.dumps(old)
    return f" to {text}" if old is not None and len(text) <= _LONGEST else ""


def _undone(resource: Resource, path: FieldPath) -> Resource:
    after = with_value(resource.after, path, value_at(resource.before, path))
    if resource.forcing != path[:1]:
        return replace(resource, after=after)
    in_place = {key: after[key] for key in _IN_PLACE if key in after}
    return replace(resource, action="update", after=resource.before | in_place, forcing=())


_HARM = (daemonset_cannot_run, downtime, drain_blocked, next_pod_unschedulable, max_pods_exceeds_ips, pod_without_ip)
CURES = (
    Cure((node_group_outage.RULE,), create_first),
    Cure((*NO_PLACE, *(finding.RULE for finding in _HARM)), undo, last_resort=True),
)
