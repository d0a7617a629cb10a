"""ValidatingAdmissionPolicy."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.validating.request import Request
from bayplan.kube import cel
from bayplan.kube.admission import BINDING, POLICY, Binding, BindingSpec, MatchResources, Policy, PolicySpec, Validation
from bayplan.kube.document import Document
from bayplan.kube.kinds import make_ref, object_id, qualified_kind
from bayplan.kube.meta import Json
from bayplan.kube.selectors import compile_selector
from bayplan.results.words import with_article

NOT_RUN = "and is not run"  # in the note on any policy whose answer is unknown


class Bound(NamedTuple):
    """A policy, with one of its bindings."""

    document: Document
    policy: PolicySpec
    binding: BindingSpec

    @property
    def denies(self) -> bool:
        return "Deny" in self.binding.validation_actions

    @property
    def needs_params(self) -> bool:
        """Whether a request is refused when it has none. That is so even if the binding only warns."""
        reference = self.binding.param_ref
        return (
            reference is not None
            and reference.parameter_not_found_action == "Deny"
            and self.policy.failure_policy == "Fail"
        )

    @property
    def param_kind(self) -> str:
        wanted = self.policy.param_kind
        return qualified_kind(wanted.api_version, wanted.kind) if wanted and self.binding.param_ref else ""


def enforced(cluster: Cluster) -> Iterator[Bound]:
    for binding in cluster.objects.all(BINDING):
        spec = binding.view(Binding).spec
        document = cluster.objects.get(POLICY, make_ref(POLICY, "", spec.policy_name))
        bound = Bound(document, document.view(Policy).spec, spec) if document else None
        if bound and (bound.denies or bound.needs_params):
            yield bound


def refusal(cluster: Cluster, request: Request) -> Refused | None:
    for bound in enforced(cluster):
        constraints, narrowed = bound.policy.match_constraints, bound.binding.match_resources
        if not (constraints.resource_rules and _matches(cluster, request, constraints, narrowed)):
            continue
        try:
            reason = _denial(cluster, request, bound)
        except cel.Unsupported as gap:
            if bound.denies:
                cluster.note(
                    bound.document.ref, f"it may refuse {with_article(request.kind)}, {NOT_RUN}, as it needs {gap}"
                )
            continue
        if reason:
            return Refused(f"{POLICY} {bound.document.name} denies it: {reason}", bound.document)
    return None


def failed(scope: cel.Scope, validations: Iterable[Validation], *, fails_closed: bool, discreet: bool) -> str | None:
    """Why the first validation that surely fails does. Failing that, raises Unsupported if one cannot be run.

    `discreet` leaves out computed messages, which could quote a secret.
    """
    gap = None
    for validation in validations:
        expression = " ".join(validation.expression.split())
        try:
            if not scope.holds(validation.expression):
                computed = "" if discreet else _computed_message(scope, validation)
                return " ".join((computed or validation.message or f"failed expression: {expression}").split())
        except cel.EvaluationError as error:
            if fails_closed:
                return f"expression '{expression}' resulted in error: {error}"
        except cel.Unsupported as unsupported:
            gap = unsupported
    if gap:
        raise gap
    return None


def _computed_message(scope: cel.Scope, validation: Validation) -> str:
    try:
        message = validation.message_expression and scope.value(validation.message_expression)
    except (cel.EvaluationError, cel.Unsupported):
        return ""
    return str(message) if isinstance(message, str) else ""


def _matches(cluster: Cluster, request: Request, *criteria: MatchResources) -> bool:
    return all(
        (not each.resource_rules or request.meets(each.resource_rules))
        and not request.meets(each.exclude_resource_rules)
        and request.is_selected(cluster, each)
        for each in criteria
    )


def _denial(cluster: Cluster, request: Request, bound: Bound) -> str | None:
    policy, reference = bound.policy, bound.binding.param_ref
    params = _params(cluster, request, bound)
    if not params and reference and bound.needs_params:
        return (
            f"its binding finds no {bound.param_kind.partition('.')[0]} {reference.name or 'to take parameters from'}"
        )
    if not bound.denies:
        return None
    values = request.cel_values(cluster)
    reasons = (_judged(cel.Scope(values | {"params": each}, policy.variables), policy) for each in params)
    return next(filter(None, reasons), None)


def _judged(scope: cel.Scope, policy: PolicySpec) -> str | None:
    fails_closed, doubt = policy.failure_policy == "Fail", None
    try:
        if not scope.all_hold(policy.match_conditions):
            return None
    except cel.EvaluationError as error:
        return f"a match condition resulted in error: {error}" if fails_closed else None
    except cel.Unsupported as gap:  # it matters only if a validation fails
        doubt = gap
    texts = [*policy.expressions, *(each.message_expression for each in policy.validations)]
    reason = failed(scope, policy.validations, fails_closed=fails_closed, discreet=any(map(cel.reads_free_text, texts)))
    if reason and doubt:
        raise doubt
    return reason


def _params(cluster: Cluster, request: Request, bound: Bound) -> list[Json | None]:
    """The policy runs once for each."""
    kind, reference = bound.param_kind, bound.binding.param_ref
    if not kind or reference is None:
        return [None]
    if kind == "Secret":
        raise cel.Unsupported("a Secret")
    namespace = reference.namespace or request.namespace
    # A custom kind that is written with no namespace may be one that has none.
    homes = {namespace, ""} if "." in kind or namespace == "default" else {namespace}
    nearby = [
        each for each in cluster.objects.all(kind) if not each.id.namespace or each.obj.metadata.namespace in homes
    ]
    if reference.name:
        found = [each for each in nearby if each.name == reference.name]
    else:
        found = [each for each in nearby if compile_selector(reference.selector).matches(each.obj.metadata.labels)]
    if not found and not cluster.lacks(object_id(kind, namespace, reference.name)):
        raise cel.Unsupported(f"its parameters, {with_article(kind.partition('.')[0])} that is not in the input")
    return [each.data for each in found]
