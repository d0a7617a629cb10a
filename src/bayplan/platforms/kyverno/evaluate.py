"""Running one mutate rule on one request. It knows only JSON, so the same code is checked against the real CLI."""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from bayplan.kube.kinds import regular_plural
from bayplan.kube.meta import Json
from bayplan.kube.selectors import LabelSelector
from bayplan.platforms.kyverno import conditions, json_patch, overlay
from bayplan.platforms.kyverno.errors import RuleError
from bayplan.platforms.kyverno.matching import Request, selector_matches
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.kyverno.policy import Guarded, Patch, Rule
from bayplan.platforms.kyverno.scope import Get, Scope

# The objects of a kind whose namespace and name fit two wildcards.
Find = Callable[[str, str, str], Iterable[Json]]


def mutated(rule: Rule, request: Request, get: Get) -> Json:
    """The request's object after a rule that selects it. Raises RuleError or Unsupported."""
    scope = entered(rule, Scope(variables(request), get))
    return _patched(rule.mutate, request.object, scope) if scope and rule.mutate else request.object


def mutated_targets(rule: Rule, request: Request, get: Get, find: Find) -> Iterator[Json]:
    """The objects that a rule with `targets` changes, as they become."""
    scope = entered(rule, Scope(variables(request), get))
    if scope is None or rule.mutate is None:
        return
    for target in rule.mutate.targets:
        namespace, name = (as_text(scope.fill(each)) or "*" for each in (target.namespace, target.name))
        selector = _selector(scope.fill(target.selector))
        for found in find(as_text(scope.fill(target.kind)), namespace, name):
            chosen = selector_matches(selector, found["metadata"].get("labels") or {})
            inner = entered(target, scope.binding({"target": found})) if chosen else None
            if inner and (result := _patched(rule.mutate, found, inner)) != found:
                yield result


def variables(request: Request) -> Json:
    kind, _, subresource = request.kind.partition("/")
    group, _, version = request.object.get("apiVersion", "v1").rpartition("/")
    fields = {
        "operation": request.operation,
        "object": request.object,
        "oldObject": request.old,
        "name": request.object["metadata"].get("name", ""),
        "namespace": request.namespace,
        "kind": {"group": group, "version": version, "kind": request.object["kind"]},
        "resource": {"group": group, "version": version, "resource": regular_plural(kind)},
        "dryRun": False,
    }
    return {"request": fields | ({"subResource": subresource} if subresource else {})}


def entered(part: Guarded, outer: Scope) -> Scope | None:
    """None if its preconditions do not hold."""
    scope = outer.extended(part.context)
    return scope if conditions.hold(part.preconditions, scope) else None


def _patched(patch: Patch, resource: Json, scope: Scope, depth: int = 0) -> Json:
    for loop in patch.foreach:
        resource = _looped(loop, resource, scope, depth)
    if patch.patch_strategic_merge is not None:
        return overlay.merged(resource, scope.fill(patch.patch_strategic_merge))
    if patch.patches_json6902:
        return json_patch.patched(resource, as_text(scope.fill(patch.patches_json6902)))
    return resource


def _looped(loop: Patch, resource: Json, scope: Scope, depth: int) -> Json:
    found = scope.query(loop.over)
    elements = list(enumerate(found if isinstance(found, list) else [found]))
    backwards = loop.order == "Descending" if loop.order else loop.patch_strategic_merge is not None
    for index, element in reversed(elements) if backwards else elements:
        names = {"element": element, "elementIndex": index, f"element{depth}": element, f"elementIndex{depth}": index}
        if element is not None and (inner := entered(loop, scope.binding(names))):
            resource = _patched(loop, resource, inner, depth + 1)
    return resource


def _selector(written: Json | None) -> LabelSelector | None:
    try:
        return None if written is None else msgspec.convert(written, LabelSelector)
    except msgspec.ValidationError as error:
        raise RuleError(f"a target's selector is malformed: {error}") from None
