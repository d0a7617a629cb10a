"""Waivers: objects among the inputs that accept findings, by code and object, for a stated reason."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from typing import NamedTuple

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.kinds import parse_ref
from bayplan.kube.meta import Model, Object
from bayplan.kube.spelling import advice, closest, quoted
from bayplan.results.plan import Finding

KIND = "Waiver"


class WaiverSpec(Model, frozen=True, forbid_unknown_fields=True):
    """In code and object, * stands for any text."""

    code: str
    object: str
    reason: str


class WaiverObject(Object, frozen=True, kw_only=True):
    """Accepts findings. They stay in the plan, with the reason, and never fail it."""

    spec: WaiverSpec


class Waiver(NamedTuple):
    document: Document
    spec: WaiverSpec
    on_code: Callable[[str], object]
    on_object: Callable[[str], object]

    def matches(self, finding: Finding) -> bool:
        return bool(self.on_code(finding.code) and self.on_object(finding.object))


def waived(findings: Sequence[Finding], cluster: Cluster) -> list[Finding]:
    """The same findings, each with the reason of the first waiver by name that matches it."""
    waivers = waivers_of(cluster)

    def marked(finding: Finding) -> Finding:
        reasons = (" ".join(waiver.spec.reason.split()) for waiver in waivers if waiver.matches(finding))
        return replace(finding, waived=next(reasons, None))

    return list(map(marked, findings) if waivers else findings)


def waivers_of(cluster: Cluster) -> list[Waiver]:
    return cluster.objects.derived(KIND, _read_all)


def check_code(waiver: Waiver, codes: Sequence[str]) -> None:
    if not any(map(waiver.on_code, codes)):
        match = closest(waiver.spec.code, codes)
        hint = f"did you mean {match}?" if match else "bayplan explain lists them"
        raise waiver.document.error(f"{quoted(waiver.spec.code)} is not a finding code; {hint}", ("spec", "code"))


def _read_all(documents: Iterable[Document]) -> list[Waiver]:
    return [_read(document) for document in sorted(documents, key=lambda document: document.ref)]


def _read(document: Document) -> Waiver:
    written, fields = document.data.get("spec"), WaiverSpec.__struct_fields__
    for key in written if isinstance(written, dict) else ():
        if key not in fields:
            raise document.error(f"unknown field; {advice(key, fields)}", ("spec", key))
    spec = document.decode(WaiverObject).spec
    for field in fields:
        if not getattr(spec, field).strip():
            raise document.error("must not be empty", ("spec", field))
    return Waiver(document, spec, _matcher(spec.code), _matcher(*_spellings(spec.object, document.namespace)))


def _spellings(text: str, namespace: str) -> tuple[str, ...]:
    """`deploy/web` as a REF on the command line; and as written, for objects such as `cluster` or `deployment/*`."""
    try:
        return text, parse_ref(text, namespace)
    except ValueError:
        return (text,)


def _matcher(*patterns: str) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, patterns))).match
