"""Files as people write them: what changes, what survives, and what becomes a patch instead."""

import codecs
import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayplan import inputs
from bayplan.edits import Append, Edit, NewObject, Remove, Set, deliver, edited_text, write
from bayplan.kube.document import InputError

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
OTHER = HEAD.replace("name: a", "name: b")
NEW = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "new"}}
ONE = Set(("spec", "x"), 1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="file.yaml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return inputs.read(name)


def rewritten(content, *operations, index=0):
    """Also checks that the loader reads the result as the edit, and that both tools get there by the diff."""
    documents = saved(content)
    edit = Edit(documents[index], operations)
    (rewrite,), patches = deliver([edit])
    assert not patches
    for tool in (["patch", "-p1", "--fuzz=0"], ["git", "apply"]) if not rewrite.caveat else ():
        subprocess.run(tool, input=rewrite.diff.encode(), check=True, capture_output=True)
        assert Path("file.yaml").read_bytes() == rewrite.after
        Path("file.yaml").write_bytes(rewrite.before)
    write([rewrite])
    again = inputs.read("file.yaml")
    assert [each.data for each in again] == [edit.data if each is edit.document else each.data for each in documents]
    return rewrite.after if isinstance(content, bytes) else rewrite.after.decode()


def refused(content, *operations, name="file.yaml"):
    rewrites, (patch,) = deliver([Edit(saved(content, name)[0], operations)])
    assert not rewrites
    return patch.reason


SPLICES = {
    "quotes and the comment stay": ("  x: 'a'   # why\n", Set(("spec", "x"), "b"), "  x: 'b'   # why\n"),
    "a string that looks like a boolean": ("  x: a\n", Set(("spec", "x"), "no"), '  x: "no"\n'),
    "four spaces": ("    a: 1\n", Set(("spec", "x", "z"), 1), "    a: 1\n    x:\n        z: 1\n"),
    "lists at the key's depth": ("  a:\n  - 1\n", Append(("spec", "b"), 2), "  a:\n  - 1\n  b:\n  - 2\n"),
    "indented lists": ("  a:\n    - 1\n", Append(("spec", "b"), 2), "  a:\n    - 1\n  b:\n    - 2\n"),
    "flow items": ("  a:\n  - {k: 1}\n", Append(("spec", "a"), {"k": 2}), "  a:\n  - {k: 1}\n  - {k: 2}\n"),
    "padded braces": ("  a: { b: { k: 1 } }\n", Set(("spec", "a", "c", "k"), 2), "  a: { b: { k: 1 }, c: { k: 2 } }\n"),
    "an empty mapping": ("  a: {}  # none\n", Set(("spec", "a", "k"), 1), "  a:  # none\n    k: 1\n"),
    "a key with no value": ("  a:\n  b: 1\n", Set(("spec", "a"), 2), "  a: 2\n  b: 1\n"),
    "inside flow": ("  a: [1, 2]  # c\n", Append(("spec", "a"), 3), "  a: [1, 2, 3]  # c\n"),
    "out of flow": ("  a: {k: 1, l: 2, m: 3}\n", Remove(("spec", "a", "l")), "  a: {k: 1, m: 3}\n"),
    "the key beside a dash": ("  a:\n  - k: 1\n    l: 2\n", Remove(("spec", "a", 0, "k")), "  a:\n  - l: 2\n"),
    "the comment of a line that goes": ("  a: 1 # old\n  b: 2\n", Remove(("spec", "a")), "  # old\n  b: 2\n"),
    "a comment at the end": (
        "  a:\n    k: 1\n    # of k\n\n# next\n",
        ONE,
        "  a:\n    k: 1\n    # of k\n  x: 1\n\n# next\n",
    ),
    "only what differs": (
        "  a:\n    k: 0x1 # c\n",
        Set(("spec", "a"), {"k": 1, "l": 2}),
        "  a:\n    k: 0x1 # c\n    l: 2\n",
    ),
    "a script": ("  s: |\n      a\n      # b\n", Set(("spec", "s"), "c\n# b\n"), "  s: |\n      c\n      # b\n"),
    "an unused anchor": ("  a: &a {k: 1}\n", Set(("spec", "a", "k"), 2), "  a: &a {k: 2}\n"),
    "an alias": ("  a: &a {k: 1}\n  b: *a\n", Set(("spec", "b", "k"), 2), "  a: &a {k: 1}\n  b:\n    k: 2\n"),
    "a merged key": (
        "  a: &a {k: 1}\n  b:\n    <<: *a\n",
        Set(("spec", "b", "k"), 2),
        "  a: &a {k: 1}\n  b:\n    <<: *a\n    k: 2\n",
    ),
}


@pytest.mark.parametrize(("before", "operation", "after"), SPLICES.values(), ids=SPLICES)
def test_only_the_lines_concerned_change(before, operation, after):
    assert rewritten(f"{HEAD}spec:\n{before}", operation) == f"{HEAD}spec:\n{after}"


@pytest.mark.parametrize("ending", ["\n", ""])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (b"", "utf-16-le"),
    ],
)
def test_the_encoding_and_line_ends_survive(bom, encoding, newline, ending):
    def encoded(text):
        return bom + (text + ending).replace("\n", newline).encode(encoding)

    start = f"{HEAD}# é😀"
    assert rewritten(encoded(start), Set(("metadata", "x"), "é")) == encoded(start.replace("a}", 'a, x: "é"}'))
    assert rewritten(encoded(f"{start}\nspec:\n  a: 1"), ONE) == encoded(f"{start}\nspec:\n  a: 1\n  x: 1")


