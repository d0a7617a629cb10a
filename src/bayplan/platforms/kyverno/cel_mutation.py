"""Running MutatingPolicies, and saying so where one cannot be run."""

import re
from typing import Any

import msgspec

from bayplan.cluster.pods import Pod, PodClass
from bayplan.controllers.validating.policies import NOT_RUN
from bayplan.controllers.validating.request import Request
from bayplan.kube import cel
from bayplan.kube.kinds import WORKLOAD_KINDS, make_ref
from bayplan.kube.meta import Json
from bayplan.kube.patch import three_way
from bayplan.platforms.fields import decode_at
from bayplan.platforms.kyverno import json_patch
from bayplan.platforms.kyverno.cel_policy import CelPolicy, ExceptionSpec, Mutation, policies
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.kinds import CEL_EXCEPTION
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.kyverno.webhook import Webhook, sound
from bayplan.simulation.run import Run

_GAPS = (Unsupported, cel.Unsupported)
_FAILURES = (RuleError, cel.EvaluationError)


class Mutator:
    def __init__(self, webhook: Webhook) -> None:
        self.webhook, self.cluster = webhook, webhook.cluster
        self.policies = policies(self.cluster)

    def hears_bindings(self) -> bool:
        rules = (rule for policy in self.policies for rule in policy.spec.match_constraints.resource_rules)
        return any(re.fullmatch(r"(pods|\*)/(binding|\*)", written) for rule in rules for written in rule.resources)

    def mutated(self, resource: Json, owner: str) -> Json:
        """A new pod of `owner`, or its Binding, after every policy."""
        for policy in self.policies:
            try:
                resource = self.run(policy, resource, policy.spec.mutations)
            except _GAPS as gap:
                if policy.bears_on_placement:
                    self._note(policy, owner, f"it needs {gap}")
            except _FAILURES as error:
                # Kyverno would turn the pod away, but the plan's pod may lack a field that the real one has.
                if policy.bears_on_placement or policy.spec.failure_policy != "Ignore":
                    self._note(policy, owner, f"it fails on the plan's pod ({error})")
        return resource

    def mutated_template(self, pod: Json, kind: str) -> Json:
        """Kyverno's copy of a policy for a controller has only its ApplyConfigurations rewritten to fit."""
        for policy in self.policies:
            if policy.is_copied_to(kind):
                try:
                    pod = self.run(policy, pod, tuple(m for m in policy.spec.mutations if m.apply_configuration))
                except (*_GAPS, *_FAILURES):
                    continue  # it is reported when it runs on the pod
        return pod

    def note_unseen(self, cls: PodClass, gap: Unsupported) -> None:
        """For pods of which the input shows too little to run anything."""
        request = Request("CREATE", "v1", "Pod", cls.namespace, "", cls.labels, lambda: None)
        for policy in self.policies:
            if policy.bears_on_placement and policy.matches(self.cluster, request):
                self._note(policy, cls.owner, f"it needs {gap}")

    def check_applied(self, request: Request) -> None:
        """The plan stores a workload as it is written, so a policy that would change its placement is flagged."""
        if request.kind not in (*WORKLOAD_KINDS, "Node") or not request.object:
            return
        ref = make_ref(request.kind, request.namespace, request.name)
        for policy in self.policies:
            if policy.bears_on_placement and self.would_change(policy, request.object, request):
                self._note(policy, ref, f"it edits the {request.kind} itself")

    def would_change(self, policy: CelPolicy, resource: Json, request: Request | None = None) -> bool:
        try:
            return self.run(policy, resource, policy.spec.mutations, request) != resource
        except (*_GAPS, *_FAILURES):
            return True

    def run(
        self, policy: CelPolicy, resource: Json, mutations: tuple[Mutation, ...], sent: Request | None = None
    ) -> Json:
        request = sent or _to_create(resource)
        if not (policy.matches(self.cluster, request) and self._passes_filters(policy, resource)):
            return resource
        values = request.cel_values(self.cluster) | self._libraries()
        if not cel.Scope(values, policy.spec.variables).all_hold(policy.spec.match_conditions):
            return resource
        if self._is_excepted(policy, cel.Scope(values)):
            return resource
        if any(policy.spec.target_match_constraints.values()):
            raise Unsupported(policy.obstacle)
        scope = cel.Scope(values, policy.spec.variables)
        for mutation in mutations:
            changed = sound(_patched(resource, mutation, scope.json(mutation.expression)))
            if changed != resource:  # each mutation sees the last one's work
                resource = changed
                values["object"] = _to_create(resource).cel_values(self.cluster)["object"]
                scope = cel.Scope(values, policy.spec.variables)
        return resource

    def _passes_filters(self, policy: CelPolicy, resource: Json) -> bool:
        def note(text: str) -> None:
            if policy.bears_on_placement:
                self.cluster.note(policy.document.ref, f"it {text}")

        request = self.webhook.request(resource)
        named = request.namespace == policy.namespace or request.namespace in as_text(policy.document.data.get("spec"))
        if request.kind == "Pod/binding":
            self.webhook.note_bindings_assumed(note)
        return self.webhook.passes_filters(request, note, named=named)

    def _is_excepted(self, policy: CelPolicy, scope: cel.Scope) -> bool:
        for document in self.cluster.objects.all(CEL_EXCEPTION):
            spec = decode_at(document, "spec", ExceptionSpec)
            named = any((ref.kind, ref.name) == (policy.kind, policy.document.name) for ref in spec.policy_refs)
            if named and not (spec.images or spec.allowed_values) and scope.all_hold(spec.match_conditions):
                return True
        return False

    def _libraries(self) -> Json:
        def get(api_version: str, plural: str, namespace: str, name: str = "") -> Json:
            group = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
            place = f"/namespaces/{namespace}" if namespace else ""
            return self.webhook.api.get(f"{group}{place}/{plural}/{name}")

        def listed(api_version: str, plural: str, namespace: str) -> Json:
            return get(api_version, plural, namespace)

        return {
            "resource": {"Get": get, "get": get, "List": listed, "list": listed},
            "jsonpatch": {"escapeKey": lambda key: key.replace("~", "~0").replace("/", "~1")},
        }

    def _note(self, policy: CelPolicy, ref: str, why: str) -> None:
        self.cluster.note(ref, f"{_doubt(policy)}: {why}")


