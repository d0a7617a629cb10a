"""A PATH argument to Documents: which files to read, and in which format."""

import gc
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Protocol

import msgspec

from bayplan.inputs.entry import Entry
from bayplan.inputs.files import IN_MEMORY, MIB, File, NotText, looks_like_json
from bayplan.inputs.json_file import JsonSyntaxError, json_values
from bayplan.inputs.loader import Loader, NotAnObject
from bayplan.inputs.versions import is_read
from bayplan.inputs.yaml_faults import KubectlOutput
from bayplan.kube.document import Document, InputError, decode_json, located
from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import Json

_SCENARIO = ("bayplan/v1", "Scenario")

_RELEASE_EVERY = 8192  # objects
_EDITABLE = MIB // 4  # a dump this small may have been edited by hand, and costs little to check for slips
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MANIFEST_SIGN = re.compile(rb"""\b(?:apiVersion["']?\s*:|kind["']?\s*:\s*["']?[A-Z])""")
# Support bundles name the kind only in the path: pods/default.json, storage-classes.json, pvcs/minio.json.
_KIND_BY_PATH = {
    alias: kind.name
    for kind in KINDS.values()
    for alias in (kind.plural, kind.name.lower(), f"{kind.short}s")
    if len(alias) > 2
}


class FileReader(Protocol):
    """Decodes a platform's own files, which are not Kubernetes objects."""

    def read(self, file: File, loader: Loader) -> Sequence[Document] | None:
        """None for a file of another sort. Every file is offered, so look at its name or first bytes first."""


def ignore(warning: str) -> None:
    """The default for `warn`."""


def read(
    path: str | os.PathLike[str],
    *,
    namespace: str | None = None,
    manifest: bool = False,
    readers: Sequence[FileReader] = (),
    warn: Callable[[str], None] = ignore,
) -> list[Document]:
    """The objects in a file, a folder or `-`. All are validated, but for cluster input that a server wrote."""
    loader, given = Loader(namespace, manifest, warn), os.fspath(path)
    with _collector_paused():
        if given == "-":
            return _read_named(File("stdin", "stdin", stdin=True), loader, readers)
        if not os.path.isdir(given):  # noqa: PTH112 (unlike Path, it takes "" for no folder and never raises)
            _refuse_unrendered(Path(given).parent, [Path(given).name])
            return _read_named(File(given, Path(given).name), loader, readers)
        found = [doc for file in folder_files(Path(given)) for doc in _read_found(file, loader, readers)]
    if not found:
        raise InputError("this folder holds no Kubernetes objects in .yaml, .yml or .json files", given)
    return found


def documents(
    objects: Iterable[Json],
    *,
    namespace: str | None = None,
    manifest: bool = False,
    warn: Callable[[str], None] = ignore,
) -> list[Document]:
    """The same as `read`, for objects that are already in memory."""
    loader, found = Loader(namespace, manifest, warn), list[Document]()
    for value in objects:
        try:  # through JSON, so that it is plain data that the caller cannot change later
            data = decode_json(msgspec.Raw(msgspec.json.encode(value)))
        except (TypeError, ValueError, RecursionError, msgspec.EncodeError) as error:
            raise InputError(f"an object cannot be written as JSON: {error}") from None
        found.extend(loader.from_entry(Entry(data, None)))
    return found