def test_a_stray_byte_in_a_comment_survives():
    start = HEAD.encode() + b"spec:  # caf\xe9\n  a: 1\n"
    assert rewritten(start, ONE) == start + b"  x: 1\n"


def test_one_of_several_documents():
    before = f"# top\n---\n{HEAD}...\n--- # empty\n---\n{OTHER}# tail\n---\n{HEAD}"
    assert rewritten(before, ONE, index=1) == before.replace("# tail", "spec:\n  x: 1\n# tail")


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_an_item_of_a_json_list(indent):
    items = [NEW | {"metadata": {"name": name}, "spec": {"text": "😀"}} for name in "ab"]
    after = rewritten(json.dumps({"kind": "List", "items": items}, indent=indent), ONE, index=1)
    items[1]["spec"]["x"] = 1
    assert after == json.dumps({"kind": "List", "items": items}, indent=indent)


def test_json_lines():
    line = json.dumps(NEW, separators=(",", ":"))
    other = line.replace("new", "b")
    assert rewritten(f"{line}\n{other}\n", ONE) == f'{line[:-1]},"spec":{{"x":1}}}}\n{other}\n'


def test_the_namespace_that_a_flag_supplied_is_not_written():
    saved(HEAD)
    (document,) = inputs.read("file.yaml", namespace="shop")
    (rewrite,), _ = deliver([Edit(document, (Set(("metadata", "labels", "a"), "b"),))])
    assert rewrite.after.decode() == HEAD.replace("a}", "a, labels: {a: b}}")


def test_objects_inline_in_a_scenario():
    thing = "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}}"
    Path("s.yaml").write_text(f"apiVersion: bayplan/v1\nkind: Scenario\ncluster: [{thing}]\nsteps:\n- apply: {thing}\n")
    (applied,) = inputs.read_scenario("s.yaml").steps[0].change.apply
    write(deliver([Edit(applied, (ONE,)), NewObject(NEW, applied)]).rewrites)
    scenario = inputs.read_scenario("s.yaml")
    assert [each.data.get("spec") for each in scenario.cluster] == [None]
    assert [(d.name, d.data.get("spec")) for d in scenario.steps[0].change.apply] == [("a", {"x": 1}), ("new", None)]


def test_a_new_object_follows_the_one_that_it_belongs_with():
    first, _ = saved(f"{HEAD}---\n{OTHER}".replace("\n", "\r\n"))
    (rewrite,), _ = deliver([NewObject(NEW, first)])
    added = "---\napiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: new\n"
    assert rewrite.after.decode() == f"{HEAD}{added}---\n{OTHER}".replace("\n", "\r\n")


def test_a_new_object_does_not_spoil_a_json_file():
    rewrites, (patch,) = deliver([NewObject(NEW, saved(json.dumps(NEW | {"metadata": {"name": "a"}}))[0])])
    assert (rewrites, patch.type, patch.data) == ([], "create", NEW)


def test_edits_build_on_each_other_and_one_that_is_made_already_changes_nothing():
    (document,) = saved(HEAD)
    first = Edit(document, (Append(("spec", "a"), 1),))
    write(deliver([first, Edit(first.result(), (Append(("spec", "a"), 2),))]).rewrites)
    (again,) = inputs.read("file.yaml")
    assert again.data["spec"] == {"a": [1, 2]}
    assert deliver([Edit(again, first.operations)]) == ([], [])


SHARED = (
    "kind: List\nitems:\n"
    "- {apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: &shared {k: 1}}\n"
    "- {apiVersion: example.com/v1, kind: Thing, metadata: {name: b}, spec: *shared}\n"
    "- {apiVersion: example.com/v1, kind: Thing, metadata: {name: c}}\n"
)


