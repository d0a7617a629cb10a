"""A Kyverno policy that does for one workload what `bayplan/scale-in` does, and what Kyverno needs to run it."""

import re

from bayplan.cluster.workloads import Workload
from bayplan.edits import Operation, Set
from bayplan.kube.affinity import PreferredNodeTerm
from bayplan.kube.document import Document
from bayplan.kube.meta import Json, value_at
from bayplan.kube.pod import DELETION_COST
from bayplan.kube.selectors import Requirement, compile_selector

_FILTERS = ("data", "resourceFilters")
_BINDING_FILTER = re.compile(r" ?\[(?:Pod/binding|Binding),\s*\*,\s*\*\]")
_LONGEST_PREFIX = 58  # of a generated name


def policy(workload: Workload) -> Json:
    """A Binding has no labels, so the rule goes by the pod's name, and then asks the API server for its labels."""
    names = [f"{workload.name}-"[:_LONGEST_PREFIX] + "*"]
    pod = "/api/v1/namespaces/{{ request.object.metadata.namespace }}/pods/{{ request.object.metadata.name }}"
    selected = " && ".join(map(_on_label, compile_selector(workload.spec.selector).requirements))
    cost = _cost(workload.spec.template.spec.affinity.node_affinity.preferred)
    rule = {
        "name": "cost-by-node",
        "match": {
            "any": [{"resources": {"kinds": ["Pod/binding"], "namespaces": [workload.namespace], "names": names}}]
        },
        "context": [
            {"name": "selected", "apiCall": {"urlPath": pod, "jmesPath": selected}},
            {
                "name": "cost",
                "apiCall": {"urlPath": "/api/v1/nodes/{{ request.object.target.name }}", "jmesPath": cost},
            },
        ],
        "preconditions": {"all": [{"key": "{{ selected }}", "operator": "Equals", "value": True}]},
        "mutate": {"patchStrategicMerge": {"metadata": {"annotations": {DELETION_COST: "{{ cost }}"}}}},
    }
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": f"scale-in-{workload.namespace}-{workload.name}"[:63].rstrip("-.")},
        # With Fail, no pod could be scheduled while Kyverno is down.
        "spec": {"background": False, "failurePolicy": "Ignore", "rules": [rule]},
    }


def access() -> Json:
    """Kyverno's roles gather others by label: by the first of these since 1.13, and by the rest before."""
    labels = {
        "rbac.kyverno.io/aggregate-to-admission-controller": "true",
        "app.kubernetes.io/component": "admission-controller",
        "app.kubernetes.io/instance": "kyverno",
        "app.kubernetes.io/part-of": "kyverno",
    }
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "kyverno-scale-in", "labels": labels},
        "rules": [{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["get"]}],
    }


def is_settings(config_map: Document) -> bool:
    return "kyverno" in config_map.name and isinstance(value_at(config_map.data, _FILTERS), str)


def without_binding_filters(settings: Document) -> list[Operation]:
    """As installed, Kyverno does not look at Bindings."""
    filters = value_at(settings.data, _FILTERS)
    lines = [(line, _BINDING_FILTER.sub("", line)) for line in filters.split("\n")]
    kept = "\n".join(new.lstrip() if new != old else old for old, new in lines if new.strip() or new == old)
    return [Set(_FILTERS, kept)] if kept != filters else []


def _cost(terms: tuple[PreferredNodeTerm, ...]) -> str:
    """In JMESPath, over a Node: the sum of the weights that it meets."""
    weights = []
    for term in terms:
        tests = [*map(_on_label, term.preference.match_expressions)]
        tests += [_test("metadata.name", each) for each in term.preference.match_fields]
        if tests:
            weights.append(f"({' && '.join(tests)} && `{term.weight}` || `0`)")
    return f"to_string(sum([{', '.join(weights)}]))" if len(weights) > 1 else f"to_string{weights[0]}"


def _on_label(requirement: Requirement) -> str:
    return _test(f'metadata.labels."{requirement.key}"', requirement)


def _test(value: str, requirement: Requirement) -> str:
    """Keys and values of labels hold nothing that needs escaping."""
    equal = " || ".join(f"{value} == '{each}'" for each in requirement.values)
    match requirement.operator:
        case "In":
            return f"({equal})" if len(requirement.values) > 1 else equal
        case "NotIn":
            return " && ".join(f"{value} != '{each}'" for each in requirement.values)
        case "Exists":
            return f"{value} != `null`"
        case "DoesNotExist":
            return f"{value} == `null`"
    bound = requirement.values[0]
    sign = ">" if requirement.operator == "Gt" else "<"
    return f"to_number({value} || 'none') {sign} `{int(bound)}`" if re.fullmatch(r"[+-]?[0-9]+", bound) else "`false`"
