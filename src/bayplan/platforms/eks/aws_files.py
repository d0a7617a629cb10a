"""The JSON that the AWS command line prints, as Documents."""

import re

import msgspec

from bayplan.inputs import File
from bayplan.inputs.entry import Nested
from bayplan.inputs.json_file import JsonSource, json_values
from bayplan.inputs.loader import Loader
from bayplan.kube.document import Document, Source, decode_json, located
from bayplan.kube.meta import Json

API_VERSION = "aws.bayplan/v1"
# By the key that the output starts with: the kind of its records, and the field that names one.
_OUTPUTS = {
    "InstanceTypes": ("InstanceType", "InstanceType"),
    "Subnets": ("Subnet", "SubnetId"),
    "fargateProfile": ("FargateProfile", "fargateProfileName"),
}
_START = re.compile(rb'\s*(\{)\s*(?:"NextToken"\s*:\s*"[^"]*"\s*,\s*)?"(?:InstanceTypes|Subnets|fargateProfile)"\s*:')


class AwsFiles:
    """`ec2 describe-instance-types`, `ec2 describe-subnets` and `eks describe-fargate-profile`."""

    def read(self, file: File, loader: Loader) -> list[Document] | None:
        if not _START.match(file.content[:4096]):
            return None
        return [document for value in json_values(file) for document in _records(value.raw, value.source)]


def _records(raw: msgspec.Raw, source: JsonSource) -> list[Document]:
    try:
        output = decode_json(raw)
    except ValueError as error:
        raise located(source, str(error)) from None
    if not isinstance(output, dict):
        return []
    documents = []
    for key in _OUTPUTS:
        if isinstance(records := output.get(key), list):
            documents += [_document(key, each, Nested(source, (key, index))) for index, each in enumerate(records)]
        elif records is not None:
            documents.append(_document(key, records, Nested(source, (key,))))
    return documents


def _document(key: str, record: Json, source: Source) -> Document:
    kind, name_field = _OUTPUTS[key]
    if not isinstance(record, dict) or not isinstance(record.get(name_field), str):
        raise located(source, f"{key}: each record needs {name_field}, as a string")
    return Document.of(
        record | {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": record[name_field]}}, source
    )
