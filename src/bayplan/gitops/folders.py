"""Plain files, and a folder that no Application or Kustomization speaks for."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from bayplan.gitops import helm, kustomize
from bayplan.gitops.manifest import Manifest, manifests
from bayplan.gitops.recipe import Recipe
from bayplan.gitops.tree import Tree
from bayplan.gitops.unit import Unit, with_hooks_for

SUFFIXES = (".yaml", ".yml", ".json")


def add_file(recipe: Recipe, tree: Tree, path: str) -> None:
    content = recipe.read(tree, path)
    if re.search(rb"apiVersion|kind|\0", content):  # NUL is for UTF-16
        recipe.steps.append(lambda: list(manifests(recipe.shop.parse(tree.resolve(path), content))))


def contents(tree: Tree, folder: str) -> Iterator[str]:
    """The manifests below a folder. A subfolder with a kustomization or a chart stands for all that is in it."""
    for path in tree.children(folder):
        if posixpath.basename(path).startswith("."):
            continue
        if not tree.is_folder(path):
            if path.endswith(SUFFIXES) or tree.modes.get(path) == "submodule":
                yield path
        elif kustomize.kustomization_in(tree, path) or helm.is_chart(tree, path):
            yield path
        else:
            yield from contents(tree, path)


class Folder(Unit):
    """Its owner is made up, with the folder as `spec.path`. `spec.claimed` has globs for the subfolders of others."""

    def prepare(self, recipe: Recipe) -> None:
        tree, folder = self.context.tree, self.spec["path"].text
        recipe.folders.append((tree, folder))
        is_whole = kustomize.kustomization_in(tree, folder) or helm.is_chart(tree, folder)
        paths = [folder] if is_whole else filter(self._is_own, contents(tree, folder))
        for path in paths:
            if not tree.is_folder(path):
                add_file(recipe, tree, path)
            elif kustomize.kustomization_in(tree, path):
                kustomize.add_build(recipe, tree, path, {})
            else:
                name = (self.shop.repository.root / path).name
                helm.add_local(recipe, tree, path, helm.Release(name, self.spec["namespace"].text))

    def _is_own(self, path: str) -> bool:
        return not any(fnmatchcase(f"{path}/", f"{each}/*") for each in self.spec["claimed"].texts)

    def finish(self, objects: list[Manifest]) -> list[Manifest]:
        return [each.in_namespace(self.spec["namespace"].text) for each in objects]

    def spares(self, manifest: Manifest, *, deleted: bool) -> bool:
        """It is not known which tool syncs the folder, so any tool's mark counts."""
        return (
            manifest.mark("helm.sh/resource-policy") == "keep"
            or manifest.mark("kustomize.toolkit.fluxcd.io/prune") == "disabled"
            or "Prune=false" in manifest.mark("argocd.argoproj.io/sync-options")
        )

    def as_update(self, manifest: Manifest, *, is_new: bool) -> Manifest:
        return with_hooks_for(manifest, ("install" if is_new else "upgrade",))
