"""Argo CD's ApplicationSet, with the generators that need nothing but Git."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from bayplan.gitops import argo, kustomize
from bayplan.gitops.manifest import Manifest, Part
from bayplan.gitops.recipe import Gap, NotFollowed, Recipe
from bayplan.gitops.tree import Tree, join
from bayplan.gitops.unit import Context, Unit
from bayplan.kube.document import InputError
from bayplan.kube.meta import Json, value_at

KIND = "ApplicationSet.argoproj.io"
_MAX_APPLICATIONS = 5000
_TAG = re.compile(r"\{\{-?\s*([^{}]*?)\s*-?\}\}")


class ApplicationSet(Unit):
    def __init__(self, context: Context, owner: Manifest, parent: Unit | None) -> None:
        super().__init__(context, owner, parent)
        self._is_go = bool(self.spec["goTemplate"])
        self.prunes = self.spec["syncPolicy.applicationsSync"].text not in ("create-only", "create-update")

    def prepare(self, recipe: Recipe) -> None:
        recipe.only(self.spec, "generators template goTemplate goTemplateOptions syncPolicy preservedFields")
        if (policy := self.spec["syncPolicy.applicationsSync"]).text in ("create-only", "create-delete"):
            recipe.gaps.append(Gap(f"applicationsSync: {policy.text} is not followed"))
        applications: list[Manifest] = []
        for generator in self.spec["generators"].items:
            try:
                applications += [self._application(each) for each in self._parameters(recipe, generator)]
            except NotFollowed as stop:
                recipe.gaps.append(stop.gap)
                self._watch_template(recipe)
        recipe.settings.append([each.data for each in applications])
        recipe.steps.append(lambda: applications)

    def _parameters(self, recipe: Recipe, generator: Part) -> list[Json]:
        kind = next(iter(generator.mapping), "")
        if len(generator.mapping) != 1 or kind not in ("list", "git", "matrix"):
            kind = next((key for key in generator.mapping if key not in ("list", "git", "matrix")), kind)
            raise NotFollowed(Gap(f"the generator's {kind} is not followed"))
        settings = generator[kind]
        recipe.only(settings, "elements generators repoURL revision directories files values requeueAfterSeconds")
        if kind == "list":
            return [each.mapping for each in settings["elements"].items]
        if kind == "git":
            found = self._from_git(recipe, settings)
            return [each | {"values": self._filled(settings["values"].mapping, each)} for each in found]
        if len(settings["generators"].items) != 2:
            raise settings["generators"].error("a matrix takes two generators")
        first, second = settings["generators"].items
        found = []
        for outer in self._parameters(recipe, first):
            filled = Part(self._filled(second.value, outer, partly=True), second.source, second.path)
            found += [inner | outer for inner in self._parameters(recipe, filled)]
            if len(found) > _MAX_APPLICATIONS:
                raise settings.error(f"makes more than {_MAX_APPLICATIONS:,} Applications, which is the limit")
        return found

    def _from_git(self, recipe: Recipe, git: Part) -> list[Json]:
        tree = self.tree_of(recipe, git["repoURL"].text, git["revision"].text, Part(""))
        visible = [path for path in tree.folders if path and not re.search(r"(^|/)\.", path)]
        found = [self._of_path(path) for path in _selected(visible, git["directories"], _matches_by_segment)]
        for path in _selected(list(tree.modes), git["files"], _matches_file):
            for entry in self.shop.parse(path, recipe.read(tree, path)):
                content = Part(entry.value, entry.source)
                items = content.items if isinstance(content.value, list) else [content]
                found += [each.mapping | self._of_path(*posixpath.split(path)) for each in items]
        return found

    def _of_path(self, folder: str, filename: str = "") -> Json:
        names = {"basename": posixpath.basename(folder), "filename": filename}
        names |= {
            f"{key}Normalized": re.sub(r"[^a-z0-9.-]", "-", name.lower()).strip("-.") for key, name in names.items()
        }
        if self._is_go:
            return {"path": {"path": folder, "segments": folder.split("/"), **names}}
        segments = {f"path[{index}]": name for index, name in enumerate(folder.split("/"))}
        return {"path": folder, **segments, **{f"path.{key}": name for key, name in names.items()}}

    def _application(self, parameters: Json) -> Manifest:
        template = Part(self._filled(self.spec["template"].mapping, parameters))
        metadata = template["metadata"].mapping | {"namespace": self.owner.id.namespace}
        if not (self.spec["syncPolicy.preserveResourcesOnDeletion"] or template["metadata.finalizers"]):
            metadata["finalizers"] = [argo.FINALIZER]
        data = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata}
        return Manifest(data | {"spec": template["spec"].value})

    def _filled(self, value: Any, parameters: Json, *, partly: bool = False) -> Any:
        def fill(tag: re.Match[str]) -> str:
            found = self._look_up(tag[1], parameters)
            if isinstance(found, str | int | float):
                return Part(found).text
            if partly or not self._is_go:  # a plain template leaves what it does not know
                return tag[0]
            raise NotFollowed(Gap(f"{tag[0]:.60} in its template is not followed"))

        if isinstance(value, dict):
            return {_TAG.sub(fill, key): self._filled(item, parameters, partly=partly) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, parameters, partly=partly) for item in value]
        return _TAG.sub(fill, value) if isinstance(value, str) else value

    def _look_up(self, expression: str, parameters: Json) -> Any:
        if not self._is_go:
            return parameters.get(expression, value_at(parameters, tuple(expression.split("."))))
        if indexed := re.fullmatch(r'index\s+\.([\w.]+)\s+(?:([0-9]{1,9})|"([^"]*)")', expression):
            return value_at(parameters, (*indexed[1].split("."), int(indexed[2]) if indexed[2] else indexed[3]))
        return value_at(parameters, tuple(expression.split(".")[1:])) if re.fullmatch(r"\.[\w.]+", expression) else None

    def _watch_template(self, recipe: Recipe) -> None:
        """Its Applications are not known, so any file that the template could lead to counts as its own."""
        tree = self.context.tree
        for source in argo.sources_of(self.spec["template.spec"]):
            folder = _TAG.sub("*", source["path"].text)
            patterns = [folder] if folder else []
            for text in source["helm.valueFiles"].texts:
                file = _TAG.sub("*", text)
                patterns.append(file.partition("/")[2] if file.startswith(("$", "/")) else posixpath.join(folder, file))
            for pattern in patterns:
                with suppress(InputError):
                    _watch_matches(recipe, tree, join("", pattern))


def _watch_matches(recipe: Recipe, tree: Tree, pattern: str) -> None:
    for path in (*tree.folders, *tree.modes):
        if fnmatchcase(path, pattern):
            recipe.watch(tree, path)
            if path in tree.folders and kustomize.kustomization_in(tree, path):
                with_bases = Recipe(recipe.shop)
                with suppress(InputError, NotFollowed):
                    kustomize.add_build(with_bases, tree, path, {})
                recipe.files |= with_bases.files


def _selected(paths: list[str], rules: Part, matches: Callable[[str, str], bool]) -> list[str]:
    """An exclusion wins wherever it stands."""
    included: set[str] = set()
    excluded: set[str] = set()
    for rule in rules.items:
        pattern = posixpath.normpath(rule["path"].text)
        (excluded if rule["exclude"] else included).update(path for path in paths if matches(path, pattern))
    return sorted(included - excluded)


def _matches_by_segment(path: str, pattern: str) -> bool:
    names, globs = path.split("/"), pattern.split("/")
    return len(names) == len(globs) and all(map(fnmatchcase, names, globs))


def _matches_file(path: str, pattern: str) -> bool:
    """As in a Git pathspec, * crosses folders."""
    return fnmatchcase(path, pattern)
