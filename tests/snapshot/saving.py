"""Snapshots of objects that are at hand, with no server."""

import msgspec

from bayplan import inputs
from bayplan.kube.document import Document
from bayplan.kube.well_known import pool_of
from bayplan.live import catalogue, snapshot_file
from bayplan.live.reading import Reading
from bayplan.planning.inputs import Listener
from bayplan.planning.plan import plan_once
from bayplan.planning.snapshot_digests import open_snapshots
from bayplan.planning.stages import load

READ = {each.kind for each in (*catalogue.listed(), catalogue.CONFIG_MAPS)}


def save(path, documents, unread=()):
    snapshot_file.save(path, snapshot_file.lines(Reading(list(documents), list(unread)), Listener().progress))
    return path


def text_of(objects):
    return b"".join(snapshot_file.lines(Reading(inputs.documents(objects), []), Listener().progress)).decode()


def both_plans(folder, cluster, changes):
    """Before and after redaction. Kinds that no server has, such as a NodeGroup, stay as they are in both."""
    served, others = ([each for each in cluster if (each.kind in READ) == side] for side in (True, False))
    saved = inputs.read(save(folder / "snapshot.json", served))
    live = [Document.of(Reading([], []).header()), *served]
    clusters = ([*live, *others], open_snapshots([*saved, *others], changes))
    return [placeless(plan_once(load(each), changes, 0, pool_of, Listener())[0]) for each in clusters]


def placeless(result):
    """As JSON, without the files and lines that findings point to."""

    def without(value):
        if isinstance(value, dict):
            return {key: without(item) for key, item in value.items() if key != "source"}
        return [without(item) for item in value] if isinstance(value, list | tuple) else value

    return without(msgspec.to_builtins(result))
