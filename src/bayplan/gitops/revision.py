"""The units of one revision, found from the folder down. A unit is rendered only when something asks for it."""

import re
from contextlib import suppress

from bayplan.gitops import application_set, argo, flux, folders
from bayplan.gitops.manifest import Manifest, manifests
from bayplan.gitops.recipe import Workshop
from bayplan.gitops.repository import address
from bayplan.gitops.tree import Tree
from bayplan.gitops.unit import Unit, folder_of
from bayplan.kube.document import InputError
from bayplan.kube.kinds import ObjectId

UNITS: dict[str, type[Unit]] = {
    argo.KIND: argo.Application,
    application_set.KIND: application_set.ApplicationSet,
    flux.KUSTOMIZATION: flux.Kustomization,
    flux.HELM_RELEASE: flux.HelmRelease,
}
MAX_DEPTH, MAX_UNITS = 20, 10_000
# The signs, in a unit's files, that it holds units that may lead to any other file.
_LEADS_ON = re.compile(
    r"""kind["']?: *["']?Application|kustomize\.toolkit\.fluxcd\.io/v\d|\nkind: *(GitRepository|ArtifactGenerator)"""
)


def _may_lead_on(unit: Unit) -> bool:
    is_generator = isinstance(unit, application_set.ApplicationSet)
    return unit.parent is None or is_generator or _LEADS_ON.search(unit.recipe.text) is not None


def _paths_of(owner: Manifest) -> list[str]:
    """The folders that it syncs, as globs."""
    with suppress(InputError):
        spec = owner["spec.template.spec"] or owner["spec"]
        paths = [each["path"] for each in (spec, *argo.sources_of(spec))]
        for generator in owner["spec.generators"].items:
            paths += [each["path"] for each in generator["git.directories"].items]
        return [re.sub(r"\{\{.*?\}\}", "*", folder_of(path)) for path in paths if owner.id.kind in UNITS]
    return []


class Revision:
    def __init__(self, shop: Workshop, tree: Tree, before: "Revision | None" = None) -> None:
        self.shop, self.tree, self.before = shop, tree, before
        self.units: dict[ObjectId, Unit] = {}
        self.opened: set[Unit] = set()
        self._holders: dict[ObjectId, Unit] = {}
        self._unseen: list[Unit] = []
        self._sources: dict[ObjectId, Manifest] = {}  # those beside the root, before anything is rendered

    def start(self, namespace: str) -> None:
        """The root is the Application or Kustomization that syncs the folder, if that is in the folder itself."""
        folder = self.shop.repository.folder
        written = self._written(folder)
        self._sources = {each.id: each for each in written if each.id.kind.endswith(flux.SOURCES)}
        for manifest in written:
            if self._adopt(manifest):
                self.add(manifest, None)
                return
        paths = {path for manifest in written for path in _paths_of(manifest)}
        claimed = sorted(path for path in paths if path.startswith(f"{folder}/".lstrip("/")) and path.strip("*"))
        made_up = {"apiVersion": "bayplan/v1", "kind": "Folder", "metadata": {"name": folder or "."}}
        owner = Manifest(made_up | {"spec": {"path": folder, "namespace": namespace, "claimed": claimed}})
        self.units[owner.id] = root = folders.Folder(self, owner, None)
        self._unseen.append(root)

    def _written(self, folder: str) -> list[Manifest]:
        found: list[Manifest] = []
        for path, mode in sorted(self.tree.modes.items()):
            is_candidate = mode == "file" and path.endswith(folders.SUFFIXES)
            if is_candidate and path.startswith(f"{folder}/".lstrip("/")):
                content = self.tree.load(path)
                if _LEADS_ON.search(content.decode(errors="replace")):
                    with suppress(InputError):  # a template; any other fault shows when the folder is rendered
                        found += [each for each in manifests(self.shop.parse(path, content)) if each.id.kind]
        return found

    def _adopt(self, manifest: Manifest) -> bool:
        """If it syncs the folder, it also tells by which address and branch the cluster knows this repository."""
        repository, spec = self.shop.repository, manifest["spec"]
        if manifest.id.kind == argo.KIND:
            origins = [
                (each["path"], each["repoURL"].text, each["targetRevision"].text) for each in argo.sources_of(spec)
            ]
        elif manifest.id.kind == flux.KUSTOMIZATION:
            source = self.seen(flux.Kustomization(self, manifest, None).refers_to(spec["sourceRef"]))
            origins = [
                (spec["path"], source["spec.url"].text, flux.revision_of(source)) if source else (spec["path"], "", "")
            ]
        else:
            return False
        for path, url, branch in origins:
            with suppress(InputError):
                is_known = bool(repository.folder) or not repository.addresses or address(url) in repository.addresses
                if path and folder_of(path) == repository.folder and is_known:
                    repository.addresses.update([address(url)] if url else [])
                    repository.branches.add(branch.removeprefix("refs/heads/"))
                    return True
        return False

    def add(self, owner: Manifest, parent: Unit | None) -> None:
        known = self.units.get(owner.id)
        # The root comes up again among its own objects, perhaps patched.
        if known and (known.parent or known.owner["spec"].value == owner["spec"].value):
            return
        unit = self.units[owner.id] = UNITS[owner.id.kind](self, owner, parent)
        if unit.depth > MAX_DEPTH or len(self.units) > MAX_UNITS:
            limit = f"{MAX_UNITS:,} applications, nested {MAX_DEPTH} deep"
            raise InputError(f"{owner.id.ref} is past the limit of {limit}")
        if parent and parent.destination and not unit.destination:
            unit.destination = parent.destination
        self._unseen.append(unit)

    def explore(self) -> None:
        """Open every unit that may hold Applications or Kustomizations."""
        while self._unseen:
            ready = [unit for unit in self._unseen if unit.is_ready] or self._unseen[:1]
            self._unseen = [unit for unit in self._unseen if unit not in ready]
            for unit in ready:
                if _may_lead_on(unit):
                    self.open(unit)

    def blind_spots(self) -> list[Unit]:
        """Units that could not be rendered, and that may lead to any file."""
        stopped = [unit for unit in self.units.values() if not unit.is_rendered]
        return [unit for unit in stopped if _may_lead_on(unit) or unit.may_read_anything]

    def open(self, unit: Unit) -> None:
        if unit in self.opened:
            return
        self.opened.add(unit)
        if unit.paused and self.before:
            return
        self._holders |= dict.fromkeys(unit.built, unit)
        self._holders |= dict.fromkeys(unit.objects, unit)
        for manifest in unit.objects.values():
            if manifest.id.kind in UNITS:
                self.add(manifest, unit)

    def seen(self, wanted: ObjectId) -> Manifest | None:
        holder = self._holders.get(wanted)
        return holder.built.get(wanted) if holder else self._sources.get(wanted)

    def all_seen(self, kind: str) -> list[Manifest]:
        return [manifest for key in self._holders if key.kind == kind and (manifest := self.seen(key))]

    def holder(self, wanted: ObjectId) -> Unit | None:
        kind = wanted.kind.partition(".")[0]
        defines = re.compile(
            rf"""(?im)^kind: *["']?{re.escape(kind)}\b|"kind": *"{re.escape(kind)}"|{re.escape(kind)}Generator"""
        )
        for unit in list(self.units.values()):
            if wanted in self._holders:
                break
            text = "" if isinstance(unit, flux.HelmRelease) else unit.recipe.text
            if wanted.name in text and defines.search(text):
                self._holders = dict.fromkeys(unit.built, unit) | self._holders
        return self._holders.get(wanted)
