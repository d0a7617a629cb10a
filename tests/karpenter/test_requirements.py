from itertools import product

from bayplan.kube.selectors import Requirement
from bayplan.platforms.autoscalers.karpenter.requirements import combined

LISTS = [(operator, values) for operator in ("In", "NotIn") for values in (("1",), ("2", "x"), ("1", "2", "3"))]
OTHERS = [("Exists", ()), ("DoesNotExist", ()), ("Gt", ("1",)), ("Lt", ("3",))]
VALUES = [None, "x", *map(str, range(6))]


def test_an_intersection_has_what_every_selector_accepts():
    for written in product(LISTS + OTHERS, repeat=3):
        requirements = [Requirement("key", *each) for each in written]
        accepted = [value for value in VALUES if all(each.accepts(value) for each in requirements)]
        values = combined(requirements)["key"]
        assert [value for value in VALUES if values.has(value)] == accepted, written
        assert values.possible == bool(accepted), written
