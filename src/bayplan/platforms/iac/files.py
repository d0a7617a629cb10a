"""Telling which of the tools' outputs a file is, and making Documents of it."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator

import msgspec

from bayplan.inputs import File
from bayplan.inputs.files import NotText, looks_like_json
from bayplan.inputs.json_file import json_values
from bayplan.inputs.loader import Loader
from bayplan.kube.document import Document, InputError, Source, decode_json, located
from bayplan.kube.meta import Json, value_at
from bayplan.platforms.iac import aws, manifests, pulumi, terraform
from bayplan.platforms.iac.resources import Resource, ResourceSource, Stack, as_document

Decoder = Callable[[Json, Source], Iterable[Resource]]

_PLAN = "terraform plan -out=tfplan && terraform show -json tfplan | bayplan plan --live -f -"
_PREVIEW = "pulumi preview --json --show-sames --show-replacement-steps | bayplan plan --live -f -"
_EXPORTED = {"manifest", "resources"}
_STATES = (terraform.from_state, pulumi.from_export)


def read(file: File, loader: Loader) -> list[Document] | None:
    if not looks_like_json(file.content):
        _refuse_text(file)
        return None
    try:
        values = json_values(file)
    except InputError:
        if file.content.find(b'"terraform_version"') >= 0 or file.content.find(b"urn:pulumi:") >= 0:
            raise  # read as YAML, its errors could quote a secret
        return None
    documents: list[Document] = []
    for value in values:
        try:
            data = decode_json(value.raw)
            decoder = _decoder(file, data) if isinstance(data, dict) else None
            if decoder is None and value is values[0]:
                return None
            if decoder is None:
                raise ValueError("this is not more of the same output; give it as a file of its own")
            stack = Stack(list(decoder(data, value.source)))
        except ValueError as error:
            raise located(value.source, f"cannot be read: {error}") from None
        if loader.manifest and decoder in (*_STATES, _described_group):
            command = _PREVIEW if decoder is pulumi.from_export else _PLAN
            raise NotText(f"this describes what exists, so give it with -c. For a change, run: {command}", file.path)
        documents += _documents(stack, loader)
    return documents


def _documents(stack: Stack, loader: Loader) -> Iterator[Document]:
    """As a change, the resources that change. As a cluster, those that will be there. Each with its objects."""
    for resource in stack.resources:
        if resource.action == ("no-op" if loader.manifest else "delete"):
            continue
        yield as_document(resource, stack)
        yield from manifests.objects_of(resource, loader.warn).after


def _decoder(file: File, data: Json) -> Decoder | None:
    if "terraform_version" in data or "resource_changes" in data or data.keys() == {"format_version"}:
        return _terraform_decoder(file, data)
    if "@level" in data and str(data.get("@module")).endswith(".ui"):
        raise NotText(f"this is the log of terraform plan -json, which lacks the values; run: {_PLAN}", file.path)
    if "sequence" in data and any(key.endswith("Event") for key in data):
        raise NotText(f"this is Pulumi's stream of events; run: {_PREVIEW}", file.path)
    failed = any(value_at(each, ("severity",)) == "error" for each in _items(data, "diagnostics"))
    if "changeSummary" in data or any(value_at(step, ("urn",)) for step in _items(data, "steps")) or failed:
        if failed:
            raise file.error("the preview failed, so it lacks some of the changes; mend that and run it again")
        return pulumi.from_preview
    if "version" in data and isinstance(data.get("deployment"), dict) and data["deployment"].keys() & _EXPORTED:
        return pulumi.from_export
    return _described_group if value_at(data, ("nodegroup", "nodegroupName")) else None


def _items(data: Json, key: str) -> list[object]:
    return items if isinstance(items := data.get(key), list) else []


def _terraform_decoder(file: File, data: Json) -> Decoder | None:
    if "lineage" in data:
        pipe = f"terraform show -json {shlex.quote(file.path)} | bayplan plan -c -"
        raise NotText(f"this is Terraform's own state file; convert it first, as in: {pipe}", file.path)
    if "format_version" not in data:
        return None
    if not str(data["format_version"]).startswith(("0.", "1.")):
        raise file.error("its format_version is newer than 1, which is what bayplan reads")
    if data.get("errored"):
        raise file.error("the plan failed, so it lacks some of the changes; mend that and plan again")
    is_plan = data.keys() & {"resource_changes", "planned_values", "configuration", "errored"}
    return terraform.from_plan if is_plan else terraform.from_state


def _refuse_text(file: File) -> None:
    head = bytes(file.content[:1024]).lstrip()
    if head.startswith(b"[command]"):
        cause = "setup-terraform's wrapper has added lines to the output; set terraform_wrapper: false"
    elif head.startswith(b"Previewing"):
        cause = f"this is a preview as text; run: {_PREVIEW}"
    elif re.search(rb"(?m)^apiVersion:", file.content) and not file.name.endswith((".tf", ".tofu")):
        return  # a manifest that only quotes a plan
    else:
        cause = f"bayplan reads a Terraform plan as JSON; run: {_PLAN}"
    raise NotText(cause, file.path)


def _described_group(data: Json, output: Source) -> Iterator[Resource]:
    """From `aws eks describe-nodegroup`."""
    values = aws.from_camel_case(msgspec.convert(data["nodegroup"], dict))
    values |= {"node_group_name": values["nodegroup_name"], "subnet_ids": values.get("subnets")}
    source = ResourceSource("aws", str(values["nodegroup_name"]), output, ("nodegroup",))
    yield Resource(source, aws.NODE_GROUP, "no-op", values, values)
