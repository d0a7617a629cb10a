import gzip
import io
import json
import sys

import pytest
import yaml

from bayplan.inputs import FileSource, documents, files, read
from bayplan.kube.document import Document, InputError
from tests.kube.builders import obj, overlaid, pod, workload

NODE = obj("v1", "Node", "metadata: {name: a, uid: u1, annotations: {note: größe}}, status: {allocatable: {cpu: '4'}}")
POD = pod(metadata="uid: u2, namespace: shop")
YAML = yaml.safe_dump_all([NODE, POD], allow_unicode=True)
LOGS = '==== START logs for container main of pod shop/web ====\n{"a": \x00\n---\ncut==== END logs for main ====\n'


def dumps(value):
    return json.dumps(value, indent=2, ensure_ascii=False)


def listed(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List"}


def untyped(item):
    return {key: value for key, value in item.items() if key not in ("apiVersion", "kind")}


def typed_list(item):
    return {"kind": f"{item['kind']}List", "apiVersion": item["apiVersion"], "items": [untyped(item)]}


JSON = dumps(listed(NODE, POD))
FORMS = {
    "YAML documents": YAML,
    "empty and comment-only documents": f"# top\n---\n---\n{YAML}---\n# nothing\n...\n",
    "a YAML List": yaml.safe_dump(listed(NODE, POD)),
    "a JSON List": JSON,
    "compact JSON with the kind last": json.dumps(listed(*(untyped(item) | item for item in (NODE, POD)))),
    "a bare array": dumps([NODE, None, POD]),
    "lists in a list": dumps(listed(listed(NODE), typed_list(POD), listed())),
    "typed lists, joined": dumps(typed_list(NODE)) + dumps(typed_list(POD)),
    "a list whose items are null": dumps({"kind": "EventList", "apiVersion": "v1", "items": None}) + JSON,
    "JSON lines": f"{json.dumps(NODE)}\n{json.dumps(POD)}\n",
    "JSON between document markers": f"{dumps(NODE)}\n---\n{dumps(POD)}",
    "cluster-info dump": f"{dumps(typed_list(NODE))}\n{LOGS}{dumps(typed_list(POD))}\n{LOGS}".encode() + b"\n",
    "cluster-info dump as YAML": f"{yaml.safe_dump(typed_list(NODE))}{LOGS}---\n{yaml.safe_dump(typed_list(POD))}",
    "CRLF": YAML.replace("\n", "\r\n"),
    "a byte-order mark": YAML.encode("utf-8-sig"),
    "byte-order marks in joined JSON": dumps(NODE).encode("utf-8-sig") + dumps(POD).encode("utf-8-sig"),
    "UTF-16 from PowerShell": JSON.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": YAML.encode("utf-16-be"),
    "gzip": gzip.compress(JSON.encode()),
    "gzip of UTF-16": gzip.compress(YAML.encode("utf-16")),
    "joined gzip files": gzip.compress(dumps(NODE).encode()) + gzip.compress(dumps(POD).encode()),
}


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_the_same_objects_come_from(form, mapped, write, monkeypatch):
    if mapped:
        monkeypatch.setattr(files, "IN_MEMORY", 16)
    found = read(write(FORMS[form]))
    assert [document.data for document in found] == [NODE, POD]
    assert [document.obj for document in found] == [document.obj for document in documents([NODE, POD])]


def test_nulls_in_a_dump_count_as_absent(write):
    (found,) = read(write(dumps(overlaid(POD, {"spec": {"tolerations": None, "affinity": None}}))))
    assert found.obj == documents([POD])[0].obj


def test_an_unreadable_time_in_a_dump_is_only_a_warning(write):
    warnings = []
    (found,) = read(write(dumps(overlaid(POD, {"metadata": {"creationTimestamp": "***"}}))), warn=warnings.append)
    assert found.obj.metadata.creation_timestamp is None
    assert "metadata.creationTimestamp" in warnings[0]


@pytest.mark.parametrize("content", ["[]", dumps(listed()), yaml.safe_dump(listed())])
def test_an_empty_list_is_no_fault(content, write):
    assert read(write(content)) == []


def test_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(YAML.encode())))
    assert [(found.ref, found.source.name) for found in read("-")] == [("node/a", "stdin"), ("pod/shop/web", "stdin")]


