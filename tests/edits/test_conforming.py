"""Whatever the document and the change, the new text holds the new value, and the rest is left alone."""

import difflib
import json
import re

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayplan.edits import Append, Remove, Set, applied
from bayplan.edits.conforming import JSON, YAML, conformed, same
from bayplan.kube.meta import value_at

SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)

AWKWARD = ["", " a", "no", "y", "1", "0o7", "1e3", "25%", "~", "a: b", "a #b", "- a", "*a", "it's", '"', "é😀", "a,b"]
KEYS = st.sampled_from(["a", "b", "c", "spec", "bayplan/scale-in", "on", "1", "a b", "a:b"])
SCALARS = st.sampled_from([*AWKWARD, "x", "two\nlines\n", "no\nend", "\x85\t", "{}", 0, 1, -5, 1.5, True, False, None])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=10
)
OBJECTS = st.dictionaries(KEYS, VALUES, min_size=1, max_size=4).map(lambda fields: {"kind": "X"} | fields)


class Dumper(yaml.SafeDumper):
    """PyYAML writes the originals, so that they owe nothing to our own renderer."""

    indented_lists = False

    def ignore_aliases(self, data):
        return True

    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, indentless and not self.indented_lists)


class IndentingDumper(Dumper):
    indented_lists = True


def _string(dumper, text):
    style = "|" if "\n" in text else "'" if text in ("y", "0o7", "1e3") else None  # kubectl resolves these; PyYAML not
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


Dumper.add_representer(str, _string)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


@st.composite
def operation(draw, data):
    path = draw(st.sampled_from([path for path in paths(data) if path != ("kind",)]))
    held, choices = value_at(data, path), []
    if path:
        choices += [Remove(path), Set(path, draw(VALUES))]
    if isinstance(held, dict):
        choices.append(Set((*path, draw(KEYS)), draw(VALUES)))
    if isinstance(held, list):
        choices += [Append(path, draw(VALUES)), Set(path, [draw(VALUES), *reversed(held)])]
    return draw(st.sampled_from(choices))


@st.composite
def changed(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        data = applied(data, [draw(operation(data))])
    return data


@st.composite
def as_yaml(draw, data):
    text = yaml.dump(
        data,
        Dumper=draw(st.sampled_from([Dumper, IndentingDumper])),
        default_flow_style=draw(st.sampled_from([False, False, None, True])),
        indent=draw(st.sampled_from([2, 4])),
        width=draw(st.sampled_from([20, 1000])),
        sort_keys=False,
        allow_unicode=True,
    )
    lines = text.removesuffix("...\n").splitlines(keepends=True)
    for number in draw(st.sets(st.integers(0, len(lines) - 1), max_size=4)):
        form = draw(st.sampled_from(["{0}  # note {1}\n", "{0}\n# note {1}\n", "{0}\n\n      # note {1}\n"]))
        commented = [*lines[:number], form.format(lines[number][:-1], number), *lines[number + 1 :]]
        lines = commented if reads_as("".join(commented), data) else lines
    text = "".join(lines)
    cut = text.removesuffix("\n")
    return (cut if draw(st.booleans()) and reads_as(cut, data) else text).replace("\n", draw(NEWLINES))


NEWLINES = st.sampled_from(["\n", "\r\n"])


def reads_as(text, data):
    try:
        return same(list(yaml.safe_load_all(text)), [data]) and same(YAML.values(text), [data])
    except Exception:
        return False


@SEEDED
@given(st.data(), OBJECTS)
def test_yaml_takes_any_change_and_keeps_its_comments_and_line_ends(data, old):
    text, new = data.draw(as_yaml(old)), data.draw(changed(old))
    if not reads_as(text, old):
        return
    result = conformed(text, YAML, new)
    assert same(yaml.safe_load(result), new)
    assert sorted(re.findall(r"# note \d+", result)) == sorted(re.findall(r"# note \d+", text))
    assert result.endswith("\n") == text.endswith("\n")
    if "\n" in text:
        assert result.count("\r\n") == (result.count("\n") if "\r\n" in text else 0)


@SEEDED
@given(st.data(), OBJECTS, st.sampled_from([2, 4, "\t", None]), st.booleans())
def test_json_comes_out_as_its_own_formatter_would_write_it(data, old, indent, compact):
    def dump(value):
        separators = (",", ":") if compact and indent is None else None
        return json.dumps(value, indent=indent, separators=separators, ensure_ascii=False)

    new = data.draw(changed(old))
    result = conformed(dump(old), JSON, new)
    assert same(json.loads(result), new)
    assert result == dump(json.loads(result))


@SEEDED
@given(st.data(), OBJECTS)
def test_a_new_key_in_block_style_only_adds_lines(data, old):
    text = yaml.dump(old, Dumper=data.draw(st.sampled_from([Dumper, IndentingDumper])), sort_keys=False)
    path = data.draw(st.sampled_from([p for p in paths(old) if isinstance(at := value_at(old, p), dict) and at]))
    result = conformed(text, YAML, applied(old, [Set((*path, "new"), data.draw(VALUES))]))
    assert {line[0] for line in difflib.ndiff(text.splitlines(), result.splitlines())} == {" ", "+"}
