"""Waivers: objects among the inputs that accept findings, by code and object, for a stated reason."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.findings.context import locate
from bayplan.kube.document import Document
from bayplan.kube.kinds import parse_ref
from bayplan.kube.meta import Model, Object
from bayplan.kube.spelling import advice, closest, quoted
from bayplan.results.plan import Finding, UnusedWaiver

KIND = "Waiver"
_FIELDS = ("apiVersion", "kind", "metadata", "spec")


class WaiverSpec(Model, frozen=True, forbid_unknown_fields=True):
    code: Annotated[str, Meta(description="A finding's code. * stands for any text.")]
    object: Annotated[str, Meta(description="The finding's object, such as deploy/web. * stands for any name.")]
    reason: Annotated[str, Meta(description="Why it is accepted. The plan shows this.")]


class WaiverObject(Object, frozen=True, kw_only=True):
    """Accepts findings. They stay in the plan, with the reason, and never fail it."""

    spec: WaiverSpec


class Waiver(NamedTuple):
    document: Document
    spec: WaiverSpec
    objects: tuple[str, ...]  # the patterns that `spec.object` stands for

    def matches(self, finding: Finding) -> bool:
        return fnmatchcase(finding.code, self.spec.code) and any(_covers(each, finding.object) for each in self.objects)


def waived(findings: Sequence[Finding], cluster: Cluster, codes: Sequence[str]) -> list[Finding]:
    """The same findings, each with the reason of the first waiver by name that matches it."""
    waivers = _waivers_of(cluster)
    for waiver in waivers:
        _check_code(waiver, codes)

    def marked(finding: Finding) -> Finding:
        reasons = (" ".join(waiver.spec.reason.split()) for waiver in waivers if waiver.matches(finding))
        return replace(finding, waived=next(reasons, None))

    return list(map(marked, findings) if waivers else findings)


def unused(states: Iterable[tuple[Cluster, Sequence[Finding]]]) -> list[UnusedWaiver]:
    """The waivers that match no finding in any state that holds them."""
    idle: dict[tuple[str, WaiverSpec], Waiver] = {}
    used = set()
    for cluster, findings in states:
        for waiver in _waivers_of(cluster):
            idle[waiver.document.ref, waiver.spec] = waiver
            if any(map(waiver.matches, findings)):
                used.add((waiver.document.ref, waiver.spec))
    return [
        UnusedWaiver(name=document.name, code=spec.code, object=spec.object, source=locate(document, ("spec",)))
        for key, (document, spec, _) in idle.items()
        if key not in used
    ]


def check_names(documents: Iterable[Document]) -> None:
    """One copied without a new name would silently take the place of the other."""
    specs: dict[str, WaiverSpec] = {}
    for document, spec, _ in (_read(document) for document in documents if document.kind == KIND):
        if specs.setdefault(document.ref, spec) != spec:
            raise document.error("another Waiver has this name; give each its own", ("metadata", "name"))


def _waivers_of(cluster: Cluster) -> list[Waiver]:
    waivers = cluster.objects.derived(KIND, _read_all)
    return [waiver._replace(objects=tuple(map(cluster.refs.printed, waiver.objects))) for waiver in waivers]


def _read_all(documents: Iterable[Document]) -> list[Waiver]:
    return [_read(document) for document in sorted(documents, key=lambda document: document.ref)]


def _read(document: Document) -> Waiver:
    fields = WaiverSpec.__struct_fields__
    for path, written, allowed in (((), document.data, _FIELDS), (("spec",), document.data.get("spec"), fields)):
        if not isinstance(written, dict):
            continue
        for key in written:
            if key not in allowed:
                hint = "it belongs under spec" if key in fields else advice(key, allowed)
                raise document.error(f"unknown field; {hint}", (*path, key))
    if not document.name:
        raise document.error("is required", ("metadata", "name"))
    spec = document.decode(WaiverObject).spec
    for field in fields:
        if not getattr(spec, field).strip():
            raise document.error("must not be empty", ("spec", field))
    return Waiver(document, spec, _spellings(spec.object, document.namespace))


def _check_code(waiver: Waiver, codes: Sequence[str]) -> None:
    written = waiver.spec.code
    if written not in codes and not any(fnmatchcase(code, written) for code in codes):
        match = closest(written, codes)
        hint = f"did you mean {match}?" if match else "bayplan explain lists them"
        raise waiver.document.error(f"{quoted(written)} is not a finding code; {hint}", ("spec", "code"))


def _spellings(text: str, namespace: str) -> tuple[str, ...]:
    """`deploy/web` as a REF on the command line; and as written, for objects such as `cluster` or `pool/spot`."""
    try:
        return text, parse_ref(text, namespace)
    except ValueError:
        return (text,)


def _covers(pattern: str, ref: str) -> bool:
    """A * stays within one part of the reference, so that `deploy/web*` cannot reach the namespace `webshop`."""
    wanted, parts = pattern.split("/"), ref.split("/")
    return pattern in ("*", ref) or (len(wanted) == len(parts) and all(map(fnmatchcase, parts, wanted)))
