"""nodeadm's `maxPodsExpression`, as far as it is plain arithmetic, where CEL and Python read alike."""

import ast
import operator
from collections.abc import Callable, Mapping

from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.sizing import default_max_pods

_LONGEST = 200
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: int(left / right),  # CEL rounds towards zero
}


def evaluate(expression: str, instance: InstanceType) -> int | None:
    """None if it is more than arithmetic, or comes to no number of pods."""
    names = {
        "default_enis": instance.enis,
        "ips_per_eni": instance.addresses_per_eni,
        "max_pods": default_max_pods(instance),
    }
    try:
        pods = _value(ast.parse(expression, mode="eval").body, names) if len(expression) <= _LONGEST else 0
    except (SyntaxError, ValueError, KeyError, ArithmeticError):
        return None
    return pods if 0 < pods < 100_000 else None


def _value(node: ast.expr, names: Mapping[str, int]) -> int:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.Name):
        return names[node.id]
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_value(node.left, names), _value(node.right, names))
    raise ValueError(node)
