"""Volumes that attach to one node at a time, and the pods that keep them there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.drivers import is_csi
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import UNKNOWN_VOLUME, claim_refs
from bayplan.kube.storage import CsiDriver

ATTACHED_ELSEWHERE = "attached-elsewhere"  # a value of `Pod.cannot_start`

_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}
# These ship a CSIDriver with attachRequired: false, which the input may leave out.
_FILE_DRIVERS = re.compile(r"(efs|fsx|s3|nfs|smb|file|filestore|blob|gcsfuse)\.csi\.")


class Attachment(NamedTuple):
    claim: str  # its name
    holders: list[Pod]  # all on one node


def attachments(cluster: Cluster, pod: Pod) -> Iterator[Attachment]:
    """Those of a pod's single-node volumes that other pods got first."""
    for name, ref in zip(pod.cls.claims, claim_refs(pod.cls), strict=True):
        rows = cluster.storage.users(ref)
        if sum(rows.values()) <= (pod.row >= 0) or not is_exclusive(cluster, ref):
            continue
        users = (other for row in rows for other in cluster.pods.on(row) if ref in claim_refs(other.cls))
        holders = [other for other in users if _comes_first(other, pod)]
        # Pods that already use it on two nodes show that it can be shared after all.
        if len({holder.row for holder in holders}) == 1:
            yield Attachment(name, holders)


def attached_elsewhere(cluster: Cluster, pod: Pod) -> Attachment | None:
    return next((each for each in attachments(cluster, pod) if each.holders[0].row != pod.row), None)


def is_exclusive(cluster: Cluster, ref: str) -> bool:
    """Whether a claim's volume is known to attach to one node only. The volume's modes count, not the claim's."""
    storage = cluster.storage
    volume, claim = storage.volume(ref), storage.claim(ref)
    if volume is None:
        return False
    modes = claim.spec.access_modes if claim and volume is UNKNOWN_VOLUME else volume.spec.access_modes
    if not modes or _SHARED_MODES.intersection(modes):
        return False
    if volume.spec.iscsi or volume.spec.fc:
        return True
    driver = storage.driver(ref)
    if declared := cluster.objects.get("CSIDriver", f"csidriver/{driver}"):
        return declared.view(CsiDriver).spec.attach_required
    return is_csi(cluster, driver) and not _FILE_DRIVERS.match(driver)


def _comes_first(other: Pod, pod: Pod) -> bool:
    if other.id == pod.id or not other.node or other.cannot_start == ATTACHED_ELSEWHERE:
        return False
    return not pod.node or other.ready_since is not None or (other.started, other.id) < (pod.started, pod.id)