@pytest.mark.parametrize(
    "form", ["YAML documents", "a YAML List", "a JSON List", "cluster-info dump", "CRLF", "lists in a list"]
)
def test_a_field_knows_its_line(form, write):
    path = write(FORMS[form])
    lines = path.read_bytes().split(b"\n")
    node, web = (document.source for document in read(path))
    assert b"cpu" in lines[node.line(("status", "allocatable", "cpu")) - 1]
    assert b"app:1" in lines[web.line(("spec", "containers", 0, "image")) - 1]
    assert web.line(("spec", "containers", 7, "image")) == web.line(("spec", "containers")) > node.line()


FAULTS = {
    "a template": ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", 3, "helm template"),
    "a template's condition": ("{{- if .Values.on }}\nkind: Pod\n", 1, "helm template"),
    "a tab": ("kind: Pod\nmetadata:\n\tname: a\n", 3, "tab"),
    "lost indentation": ("kind: Pod\nmetadata:\n    name: a\n  labels: {}\n", 4, "indentation"),
    "a missing space": ("kind: Pod\nmetadata:\n  name: a\n  namespace:b\nspec: {}\n", 4, "key: value"),
    "an open quote": ("kind: Pod\nmetadata:\n  name: 'a\nspec: {}\n", 3, "cut short"),
    "a merge conflict": ("kind: Pod\n<<<<<<< HEAD\nspec: {}\n", 2, "merge conflict"),
    "a control character": ("kind: Pod\nnote: é\x1b[0m\n", 2, "control character"),
    "a truncated dump": (JSON[:200], JSON[:200].count("\n") + 1, "cut short"),
    "a missing comma": ('{\n"kind": "Pod"\n"spec": {}}', 3, "not valid JSON"),
    "nothing but a comment": ("# nothing\n", None, "holds no objects"),
    "a comment in JSON": (f"// exported today\n{JSON}", 1, "// comment"),
    "a code fence": ("```yaml\nkind: Pod\n```\n", 1, "Markdown"),
    "a no-break space": ("kind:\xa0Pod\nspec: {}\n", 1, "no-break space"),
    "a kind in full-width letters": ("apiVersion: v1\nkind: \uff30od\n", 2, "is not a kind"),
    "a dumped object with no name": (JSON.replace('"name": "a",', ""), 7, "metadata.name: is required"),
    "a table": ("NAME    READY   STATUS\nweb-1   1/1     Running\n", 1, "-o json"),
    "prose": ("Some notes\n", 1, "expected a Kubernetes object"),
    "kubectl's stderr": ("Error from server (Forbidden)\n", 1, "a message from kubectl or helm"),
    "no kind": ("apiVersion: v1\nmetadata: {name: a}\n", 1, "needs kind"),
    "a capital": ("apiVersion: v1\nKind: Pod\nmetadata: {name: a}\n", 2, "did you mean kind?"),
    "a wrong type in a dump": (JSON.replace('"4"', "[]"), 16, "status.allocatable.cpu"),
    "YAML lists joined": (yaml.safe_dump(listed()) * 2, 4, "---"),
    "a scenario": ("apiVersion: bayplan/v1\nkind: Scenario\n", 1, "bayplan test"),
    "truncated gzip": (gzip.compress(JSON.encode())[:-20], None, "cut short"),
    "damaged gzip": (b"\x1f\x8b" + b"x" * 30, None, "damaged"),
    "a zip file": (b"PK\x03\x04\0\0", None, "unpack"),
    "a program": (b"\x7fELF\x02\0\0\0", None, "not a text file"),
    "UTF-32": (YAML.encode("utf-32"), None, "in UTF-8 or UTF-16"),
    "deep YAML": ("a: " + "[" * 50_000, 1, "nested more than 100"),
    "deep JSON": ('{"a":' * 50_000, 1, "nested more than 100"),
    "fairly deep JSON": ('{"a":' * 200 + "1" + "}" * 200, 1, "nested more than 100"),
    "depth through aliases": (
        "a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(200)),
        1,
        "nested",
    ),
    "an alias bomb": (
        "a0: &a0 [lol, lol]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(20)),
        7,
        "aliases expand",
    ),
}


@pytest.mark.parametrize("case", FAULTS)
def test_the_cause_is_named_for(case, write):
    content, line, cause = FAULTS[case]
    path = write(content)
    with pytest.raises(InputError) as error:
        read(path)
    assert cause in error.value.cause
    assert (error.value.file, error.value.line) == (str(path), line)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "gone.yaml")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit(pack, write, monkeypatch):
    monkeypatch.setattr(files, "IN_MEMORY", 100)
    monkeypatch.setattr(files, "MAX_BYTES", 500)
    with pytest.raises(InputError, match="is larger than"):
        read(write(pack(JSON.encode())))


