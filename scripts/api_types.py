"""Regenerate the table of Kubernetes' field types from a server's OpenAPI document. See docs/inputs.md."""

import argparse
import json
import textwrap
from pathlib import Path

from bayplan.kube.validation.schema import is_checked

TABLE = Path(__file__).parent.parent / "src/bayplan/kube/validation/api_types.py"
SCALARS = {"Quantity": "quantity", "IntOrString": "intstr", "Time": "time"}
FORMATS = {"byte": "base64", "int32": "int32", "int64": "int64"}
# Not looked into: what the server writes or drops, and disks that have given way to CSI.
OPAQUE = (
    "status managedFields ephemeralContainers configSource fileKeyRef clusterTrustBundle podCertificate stopSignal "
    "restartPolicyRules azureDisk azureFile cephfs cinder fc flexVolume flocker gitRepo glusterfs iscsi "
    "photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume"
)
# The document calls these required, but the server does without them.
OPTIONAL = (
    "CSINode.spec CSINodeSpec.drivers HTTPHeader.value LimitRangeSpec.limits PodFailurePolicy.rules RoleRef.apiGroup "
    "Sysctl.value"
)
# And the other way round.
REQUIRED = (
    "ConfigMapEnvSource.name ConfigMapKeySelector.name ConfigMapProjection.name ConfigMapVolumeSource.name "
    "Container.image CronJob.spec EphemeralVolumeSource.volumeClaimTemplate ExecAction.command "
    "HorizontalPodAutoscaler.spec Ingress.spec JobTemplateSpec.spec PersistentVolume.spec PersistentVolumeClaim.spec "
    "PersistentVolumeClaimSpec.accessModes PersistentVolumeSpec.accessModes PodDNSConfigOption.name "
    "PodTemplateSpec.spec SecretEnvSource.name SecretKeySelector.name SecretProjection.name "
    "SecretVolumeSource.secretName Service.spec VolumeNodeAffinity.required"
)
HEADER = '''"""The field types of Kubernetes' kinds. Written by scripts/api_types.py; do not edit.

A field is `name:type`, with `!` for `:` if it is required. `[T]` is a list, `{T}` a map, and `A|B` a choice of words.
"""
'''


class Table:
    def __init__(self, definitions: dict[str, dict]) -> None:
        self.definitions, self.types, self.origins = definitions, {}, {}

    def add(self, full_name: str) -> str:
        name, definition = full_name.rpartition(".")[2], self.definitions[full_name]
        if name in SCALARS:
            return SCALARS[name]
        if self.origins.setdefault(name, full_name) != full_name:
            raise SystemExit(f"two types are named {name}")
        if name not in self.types:
            self.types[name] = [self.field(name, field, definition) for field in definition["properties"]]
        return name

    def field(self, owner: str, name: str, definition: dict) -> str:
        if name in OPAQUE.split():
            return f"{name}:any"
        documented = name in definition.get("required", ()) and f"{owner}.{name}" not in OPTIONAL.split()
        sign = "!" if documented or f"{owner}.{name}" in REQUIRED.split() else ":"
        return f"{name}{sign}{self.type_of(definition['properties'][name])}"

    def type_of(self, schema: dict) -> str:
        if "$ref" in schema:
            return self.add(schema["$ref"].rpartition("/")[2])
        if "items" in schema:
            return f"[{self.type_of(schema['items'])}]"
        if "additionalProperties" in schema:
            return f"{{{self.type_of(schema['additionalProperties'])}}}"
        if len(words := schema.get("enum", ())) > 1:
            return "|".join(filter(None, words))
        return FORMATS.get(schema.get("format")) or {"string": "str", "boolean": "bool"}[schema["type"]]


def render(definitions: dict[str, dict]) -> str:
    table = Table(definitions)
    for full_name, definition in definitions.items():
        for each in definition.get("x-kubernetes-group-version-kind", ()):
            version = f"{each['group']}/{each['version']}".removeprefix("/")
            if is_checked(version, each["kind"]):
                table.add(full_name)
    lines = [HEADER, "TYPES = {"]
    for name, fields in sorted(table.types.items()):
        key = f'    "{name}": '
        wrapped = textwrap.wrap(" ".join(fields), 113, initial_indent=" " * (len(key) - 4), break_long_words=False)
        lines.append(key + '"' + ' "\n    "'.join(line.strip() for line in wrapped) + '",')
    return "\n".join([*lines, "}", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("openapi", type=Path, help="the output of kubectl get --raw /openapi/v2")
    TABLE.write_text(render(json.loads(parser.parse_args().openapi.read_text())["definitions"]))


if __name__ == "__main__":
    main()
