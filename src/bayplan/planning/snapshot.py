"""Save a live cluster for offline use."""

import os
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from bayplan.kube.document import InputError
from bayplan.live import snapshot_file
from bayplan.planning.connecting import Connection
from bayplan.planning.inputs import Listener
from bayplan.planning.snapshot_digests import snapshot_key
from bayplan.results.base import Gap
from bayplan.results.snapshot import Snapshot


def snapshot(
    out: str | os.PathLike[str] | BinaryIO,
    *,
    context: str | None = None,
    kubeconfig: str | os.PathLike[str] | None = None,
    request_timeout: float | None = None,
    listener: Listener | None = None,
) -> Snapshot:
    """Write the cluster, with its sensitive values hidden, to a stream or a file. A name that ends in .gz is gzipped.

    The cluster is the one that kubectl would use, or else that of the pod's service account. If BAYPLAN_SNAPSHOT_KEY
    is set, the digests depend on it. Raises InputError, and writes nothing, if nodes or pods cannot be read.
    """
    listener = listener or Listener()
    if isinstance(out, str | os.PathLike):
        snapshot_file.check_writable(Path(out))
    key = snapshot_key()
    reading = Connection(kubeconfig, context, request_timeout).read(listener.progress, listener.warn)
    if essential := [each.reason for each in reading.unread if each.kind in ("Node", "Pod")]:
        raise InputError(f"no snapshot was written: {essential[0]}")
    for each in reading.unread:
        listener.warn(f"{each.object}: {each.reason}; plans against this snapshot will say so")
    result = Snapshot(
        objects=dict(sorted(Counter(document.kind for document in reading.documents).items())),
        not_modelled=[Gap(object=each.object, reason=each.reason) for each in reading.unread],
        digests="keyed" if key else "salted",
    )
    lines = snapshot_file.lines(reading, listener.progress, key)
    if isinstance(out, str | os.PathLike):
        snapshot_file.save(Path(out), lines)
    else:
        out.writelines(lines)
    return result
