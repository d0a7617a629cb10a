import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayplan.kube.quantity import format_quantity, parse_quantity
from bayplan.kube.selectors import Requirement, Selector, parse_selector

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

SCALES = {
    "": 1,
    "m": Fraction(1, 1000),
    "n": Fraction(1, 10**9),
    "k": 1000,
    "G": 10**9,
    "Mi": 2**20,
    "e3": 1000,
    "E-2": Fraction(1, 100),
}


@pytest.mark.parametrize(
    ("written", "milli"),
    [
        ("250m", 250),
        (0.1, 100),
        (1e-5, 1),
        (2, 2000),
        ("+1.", 1000),
        (".5Ki", 512_000),
        ("129e6", 129 * 10**9),
        ("1E", 10**21),
        ("-1n", -1),
        ("Mi", 0),
        ("9Ei", (2**63 - 1) * 1000),
    ],
)
def test_quantities(written, milli):
    assert parse_quantity(written) == milli


@pytest.mark.parametrize("written", ["", "1K", "1GB", "1 Gi", "1e", "1e3m", "1,5", "\u0661", "nan"])
def test_not_quantities(written):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(written)


@seeded
@given(st.integers(0, 10**6), st.text("0123456789", max_size=12), st.sampled_from(list(SCALES)))
def test_a_quantity_is_its_exact_value_rounded_up(whole, fraction, suffix):
    exact = Fraction(f"{whole}.{fraction}0") * SCALES[suffix]
    assert parse_quantity(f"{whole}.{fraction}{suffix}") == math.ceil(exact * 1000)


@seeded
@given(st.text("019.+-eEmMi ", max_size=8))
def test_any_text_is_refused_or_survives_formatting(text):
    try:
        milli = parse_quantity(text)
    except ValueError:
        return
    assert parse_quantity(format_quantity("cpu", milli)) == milli


keys = st.sampled_from(["a", "in", "notin", "example.com/b-c", "x_1"])
words = st.lists(st.sampled_from(["", "1", "in", "a.b", "c-d"]), min_size=1, max_size=3).map(tuple)
requirements = (
    st.builds(Requirement, keys, st.sampled_from(["In", "NotIn"]), words)
    | st.builds(Requirement, keys, st.sampled_from(["Exists", "DoesNotExist"]))
    | st.builds(Requirement, keys, st.sampled_from(["Gt", "Lt"]), st.just(("5",)))
)


@seeded
@given(st.lists(requirements, max_size=4))
def test_a_selector_reads_back_from_its_text(parts):
    selector = Selector(tuple(parts))
    assert parse_selector(str(selector)) == selector


@seeded
@given(st.lists(st.sampled_from(["a", "1", " ", ",", "=", "!", "(", ")", " in ", " notin ", ">", "/"]), max_size=8))
def test_any_text_is_refused_or_is_a_selector_that_reads_back(pieces):
    try:
        selector = parse_selector("".join(pieces))
    except ValueError:
        return
    assert parse_selector(str(selector)) == selector
