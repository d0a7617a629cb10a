"""The rules for claims and volumes."""

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.storage import Claim, ClaimSpec, PersistentVolume, PersistentVolumeSpec
from bayplan.kube.validation.basics import check_amounts, check_choice, check_node_selector, check_selector

_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")


def check_claim(document: Document) -> None:
    check_claim_spec(document.view(Claim).spec, ("spec",))


def check_claim_spec(spec: ClaimSpec, at: FieldPath) -> None:
    _check_modes(spec, at)
    check_amounts(spec.resources.requests, (*at, "resources", "requests"))
    check_selector(spec.selector, (*at, "selector"))


def check_volume(document: Document) -> None:
    spec = document.view(PersistentVolume).spec
    _check_modes(spec, ("spec",))
    check_amounts(spec.capacity, ("spec", "capacity"))
    check_node_selector(spec.node_affinity.required, ("spec", "nodeAffinity", "required"))


def _check_modes(spec: ClaimSpec | PersistentVolumeSpec, at: FieldPath) -> None:
    check_choice(spec.volume_mode, ("Filesystem", "Block"), (*at, "volumeMode"))
    for index, mode in enumerate(spec.access_modes):
        check_choice(mode, _ACCESS_MODES, (*at, "accessModes", index))
