"""Running one validate rule on one request. It knows only JSON, so the same code is checked against the real CLI."""

from typing import Any

from bayplan.controllers.validating.policies import failed
from bayplan.kube import cel, pod_security
from bayplan.kube.meta import Json, value_at
from bayplan.platforms.kyverno import conditions
from bayplan.platforms.kyverno.anchors import Mismatch, mismatch
from bayplan.platforms.kyverno.errors import MissingKey, Unsupported
from bayplan.platforms.kyverno.evaluate import entered, variables
from bayplan.platforms.kyverno.matching import Request
from bayplan.platforms.kyverno.policy import Check, Rule, Validation
from bayplan.platforms.kyverno.scope import Get, Scope


def violation(rule: Rule, request: Request, get: Get) -> str | None:
    """How the request breaks a rule that selects it. Raises RuleError or Unsupported."""
    scope, validation = entered(rule, Scope(variables(request), get)), rule.validate
    if scope is None or validation is None:
        return None
    if validation.pod_security:
        pod = value_at(request.object, ("spec", "template")) or request.object
        found = pod_security.violations(pod, validation.pod_security.level, validation.pod_security.version)
        return f"Pod Security forbids: {pod_security.describe(found)}" if found else None
    if validation.cel:
        return _cel_violation(validation, request)
    return _violation(validation, request.object, scope)


def obstacle(validation: Validation) -> str | None:
    if validation.pod_security:
        return "podSecurity with exclusions" if validation.pod_security.exclude else None
    if validation.cel:
        expressions = [each.expression for each in validation.cel.variables]
        expressions += [each.expression for each in validation.cel.expressions]
        return (
            "CEL parameters" if validation.cel.param_kind else next(filter(None, map(cel.obstacle, expressions)), None)
        )
    known = validation.pattern or validation.any_pattern or validation.foreach or validation.deny is not None
    return None if known else "this kind of validation"


def _violation(check: Check, resource: Any, scope: Scope, depth: int = 0) -> str | None:
    if check.deny is not None:
        return "its deny conditions hold" if conditions.hold(check.deny.conditions, scope) else None
    if patterns := check.any_pattern or ([check.pattern] if check.pattern is not None else []):
        results = [mismatch(resource, scope.fill(pattern)) for pattern in patterns]
        failures = [each for each in results if isinstance(each, Mismatch)]
        return f"{failures[0].path} does not fit its pattern" if failures and None not in results else None
    return next(filter(None, (_looped(loop, resource, scope, depth) for loop in check.foreach)), None)


def _looped(loop: Check, resource: Any, scope: Scope, depth: int) -> str | None:
    try:
        found = scope.query(loop.list)
    except MissingKey:
        return None
    for index, element in enumerate(found if isinstance(found, list) else [found]):
        names = {"element": element, "elementIndex": index, f"element{depth}": element, f"elementIndex{depth}": index}
        inner = entered(loop, scope.binding(names)) if element is not None else None
        scoped = isinstance(element, dict) and loop.element_scope
        if inner and (reason := _violation(loop, element if scoped else resource, inner, depth + 1)):
            return reason
    return None


def _cel_violation(validation: Validation, request: Request) -> str | None:
    assert validation.cel is not None
    values: Json = {"object": request.object, "oldObject": request.old, "request": variables(request)["request"]}
    scope = cel.Scope(values, validation.cel.variables)
    try:
        return failed(scope, validation.cel.expressions, fails_closed=True, discreet=True)
    except cel.Unsupported as gap:
        raise Unsupported(str(gap)) from None
