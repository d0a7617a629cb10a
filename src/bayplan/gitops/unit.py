"""Something that keeps a set of objects in the cluster: an Application, a Kustomization, a release or a folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

from bayplan.gitops.manifest import Manifest, Part
from bayplan.gitops.recipe import FETCH, Gap, NotFollowed, Recipe, Workshop, shown_url
from bayplan.gitops.repository import address
from bayplan.gitops.tools import MissingTool
from bayplan.gitops.tree import Tree, join
from bayplan.kube.document import InputError
from bayplan.kube.kinds import ObjectId

Objects = dict[ObjectId, Manifest]


class Context(Protocol):
    """The revision that a unit belongs to."""

    shop: Workshop
    tree: Tree
    units: dict[ObjectId, "Unit"]

    @property
    def before(self) -> "Context | None": ...

    def seen(self, wanted: ObjectId) -> Manifest | None:
        """An object among those that are rendered so far."""

    def all_seen(self, kind: str) -> list[Manifest]: ...

    def holder(self, wanted: ObjectId) -> "Unit | None":
        """The unit that has an object, which may take rendering some more."""


class Unit:
    prunes = True  # what leaves Git is deleted
    cascades = True  # its objects go when its owner does
    paused = False
    destination = ""  # empty for the cluster that the tool runs in

    def __init__(self, context: Context, owner: Manifest, parent: "Unit | None") -> None:
        self.context, self.owner, self.parent = context, owner, parent
        self.spec = owner["spec"]
        self.shop = context.shop
        self.depth: int = parent.depth + 1 if parent else 0
        self.consulted: list[Unit] = []  # those that hold its values
        self.error: InputError | None = None
        self.is_rendered = True  # false once an error or a gap has left nothing
        self._stopped_by: list[Gap] = []

    def prepare(self, recipe: Recipe) -> None:
        raise NotImplementedError

    def finish(self, objects: list[Manifest]) -> list[Manifest]:
        """What the tool does to the renderer's output."""
        return objects

    def spares(self, manifest: Manifest, *, deleted: bool) -> bool:
        """Whether an object stays though it has left Git, or though this unit is `deleted`."""
        return False

    def waits(self, changed: Objects, changed_in: Callable[["Unit"], Objects]) -> dict[ObjectId, frozenset[ObjectId]]:
        """For each of its changed objects, those that must be healthy first."""
        return {}

    def as_update(self, manifest: Manifest, *, is_new: bool) -> Manifest:
        """The object as it is sent. `is_new` is true of a new object, and of a hook in a new unit."""
        return manifest

    @property
    def is_ready(self) -> bool:
        """False while it may be worth rendering others first."""
        return True

    @property
    def may_read_anything(self) -> bool:
        """Whether, if it cannot be rendered, nothing tells which files are its own."""
        return False

    @property
    def makes_namespace(self) -> str:
        """The namespace that it creates if that is missing."""
        return ""

    @property
    def state(self) -> object:
        """Two units with equal states give the same objects."""
        return self.spec.value, self.recipe.files, self.recipe.settings, self.recipe.gaps

    @property
    def gaps(self) -> list[Gap]:
        return [*self._stopped_by, *self.recipe.gaps]

    @cached_property
    def recipe(self) -> Recipe:
        recipe = Recipe(self.shop)
        with self._attempt():
            self.prepare(recipe)
        if not self.is_rendered:
            for tree, folder in recipe.folders:
                recipe.watch(tree, folder)
        return recipe

    @cached_property
    def built(self) -> Objects:
        """The renderers' output. Of an object that comes twice, the later counts."""
        steps = self.recipe.steps
        with self._attempt():
            return {each.id: each for step in steps if self.is_rendered for each in step()}
        return {}

    @cached_property
    def objects(self) -> Objects:
        built = list(self.built.values())
        with self._attempt():
            return {each.id: each for each in self.finish(built)} if self.is_rendered else {}
        return {}

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """A fault counts only if the change touches this unit, which is not known yet."""
        self.shop.tools.check_time()
        try:
            yield
        except NotFollowed as stop:
            self.is_rendered = False
            self._stopped_by.append(stop.gap)
        except MissingTool:
            raise
        except InputError as error:
            self.is_rendered, self.error = False, error

    def tree_of(self, recipe: Recipe, url: str, revision: str, path: Part) -> Tree:
        """The files of a Git source. If no address of this repository is known, having the path decides."""
        repository, tree = self.shop.repository, self.context.tree
        folder = folder_of(path)
        revision = revision.removeprefix("refs/heads/")
        is_here = any(each.has(folder) for each in (repository.base, repository.working))
        is_ours = address(url) in repository.addresses if url and repository.addresses else is_here or not url
        if is_ours and revision in repository.branches:
            return tree
        if is_ours and (pinned := repository.pinned(revision)):
            return pinned
        if is_here and folder and not is_ours:  # it may be this repository under another name
            recipe.watch(tree, folder)
        if self.shop.tools.fetch and (fetched := repository.fetched(url, revision or "HEAD")):
            return fetched
        gap = Gap(f"{revision} is not in this clone" if is_ours else f"{shown_url(url)} is another repository")
        if is_here and not is_ours:
            raise NotFollowed(gap._replace(help="If it is this one, add it with git remote add. If not, pass --fetch."))
        raise NotFollowed(gap if self.shop.tools.fetch else gap._replace(help=FETCH))


def folder_of(path: Part) -> str:
    """A path from a source's root."""
    written = path.text
    try:
        return join("", written.lstrip("/"))
    except InputError as error:
        raise path.error(error.cause) from None


def enter(recipe: Recipe, tree: Tree, path: Part) -> str:
    """The folder that a unit renders."""
    folder = tree.resolve(folder_of(path))
    recipe.folders.append((tree, folder))
    if tree.modes.get(folder) == "submodule":
        recipe.read(tree, folder)
    if folder not in tree.folders:
        advice = "Nothing is synced or pruned until the path is right."
        raise NotFollowed(Gap(f"the repository has no folder {path.text}", advice))
    return folder


def with_hooks_for(manifest: Manifest, verbs: tuple[str, ...]) -> Manifest:
    """One step may install one release and upgrade another, so a Helm hook that is due is made due for both."""
    events = manifest.mark("helm.sh/hook").replace(",", " ").split()
    moments = [moment for moment in ("pre", "post") if any(f"{moment}-{verb}" in events for verb in verbs)]
    due = ",".join(f"{moment}-install,{moment}-upgrade" for moment in moments)
    return manifest.annotated("helm.sh/hook", due or "none") if events else manifest
