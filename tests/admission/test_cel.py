import pytest

from bayplan.kube import cel
from bayplan.kube.digests import digest

VALUES = {
    "object": {"size": 3, "items": [{"name": "a"}, {"name": "b.?c"}], "uid": cel.UNKNOWN, "env": digest("salt", "x")}
}
VARIABLES = [cel.Named("broken", "object.absent"), cel.Named("twice", "object.size * 2")]


def holds(expression):
    return cel.Scope(VALUES, VARIABLES).holds(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "object != null && object.size < 3.5 && object.size != 'three'",
        "object.absent == 1 || object.uid == '' || true",
        "object.items.exists(i, i.name == 'b.?c' || i.absent)",
        "object.?absent.deeper.orValue(4) == 4 && object.items[?5].hasValue() == false",
        "variables.twice == 6",
        "'env' in object && has(object.uid)",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && !isQuantity('much')",
        "'a:b:c'.split(':', 2) == ['a', 'b:c'] && 'v12'.find('[0-9]+') == '12'",
    ],
)
def test_holds(expression):
    assert holds(expression)
    assert not holds(f"!({expression})")


@pytest.mark.parametrize(
    "expression",
    ["object.absent == 1", "has(object.absent.deeper)", "variables.broken", "object.items.all(i, i.absent)"],
)
def test_a_missing_key_fails_as_in_kubernetes(expression):
    with pytest.raises(cel.EvaluationError, match="no such key: absent"):
        holds(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "url('https://example.com').getHost() == 'a'",
        "object.items.all(index, item, index < 1)",
        "object.uid == '' || object.absent",
        "object.env.startsWith('x')",
        "object.env == 'x'",
        "object.size +",
        "object.size",
        "object.size.split(1) == []",
        "(" * 3000 + "true" + ")" * 3000,
    ],
    ids=lambda expression: expression[:40],
)
def test_what_cannot_be_run_is_neither_true_nor_false(expression):
    with pytest.raises(cel.Unsupported):
        holds(expression)
