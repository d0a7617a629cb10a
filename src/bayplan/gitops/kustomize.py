"""Building a kustomization in a copy that holds only what it refers to.

kustomize follows any path or URL that it is given, so each is checked here first, and it gets the kustomizations as
they were read here.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from bayplan.gitops.manifest import Manifest, Part, manifests
from bayplan.gitops.recipe import FETCH, Gap, NotFollowed, Recipe, shown_url
from bayplan.gitops.tools import ToolFailed
from bayplan.gitops.tree import Tree, join
from bayplan.kube.document import InputError
from bayplan.kube.meta import Json

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MAX_DEPTH = 30
_REMOTE = re.compile(r"(?i)[\w+.-]+:|[\w.-]+@|github\.com[/:]")
# In lower case, since kustomize takes its keys in any.
_BASES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_CHARTS = ("helmcharts", "helmchartinflationgenerator")
_GENERATORS = ("configmapgenerator", "secretgenerator")
_FILES = ("path", "paths", "files", "envs", "env", "crds", "configurations", "patchesstrategicmerge", "targetfilepath")
_HOLD_FILES = ("patches", "patchesjson6902", "replacements", "openapi", *_GENERATORS)


def kustomization_in(tree: Tree, folder: str) -> str | None:
    return next((path for name in NAMES if tree.has(path := posixpath.join(folder, name))), None)


def add_build(recipe: Recipe, tree: Tree, folder: str, edits: Json, resources: list[str] | None = None) -> None:
    """`edits` go into the kustomization, as Argo CD's and Flux's do. With `resources`, the folder has none."""
    folder = tree.resolve(folder)
    build = _Build(recipe, tree)
    if resources is None:
        written = build.read_kustomization(folder)
    else:
        written = Part({"resources": [f"./{posixpath.relpath(path, folder or '.')}" for path in resources]})
    build.stage(folder, Part(_edited(written, edits), written.source), [])
    recipe.steps.append(lambda: build.run(folder))


def _edited(written: Part, edits: Json) -> Json:
    result = dict(written.mapping)
    for key, value in edits.items():
        if key in ("images", "replicas"):
            named = {each["name"].text: each.value for each in (*written[key].items, *Part(value).items)}
            result[key] = list(named.values())
        elif isinstance(value, list):
            result[key] = [*(each.value for each in written[key].items), *value]
        else:
            result[key] = written[key].mapping | value if isinstance(value, dict) else value
    return result


class _Build:
    def __init__(self, recipe: Recipe, tree: Tree) -> None:
        self._recipe, self._tree, self._shop = recipe, tree, recipe.shop
        self._staged: dict[str, bytes] = {}
        self._left_out: list[Gap] = []
        self._secret_files: list[bytes] = []

    def read_kustomization(self, folder: str) -> Part:
        path = kustomization_in(self._tree, folder)
        if path is None:
            raise InputError(f"{folder} has no kustomization.yaml")
        return self._shop.mapping(path, self._recipe.read(self._tree, path))

    def stage(self, folder: str, written: Part, above: list[Any]) -> None:
        """`above` has what the kustomizations that lead here do to this one's objects."""
        if len(above) > _MAX_DEPTH:
            raise written.error(f"bases are nested more than {_MAX_DEPTH} deep; do they lead in a circle?")
        fields = {key: Part(value, written.source, (key,)) for key, value in written.mapping.items()}
        safe = {key: part.value for key, part in fields.items() if key.casefold() not in (*_BASES, *_CHARTS)}
        effects: list[Any] = [{key: value for key, value in safe.items() if key.casefold() not in _GENERATORS}]
        effects += self._stage_files(folder, Part(safe, written.source))
        for key, part in fields.items():
            if key.casefold() in _PLUGINS:
                safe[key] = [each for item in part.items for each in self._plugins(folder, item)]
                effects.append(safe[key])
        # Components come first, because they act on the resources.
        for key, part in sorted(fields.items(), key=lambda field: field[0].casefold() != "components"):
            if key.casefold() in _BASES:
                known = set(self._staged)
                safe[key] = [each for item in part.items for each in self._base(folder, item, [*above, effects])]
                if key.casefold() == "components":
                    effects += [content for path, content in self._staged.items() if path not in known]
            elif key.casefold() in _CHARTS and part:
                self._watch_near(folder, written)
                self._leave_out(Gap(f"{key} in a kustomization is not followed"))
        self._staged[posixpath.join(folder, NAMES[0])] = json.dumps(safe, ensure_ascii=False).encode()

    def run(self, folder: str) -> list[Manifest]:
        arguments = ["build", "--load-restrictor=LoadRestrictionsNone", f"./{folder}"]
        self._note_secrets()
        try:
            return self._shop.render("kustomize", arguments, self._staged)
        except ToolFailed:
            if self._left_out:  # most likely, a patch is for an object that was left out
                raise NotFollowed(self._left_out[0]._replace(state=None)) from None
            raise

    def _leave_out(self, gap: Gap) -> None:
        self._left_out.append(gap)
        self._recipe.gaps.append(gap)

    def _watch_near(self, folder: str, settings: Part) -> None:
        """What is not run may read anything in its folder, and any path that its settings climb to."""
        self._recipe.watch(self._tree, folder)
        for path in re.findall(r"\.\./[^\s'\"]*", str(settings.value)):
            with suppress(InputError):
                self._recipe.watch(self._tree, self._tree.resolve(join(folder, path)))

    def _base(self, folder: str, item: Part, above: list[Any]) -> list[str]:
        """What to write in its place. A leading ./ keeps kustomize from taking a path for a URL."""
        if _REMOTE.match(item.text):
            url = item.text.removeprefix("git::")
            can_fetch = re.match(r"https?://\w|github\.com/", url) and "=-" not in unquote(url)
            if can_fetch and self._shop.tools.fetch:
                return [url]
            gap = Gap(f"the base {shown_url(url)} is remote", state=(url, above))
            self._leave_out(gap._replace(help=FETCH) if can_fetch else gap)
            return []
        path = self._locate(folder, item, item.text)
        if self._tree.is_folder(path):
            path = self._tree.resolve(path)
            self.stage(path, self.read_kustomization(path), above)
        elif self._tree.modes[real := self._tree.resolve(path)] == "submodule":
            self._recipe.watch(self._tree, real)
            self._leave_out(Gap(f"{real} is a submodule, which is not read", state=(self._tree.load(real), above)))
            return []
        else:
            self._stage_file(path)
        return [f"./{posixpath.relpath(path or '.', folder or '.')}"]

    def _plugins(self, folder: str, item: Part) -> Iterator[str]:
        """kustomize's own are handed back inline, and any other is left out."""
        if "\n" in item.text:
            path, content = posixpath.join(folder, NAMES[0]), item.text.encode()
        elif _REMOTE.match(item.text) or self._tree.is_folder(path := self._locate(folder, item, item.text)):
            if not _REMOTE.match(item.text):
                self._recipe.watch(self._tree, self._tree.resolve(path))
            self._leave_out(Gap(f"{item.path[0]} that are not in a local file are not followed"))
            return
        else:
            content = self._recipe.read(self._tree, path)
        for plugin in manifests(self._shop.parse(path, content)):
            kind = plugin["kind"].text
            if plugin["apiVersion"].text != "builtin" or "Helm" in kind or "config.k" in str(plugin["metadata"].value):
                self._watch_near(folder, Part(plugin.data))
                self._leave_out(Gap(f"the kustomize plugin {kind} is never run"))
            else:
                self._stage_files(folder, Part(plugin.data, plugin.source), secret=kind == "SecretGenerator")
                yield json.dumps(plugin.data, ensure_ascii=False, indent=1)

    def _stage_files(self, folder: str, settings: Part, *, secret: bool = False) -> list[bytes]:
        """Copy every file that these settings name. Returns those that alter other objects."""
        patches = []
        for key, value in settings.mapping.items():
            part, name = Part(value, settings.source, (*settings.path, key)), key.casefold()
            items = part.items if isinstance(value, list) else [part]
            for item in items:
                if name in _HOLD_FILES and isinstance(item.value, dict):
                    found = self._stage_files(folder, item, secret=name == "secretgenerator")
                    patches += [] if name in _GENERATORS else found
                elif name in (*_FILES, "patches") and item and not _is_inline(name, item.text):
                    path = item.text.split("=", 1)[-1] if name == "files" else item.text
                    if _REMOTE.match(path):
                        raise NotFollowed(Gap(f"the file {shown_url(path)} is remote"))
                    patches.append(self._stage_file(self._locate(folder, item, path)))
                elif name == "literals" and secret:
                    self._shop.tools.secrets.add(item.value)
        self._secret_files += patches if secret else []
        return patches

    def _stage_file(self, path: str) -> bytes:
        content = self._recipe.read(self._tree, path)
        if posixpath.basename(path).casefold() in map(
            str.casefold, NAMES
        ):  # as a plain file, it would reach kustomize unchecked
            raise NotFollowed(Gap(f"{path} is used as a plain file, which is not followed"))
        self._staged[path] = content
        return content

    def _locate(self, folder: str, item: Part, written: str) -> str:
        try:
            path = join(folder, written)
            is_there = self._tree.has(path)
        except InputError as error:
            raise item.error(error.cause) from None
        if not is_there:
            raise item.error(f"{written} is not in the repository, or Git ignores it")
        return path

    def _note_secrets(self) -> None:
        secrets = self._shop.tools.secrets
        secrets.add([content.decode(errors="replace") for content in self._secret_files])
        for content in self._staged.values():
            for text in re.split(r"(?m)^---", content.decode(errors="replace")):
                if re.search(r"kind\W+Secret\b", text) and (data := re.search(r"(?s)\b(stringD|d)ata\W.*", text)):
                    body = re.split(r"\n(?:kind|metadata|type):", data[0])[0]
                    secrets.add(re.findall(r"""[^\s"',{}]++(?<!:)""", body))


def _is_inline(key: str, text: str) -> bool:
    """A strategic merge patch may stand in place of its path. It must not also be a path that leads anywhere."""
    is_patch = key in ("patchesstrategicmerge", "paths", "patches") and "kind" in text and ": " in text
    return is_patch and "/../" not in text and not re.match(r"(?i)/|\.\./|https?:", text)
