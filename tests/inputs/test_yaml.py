import json

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayplan.inputs import read
from bayplan.inputs.yaml_builder import Builder
from bayplan.kube.document import InputError
from tests.kube.builders import workload

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

# What kubectl 1.34 makes of each.
AS_KUBECTL = {
    "[y, n, Yes, OFF, oN, tRUE]": [True, False, True, False, "oN", "tRUE"],
    "[~, null, nULL, '~']": [None, None, "nULL", "~"],
    "[0644, 0o644, 0x1F, 0b11, 1_000, 08]": [420, 420, 31, 3, 1000, 8],
    "[1e3, 1.0, 1.50, .5, .5_0, ._5, 1e400]": [1000, 1, 1.5, 0.5, 0.5, "._5", "1e400"],
    "[=, 12:30, 2024-01-01, 0.1.2, 500m]": ["=", "12:30", "2024-01-01", "0.1.2", "500m"],
    "{on: 1, 1.10: 2, 0x10: 3, 3.141592653: 4}": {"true": 1, "1.1": 2, "16": 3, "3.1415927": 4},
    "[!!str 1, !!int '2', !foo 3, !!binary aGk=]": ["1", 2, "3", "hi"],
    "{a: 1, a: 2}": {"a": 2},
    "{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}], c: 4, '<<': 5}": {"a": 2, "b": 2, "c": 4, "<<": 5},
    "[&x {a: &y b}, *x, {*y : *y}]": [{"a": "b"}, {"a": "b"}, {"b": "b"}],
    "{a: no, b: 'no', 'no': no, c: a, d: !!binary aGk=, e: aGk=}": {
        "a": False, "b": "no", "no": False, "c": "a", "d": "hi", "e": "aGk=",
    },
}  # fmt: skip


def build(text):
    return next(Builder(text).documents())[0]


@pytest.mark.parametrize("text", AS_KUBECTL)
def test_scalars_are_read_as_kubectl_reads_them(text):
    assert json.dumps(build(text)) == json.dumps(AS_KUBECTL[text])


texts = st.text("abc: #-'\"\n[]{}&*é😀", max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=10,
)


@seeded
@given(st.lists(values, max_size=3), st.sampled_from([None, True, False]))
def test_what_is_written_is_read_back(value, flow_style):
    assert build(yaml.safe_dump(value, default_flow_style=flow_style, allow_unicode=True)) == value


@seeded
@given(values, st.sampled_from([yaml.safe_dump, json.dumps]), st.sampled_from([2, 4]))
def test_lines_are_right_whatever_comes_before(write, value, dump, indent):
    items = [
        {"apiVersion": "a.b/v1", "kind": "A", "metadata": {}, "spec": [value, {"z": f"mark{i}"}]} for i in range(2)
    ]
    text = dump({"apiVersion": "v1", "items": items, "kind": "List"}, indent=indent)
    for index, document in enumerate(read(write(text))):
        assert f"mark{index}" in text.split("\n")[document.source.line(("spec", 1, "z")) - 1]


SAMPLE = workload("replicas: 2", "tolerations: [{key: a}]", "resources: {requests: {cpu: 1}}")
PIECES = [
    "",
    "\n",
    " ",
    "\t",
    "- ",
    ": ",
    "? ",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "[",
    "]",
    "{",
    "}",
    '"',
    ",",
    "---\n",
    "null",
    "1e999",
]


@settings(seeded, max_examples=400)
@given(
    st.sampled_from([yaml.safe_dump(SAMPLE), json.dumps([SAMPLE], indent=1)]),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 12), st.sampled_from(PIECES)), min_size=1, max_size=3),
)
def test_a_damaged_file_is_read_or_refused_with_a_line(write, blanks, text, edits):
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    try:
        lines = [document.source.line(("spec", "replicas")) for document in read(write(text), manifest=True)]
    except InputError as error:
        lines = [error.line]
    blanks.clear()  # errors quote the damaged keys
    assert all(1 <= line <= text.count("\n") + 2 for line in lines)
