"""Which units a change touches, and which objects it deletes. As few as possible are rendered to find out."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from bayplan.gitops import flux, folders, helm
from bayplan.gitops.recipe import Gap, Workshop
from bayplan.gitops.revision import UNITS, Revision
from bayplan.gitops.unit import Objects, Unit
from bayplan.kube.kinds import ObjectId

# A release with either may depend on something whose name is not in its files.
_INDIRECT = re.compile(r"valuesFiles|(name|chart): *\S*\$\{")


class Pair(NamedTuple):
    """A unit at the base and in the working tree."""

    old: Unit | None
    new: Unit | None

    @property
    def unit(self) -> Unit:
        unit = self.new or self.old
        assert unit
        return unit

    @property
    def gaps(self) -> list[Gap]:
        """Those that the change may reach."""
        old, new = (unit.gaps if unit else [] for unit in self)
        return [gap for gap in (*new, *old) if gap.state is None or gap not in old or gap not in new]

    @property
    def hides_objects(self) -> bool:
        return self.new is not None and any(gap in self.new.gaps for gap in self.gaps)


class Comparison:
    def __init__(self, shop: Workshop, namespace: str) -> None:
        self._shop = shop
        self.base = Revision(shop, shop.repository.base)
        self.head = Revision(shop, shop.repository.working, self.base)
        self.pairs: dict[ObjectId, Pair] = {}  # only those that differ
        self.leftovers: set[ObjectId] = set()  # units that have left Git, and stay in the cluster
        self.base.start(namespace)
        self.head.start(namespace)
        while self._open_changed() or self._open_affected() or self._keep_leftovers():
            pass
        blind = self.head.blind_spots()
        if blind and self.unread_edits():
            self.pairs |= {unit.owner.id: Pair(self.base.units.get(unit.owner.id), unit) for unit in blind}

    @property
    def is_empty(self) -> bool:
        return not any(unit.objects or unit.gaps or unit.error for unit in self.base.opened | self.head.opened)

    def _open_changed(self) -> bool:
        """Returns whether it rendered anything new, as do the next two."""
        revisions = (self.base, self.head)
        opened = [len(each.opened) for each in revisions]
        for revision in revisions:
            revision.explore()
        self.pairs = {}
        for key in self.head.units | self.base.units:
            old, new = self.base.units.get(key), self.head.units.get(key)
            if old is None or new is None or old.state != new.state or old.paused != new.paused:
                self.pairs[key] = Pair(old, new)
        for pair in self.pairs.values():
            for revision, unit in zip(revisions, pair, strict=True):
                if unit:
                    revision.open(unit)
        return opened != [len(each.opened) for each in revisions]

    def _open_affected(self) -> bool:
        """An untouched unit may hold a HelmRelease whose chart, source or values have changed."""
        closed = [unit for unit in self.head.units.values() if unit not in self.head.opened]
        holding = [unit for unit in closed if "HelmRelease" in unit.recipe.text]
        if not holding:
            return False
        names = {key.name for pair in self.pairs.values() for key in _differing(pair) if _feeds_releases(key)}
        names |= self._changed_charts
        affected = []
        for unit in holding:
            text = f"{unit.recipe.text}{unit.spec.value}"
            if _INDIRECT.search(text) or any(name in text for name in names):
                affected.append(unit)
                self.base.open(self.base.units[unit.owner.id])
                self.head.open(unit)
        return bool(affected)

    @cached_property
    def _changed_charts(self) -> set[str]:
        """The names of their folders."""
        shop, old, new = self._shop, self.base.tree, self.head.tree
        charts = {posixpath.dirname(path) for path in (*old.modes, *new.modes) if path.endswith("Chart.yaml")}
        changed = [each for each in charts if helm.files_of(shop, old, each) != helm.files_of(shop, new, each)]
        return {posixpath.basename(folder) for folder in changed}

    def unread_edits(self) -> list[str]:
        """Edited files that could be manifests or values, and that no unit reads."""
        old, new = self.base.tree, self.head.tree
        units = (*self.base.units.values(), *self.head.units.values())
        unread = {*old.modes, *new.modes} - {path for unit in units for _, path in unit.recipe.files}
        paths = sorted(path for path in unread if path.endswith((*folders.SUFFIXES, ".tpl", ".env")))
        in_both = old.modes.keys() & new.modes.keys()
        return [path for path in paths if path not in in_both or old.load(path) != new.load(path)]

    def _keep_leftovers(self) -> bool:
        """An Application that nothing prunes goes on syncing."""
        deleted = self.deleted()
        for key, (old, new) in self.pairs.items():
            if new is None and old and old.parent and key not in deleted and key.kind in UNITS:
                above = old.parent.owner.id
                if above in self.head.units or above in deleted or not old.parent.parent:
                    self.leftovers.add(key)
                    self.head.add(old.owner, self.head.units.get(above, old.parent))
        return any(self.pairs[key].new is None for key in self.leftovers & self.pairs.keys())

    def deleted(self) -> dict[ObjectId, Unit]:
        """Every object that goes, with the unit that had it. One that only moves to another unit stays."""
        kept = {key for unit in self.head.opened for key in unit.objects}
        found: dict[ObjectId, Unit] = {}
        for pair in sorted(self.pairs.values(), key=lambda pair: pair.old.depth if pair.old else 0):
            if pair.old:
                found |= {key: pair.old for key in self._dropped(pair, pair.old, found) if key not in kept}
        return found

    def _dropped(self, pair: Pair, old: Unit, deleted: dict[ObjectId, Unit]) -> Iterator[ObjectId]:
        new = pair.new
        if new is None and old.parent is None:  # the folder has another root now
            new = next(iter(self.head.units.values()))
        if new is None:
            goes = old.cascades and old.owner.id in deleted
        else:  # behind a gap, the object may be there still
            goes = new.prunes and new.is_rendered and not new.paused and not pair.hides_objects
        for key, manifest in old.objects.items():
            if goes and not (new or old).spares(manifest, deleted=new is None):
                yield key


def _differing(pair: Pair) -> Objects:
    old, new = (unit.objects if unit else {} for unit in pair)
    return {
        key: each for key, each in (old | new).items() if key not in old or key not in new or old[key].data != each.data
    }


def _feeds_releases(key: ObjectId) -> bool:
    return key.kind in ("ConfigMap", "Secret") or key.kind.endswith(flux.SOURCES)
