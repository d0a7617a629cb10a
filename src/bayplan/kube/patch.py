"""kubectl's three-way merge of what is live, what was applied last, and what is applied now."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from bayplan.kube.meta import FieldPath, Json

# Lists of built-in kinds that merge item by item, and the field that identifies an item. Any other list is replaced.
_MERGE_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "ephemeralContainers": "name",
    "env": "name",
    "volumes": "name",
    "imagePullSecrets": "name",
    "schedulingGates": "name",
    "resourceClaims": "name",
    "drivers": "name",
    "webhooks": "name",
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
    "ownerReferences": "uid",
}
# Unions: whatever the manifest leaves out of these is cleared, so that one choice can replace another.
_RETAIN_KEYS = frozenset({"strategy", "volumes", "resourceClaims"})


def three_way(live: Json, last: Json, new: Json, *, strategic: bool, field: str = "") -> Json:
    """A strategic merge, or for custom kinds a JSON merge, in which every list is replaced. Null deletes."""
    union = strategic and field in _RETAIN_KEYS and any(value is not None for value in new.values())
    merged = {key: value for key, value in live.items() if key in new or not (union or key in last)}
    for key, value in new.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = three_way(_mapping(live, key), _mapping(last, key), value, strategic=strategic, field=key)
        elif strategic and _keyed(key, value) and _keyed(key, live.get(key)):
            merged[key] = _merge_list(key, live[key], last[key] if _keyed(key, last.get(key)) else [], value)
        else:
            merged[key] = value
    return merged


def outline(last: Json, field: str = "") -> Json:
    """All that a merge or a diff reads of the last manifest: which fields it had, and the keys of its list items."""

    def emptied(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return outline(value)
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return [outline(item, key) for item in value]
        return value if key == _MERGE_KEYS.get(field) else 0

    return {key: emptied(key, value) for key, value in last.items()}


def path_before(field: FieldPath, merged: Any, manifest: Any) -> FieldPath:
    """Where a field of a merged object stands in the manifest, as far as the manifest has it."""
    path: list[str | int] = []
    for step in field:
        if isinstance(step, str):
            if not (isinstance(merged, dict) and isinstance(manifest, dict) and step in manifest):
                break
            path.append(step)
            merged, manifest = merged.get(step), manifest[step]
            continue
        index = _index_before(str(path[-1]) if path else "", step, merged, manifest)
        if index is None:
            break
        path.append(index)
        merged, manifest = merged[step], manifest[index]
    return tuple(path)


def _index_before(field: str, index: int, merged: Any, manifest: Any) -> int | None:
    if not (isinstance(merged, list) and isinstance(manifest, list) and index < len(merged)):
        return None
    if _keyed(field, merged) and _keyed(field, manifest):
        identity, written = list(_identify(field, merged))[index], list(_identify(field, manifest))
        return written.index(identity) if identity in written else None
    return index if index < len(manifest) else None


def _mapping(parent: Json, key: str) -> Json:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _keyed(field: str, items: Any) -> bool:
    key = _MERGE_KEYS.get(field)
    return (
        key is not None
        and isinstance(items, list)
        and all(isinstance(item, dict) and isinstance(item.get(key), str | int) for item in items)
    )


def _identify(field: str, items: list[Json]) -> dict[Hashable, Json]:
    """Items by merge key. Those that share one, such as port 53 for TCP and for UDP, pair up in order."""
    seen: Counter[Hashable] = Counter()
    result: dict[Hashable, Json] = {}
    for item in items:
        name = item[_MERGE_KEYS[field]]
        seen[name] += 1
        result[name, seen[name]] = item
    return result


def _merge_list(field: str, live_items: list[Json], last_items: list[Json], new_items: list[Json]) -> list[Json]:
    """The manifest's items in its order. One that only the server has stays ahead of those that it was ahead of."""
    live, last, new = (_identify(field, items) for items in (live_items, last_items, new_items))
    staying = [identity for identity in live if identity in new or identity not in last]
    # The server reuses the slots that deletions free, so that many new items count as having been at the end.
    added = [identity for identity in new if identity not in live][: len(live) - len(staying)]
    position = {identity: index for index, identity in enumerate(staying + added)}
    foreign = [identity for identity in reversed(live) if identity not in new and identity not in last]
    merged = []
    for identity, item in new.items():
        while foreign and position[foreign[-1]] < position.get(identity, -1):
            merged.append(live[foreign.pop()])
        merged.append(three_way(live.get(identity, {}), last.get(identity, {}), item, strategic=True, field=field))
    return merged + [live[identity] for identity in reversed(foreign)]
