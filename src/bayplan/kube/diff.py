"""What a step does to one object, field by field."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from bayplan.kube.canonical import canonical
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.merge import LAST_APPLIED, OUTLINE
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.kube.traits import traits_of

Action = Literal["create", "update", "delete"]

_BOOKKEEPING = (LAST_APPLIED, OUTLINE)
# No server fills these in, so a manifest that lacks one has dropped it.
_NEVER_DEFAULTED = {"resources", "affinity", "nodeSelector", "tolerations", "taints", "limits", "data", "hard", "env"}


@dataclass(frozen=True)
class Diff:
    """Without either document, it stands for a verb such as `scale`, which is simulated whole."""

    id: ObjectId
    action: Action
    before: Document | None = None
    after: Document | None = None
    # The server wrote `before`, and its manifest is not known. What `after` lacks is then most likely a default.
    has_defaults: bool = False
    last: Json | None = None  # the manifest that `before` was made from, or its outline

    @property
    def document(self) -> Document | None:
        return self.after or self.before

    @cached_property
    def fields(self) -> list[FieldPath]:
        """The innermost fields that differ. Of an object that comes or goes, that is all of them."""
        old, new = _comparable(self.before), _comparable(self.after)
        return [field for field in _differences(old, new, ()) if not self._is_default(field, new)]

    def _is_default(self, field: FieldPath, new: Json) -> bool:
        """Whether the server will fill it in again."""
        by_server = self.has_defaults or self._was_added_to_item(field)
        return by_server and value_at(new, field) is None and not self._was_dropped(field, new)

    def _was_added_to_item(self, field: FieldPath) -> bool:
        """A merge replaces most lists whole, and so loses what the server had added to their items."""
        depths = [depth for depth, step in enumerate(field) if isinstance(step, int)]
        if not (depths and self.last and self.before and self.before.obj.metadata.uid):
            return False
        return isinstance(value_at(self.last, field[: depths[-1] + 1]), dict) and value_at(self.last, field) is None

    def _was_dropped(self, field: FieldPath, new: Json) -> bool:
        traits = traits_of(self.id.kind)
        in_template = traits.simulated and field[: len(traits.template_field)] == traits.template_field
        item_gone = any(
            isinstance(step, int) and value_at(new, field[: depth + 1]) is None for depth, step in enumerate(field)
        )
        return in_template or item_gone or not _NEVER_DEFAULTED.isdisjoint(field)


def _comparable(document: Document | None) -> Json:
    """What a manifest can set, in one spelling."""
    if document is None:
        return {}
    data, metadata = document.data, document.obj.metadata
    fields = {key: value for key, value in data.items() if key not in ("apiVersion", "kind", "status")}
    if document.kind == "Node":  # a sketch gives its size there
        fields["status"] = {"allocatable": value_at(data, ("status", "allocatable"))}
    annotations = {key: value for key, value in metadata.annotations.items() if key not in _BOOKKEEPING}
    return canonical(fields | {"metadata": {"labels": metadata.labels, "annotations": annotations}})


def _differences(old: Any, new: Any, path: FieldPath) -> Iterator[FieldPath]:
    if old == new:
        return
    present = [each for each in (old, new) if each is not None]
    if all(isinstance(each, dict) for each in present) and any(present):
        old, new = old or {}, new or {}
        for key in {**new, **old}:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif all(isinstance(each, list) for each in present):
        for index, (was, now) in enumerate(zip_longest(old or (), new or ())):
            yield from _differences(was, now, (*path, index))
    else:
        yield path
