"""Physical machines, and which of them a group may claim."""

from collections.abc import Iterable
from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, Model
from bayplan.kube.quantity import ResourceList
from bayplan.kube.selectors import EVERYTHING, LabelSelector, Selector, compile_selector
from bayplan.platforms.fields import decode_at

HARDWARE = "Hardware.tinkerbell.org"
ROW = "HardwareRow"  # a line of hardware.csv, which unlike a Hardware object cannot say who owns it
OWNER = "v1alpha1.tinkerbell.org/ownerName"


class Hardware(NamedTuple):
    name: str
    labels: Labels
    size: ResourceList
    owner: str = ""


class _Spec(Model, frozen=True):
    labels: Labels = {}
    resources: ResourceList = {}


def inventory(objects: Iterable[Document], rows: Iterable[Document]) -> dict[str, Hardware]:
    """By name. A row updates the object of its hostname, which keeps its owner."""
    found = {}
    for document in objects:
        labels = document.obj.metadata.labels
        size = decode_at(document, "spec", _Spec, check_metadata=True).resources
        found[document.name] = Hardware(document.name, labels, size, labels.get(OWNER, ""))
    for document in rows:
        spec = decode_at(document, "spec", _Spec, check_metadata=True)
        known = found.get(document.name, Hardware("", {}, {}))
        found[document.name] = Hardware(document.name, spec.labels, spec.resources or known.size, known.owner)
    return dict(sorted(found.items()))


class Affinity(NamedTuple):
    required: tuple[Selector, ...]  # any one will do
    preferred: tuple[tuple[int, Selector], ...] = ()

    def accepts(self, hardware: Hardware) -> bool:
        return any(selector.matches(hardware.labels) for selector in self.required)

    def ranked(self, candidates: Iterable[Hardware]) -> list[Hardware]:
        """Those that it accepts, in the order in which Tinkerbell's provider would take them."""
        return sorted(filter(self.accepts, candidates), key=lambda hardware: (-self._weight(hardware), hardware.name))

    def _weight(self, hardware: Hardware) -> int:
        """Weights are not added up: the last term that matches counts."""
        return next((weight for weight, term in reversed(self.preferred) if term.matches(hardware.labels)), 0)

    @property
    def labels(self) -> Labels:
        """Labels that would satisfy it."""
        requirements = self.required[0].requirements
        wanted = {r.key: r.values[0] for r in requirements if r.operator == "In" and r.values}
        return {r.key: "true" for r in requirements if r.operator == "Exists"} | wanted

    def __str__(self) -> str:
        return " or ".join(str(selector) or "any labels" for selector in self.required)


class _Term(Model, frozen=True):
    label_selector: LabelSelector = LabelSelector()


class _WeightedTerm(Model, frozen=True):
    weight: int = 0
    hardware_affinity_term: _Term = _Term()


class HardwareAffinity(Model, frozen=True):
    """As EKS Anywhere's machine configs and Tinkerbell's machine templates both write it."""

    required: tuple[_Term, ...] = ()
    preferred: tuple[_WeightedTerm, ...] = ()

    def compiled(self) -> Affinity:
        return Affinity(
            tuple(compile_selector(term.label_selector) for term in self.required) or (EVERYTHING,),
            tuple((p.weight, compile_selector(p.hardware_affinity_term.label_selector)) for p in self.preferred),
        )
