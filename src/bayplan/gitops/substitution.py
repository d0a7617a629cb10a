"""Flux's `${var}`, which it fills into an object's YAML text, so that a value may become a number."""

import re
from collections.abc import Mapping

import yaml

from bayplan.gitops.manifest import Manifest
from bayplan.gitops.recipe import Workshop
from bayplan.kube.document import InputError

_VARIABLE = re.compile(r"\$\$(?=\{)|\$\{([^{}]*)\}")
_WITH_DEFAULT = re.compile(r"([A-Za-z_]\w*)(?::?[=-](.*))?", re.DOTALL)


class Unresolved(Exception):
    """Its argument is the variable, whose value is not known."""


def substituted(shop: Workshop, manifest: Manifest, variables: Mapping[str, str | None], *, complete: bool) -> Manifest:
    """A variable that is None is encrypted. Unless they are `complete`, the cluster may have others."""
    if "${" not in str(manifest.data) or manifest.mark("kustomize.toolkit.fluxcd.io/substitute") == "disabled":
        return manifest

    def fill(match: re.Match[str]) -> str:
        if match[1] is None:
            return "$"
        plain = _WITH_DEFAULT.fullmatch(match[1])
        value = variables.get(plain[1], "" if complete else None) if plain else None
        if plain is None or value is None:
            raise Unresolved(re.sub(r"(?s)(?<=\w)\W.*", "", match[1]))
        return value or plain[2] or ""

    text = _VARIABLE.sub(fill, yaml.safe_dump(manifest.data, width=1 << 30, allow_unicode=True))
    try:
        return Manifest(shop.mapping("", text.encode()).mapping)
    except InputError:
        raise InputError(f"{manifest.id.ref} is no longer valid YAML once its variables are filled in") from None
