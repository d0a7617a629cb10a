"""The checks of a MachineSet's version, which it must pass before it makes a machine."""

from bayplan.kube.digests import digest_in
from bayplan.kube.document import Document
from bayplan.platforms.fields import release_of
from bayplan.platforms.machines.cluster_api.templates import TemplatePart
from bayplan.platforms.machines.model import MachineGroupSpec

_SKIP = "machineset.cluster.x-k8s.io/skip-preflight-checks"
_KUBERNETES, _KUBEADM = "KubernetesVersionSkew", "KubeadmVersionSkew"
_MOST_BEHIND = 3


def checks(deployment: Document, bootstrap: TemplatePart) -> frozenset[str]:
    """The annotation that lifts them may be on the MachineDeployment, or else on its bootstrap template."""
    written = deployment.obj.metadata.annotations.get(_SKIP, "")
    if not written and bootstrap.field:
        written = bootstrap.field.document.obj.metadata.annotations.get(_SKIP, "")
    skipped = {name.strip() for name in written.split(",")}
    due = {_KUBERNETES, _KUBEADM} if bootstrap.ref.kind == "KubeadmConfigTemplate" else {_KUBERNETES}
    if "All" in skipped or digest_in(written):  # an older snapshot hid which
        return frozenset()
    return frozenset(due - skipped)


def failure(group: MachineGroupSpec, control_plane: MachineGroupSpec | None) -> str:
    """Empty if it passes."""
    if control_plane is None:
        return ""
    own, theirs = release_of(group.version), release_of(control_plane.version)
    if own is None or theirs is None:
        return ""
    behind = theirs[1] - own[1]
    for check, fails in ((_KUBERNETES, not 0 <= behind <= _MOST_BEHIND), (_KUBEADM, behind != 0)):
        if fails and check in group.version_checks:
            return (
                f"{group.version} fails the preflight check {check}, as the control plane is at {control_plane.version}"
            )
    return ""
