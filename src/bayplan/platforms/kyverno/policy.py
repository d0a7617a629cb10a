"""The fields of a ClusterPolicy, a Policy or a PolicyException that bayplan reads."""

from typing import Any, Literal

import msgspec

from bayplan.kube import admission
from bayplan.kube.cel import Named
from bayplan.kube.meta import Json, Labels, Model
from bayplan.kube.selectors import LabelSelector

Operator = Literal[
    "Equal",
    "Equals",
    "NotEqual",
    "NotEquals",
    "In",
    "AnyIn",
    "AllIn",
    "NotIn",
    "AnyNotIn",
    "AllNotIn",
    "GreaterThan",
    "GreaterThanOrEquals",
    "LessThan",
    "LessThanOrEquals",
    "DurationGreaterThan",
    "DurationGreaterThanOrEquals",
    "DurationLessThan",
    "DurationLessThanOrEquals",
]


class Resources(Model, frozen=True):
    kinds: tuple[str, ...] = ()
    name: str = ""
    names: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    annotations: Labels = {}
    selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None
    operations: tuple[str, ...] = ()


class Filter(Model, frozen=True):
    resources: Resources = Resources()
    subjects: tuple[Json, ...] = ()
    roles: tuple[str, ...] = ()
    cluster_roles: tuple[str, ...] = ()


class Match(Filter, frozen=True):
    any: tuple[Filter, ...] = ()
    all: tuple[Filter, ...] = ()

    @property
    def filters(self) -> tuple[Filter, ...]:
        return self.any or self.all or (self,)


class Condition(Model, frozen=True):
    operator: Operator
    key: Any = None
    value: Any = None


class Conditions(Model, frozen=True):
    any: tuple[Condition, ...] | None = None
    all: tuple[Condition, ...] = ()


class Variable(Model, frozen=True):
    value: Any = None
    jmes_path: str = ""
    default: Any = None


class ApiCall(Model, frozen=True):
    url_path: str = ""
    method: str = "GET"
    jmes_path: str = ""
    default: Any = None


class ConfigMapReference(Model, frozen=True):
    name: str
    namespace: str = "default"


class Entry(Model, frozen=True):
    """One item of a `context`."""

    name: str
    variable: Variable | None = None
    api_call: ApiCall | None = None
    config_map: ConfigMapReference | None = None


class Guarded(Model, frozen=True):
    """A rule, a loop or a target: each has variables of its own, and conditions on them."""

    context: tuple[Entry, ...] = ()
    preconditions: Conditions | tuple[Condition, ...] = ()


class Target(Guarded, frozen=True):
    kind: str = ""
    name: str = ""
    namespace: str = ""
    selector: Json | None = None  # decoded once its variables are filled in


class Patch(Guarded, frozen=True):
    """A rule's `mutate`, or one of its loops."""

    patch_strategic_merge: Any = None
    patches_json6902: str = ""
    foreach: "tuple[Patch, ...]" = ()
    over: str = msgspec.field(default="", name="list")
    order: str = ""
    targets: tuple[Target, ...] = ()
    mutate_existing_on_policy_update: bool | None = None


class Deny(Model, frozen=True):
    conditions: Conditions | tuple[Condition, ...] = ()


class Check(Guarded, frozen=True):
    """What a rule's `validate` and its loops have in common."""

    pattern: Any = None
    any_pattern: tuple[Any, ...] = ()
    deny: Deny | None = None
    foreach: "tuple[Check, ...]" = ()
    list: str = ""
    element_scope: bool = True


class PodSecurity(Model, frozen=True):
    level: str = ""
    version: str = "latest"
    exclude: tuple[Json, ...] = ()


class Cel(Model, frozen=True):
    expressions: tuple[admission.Validation, ...] = ()
    variables: tuple[Named, ...] = ()
    param_kind: Json | None = None


class Override(Model, frozen=True):
    action: str = ""
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class Validation(Check, frozen=True):
    message: str = ""
    failure_action: str = ""
    failure_action_overrides: tuple[Override, ...] = ()
    allow_existing_violations: bool = True
    pod_security: PodSecurity | None = None
    cel: Cel | None = None


class Rule(Guarded, frozen=True):
    name: str = ""
    match: Match = Match()
    exclude: Match = Match()
    mutate: Patch | None = None
    validate: Validation | None = None
    cel_preconditions: tuple[Json, ...] = ()


class Webhook(Model, frozen=True):
    failure_policy: str = ""
    match_conditions: tuple[Json, ...] = ()


class PolicySpec(Model, frozen=True):
    rules: tuple[Rule, ...] = ()
    admission: bool = True
    apply_rules: Literal["All", "One"] = "All"
    failure_policy: str = "Fail"
    validation_failure_action: str = ""
    validation_failure_action_overrides: tuple[Override, ...] = ()
    mutate_existing_on_policy_update: bool = False
    webhook_configuration: Webhook = Webhook()


class Excepted(Model, frozen=True):
    policy_name: str = ""
    rule_names: tuple[str, ...] = ()


class ExceptionSpec(Model, frozen=True):
    exceptions: tuple[Excepted, ...] = ()
    match: Match = Match()
    conditions: Json | None = None
    pod_security: tuple[Json, ...] = ()