def test_a_shared_anchor_makes_a_patch_of_that_edit_alone():
    a, _, c = saved(SHARED)
    (rewrite,), (patch,) = deliver([Edit(a, (ONE,)), Edit(c, (ONE,))])
    assert rewrite.after.decode() == SHARED.replace("c}}", "c}, spec: {x: 1}}")
    assert (patch.ref, patch.reason) == (a.ref, "the edit would also change what else uses the anchor &shared")


def test_an_anchor_is_edited_when_all_its_users_get_the_same_edit():
    a, b, _ = saved(SHARED)
    (rewrite,), patches = deliver([Edit(a, (ONE,)), Edit(b, (ONE,))])
    assert (rewrite.after.decode(), patches) == (SHARED.replace("k: 1", "k: 1, x: 1"), [])


def test_what_cannot_be_edited_says_why(monkeypatch):
    assert "anchor &shared" in refused(SHARED, Remove(("spec",)))
    assert "by way of <<" in refused(f"{HEAD}a: &a {{k: 1, l: 2}}\nspec: {{<<: *a}}\n", Remove(("spec", "k")))
    assert "compressed" in refused(gzip.compress(HEAD.encode()), ONE, name="file.yaml.gz")
    assert "dump" in refused(HEAD.replace("a}", "a, uid: u}"), ONE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(HEAD.encode())))
    assert deliver([Edit(inputs.read("-")[0], (ONE,))]).patches[0].reason == "it came from standard input"


def test_an_exported_object_that_is_being_applied_is_no_dump():
    (document,) = saved(HEAD.replace("a}", "a, uid: u}"))
    assert deliver([Edit(document, (ONE,))], manifests=[document]).rewrites


SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: bmc}\ndata:\n  p: aHVudGVyMg==\n"


@pytest.mark.parametrize("content", [f"{SECRET}---\n{HEAD}", f"{HEAD}bmc_password: aHVudGVyMg==\nz: 1\n"])
def test_a_secret_is_no_context(content):
    edit = Edit(saved(content)[-1], (Set(("apiVersion",), "example.com/v2"),))
    (rewrite,), _ = deliver([edit])
    assert "aHVudGVyMg" not in rewrite.diff
    assert "/v2" in rewritten(content, *edit.operations, index=-1)


def test_a_line_that_holds_a_secret_is_not_shown():
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "bmc"}, "data": {"p": "aHVudGVyMg=="}}
    (rewrite,), _ = deliver([Edit(saved(json.dumps({"kind": "List", "items": [NEW, secret]}))[0], (ONE,))])
    assert (rewrite.diff, "secret" in rewrite.caveat) == ("", True)
    assert json.loads(rewrite.after)["items"] == [NEW | {"spec": {"x": 1}}, secret]


PRIVATE = {
    "an env value": "  env:\n  - name: DB\n    value: hunter2\n",
    "in a flow": "  env: [{name: DB, value: hunter2}]\n",
    "a block of text": "  env:\n  - name: KEY\n    value: |\n      hunter2\n      hunter2\n",
    "a mapping": "  env:\n    DB: hunter2\n",
    "behind an alias": "  shared: &it hunter2\n  env:\n  - {name: DB, value: *it}\n",
    "a list behind an alias": "  shared: &it\n  - {name: DB, value: hunter2}\n  env: *it\n",
    "an argument": "  args:\n  - --login\n  - hunter2\n",
    "a token": "  apiToken: hunter2\n",
    "the last apply": "  kubectl.kubernetes.io/last-applied-configuration: |\n    hunter2\n",
}


@pytest.mark.parametrize("private", PRIVATE.values(), ids=PRIVATE)
@pytest.mark.parametrize("tail", ["", "status: {}\n", f"---\n{OTHER}"])
def test_context_stops_at_a_private_value_and_the_diff_still_applies(private, tail):
    content = f"{HEAD}spec:\n  a: 1\n  b: 1\n{private}{tail}"
    operations = Set(("spec", "a"), 2), ONE
    (rewrite,), _ = deliver([Edit(saved(content)[0], operations)])
    assert ("hunter2" in rewrite.diff, rewrite.caveat) == (False, "")
    assert "x: 1" in rewritten(content, *operations)


