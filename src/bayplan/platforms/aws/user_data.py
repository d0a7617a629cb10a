"""What an instance's user data tells its kubelet: in a nodeadm NodeConfig, a bootstrap script or Bottlerocket's TOML.

User data often holds secrets, so no error here quotes it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from bayplan.kube.meta import Labels, Model, value_at
from bayplan.kube.quantity import ResourceList, decode_hook, parse_quantity
from bayplan.kube.taints import parse_taint

_FLAG = re.compile(
    r"""--(max-pods|node-labels|register-with-taints|kube-reserved|system-reserved|eviction-hard)[= ]+\\?["']?"""
    r"""((?:\$\([^)]*\)|[^\s"'\\;])+)"""
)
# A script may also write or edit one of the files.
_MAX_PODS = re.compile(r"""(?:\bmaxPods"?\s*[:=]|\bmax-pods"?\s*=)\s*["']?(\d{1,5})\b""")
_EXPRESSION = re.compile(r"""\bmaxPodsExpression"?:[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(.*))""")
_NODE_CONFIG = re.compile(r"""(?m)^kind: *["']?NodeConfig\b|\A\s*\{(?s:.*)"kind": *"NodeConfig""")
_TOML = re.compile(r"(?m)^\s*\[?settings[.\]]")


class Kubelet(Model, frozen=True):
    """The settings that bear on placement. The first four are named as in a KubeletConfiguration."""

    max_pods: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}
    eviction_hard: dict[str, str] = {}
    max_pods_expression: str | None = None
    labels: Labels = {}
    taints: tuple[str, ...] = ()
    computed: tuple[str, ...] = ()  # the flags whose values a script works out as it runs

    def overlaid(self, later: "Kubelet") -> "Kubelet":
        expression = later.max_pods_expression
        return Kubelet(
            max_pods=later.max_pods or self.max_pods,
            kube_reserved={**self.kube_reserved, **later.kube_reserved},
            system_reserved={**self.system_reserved, **later.system_reserved},
            eviction_hard=self.eviction_hard | later.eviction_hard,
            max_pods_expression=self.max_pods_expression if expression is None else expression,
            labels=self.labels | later.labels,
            taints=tuple(dict.fromkeys(self.taints + later.taints)),
            computed=self.computed + later.computed,
        )


def read(text: str) -> Kubelet:
    """Raises ValueError. Later parts of a MIME document win, and any flag wins over any file."""
    files, flags = [Kubelet()], list[Kubelet]()
    for part in _parts(text):
        if part.lstrip().startswith("#!") or not (_NODE_CONFIG.search(part) or _TOML.search(part)):
            script = re.sub(r"(?m)^\s*#.*", "", part)
            files.append(_written_by(script))
            flags += _flags(script)
        elif _TOML.search(part):
            files.append(from_bottlerocket(value_at(_toml(part), ("settings", "kubernetes")) or {}))
        else:
            for kubelet in _node_configs(part):
                files.append(_node_config(kubelet))
                flags += _flags(" ".join(map(str, kubelet.get("flags") or ())))
    return reduce(Kubelet.overlaid, files + flags)


def from_bottlerocket(settings: Any) -> Kubelet:
    """From `settings.kubernetes`. Raises ValueError."""
    try:
        taints = [
            f"{key}={each}" if ":" in each else f"{key}:{each}"
            for key, values in settings.get("node-taints", {}).items()
            for each in ([values] if isinstance(values, str) else values)
        ]
    except (AttributeError, TypeError):
        raise ValueError("Bottlerocket's settings.kubernetes or its node-taints have the wrong type") from None
    fields = {
        "maxPods": settings.get("max-pods"),
        "kubeReserved": settings.get("kube-reserved"),
        "systemReserved": settings.get("system-reserved"),
        "evictionHard": settings.get("eviction-hard"),
        "labels": settings.get("node-labels"),
        "taints": taints,
    }
    return _checked(fields, "Bottlerocket's settings.kubernetes")


def _parts(text: str) -> Iterator[str]:
    if not re.match(r"(?i)\s*(MIME-Version|Content-Type):", text):
        yield text
        return
    import email  # slow to import

    for part in email.message_from_bytes(text.lstrip().encode()).walk():
        if isinstance(payload := part.get_payload(decode=True), bytes):
            yield payload.decode(errors="replace")


def _toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        raise ValueError("its Bottlerocket settings are not valid TOML") from None


def _node_configs(text: str) -> list[dict[str, Any]]:
    """The `spec.kubelet` of each."""
    import yaml  # slow to import

    try:
        found = [value_at(each, ("spec", "kubelet")) for each in yaml.safe_load_all(text)]
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ValueError("its NodeConfig is not valid YAML") from None
    return [each for each in found if isinstance(each, dict)]


def _node_config(kubelet: dict[str, Any]) -> Kubelet:
    config = kubelet.get("config")
    fields = {key: value_at(config, (key,)) for key in ("maxPods", "kubeReserved", "systemReserved", "evictionHard")}
    registered = value_at(config, ("registerWithTaints",))
    if isinstance(registered, list):
        parts = ([value_at(taint, (key,)) or "" for key in ("key", "value", "effect")] for taint in registered)
        fields["taints"] = [f"{key}={value}:{effect}" for key, value, effect in parts]
    return _checked(fields | {"maxPodsExpression": kubelet.get("maxPodsExpression")}, "its NodeConfig")


def _written_by(script: str) -> Kubelet:
    pods, expression = _MAX_PODS.findall(script), _EXPRESSION.search(script)
    return Kubelet(
        max_pods=int(pods[-1]) if pods else 0,
        max_pods_expression="".join(expression.groups("")).strip() if expression else None,
    )


def _flags(text: str) -> Iterator[Kubelet]:
    for name, value in _FLAG.findall(text):
        items = [item for item in value.split(",") if item and not re.search(r"[$`]", item)]
        if re.search(r"[$`]", value):
            yield Kubelet(computed=(f"--{name}",))
        pairs = {key: amount for key, _, amount in (item.replace("<", "=").partition("=") for item in items)}
        fields: dict[str, dict[str, object]] = {
            "max-pods": {"maxPods": next(iter(items), None)},
            "node-labels": {"labels": pairs},
            "register-with-taints": {"taints": items},
            "kube-reserved": {"kubeReserved": pairs},
            "system-reserved": {"systemReserved": pairs},
            "eviction-hard": {"evictionHard": pairs},
        }
        yield _checked(fields[name], f"--{name}")


def _checked(fields: Mapping[str, Any], where: str) -> Kubelet:
    given = {key: value for key, value in fields.items() if value is not None}
    try:
        kubelet = msgspec.convert(given, Kubelet, strict=False, dec_hook=decode_hook)
        parse_quantity(kubelet.eviction_hard.get("memory.available", "0").removesuffix("%"))
        return replace(kubelet, taints=tuple(str(parse_taint(taint)) for taint in kubelet.taints))
    except ValueError:
        raise ValueError(f"{where} has a max-pods, reservation, label or taint that is not valid") from None
