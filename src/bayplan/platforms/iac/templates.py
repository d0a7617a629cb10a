"""Which launch template a group uses, and what that says of its nodes."""

import base64
import re
import zlib
from typing import Any, NamedTuple

from msgspec.structs import replace

from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.platforms.aws import user_data
from bayplan.platforms.aws.user_data import Kubelet
from bayplan.platforms.iac import aws
from bayplan.platforms.iac.resources import Gap, Resource, Stack, unreadable
from bayplan.platforms.iac.values import UNKNOWN, Sensitive, is_opaque, opaque_at, revealed

_MIXED = ("mixed_instances_policy", "launch_template", "launch_template_specification")
_JOINS = re.compile(r"/etc/eks/bootstrap\.sh|node\.eks\.aws|nodeadm|settings\.kubernetes|Start-EKSBootstrap")
_MOST_BYTES = 1 << 20  # EC2 takes 16 KiB, which may be compressed
_SUPPLY = {
    "terraform": "Give the state that has the template with -c. Only its latest version is in a state or a plan.",
    "pulumi": "Run pulumi preview with --show-sames, or give pulumi stack export with -c.",
    "aws": "Give the plan or state that has the template with -c.",
}


class Launched(NamedTuple):
    """The version of a template that a group launches nodes from."""

    resource: Resource | None = None
    version: object = None  # as far as it can be resolved; when it changes, so do the nodes
    settings: aws.LaunchTemplate = aws.LaunchTemplate()
    kubelet: Kubelet = Kubelet()
    family: str = ""
    seen: bool = True  # or there is no template to see
    gaps: tuple[Gap, ...] = ()

    @property
    def key(self) -> tuple[Resource | None, object]:
        return self.resource, self.version


def launched(group: Resource, stack: Stack, *, before: bool) -> Launched:
    side = group.before if before else group.after
    at: FieldPath = _MIXED if value_at(side, _MIXED) else ("launch_template",)
    written = value_at(side, at) or opaque_at(side, at)
    if side.get("launch_configuration") not in (None, "", UNKNOWN):
        gap = Gap(group, ("launch_configuration",), "launch configurations are not read", "Use a launch template.")
        return Launched(version=side["launch_configuration"], seen=False, gaps=(gap,))
    if not written or (written is UNKNOWN and group.is_computed(at)):
        return Launched()
    choice = written if isinstance(written, dict) else {"id": UNKNOWN, "version": UNKNOWN}
    template, version = _named(choice, group, stack, at), choice.get("version") or "$Default"
    if template:
        values = template.before if before else template.after
        if version in ("$Latest", "$Default"):
            version = values.get(f"{version[1:].lower()}_version", UNKNOWN)
        # A resource holds only the template's latest version.
        old, new = template.before.get("latest_version", 0), template.after.get("latest_version")
        if new is UNKNOWN and isinstance(old, int):
            new = old + 1
        if not before and template.after and (version is UNKNOWN or str(version) == str(new)):
            return _read(template, version if version is UNKNOWN else str(version), before=False)
        if template.before and str(version) == str(old):
            return _read(template, str(version), before=True)
    reason = "that version of its launch template is not in the input"
    gap = Gap(group, at, reason, _SUPPLY[group.source.tool])
    return Launched(template, version if is_opaque(version) else str(version), seen=False, gaps=(gap,))


def is_for_kubernetes(template: Resource) -> bool:
    return any(_JOINS.search(_text(side.get("user_data")) or "") for side in (template.before, template.after))


def _named(choice: Json, group: Resource, stack: Stack, at: FieldPath) -> Resource | None:
    for key in ("id", "name"):
        wanted = choice.get(key) or choice.get(f"launch_template_{key}")
        for template in stack.of(aws.TEMPLATE):
            if wanted and wanted is not UNKNOWN and wanted in (template.before.get(key), template.after.get(key)):
                return template
    if (choice.get("id") or choice.get("launch_template_id")) is not UNKNOWN:
        return None
    found = stack.yet_to_be_made(aws.TEMPLATE, group, (*at, "id"))
    index = group.address[group.address.rfind("[") :]  # under one for_each, a group and its template share their key
    found = [each for each in found if each.address.endswith(index)] or found
    return found[0] if len(found) == 1 else None


def _read(template: Resource, version: object, *, before: bool) -> Launched:
    written = (template.before if before else template.after).get("user_data")
    text, gaps = _text(written), list[Gap]()
    if text is None and is_opaque(written):
        gaps.append(unreadable(template, ("user_data",)))
        text = _text(template.before.get("user_data"))
    try:
        kubelet = user_data.read(text or "")
    except ValueError as error:
        kubelet = Kubelet()
        gaps.append(Gap(template, ("user_data",), f"{error}", "Mend it: a node may not start with it."))
    if kubelet.computed:
        reason = f"its script works out {' and '.join(dict.fromkeys(kubelet.computed))} as it runs"
        gaps.append(Gap(template, ("user_data",), reason, "Write the values out."))
    if any(isinstance(side.get("user_data"), Sensitive) for side in (template.before, template.after)):
        # Numbers size the node. Text could be printed.
        if kubelet.labels or kubelet.taints:
            gaps.append(unreadable(template, ("user_data",), Sensitive()))
        kubelet = replace(kubelet, labels={}, taints=())
    family = "Bottlerocket" if "settings.kubernetes" in (text or "") else ""
    settings = template.decode(aws.LaunchTemplate, before=before)
    return Launched(template, version, settings, kubelet, family, text is not None or not written, tuple(gaps))


def _text(written: Any) -> str | None:
    """User data is base64, and cloudinit_config also compresses it."""
    if not isinstance(encoded := revealed(written), str):
        return None
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(wbits=31).decompress(data, _MOST_BYTES)
    except (ValueError, zlib.error):
        return encoded
    return data.decode(errors="replace")
