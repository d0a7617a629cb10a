"""Names, labels, selectors and counts: the rules that every kind shares."""

import re
from collections.abc import Mapping
from functools import lru_cache

from bayplan.kube.meta import FieldPath
from bayplan.kube.quantity import ResourceList
from bayplan.kube.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement
from bayplan.kube.spelling import advice, quoted

MAX_INT32 = 2**31 - 1

_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_SUBDOMAIN = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*")
_LABEL_PART = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_PERCENT = re.compile(r"[0-9]{1,9}%")
_LABEL_RULE = "up to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"


class Invalid(Exception):
    def __init__(self, field: FieldPath, cause: str) -> None:
        super().__init__(field, cause)
        self.field, self.cause = field, cause


def check_name(name: str, at: FieldPath, *, dots: bool = True) -> None:
    if not name:
        raise Invalid(at, "is required")
    if not (len(name) <= 253 and _SUBDOMAIN.fullmatch(name) if dots else _DNS_LABEL.fullmatch(name)):
        allowed = "253 lower-case letters, digits, '-' and '.'" if dots else "63 lower-case letters, digits and '-'"
        rule = f"up to {allowed}, starting and ending with a letter or digit"
        raise Invalid(at, f"{quoted(name)} is not a valid name; use {rule}")


@lru_cache(maxsize=4096)
def is_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(_LABEL_PART.fullmatch(name) and (not slash or (len(prefix) <= 253 and _SUBDOMAIN.fullmatch(prefix))))


def check_key(key: str, at: FieldPath) -> None:
    if not is_key(key):
        rule = f"an optional domain and '/', then {_LABEL_RULE}"
        raise Invalid(at, f"{quoted(key)} is not a valid key; use {rule}" if key else "must not be empty")


def check_value(value: str, at: FieldPath) -> None:
    if value and not _LABEL_PART.fullmatch(value):
        raise Invalid(at, f"{quoted(value)} is not a valid label value; use {_LABEL_RULE}")


def check_labels(labels: Mapping[str, str], at: FieldPath) -> None:
    for key, value in labels.items():
        if not is_key(key) or (value and not _LABEL_PART.fullmatch(value)):
            check_key(key, (*at, key))
            check_value(value, (*at, key))


def check_range(value: int | None, at: FieldPath, low: int = 0, high: int = MAX_INT32) -> None:
    if value is not None and not low <= value <= high:
        bound = f"at least {low}" if value < low and high == MAX_INT32 else f"between {low} and {high:,}"
        raise Invalid(at, f"must be {bound}, not {value}")


def check_choice(value: str, choices: tuple[str, ...], at: FieldPath) -> None:
    if value not in choices:
        raise Invalid(at, f"{quoted(value)} is not allowed; {advice(value, choices)}")


def check_share(value: int | str | None, at: FieldPath, *, over_100: bool = False) -> None:
    """A count or a percentage."""
    if not isinstance(value, str):
        check_range(value, at)
    elif not _PERCENT.fullmatch(value):
        raise Invalid(at, f"{quoted(value)} is neither a whole number without quotes nor a percentage such as 25%")
    elif int(value[:-1]) > 100 and not over_100:
        raise Invalid(at, f"must be at most 100%, not {value}")


def check_amounts(amounts: ResourceList, at: FieldPath) -> None:
    for name, amount in amounts.items():
        if amount < 0:
            raise Invalid((*at, name), "must not be negative")


def check_selector(selector: LabelSelector | None, at: FieldPath) -> None:
    if selector is None:
        return
    check_labels(selector.match_labels, (*at, "matchLabels"))
    for index, requirement in enumerate(selector.match_expressions):
        here = (*at, "matchExpressions", index)
        if requirement.operator in ("Gt", "Lt"):
            raise Invalid((*here, "operator"), f"{requirement.operator} only works in node affinity")
        _check_requirement(requirement, here)


def check_node_selector(selector: NodeSelector | None, at: FieldPath) -> None:
    if selector is None:
        return
    if not selector.node_selector_terms:
        raise Invalid((*at, "nodeSelectorTerms"), "needs at least one term")
    for index, term in enumerate(selector.node_selector_terms):
        check_node_term(term, (*at, "nodeSelectorTerms", index))


def check_node_term(term: NodeSelectorTerm, at: FieldPath, *, any_value: bool = False) -> None:
    for index, requirement in enumerate(term.match_expressions):
        _check_requirement(requirement, (*at, "matchExpressions", index), any_value=any_value)
    for index, field in enumerate(term.match_fields):
        if field.key != "metadata.name" or field.operator not in ("In", "NotIn") or len(field.values) != 1:
            raise Invalid((*at, "matchFields", index), "must be metadata.name, with In or NotIn and exactly one value")
        check_name(field.values[0], (*at, "matchFields", index, "values", 0))


def _check_requirement(requirement: Requirement, at: FieldPath, *, any_value: bool = False) -> None:
    check_key(requirement.key, (*at, "key"))
    operator, values = requirement.operator, requirement.values
    if operator in ("In", "NotIn") and not values:
        raise Invalid((*at, "values"), f"{operator} needs at least one value")
    if operator in ("Exists", "DoesNotExist") and values:
        raise Invalid((*at, "values"), f"{operator} takes no values")
    if operator in ("Gt", "Lt") and len(values) != 1:
        raise Invalid((*at, "values"), f"{operator} needs exactly one value")
    if not any_value:
        for index, value in enumerate(values):
            check_value(value, (*at, "values", index))
