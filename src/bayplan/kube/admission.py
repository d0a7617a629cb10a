"""The kinds that judge requests: webhook configurations, and ValidatingAdmissionPolicies with their bindings."""

from bayplan.kube.cel import Named
from bayplan.kube.meta import Model, Object
from bayplan.kube.selectors import LabelSelector

GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


class ResourceRule(Model, frozen=True):
    operations: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    resource_names: tuple[str, ...] = ()
    scope: str = "*"


class Selecting(Model, frozen=True):
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()


class ServiceReference(Model, frozen=True):
    namespace: str = ""
    name: str = ""


class ClientConfig(Model, frozen=True):
    service: ServiceReference | None = None


class Webhook(Selecting, frozen=True):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    rules: tuple[ResourceRule, ...] = ()
    match_conditions: tuple[Named, ...] = ()
    failure_policy: str = "Fail"


class WebhookConfiguration(Object, frozen=True):
    webhooks: tuple[Webhook, ...] = ()


class MatchResources(Selecting, frozen=True):
    resource_rules: tuple[ResourceRule, ...] = ()
    exclude_resource_rules: tuple[ResourceRule, ...] = ()


class Validation(Model, frozen=True):
    expression: str = ""
    message: str = ""
    message_expression: str = ""


class ParamKind(Model, frozen=True):
    api_version: str = ""
    kind: str = ""


class PolicySpec(Model, frozen=True):
    match_constraints: MatchResources = MatchResources()
    match_conditions: tuple[Named, ...] = ()
    variables: tuple[Named, ...] = ()
    validations: tuple[Validation, ...] = ()
    param_kind: ParamKind | None = None
    failure_policy: str = "Fail"

    @property
    def expressions(self) -> list[str]:
        named = [each.expression for each in self.match_conditions + self.variables]
        return named + [each.expression for each in self.validations]


class Policy(Object, frozen=True):
    spec: PolicySpec = PolicySpec()


class ParamRef(Model, frozen=True):
    name: str = ""
    namespace: str = ""
    selector: LabelSelector | None = None
    parameter_not_found_action: str = "Deny"


class BindingSpec(Model, frozen=True):
    policy_name: str = ""
    param_ref: ParamRef | None = None
    match_resources: MatchResources = MatchResources()
    validation_actions: tuple[str, ...] = ()


class Binding(Object, frozen=True):
    spec: BindingSpec = BindingSpec()


TYPES: tuple[tuple[str, type[Object]], ...] = (
    ("MutatingWebhookConfiguration", WebhookConfiguration),
    ("ValidatingWebhookConfiguration", WebhookConfiguration),
    (POLICY, Policy),
    (BINDING, Binding),
)
