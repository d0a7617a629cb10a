"""Replicas that follow cluster size, by cluster-proportional-autoscaler's formulas. The controller shares these."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from bayplan.kube.document import format_path
from bayplan.kube.meta import Model
from bayplan.kube.mismatch import explain_mismatch
from bayplan.kube.node import Node
from bayplan.kube.spelling import advice, quoted

REPLICAS = "bayplan/replicas"
_EXAMPLE = '{"linear": {"nodesPerReplica": 200, "min": 2}}'
_MOST_REPLICAS = 2**31 - 1  # the API's counts are 32 bits wide

_Count = Annotated[int, msgspec.Meta(ge=0, le=_MOST_REPLICAS)]
_Share = Annotated[float, msgspec.Meta(ge=0)]
_Rungs = tuple[tuple[_Count, _Count], ...]


class Size(NamedTuple):
    nodes: int
    cores: int


class Linear(Model, frozen=True, forbid_unknown_fields=True):
    cores_per_replica: _Share = 0
    nodes_per_replica: _Share = 0
    min: _Count = 0
    max: _Count = 0  # no limit
    prevent_single_point_failure: bool = False
    include_unschedulable_nodes: bool = False

    def __post_init__(self) -> None:
        if not (self.cores_per_replica or self.nodes_per_replica):
            raise ValueError("needs nodesPerReplica or coresPerReplica")
        if 0 < self.max < self.min:
            raise ValueError(f"max ({self.max}) is below min ({self.min})")

    def replicas(self, size: Size) -> int:
        floor = 2 if self.prevent_single_point_failure and size.nodes > 1 else 1
        return max(floor, self._for(size.cores, self.cores_per_replica), self._for(size.nodes, self.nodes_per_replica))

    def _for(self, amount: int, share: float) -> int:
        return max(self.min, math.ceil(min(amount / share, self.max or _MOST_REPLICAS))) if share else 1


class Ladder(Model, frozen=True, forbid_unknown_fields=True):
    cores_to_replicas: _Rungs = ()
    nodes_to_replicas: _Rungs = ()
    include_unschedulable_nodes: bool = False

    def replicas(self, size: Size) -> int:
        return max(_rung(self.cores_to_replicas, size.cores), _rung(self.nodes_to_replicas, size.nodes))


Formula = Linear | Ladder
_MODES: dict[str, type[Formula]] = {"linear": Linear, "ladder": Ladder}


def parse_annotation(text: str) -> Formula:
    """The value of `bayplan/replicas`. Raises ValueError, also for a misspelt parameter."""
    mode, parameters = _only_mode(_json(text))
    formula = _formula(mode, parameters)
    if isinstance(formula, Ladder) and not (formula.cores_to_replicas or formula.nodes_to_replicas):
        raise ValueError("ladder: needs nodesToReplicas or coresToReplicas")
    return formula


def parse_config_map(data: Mapping[str, str]) -> Formula:
    """The `data` of the autoscaler's ConfigMap. Raises ValueError where the autoscaler would refuse it."""
    mode, text = _only_mode(data)
    return _formula(mode, _as_go_reads(mode, _json(text)))


def parse_default_params(text: str) -> Formula:
    """The autoscaler's `--default-params` flag. Raises ValueError."""
    mode, parameters = _only_mode(_json(text))
    return _formula(mode, _as_go_reads(mode, parameters))


def size_of(formula: Formula, nodes: Iterable[Node]) -> Size:
    """Ready, uncordoned nodes count, whatever their taints."""
    every = formula.include_unschedulable_nodes
    counted = [node for node in nodes if every or (node.readiness == "True" and not node.spec.unschedulable)]
    return Size(len(counted), -(-sum(node.allocatable.get("cpu", 0) for node in counted) // 1000))


def capped(current: int, wanted: int, placeable: int) -> int:
    """The count to set. Lack of room limits growth, and is never a reason to shrink."""
    return min(wanted, max(current, placeable))


def _rung(rungs: _Rungs, amount: int) -> int:
    ordered = sorted(rungs, key=lambda rung: rung[0])
    reached = [rung for rung in ordered if rung[0] <= amount] or ordered[:1]
    return reached[-1][1] if reached else 0


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise ValueError(f"{quoted(text)} is not valid JSON; keys need double quotes, as in {_EXAMPLE}") from None


def _only_mode(value: Any) -> tuple[str, Any]:
    if not isinstance(value, Mapping) or len(value) != 1:
        raise ValueError(f"needs exactly one of linear and ladder, as in {_EXAMPLE}")
    ((mode, parameters),) = value.items()
    if mode not in _MODES:
        raise ValueError(f"{quoted(mode)} is not a mode; {advice(mode, list(_MODES))}")
    return mode, parameters


def _as_go_reads(mode: str, parameters: Any) -> Any:
    """Go matches field names in any case, and passes over nulls and unknown fields."""
    if not isinstance(parameters, dict):
        return parameters
    known = {name.lower(): name for name in _MODES[mode].__struct_encode_fields__}
    return {known[key.lower()]: each for key, each in parameters.items() if key.lower() in known and each is not None}


def _formula(mode: str, parameters: Any) -> Formula:
    try:
        return msgspec.convert(parameters, _MODES[mode])
    except msgspec.ValidationError as error:
        field, cause = explain_mismatch(error, parameters, _MODES[mode])
        raise ValueError(f"{format_path((mode, *field))}: {_plainly(cause)}") from None


def _plainly(cause: str) -> str:
    return "each step is a pair, [size, replicas]" if cause.startswith("Expected array of length") else cause