def flag_new_pods(run: Run, pods: list[Pod]) -> None:
    """A step is not simulated whole if it creates pods that a policy may have changed."""
    cluster = run.cluster
    doubts = tuple(f"{_doubt(policy)}: " for policy in policies(cluster))
    if not doubts:
        return
    owners = {pod.cls.owner for pod in pods if pod.seen is None and pod.cls.owner in cluster.workloads}
    for ref, reason in cluster.not_modelled:
        if ref in owners and reason.startswith(doubts) and cluster.workloads[ref].id not in run.log.unsimulated:
            run.log.not_simulated(cluster.workloads[ref].id, reason)


def _doubt(policy: CelPolicy) -> str:
    return f"{policy.title} may change its pods, {NOT_RUN}"


def _to_create(resource: Json) -> Request:
    metadata, subresource = resource["metadata"], "binding" if resource["kind"] == "Binding" else ""
    described = (metadata["namespace"], metadata.get("name", ""), metadata.get("labels", {}))
    return Request("CREATE", "v1", "Pod", *described, lambda: resource, None, subresource)


def _patched(resource: Json, mutation: Mutation, patch: Any) -> Json:
    if mutation.apply_configuration:
        if not isinstance(patch, dict):
            raise RuleError("an applyConfiguration does not give an Object")
        return three_way(resource, {}, patch, strategic=True)
    try:
        return json_patch.strictly_patched(resource, msgspec.convert(patch, tuple[json_patch.Operation, ...]))
    except msgspec.ValidationError:
        raise RuleError("a jsonPatch does not give a list of JSONPatch") from None
