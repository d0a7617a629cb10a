"""A cluster's policies, sorted into the rules that bayplan runs and those that it can only warn of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import Json
from bayplan.platforms.fields import decode_at
from bayplan.platforms.kyverno import validate
from bayplan.platforms.kyverno.kinds import AUTOGEN
from bayplan.platforms.kyverno.lookups import mentions_placement
from bayplan.platforms.kyverno.matching import Request, is_kind, selector_matches
from bayplan.platforms.kyverno.patterns import as_text, like
from bayplan.platforms.kyverno.policy import Override, Patch, PolicySpec, Rule


@dataclass(frozen=True, eq=False)
class Entry:
    """A rule in its policy."""

    document: Document
    policy: PolicySpec
    rule: Rule
    written: Json

    @cached_property
    def namespace(self) -> str | None:
        """The only one in which a Policy acts."""
        return self.document.namespace if self.document.kind.startswith("Policy.") else None

    @cached_property
    def has_targets(self) -> bool:
        return self.rule.mutate is not None and bool(self.rule.mutate.targets)

    @cached_property
    def bears_on_placement(self) -> bool:
        labels_nodes = "Node" in self._subjects and self.rule.mutate is not None
        return labels_nodes or mentions_placement(self.written.get("mutate") or self.written.get("validate"))

    @cached_property
    def changes_pods(self) -> bool:
        return self.rule.mutate is not None and "Pod" in self._subjects

    @cached_property
    def fails_closed(self) -> bool:
        return (self.policy.webhook_configuration.failure_policy or self.policy.failure_policy) != "Ignore"

    @cached_property
    def may_enforce(self) -> bool:
        actions = [self._action, *(override.action for override in self._overrides)]
        return self.rule.validate is not None and "enforce" in map(str.lower, actions)

    def enforces(self, request: Request) -> bool:
        for override in self._overrides:
            named = not override.namespaces or any(like(request.namespace, each) for each in override.namespaces)
            if named and selector_matches(override.namespace_selector, request.namespace_labels):
                return override.action.lower() == "enforce"
        return self._action.lower() == "enforce"

    def names(self, namespace: str) -> bool:
        return namespace == self.namespace or namespace in as_text(self.written)

    def hears(self, kind: str) -> bool:
        return any(is_kind(kind, written) for written in self._triggers)

    def is_copied_to(self, kind: str) -> bool:
        """Whether Kyverno also makes a rule for this controller's template out of it."""
        controllers = self.document.obj.metadata.annotations.get(AUTOGEN, ",".join(WORKLOAD_KINDS))
        return kind in controllers.split(",") and self._copyable

    @cached_property
    def obstacle(self) -> str | None:
        """Why the rule cannot be run at all."""
        rule, policy = self.rule, self.policy
        if self.may_enforce and rule.validate and (found := validate.obstacle(rule.validate)):
            return found
        if any(each.subjects or each.roles or each.cluster_roles for each in rule.match.filters + rule.exclude.filters):
            return "matching on users or roles"
        if rule.cel_preconditions or policy.webhook_configuration.match_conditions:
            return "CEL conditions"
        return None

    def gaps(self) -> Iterator[str]:
        """What it does, or may do, that a plan leaves out."""
        own = self.hears("Pod") or self.hears("Pod/binding")
        others = [kind for kind in self._subjects if kind in (*WORKLOAD_KINDS, "Node")]
        mutate = self.rule.mutate
        if mutate is None and not (self.may_enforce and (own or others)):
            return
        if self.obstacle and (own or others):
            yield self.obstacle
        elif others and (mutate or "Node" in others):
            yield f"changes to a {others[0]}"
        elif not mutate and any(kind.endswith(("/scale", "/binding", "/eviction")) for kind in self._triggers):
            yield "validating a subresource"
        elif mutate and mutate.targets and "Pod" in self._subjects:
            if not own:
                yield f"being triggered by a {next(iter(self._triggers), 'resource')}"
            elif mutate.mutate_existing_on_policy_update or self.policy.mutate_existing_on_policy_update:
                yield "mutateExistingOnPolicyUpdate; only new pods trigger it here"
        if own and not self.obstacle:
            for entry in self.rule.context:
                if not (entry.variable or entry.config_map or (entry.api_call and entry.api_call.url_path)):
                    yield f"its context {entry.name}, which reads from outside the cluster"

    @property
    def _action(self) -> str:
        return (self.rule.validate and self.rule.validate.failure_action) or self.policy.validation_failure_action

    @property
    def _overrides(self) -> tuple[Override, ...]:
        own = self.rule.validate.failure_action_overrides if self.rule.validate else ()
        return own or self.policy.validation_failure_action_overrides

    @cached_property
    def _triggers(self) -> list[str]:
        return [kind for each in self.rule.match.filters for kind in each.resources.kinds]

    @cached_property
    def _subjects(self) -> list[str]:
        """The kinds that it changes or judges, without group or version."""
        targets = [target.kind for target in self.rule.mutate.targets] if self.rule.mutate else []
        return [part for kind in targets or self._triggers for part in kind.split("/") if part[:1].isupper()]

    @cached_property
    def _copyable(self) -> bool:
        described = [each.resources for rule in self.policy.rules for each in rule.match.filters + rule.exclude.filters]
        particular = any(r.name or r.names or r.selector or r.annotations or len(r.kinds) > 1 for r in described)
        return not particular and not any(_by_path(rule.mutate) for rule in self.policy.rules if rule.mutate)


def read(documents: Iterable[Document]) -> list[Entry]:
    """Raises InputError for a malformed policy."""
    entries = []
    for document in sorted(documents, key=lambda document: document.ref):
        spec = decode_at(document, "spec", PolicySpec, check_metadata=True)
        if spec.admission and spec.rules:
            written = [each for each in document.data["spec"]["rules"] if each is not None]
            entries += [Entry(document, spec, *each) for each in zip(spec.rules, written, strict=False)]
    return entries


def _by_path(patch: Patch) -> bool:
    return bool(patch.patches_json6902) or any(map(_by_path, patch.foreach))
