"""Apply a manifest with kubectl, dump the cluster, then ask the API server what each edit would do."""

import json
from collections.abc import Iterator, Sequence

from conformance.applies.generate import EDITS, edited, manifest
from conformance.harness import ControlPlane, Json, control_plane
from conformance.objects import ZONE, Dice, make, node
from conformance.outcomes.settle import WORKLOAD_KINDS, settle

_DUMPED = "nodes,priorityclasses,limitranges,deployments,replicasets,statefulsets,daemonsets,pods"
_DEFAULT_REQUESTS = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "10m"}}]}


def record(seeds: Sequence[int]) -> Iterator[Json]:
    with control_plane() as plane:
        size = {"cpu": "64", "memory": "256Gi", "pods": "110"}
        plane.api.create_all(node(f"node-{zone}", {ZONE: zone, "pool": "blue"}, size) for zone in "ab")
        for seed in seeds:
            name = f"apply-{seed}"
            yield _record(plane, name, Dice(name))
            for kind in (*WORKLOAD_KINDS, "ReplicaSet", "Pod"):
                plane.api.delete_all(kind, name)


def _record(plane: ControlPlane, name: str, dice: Dice) -> Json:
    plane.api.create(make("Namespace", name))
    objects = manifest(dice, name)
    if dice.chance(0.3):  # so that pods differ from their template
        plane.api.create(make("LimitRange", "defaults", name, spec=_DEFAULT_REQUESTS))
    server_side = dice.chance(0.3)  # leaves no last-applied annotation
    flags = ["--server-side"] if server_side else []
    _apply(plane, objects, *flags)
    if not server_side and dice.chance(0.3):  # adds an annotation that the manifest lacks
        plane.kubectl("rollout", "restart", "deployments,statefulsets,daemonsets", "--namespace", name)
    settle(plane, name)
    kinds = _DUMPED + dice.choice(("", ",controllerrevisions"))
    dump = json.loads(plane.kubectl("get", kinds, "--namespace", name, "--output=json"))["items"]

    live = _templates(dump)
    changes = []
    for edit in EDITS:
        change = edited(objects, edit)
        after = _templates(_apply(plane, change, "--dry-run=server", *flags))
        changes.append({"edit": edit, "manifest": change, "rolls": {key: after[key] != live[key] for key in live}})
    return {"name": name, "dump": dump, "changes": changes}


def _apply(plane: ControlPlane, objects: list[Json], *flags: str) -> list[Json]:
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    items: list[Json] = json.loads(plane.kubectl("apply", "--filename=-", "--output=json", *flags, stdin=text))["items"]
    return items


def _templates(objects: list[Json]) -> Json:
    return {obj["metadata"]["name"]: obj["spec"]["template"] for obj in objects if obj["kind"] in WORKLOAD_KINDS}