def test_a_gzip_bomb(write, monkeypatch):
    monkeypatch.setattr(files, "IN_MEMORY", 100)
    with pytest.raises(InputError, match="expands more than"):
        read(write(gzip.compress(b" " * 3_000_000)))


@pytest.mark.parametrize(
    "value", ["*hunter2", '"hunter2', "!!int hunter2", "{hunter2", "hunter2: x: y", "@hunter2", "!!binary hunter2"]
)
def test_errors_never_quote_a_secret(value, write):
    with pytest.raises(InputError) as error:
        read(write(f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  password: {value}\n"))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (YAML.replace("---\n", ""), "---"),
        (yaml.safe_dump(workload()) + "metadata: {name: b}", "metadata is written twice"),
    ],
)
def test_objects_that_may_have_been_lost_are_warned_of(content, warning, write):
    warnings = []
    read(write(content), warn=warnings.append)
    assert warning in warnings[0]


def test_a_folder_is_read_in_order_without_its_unrelated_files(write, tmp_path):
    write(dumps(POD), "b/pods.json")
    write(gzip.compress(dumps(NODE).encode()), "a.json.gz")
    for name, content in {
        "README.md": "kind: Pod",
        "values.yaml": "kind: fast\nreplicas: 3",
        "tasks.yml": "- name: x",
        "errors.json": '["forbidden"]',
        "broken.json": '{"a": ',
        ".git/x.yaml": YAML,
        "test.yaml": "apiVersion: bayplan/v1\nkind: Scenario",
    }.items():
        write(content, name)
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert [document.source.name for document in read(tmp_path)] == ["a.json.gz", "b/pods.json"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("web.yaml", "apiVersion: v1\nkind: Pod\n  metadata: {}", "indentation"),
        ("web.yaml", "apiVersion: v1\nmetadata: {name: a}", "needs kind"),
        ("web.yaml", f"{YAML}---\nreplicas: 3", "expected a Kubernetes object"),
        ("app/Chart.yaml", "name: app", "helm template"),
        ("kustomization.yaml", "resources: []", "kubectl kustomize"),
        ("notes.txt", "", "holds no Kubernetes objects"),
    ],
)
def test_a_folder_is_refused_for(name, content, cause, write, tmp_path):
    write(content, name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_a_support_bundle_names_kinds_by_path(write, tmp_path):
    write(dumps([untyped(NODE)]), "nodes.json")
    write(dumps({"metadata": {}, "items": [untyped(POD)]}), "pods/shop.json")
    assert [document.data for document in read(tmp_path)] == [NODE, POD]


def test_a_platform_reads_its_own_files(write, tmp_path):
    class Inventory:
        def read(self, file, loader):
            if not file.name.endswith(".csv"):
                return None
            return [
                Document.of(obj("example.com/v1", "Machine", f"metadata: {{name: {row}}}"), FileSource(file))
                for row in file.text.split()
            ]

    write("m1\r\nm2\r\n".encode("utf-16"), "machines.csv")
    write(YAML)
    found = read(tmp_path, readers=[Inventory()])
    assert [document.name for document in found] == ["a", "web", "m1", "m2"]
    assert found[-1].source.name == "machines.csv"


def test_a_namespace_goes_only_to_objects_that_can_have_one():
    role = obj("rbac.authorization.k8s.io/v1", "ClusterRole")
    found = documents([workload(), NODE, role], namespace="shop", manifest=True)
    assert [document.obj.metadata.namespace for document in found] == ["shop", "", ""]


def test_another_namespace_is_an_error_only_in_a_manifest():
    elsewhere = pod(metadata="namespace: db")
    assert documents([elsewhere], namespace="shop")[0].namespace == "db"
    with pytest.raises(InputError, match="is db, but the namespace asked for is shop"):
        documents([elsewhere], namespace="shop", manifest=True)


def test_old_versions_keep_their_own_defaults():
    old = workload("selector: null", kind="DaemonSet") | {"apiVersion": "extensions/v1beta1"}
    daemons, budget = documents([old, obj("policy/v1beta1", "PodDisruptionBudget", "spec: {selector: {}}")])
    assert (daemons.obj.spec.selector.match_labels, daemons.obj.spec.update_strategy.type) == (
        {"app": "web"},
        "OnDelete",
    )
    assert budget.obj.spec.selector is None


def test_objects_from_python_must_be_data():
    with pytest.raises(InputError, match="cannot be written as JSON"):
        documents([pod() | {"status": object()}])
