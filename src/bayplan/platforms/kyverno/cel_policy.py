"""A MutatingPolicy: what it matches, and how much of it can be run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bayplan.cluster.state import Cluster
from bayplan.controllers.validating.request import Request
from bayplan.kube import cel
from bayplan.kube.admission import MatchResources, ResourceRule, Selecting
from bayplan.kube.cel import Named
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, regular_plural
from bayplan.kube.meta import Json, Model
from bayplan.platforms.fields import decode_at
from bayplan.platforms.kyverno.kinds import CEL_KINDS
from bayplan.platforms.kyverno.lookups import mentions_placement

LIBRARY_FUNCTIONS = ("Get", "List", "get", "list", "escapeKey")


class Mutation(Model, frozen=True):
    apply_configuration: Named | None = None
    json_patch: Named | None = None

    @property
    def expression(self) -> str:
        return (self.apply_configuration or self.json_patch or Named()).expression


class _Switch(Model, frozen=True):
    enabled: bool = False


class _Evaluation(Model, frozen=True):
    admission: _Switch = _Switch(enabled=True)
    mutate_existing: _Switch = _Switch()


class _Controllers(Model, frozen=True):
    controllers: tuple[str, ...] | None = None


class _Autogen(Model, frozen=True):
    pod_controllers: _Controllers = _Controllers()


class Spec(Model, frozen=True):
    match_constraints: MatchResources = MatchResources()
    match_conditions: tuple[Named, ...] = ()
    variables: tuple[Named, ...] = ()
    mutations: tuple[Mutation, ...] = ()
    target_match_constraints: Json = {}
    evaluation: _Evaluation = _Evaluation()
    autogen: _Autogen = _Autogen()
    failure_policy: str = "Fail"
    touches: str = ""  # all that an old snapshot has of a policy that bears on placement

    @property
    def writing(self) -> list[str]:
        """The expressions that decide what it writes."""
        return [each.expression for each in self.variables] + [each.expression for each in self.mutations]


class PolicyRef(Model, frozen=True):
    name: str = ""
    kind: str = ""


class ExceptionSpec(Model, frozen=True):
    policy_refs: tuple[PolicyRef, ...] = ()
    match_conditions: tuple[Named, ...] = ()
    images: tuple[str, ...] = ()
    allowed_values: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class CelPolicy:
    document: Document
    spec: Spec

    @property
    def kind(self) -> str:
        return self.document.kind.partition(".")[0]

    @property
    def title(self) -> str:
        return f"{self.kind} {self.document.name}"

    @cached_property
    def namespace(self) -> str | None:
        return self.document.namespace if self.kind.startswith("Namespaced") else None

    @cached_property
    def bears_on_placement(self) -> bool:
        written = self.spec.writing
        return self._changes("nodes") or mentions_placement(" ".join([self.spec.touches, *written]))

    @cached_property
    def obstacle(self) -> str | None:
        """Why it cannot be run on any object."""
        spec = self.spec
        if spec.touches:
            return "the snapshot leaves it out"
        if any(spec.target_match_constraints.values()):
            return "targetMatchConstraints"
        written = [each.expression for each in spec.match_conditions] + spec.writing
        return next(filter(None, (cel.obstacle(each, LIBRARY_FUNCTIONS) for each in written)), None)

    @cached_property
    def gap(self) -> str | None:
        """What it does to pods, workloads or nodes that a plan leaves out."""
        others = [kind for kind in (*WORKLOAD_KINDS, "Node") if self._changes(regular_plural(kind))]
        if others:
            return f"changes to a {others[0]}"
        if self.spec.touches or self._changes("pods"):
            return self.obstacle or ("mutateExisting" if self.spec.evaluation.mutate_existing.enabled else None)
        return self.obstacle if self.spec.target_match_constraints else None

    def matches(self, cluster: Cluster, request: Request) -> bool:
        wanted = self.spec.match_constraints
        return (
            self.spec.evaluation.admission.enabled
            and self.namespace in (None, request.namespace)
            and request.meets(wanted.resource_rules)
            and not request.meets(wanted.exclude_resource_rules)
            and request.is_selected(cluster, wanted)
        )

    def is_copied_to(self, kind: str) -> bool:
        """Whether Kyverno also runs it on this controller's template."""
        wanted, controllers = self.spec.match_constraints, self.spec.autogen.pod_controllers.controllers
        rules = [(rule.api_groups, rule.resources, rule.resource_names) for rule in wanted.resource_rules]
        particular = wanted.exclude_resource_rules or wanted.object_selector != Selecting().object_selector
        listed = controllers is None or regular_plural(kind) in controllers
        return listed and kind != "Pod" and not particular and rules == [(("",), ("pods",), ())]

    def _changes(self, plural: str) -> bool:
        if targets := self.spec.target_match_constraints:
            return re.search(rf"\b{plural}\b", str(targets)) is not None
        return any(_names(rule, plural) for rule in self.spec.match_constraints.resource_rules)


def policies(cluster: Cluster) -> list[CelPolicy]:
    return [policy for kind in CEL_KINDS for policy in cluster.objects.derived(kind, read)]


def read(documents: Iterable[Document]) -> list[CelPolicy]:
    """Raises InputError for a malformed policy."""
    ordered = sorted(documents, key=lambda document: document.ref)
    return [CelPolicy(document, decode_at(document, "spec", Spec)) for document in ordered]


def _names(rule: ResourceRule, plural: str) -> bool:
    return any(written.partition("/")[0] in ("*", plural) for written in rule.resources)
