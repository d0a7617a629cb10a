"""Sets of label values. One type stands for every selector operator, so that combining selectors is intersection."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

from bayplan.kube.node import INSTANCE_TYPE, LEGACY_INSTANCE_TYPE, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from bayplan.kube.selectors import Requirement
from bayplan.platforms.aws.labels import ARCH, OS

# Labels that always have the value of another.
ALIASES = {
    LEGACY_ZONE: ZONE,
    "topology.ebs.csi.aws.com/zone": ZONE,
    "topology.ebs.csi.eks.amazonaws.com/zone": ZONE,
    LEGACY_REGION: REGION,
    LEGACY_INSTANCE_TYPE: INSTANCE_TYPE,
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
}


class Values(NamedTuple):
    """The values that one label may have. By default that is any, or none."""

    listed: frozenset[str] = frozenset()
    complement: bool = True  # all but the listed ones
    optional: bool = True  # the label may be absent
    above: float = -inf
    below: float = inf

    def has(self, value: str | None) -> bool:
        if value is None:
            return self.optional
        if (value in self.listed) == self.complement:
            return False
        return not self._bounded or (_is_integer(value) and self.above < int(value) < self.below)

    def __and__(self, other: "Values") -> "Values":
        optional = self.optional and other.optional
        if self.complement and other.complement:
            bounds = max(self.above, other.above), min(self.below, other.below)
            return Values(self.listed | other.listed, True, optional, *bounds)
        shared = frozenset(value for value in self.listed | other.listed if self.has(value) and other.has(value))
        return Values(shared, False, optional)

    @property
    def possible(self) -> bool:
        return self.optional or self.example() is not None

    def example(self) -> str | None:
        """Where Karpenter picks at random, a plan takes the first."""
        if not self.complement:
            return min(self.listed, default=None)
        start = int(self.above) + 1 if self.above > -inf else 0
        return next(filter(self.has, map(str, range(start, start + len(self.listed) + 1))), None)

    @property
    def _bounded(self) -> bool:
        return self.above > -inf or self.below < inf


ANY, ABSENT = Values(), Values(complement=False)
Requirements = Mapping[str, Values]


def one_of(*values: str) -> Values:
    return Values(frozenset(values), complement=False, optional=False)


def values_of(requirement: Requirement) -> Values:
    match requirement.operator, requirement.values:
        case "In", values:
            return one_of(*values)
        case "NotIn", values:
            return Values(frozenset(values))
        case "Exists", _:
            return Values(optional=False)
        case "DoesNotExist", _:
            return ABSENT
        case "Gt", (bound,) if _is_integer(bound):
            return Values(optional=False, above=int(bound))
        case "Lt", (bound,) if _is_integer(bound):
            return Values(optional=False, below=int(bound))
    return one_of()


def combined(requirements: Iterable[Requirement]) -> dict[str, Values]:
    found: dict[str, Values] = {}
    for requirement in requirements:
        key = canonical_key(requirement.key)
        found[key] = found.get(key, ANY) & values_of(requirement)
    return found


def canonical_key(key: str) -> str:
    return ALIASES.get(key, key)


def _is_integer(text: str) -> bool:
    return text.isascii() and text.removeprefix("-").isdigit() and len(text) < 20
