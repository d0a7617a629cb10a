"""Label selectors: the API's forms, kubectl's text form, and one compiled form for both."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from bayplan.kube.meta import Labels, Model

_INTEGER = re.compile(r"[+-]?\d{1,19}", re.ASCII)


class Requirement(Model, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value, or its absence, meets this."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or len(self.values) != 1 or not all(map(_INTEGER.fullmatch, (value, self.values[0]))):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])

    def __str__(self) -> str:
        match self.operator, self.values:
            case "Exists", _:
                return self.key
            case "DoesNotExist", _:
                return f"!{self.key}"
            case operator, (value,):
                return self.key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[operator] + value
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector(NamedTuple):
    """Requirements that must all hold. Hashable, so that equal selectors share their counts."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 (a generator takes twice as long)
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def also(self, other: "Selector") -> "Selector":
        return Selector(tuple(dict.fromkeys(self.requirements + other.requirements)))

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In"),))


class LabelSelector(Model, frozen=True):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(Model, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        """An empty term matches no node."""
        return (
            bool(self.match_expressions or self.match_fields)
            and Selector(self.match_expressions).matches(labels)
            and all(r.accepts(name) for r in self.match_fields)
        )

    def __str__(self) -> str:
        return str(Selector(self.match_expressions + self.match_fields))


class NodeSelector(Model, frozen=True):
    """Terms of which any one must hold."""

    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms))


def equal_to(labels: Mapping[str, str]) -> Selector:
    return Selector(tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items())))


def compile_selector(selector: LabelSelector | None) -> Selector:
    """An absent selector matches nothing, and an empty one everything."""
    if selector is None:
        return NOTHING
    return Selector(equal_to(selector.match_labels).requirements + selector.match_expressions)


_WORD = r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?"
_KEY = rf"(?:{_WORD}/)?{_WORD}"
_VALUE = rf"\s*(?:{_WORD}\s*)?"
_CLAUSE = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==|!=|=|[<>](?=\s*\d+\s*(?:,|\Z)))(?P<value>{_VALUE})"
    rf"|\s+(?P<word>in|notin)\s*\((?P<values>{_VALUE}(?:,{_VALUE})*)\))?)"
    r"\s*(?:,(?=.)|\Z)",
    re.ASCII,
)
_OPERATORS: dict[str, Literal["In", "NotIn", "Gt", "Lt"]] = {
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
}


def parse_selector(text: str) -> Selector:
    """Read kubectl's `-l` syntax."""
    requirements = []
    position = 0
    while position < len(text):
        clause = _CLAUSE.match(text, position)
        if clause is None:
            raise ValueError(f"{text!r} is not a label selector; write it like pool=web or 'zone in (a,b),!spot'")
        if clause["absent"]:
            requirements.append(Requirement(clause["absent"], "DoesNotExist"))
        elif clause["sign"]:
            requirements.append(Requirement(clause["key"], _OPERATORS[clause["sign"]], (clause["value"].strip(),)))
        elif clause["word"]:
            values = tuple(value.strip() for value in clause["values"].split(","))
            requirements.append(Requirement(clause["key"], _OPERATORS[clause["word"]], values))
        else:
            requirements.append(Requirement(clause["key"], "Exists"))
        position = clause.end()
    return Selector(tuple(requirements))
