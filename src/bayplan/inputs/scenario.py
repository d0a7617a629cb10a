"""Scenario files: a cluster, the steps taken on it, and what to expect after each."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayplan.inputs.expect import Expect, read_expect
from bayplan.inputs.fields import Field
from bayplan.inputs.files import File, NotText
from bayplan.inputs.loader import Loader
from bayplan.inputs.reader import FileReader, folder_files, has_known_suffix, ignore, read, yaml_entries
from bayplan.kube.change import Change
from bayplan.kube.document import Document, InputError
from bayplan.kube.kinds import parse_ref
from bayplan.kube.selectors import parse_selector
from bayplan.kube.spelling import quoted
from bayplan.kube.taints import parse_taint
from bayplan.kube.validation.basics import Invalid
from bayplan.kube.validation.objects import MAX_NODES, check_taints
from bayplan.kube.validation.workloads import MAX_REPLICAS

_ON_NODES = ("cordon", "uncordon", "drain", "fail", "replace")
_ACTIONS = ("apply", "delete", "scale", "restart", *_ON_NODES, "resize", "taint", "peak")
_SCENARIO_SIGN = re.compile(rb"""\bkind["']?\s*:\s*["']?Scenario\b""")


@dataclass(frozen=True)
class Step:
    change: Change
    expect: Expect = field(default_factory=Expect)
    line: int | None = None


@dataclass(frozen=True)
class Scenario:
    name: str
    cluster: list[Document]
    steps: list[Step]


def read_scenario(
    path: str | os.PathLike[str], *, readers: Sequence[FileReader] = (), warn: Callable[[str], None] = ignore
) -> Scenario:
    """Read a scenario and the files that it names, which are relative to it."""
    given = os.fspath(path)
    file = File("stdin", "stdin", stdin=True) if given == "-" else File(given, Path(given).name)
    root = _root(file)
    parts = root.members(("apiVersion", "kind", "metadata", "cluster", "steps"))
    objects = _Objects(Path(given).parent, readers, warn)
    name = parts["metadata"].members().get("name") if "metadata" in parts else None
    if "cluster" not in parts:
        raise root.error("needs a cluster: a list of paths or objects")
    steps = parts["steps"].items() if "steps" in parts else []
    return Scenario(
        name=str(name.value) if name else Path(file.name).stem,
        cluster=objects.read(parts["cluster"], manifest=False),
        steps=[_step(step, objects) for step in steps],
    )


def find_scenarios(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or a folder's Scenario files. A broken one is included, so that reading it reports the fault."""
    if not Path(path).is_dir():
        return [Path(path)]
    return [
        Path(file.path)
        for file in folder_files(Path(path), rendered=False)
        if has_known_suffix(file) and _is_scenario(file)
    ]


def _is_scenario(file: File) -> bool:
    try:
        content = file.content
    except NotText:
        return False
    if content.find(b"bayplan/") < 0:
        return bool(_SCENARIO_SIGN.search(content) and re.search(rb"(?m)^steps:", content))
    return bool(_SCENARIO_SIGN.search(content) or re.search(rb"(?m)^steps:", content))


def _root(file: File) -> Field:
    entries = list(yaml_entries(file))
    value = entries[0].value if entries else None
    if not isinstance(value, dict) or (value.get("apiVersion"), value.get("kind")) != ("bayplan/v1", "Scenario"):
        raise file.error("not a scenario: it must start with apiVersion: bayplan/v1 and kind: Scenario", 1)
    if len(entries) > 1:
        raise Field(entries[1].value, entries[1].source).error("a scenario file holds one document; put objects inline")
    return Field(value, entries[0].source)


@dataclass(frozen=True)
class _Objects:
    """Reads a list whose items are paths or inline objects."""

    folder: Path
    readers: Sequence[FileReader]
    warn: Callable[[str], None]

    def read(self, written: Field, *, manifest: bool) -> list[Document]:
        found: list[Document] = []
        for item in written.items():
            if not isinstance(item.value, str):
                found.extend(Loader(None, manifest, self.warn).from_entry(item.entry()))
                continue
            path = (self.folder / item.value).absolute() if item.value == "-" else self.folder / item.value
            try:
                found.extend(read(path, manifest=manifest, readers=self.readers, warn=self.warn))
            except InputError as error:
                if error.line is not None:
                    raise
                raise item.error(str(error)) from None
        return found


def _step(written: Field, objects: _Objects) -> Step:
    parts = written.members((*_ACTIONS, "expect"))
    actions = [name for name in parts if name != "expect"]
    if len(actions) > 1:
        raise parts[actions[1]].error(
            f"a step takes one action, and this one has {actions[0]}; start another with '- '"
        )
    if not actions and "expect" not in parts:
        raise written.error(f"needs an action: one of {', '.join(_ACTIONS)}")
    arguments = {name: _argument(name, parts[name], objects) for name in actions}
    change = Change(**arguments, source=written.source, source_field=(*written.path, *actions))
    return Step(change, read_expect(parts["expect"]) if "expect" in parts else Expect(), written.line)


def _argument(action: str, written: Field, objects: _Objects) -> Any:
    if action == "peak":
        if written.value is not True:
            raise written.error("takes no argument; write peak: true")
        return True
    if not written.items():
        raise written.error("is empty")
    if action == "apply":
        return objects.read(written, manifest=True)
    if action in _ON_NODES:
        return [item.parse(_nodes) for item in written.items()]
    if action in ("delete", "restart"):
        return [item.parse(parse_ref) for item in written.items()]
    pairs = [member for item in written.items() for member in item.members().values()]
    if action == "scale":
        return {pair.key().parse(parse_ref): pair.count(MAX_REPLICAS) for pair in pairs}
    if action == "resize":
        return {pair.key().value: pair.count(MAX_NODES) for pair in pairs}
    return [(pair.key().parse(_nodes), taint.parse(_taint)) for pair in pairs for taint in pair.items()]


def _nodes(text: str) -> str:
    """A node's name is a selector too, as far as syntax goes."""
    if not parse_selector(text).requirements:
        raise ValueError("expected a node name or a label selector")
    return text


def _taint(text: str) -> str:
    """`key=value:Effect` adds a taint; that, `key:Effect` or `key`, with a trailing `-`, removes it."""
    spec = text.removesuffix("-")
    try:
        check_taints([parse_taint(spec if ":" in spec or spec == text else f"{spec}:NoSchedule")], ())
    except Invalid as invalid:
        raise ValueError(f"{quoted(text)} is not a taint: {invalid.cause}") from None
    return text