def folder_files(folder: Path, *, rendered: bool = True) -> Iterator[File]:
    """Every file in order of name, hidden ones aside. A folder that links make reachable twice is read once."""

    def fail(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    paths, seen = list[Path](), {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if rendered:
            _refuse_unrendered(Path(parent), names)
        for name in sorted(folders):
            target = Path(parent, name).resolve()
            if name.startswith(".") or target in seen:
                folders.remove(name)
            else:
                seen.add(target)
        folders.sort()
        paths.extend(Path(parent, name) for name in names if not name.startswith("."))
    return (File(str(path), path.relative_to(folder).as_posix()) for path in sorted(paths) if path.is_file())


def has_known_suffix(file: File) -> bool:
    return file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def _refuse_unrendered(folder: Path, names: list[str]) -> None:
    """The files of a chart or a kustomization are not what would be applied."""
    if "Chart.yaml" in names:
        what, command = "a Helm chart", "helm template"
    elif any(name in names for name in _KUSTOMIZATIONS):
        what, command = "a kustomization", "kubectl kustomize"
    else:
        return
    pipe = f"{command} {shlex.quote(str(folder))} | bayplan plan -f -"
    raise InputError(f"this is {what}; render it first, as in: {pipe}", str(folder))


def _read_named(file: File, loader: Loader, readers: Sequence[FileReader]) -> list[Document]:
    """A file that the user named must be usable, all of it."""
    found = _read_foreign(file, loader, readers)
    if found is None:
        found = list(_read_objects(file, loader))
        # An empty list is an answer. An empty file is what a failed command leaves, and must not pass for "no change".
        if not found and not re.search(rb"\bitems\b|\A\s*\[\s*\]", file.content):
            raise file.error("holds no objects; did the command that wrote it fail?")
    for document in found:
        if (document.api_version, document.kind) == _SCENARIO:
            raise located(document.source, "this is a Scenario; give it to bayplan test, or to --scenario")
    return found


def _read_found(file: File, loader: Loader, readers: Sequence[FileReader]) -> list[Document]:
    """A file in a folder is skipped if it is unrelated, but a broken manifest is an error."""
    try:
        foreign = _read_foreign(file, loader, readers)
        if foreign is not None or not has_known_suffix(file):
            return foreign or []
        content = file.content
    except NotText as error:
        if has_known_suffix(file) and file.name.endswith(".gz"):
            raise
        if has_known_suffix(file) or ".csv" in file.name:
            loader.warn(f"{error} (skipped)")
        return []
    found: list[Document] = []
    try:
        for document in _read_objects(file, loader):
            found.append(document)
    except NotAnObject:
        if found or (re.search(rb"(?m)^apiVersion: *[a-z]", content) and re.search(rb"(?m)^kind: *[A-Z]", content)):
            raise
    except InputError as error:
        if found or isinstance(error, KubectlOutput) or _MANIFEST_SIGN.search(content):
            raise
        loader.warn(f"{error} (skipped, as it does not look like a manifest)")
    return [
        document for document in found if (document.api_version, document.kind) != _SCENARIO and _is_object(document)
    ]


def _is_object(document: Document) -> bool:
    """A kubeconfig, or the settings of skaffold or kind, have an apiVersion and a kind but no name."""
    return bool(document.name or document.obj.metadata.generate_name) or is_read(document.api_version, document.kind)


def _read_foreign(file: File, loader: Loader, readers: Sequence[FileReader]) -> list[Document] | None:
    for reader in readers:
        if (found := reader.read(file, loader)) is not None:
            return list(found)
    return None


def _read_objects(file: File, loader: Loader) -> Iterator[Document]:
    implied = "" if loader.manifest else _kind_by_path(file)
    loader = replace(loader, edited=len(file.content) <= _EDITABLE)
    if not looks_like_json(file.content):
        for entry in yaml_entries(file, loader.warn):
            yield from loader.from_entry(entry, kind=implied)
        return
    try:
        values = json_values(file)
    except JsonSyntaxError as error:
        for entry in _as_flow_yaml(file, error):
            yield from loader.from_entry(entry, kind=implied)
    else:
        for count, value in enumerate(values):
            if count % _RELEASE_EVERY == 0:
                file.release()
            yield from loader.from_raw(value, implied)


def _as_flow_yaml(file: File, json_error: JsonSyntaxError) -> Iterator[Entry]:
    """Like kubectl, take what is nearly JSON as YAML: comments, trailing commas, `---` between objects."""
    if len(file.content) > IN_MEMORY:
        raise json_error
    try:
        yield from yaml_entries(file)
    except InputError as error:
        raise (error if (error.line or 0) > (json_error.line or 0) + 1 else json_error) from None


def yaml_entries(file: File, warn: Callable[[str], None] = ignore) -> Iterator[Entry]:
    from bayplan.inputs import yaml_file  # PyYAML is slow to import, and JSON does not need it

    return yaml_file.yaml_entries(file, warn)


def _kind_by_path(file: File) -> str:
    path = PurePath(file.path)
    names = (name.lower().replace("-", "") for name in (path.parent.name, path.name.partition(".")[0]))
    return next((_KIND_BY_PATH[name] for name in names if name in _KIND_BY_PATH), "")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, so looking for garbage meanwhile only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if not gc.get_freeze_count():  # count what was read as old, or the next collection would walk all of it
                gc.freeze()
                gc.unfreeze()
            gc.enable()