def test_an_edit_right_above_a_secret_says_how_to_apply_it():
    (rewrite,), _ = deliver([Edit(saved(f"{HEAD}spec:\n  x: 0\n  args: [--password, hunter2]\n")[0], (ONE,))])
    assert ("hunter2" in rewrite.diff, "--unidiff-zero" in rewrite.caveat) == (False, True)
    subprocess.run(["git", "apply", "--unidiff-zero"], input=rewrite.diff.encode(), check=True)
    assert Path("file.yaml").read_bytes() == rewrite.after


def test_an_env_value_that_the_edit_sets_is_shown_and_its_neighbours_are_not():
    content = f"{HEAD}env:\n- name: DB\n  value: hunter2\n- name: MODE\n  value: slow\n"
    (rewrite,), _ = deliver([Edit(saved(content)[0], (Set(("env", 1, "value"), "fast"),))])
    assert ("+  value: fast" in rewrite.diff, "hunter2" in rewrite.diff) == (True, False)


@pytest.mark.parametrize("name", ["a b.yaml", 'é"\t.yaml'])
@pytest.mark.parametrize("tool", [["patch", "-p1"], ["git", "apply"]])
def test_the_diff_names_the_file_behind_a_link_however_it_is_called(name, tool):
    saved(HEAD, name)
    Path("link.yaml").symlink_to(name)
    (rewrite,), _ = deliver([Edit(inputs.read(Path("link.yaml").absolute())[0], (ONE,))])
    subprocess.run(tool, input=rewrite.diff.encode(), check=True, capture_output=True)
    assert Path(name).read_bytes() == rewrite.after


def two_rewrites():
    return deliver([Edit(saved(HEAD, name)[0], (ONE,)) for name in ("a.yaml", "b.yaml")]).rewrites


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_writing_keeps_modes_and_links():
    saved(HEAD, "real.yaml")
    Path("real.yaml").chmod(0o640)
    Path("link.yaml").symlink_to("real.yaml")
    write(deliver([Edit(inputs.read("link.yaml")[0], (ONE,))]).rewrites)
    assert Path("link.yaml").is_symlink()
    assert Path("real.yaml").stat().st_mode & 0o777 == 0o640
    assert contents() == dict.fromkeys(("link.yaml", "real.yaml"), f"{HEAD}spec:\n  x: 1\n")


def test_writing_keeps_hard_links_and_takes_them_for_one_file():
    first, _ = saved(f"{HEAD}spec: {{long: {'a' * 99}}}\n---\n{OTHER}", "a.yaml")
    Path("b.yaml").hardlink_to("a.yaml")
    write(deliver([Edit(first, (Remove(("spec",)),)), Edit(inputs.read("b.yaml")[1], (ONE,))]).rewrites)
    assert Path("a.yaml").samefile("b.yaml")
    assert contents() == dict.fromkeys(("a.yaml", "b.yaml"), f"{HEAD}---\n{OTHER}spec:\n  x: 1\n")


def test_one_read_only_file_stops_all():
    rewrites = two_rewrites()
    Path("b.yaml").chmod(0o444)
    with pytest.raises(InputError, match=r"b\.yaml: cannot be written: it is read-only"):
        write(rewrites)
    assert contents() == {"a.yaml": HEAD, "b.yaml": HEAD}


@pytest.mark.parametrize("linked", [False, True])
def test_a_failed_rename_undoes_the_earlier_ones(monkeypatch, tmp_path_factory, linked):
    rewrites, rename = two_rewrites(), Path.replace
    if linked:
        (tmp_path_factory.mktemp("elsewhere") / "a.yaml").hardlink_to("a.yaml")

    def failing(self, target):
        if target.name == "b.yaml":
            raise OSError(16, os.strerror(16))
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(InputError, match=r"b\.yaml: cannot be written"):
        write(rewrites)
    assert contents() == {"a.yaml": HEAD, "b.yaml": HEAD}


def test_a_file_that_has_changed_since_it_was_read_is_left_alone():
    (document,), rewrites = saved(HEAD, "b.yaml"), two_rewrites()
    Path("b.yaml").write_text(HEAD + "# mine\n")
    for late in (lambda: write(rewrites), lambda: deliver([Edit(document, (ONE,))])):
        with pytest.raises(InputError, match=r"b\.yaml: has changed since it was read"):
            late()
    assert contents() == {"a.yaml": HEAD, "b.yaml": HEAD + "# mine\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{"env": {"B": "true"}}'),
        ('{"env":{"A":"1"}}', '{"env":{"A":"1","B":"true"}}'),
        ("env:\n  A: '1'  # why\n", "env:\n  A: '1'  # why\n  B: 'true'\n"),
    ],
)
def test_settings_in_a_string_keep_their_form(before, after):
    assert edited_text(before, [Set(("env", "B"), "true")]) == after
