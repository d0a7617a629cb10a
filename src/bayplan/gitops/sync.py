"""From the units that differ to one step of a plan."""

from contextlib import suppress

from bayplan.gitops.blame import Blame
from bayplan.gitops.comparison import Comparison, Pair
from bayplan.gitops.manifest import Manifest
from bayplan.gitops.recipe import Gap, Workshop, shown_url
from bayplan.gitops.revision import UNITS
from bayplan.gitops.unit import Objects, Unit
from bayplan.inputs.entry import Entry
from bayplan.inputs.loader import Loader
from bayplan.inputs.reader import ignore
from bayplan.kube.change import Change, Rendering
from bayplan.kube.coverage import NONE, SIMULATED, unknown
from bayplan.kube.diff import Action
from bayplan.kube.document import Document, InputError, Source, located
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId, object_id
from bayplan.kube.meta import Object
from bayplan.results.words import listed


class Sync:
    def __init__(self, shop: Workshop, comparison: Comparison) -> None:
        self._shop, self._comparison, self._blame = shop, comparison, Blame(shop)
        self._here = _destinations_here(shop, comparison)
        self._before = {
            key: each for unit in comparison.base.opened if self._is_here(unit) for key, each in unit.objects.items()
        }
        self._changed: dict[ObjectId, Objects] = {}  # by unit: what it applies or deletes
        self._apply: dict[ObjectId, Document] = {}
        self._previous: dict[ObjectId, Document] = {}

    def change(self) -> Change:
        pairs = sorted(self._comparison.pairs.values(), key=lambda pair: pair.unit.depth)
        deleted = self._comparison.deleted()
        rendered = [self._account(pair, deleted) for pair in pairs]
        for pair in pairs:
            if pair.new and self._is_here(pair.new) and not pair.new.paused:
                self._add_updates(pair.old if pair.old and self._is_here(pair.old) else None, pair.new)
        for key, unit in deleted.items():
            if self._is_here(unit) and key.kind not in UNITS:
                self._changed.setdefault(unit.owner.id, {})[key] = unit.objects[key]
                self._add_previous(unit.objects[key])
        self._warn_of_leftovers(deleted)
        waits: dict[ObjectId, frozenset[ObjectId]] = {}
        for pair in pairs:
            if pair.new:
                waits |= pair.new.waits(self._changed.get(pair.new.owner.id, {}), self._changed_in)
        return Change(
            apply=tuple(self._apply.values()),
            previous=tuple(self._previous.values()),
            waits={key: first for key, first in waits.items() if first},
            rendered=tuple(each for each in rendered if each),
        )

    def _is_here(self, unit: Unit) -> bool:
        return unit.destination in self._here

    def _changed_in(self, unit: Unit) -> Objects:
        """With what the releases that it holds change."""
        held = [key for key in unit.objects if key in self._changed] if unit.owner.id in self._comparison.pairs else []
        return {key: each for owner in (unit.owner.id, *held) for key, each in self._changed.get(owner, {}).items()}

    def _add_updates(self, old: Unit | None, new: Unit) -> None:
        """Only what differs is applied, and then the unit's hooks run too."""
        is_resumed = old is not None and old.paused
        before = self._before
        changed = {
            key: each
            for key, each in new.objects.items()
            if key.kind not in UNITS and (is_resumed or key not in before or before[key].data != each.data)
        }
        if not changed:
            return
        hooks = {key: each for key, each in new.objects.items() if _is_hook(each)}
        self._changed[new.owner.id] = {key: each for key, each in changed.items() if key not in hooks}
        for key, manifest in (changed | hooks).items():
            is_new = old is None or not (key in before or key in hooks)
            source = self._blame.source(new, manifest, before.get(key))
            self._apply[key] = self._document(new.as_update(manifest, is_new=is_new), source)
            if key in before:
                self._add_previous(new.as_update(before[key], is_new=is_new))
        name, existing = new.makes_namespace, self._shop.cluster.namespaces
        if name and existing and name not in existing:
            namespace = Manifest({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            self._apply.setdefault(object_id("Namespace", "", name), self._document(namespace, None))

    def _add_previous(self, manifest: Manifest) -> None:
        with suppress(InputError):  # the server refused it too, and this change may be its repair
            loader = Loader(None, True, ignore)
            self._previous[manifest.id] = next(loader.from_entry(Entry(manifest.data, manifest.source)))

    def _document(self, manifest: Manifest, source: Source | None) -> Document:
        return next(Loader(None, True, self._shop.warn).from_entry(Entry(manifest.data, source)))

    def _account(self, pair: Pair, deleted: dict[ObjectId, Unit]) -> Rendering | None:
        old, new = pair
        unit, owner = pair.unit, pair.unit.owner
        action: Action = "update" if old and new else "create" if new else "delete"
        source = self._blame.source(unit, owner, old.owner if old and new else None)
        document = Document(owner["apiVersion"].text, owner["kind"].text, Object(), owner.data, source)
        document.obj = document.decode(Object)
        if not any(each and self._is_here(each) for each in pair):
            self._shop.warn(
                f"{_title(unit)} is not planned, as it deploys to another cluster: {shown_url(unit.destination)}"
            )
            return Rendering(document, action, NONE)
        is_idle = new.paused if new else not (unit.cascades and owner.id in deleted)
        if is_idle or (owner.id in self._comparison.leftovers and not unit.is_rendered and not unit.recipe.files):
            return Rendering(document, action, NONE)
        if new and new.error and not (old and old.error):
            raise new.error if new.error.file else located(source, f"{_title(new)}: {new.error.cause}")
        if gaps := self._gaps(pair):
            return Rendering(document, action, unknown(gaps[0].reason, gaps[0].help))
        return Rendering(document, action, SIMULATED) if owner.id.kind in UNITS else None

    def _gaps(self, pair: Pair) -> list[Gap]:
        old, new = pair
        gaps = pair.gaps
        masked = self._shop.tools.secrets.masked
        if new and new.error:  # it may need something that only the cluster has
            gaps.insert(0, Gap(f"it renders neither before nor after the change: {masked(str(new.error))}"))
        elif old and old.error:
            gaps.append(Gap(f"the base does not render, so what is pruned is not known: {masked(str(old.error))}", ""))
        if old and new and old.destination != new.destination:
            gaps.append(Gap("it moves to another cluster", ""))
        return gaps

    def _warn_of_leftovers(self, deleted: dict[ObjectId, Unit]) -> None:
        """Whoever removed them may count on the room."""
        comparison = self._comparison
        kept = {key for unit in comparison.head.opened for key in unit.objects} | deleted.keys()
        for pair in comparison.pairs.values():
            if pair.old and self._is_here(pair.old) and not (pair.hides_objects or pair.unit.paused):
                left = [
                    key.ref for key in pair.old.objects if key not in kept and key.kind in (*WORKLOAD_KINDS, *UNITS)
                ]
                if left and pair.unit.is_rendered:
                    self._shop.warn(
                        f"nothing prunes {listed(left)}, so leaving Git does not take it out of the cluster"
                    )


def _title(unit: Unit) -> str:
    return f"{unit.owner['kind'].text} {unit.owner.id.name}"


def _is_hook(manifest: Manifest) -> bool:
    return bool(manifest.mark("helm.sh/hook") or manifest.mark("argocd.argoproj.io/hook"))


def _destinations_here(shop: Workshop, comparison: Comparison) -> set[str]:
    """Argo CD may run in another cluster. The marks that it leaves on workloads then tell which destination is this."""
    units = comparison.base.units.values()
    if not any(unit.destination for unit in units):
        return {""}
    return {unit.destination for unit in units if unit.owner.id.name in shop.cluster.applications} or {""}
