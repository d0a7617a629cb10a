"""Whether a rule's `match` and `exclude` select a request."""

from collections.abc import Mapping
from typing import NamedTuple

from bayplan.kube.meta import Json, Labels
from bayplan.kube.selectors import LabelSelector, Selector
from bayplan.platforms.kyverno.patterns import like
from bayplan.platforms.kyverno.policy import Match, Resources, Rule

_NOTHING = Resources()


class Request(NamedTuple):
    object: Json
    namespace_labels: Labels
    operation: str = "CREATE"
    old: Json | None = None

    @property
    def kind(self) -> str:
        return "Pod/binding" if self.object["kind"] == "Binding" else str(self.object["kind"])

    @property
    def namespace(self) -> str:
        return str(self.object["metadata"].get("namespace") or self.name)  # a Namespace is in itself

    @property
    def name(self) -> str:
        metadata = self.object["metadata"]
        return str(metadata.get("name") or metadata.get("generateName") or "")


def selects(rule: Rule, request: Request) -> bool:
    return matches(rule.match, request) and not matches(rule.exclude, request)


def is_kind(kind: str, written: str) -> bool:
    """Whether `Pod/binding`, say, is meant by `[group/][version/]Kind[/subresource]`, where each may be `*`."""
    parts = written.replace("Pod.", "Pod/").split("/")
    named = [index for index, part in enumerate(parts) if part[:1].isupper()]
    own = parts[named[0] :] if named else parts[-2:]
    name, _, subresource = kind.partition("/")
    return like(name, own[0]) and like(subresource, "".join(own[1:]))


def selector_matches(selector: LabelSelector | None, labels: Mapping[str, str]) -> bool:
    if selector is None:
        return True
    return _has_all(labels, selector.match_labels) and Selector(selector.match_expressions).matches(labels)


def matches(match: Match, request: Request) -> bool:
    return (any if match.any else all)(_describes(each.resources, request) for each in match.filters)


def _describes(wanted: Resources, request: Request) -> bool:
    metadata = request.object["metadata"]
    return (
        wanted != _NOTHING
        and (not wanted.kinds or any(is_kind(request.kind, kind) for kind in wanted.kinds))
        and (not wanted.operations or request.operation in wanted.operations)
        and (not wanted.namespaces or any(like(request.namespace, each) for each in wanted.namespaces))
        and (not wanted.name or like(request.name, wanted.name))
        and (not wanted.names or any(like(request.name, each) for each in wanted.names))
        and _has_all(metadata.get("annotations") or {}, wanted.annotations)
        and selector_matches(wanted.selector, metadata.get("labels") or {})
        and selector_matches(wanted.namespace_selector, request.namespace_labels)
    )


def _has_all(found: Mapping[str, str], wanted: Labels) -> bool:
    return all(
        any(like(key, wanted_key) and like(str(value), wanted_value) for key, value in found.items())
        for wanted_key, wanted_value in wanted.items()
    )
