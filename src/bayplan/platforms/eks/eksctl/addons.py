"""The add-ons of a ClusterConfig."""

import re
from collections.abc import Callable, Container

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.platforms.derived import derive
from bayplan.platforms.eks import addons
from bayplan.platforms.eks.eksctl.config import ClusterConfig

_WITHOUT_METRICS = re.compile(r"cn-|us-gov-|\w+-iso")  # the regions


def installed(config: ClusterConfig) -> list[str]:
    plain = not (config.addons_config.disable_default_addons or config.auto_mode_config.enabled)
    defaults: tuple[str, ...] = addons.DEFAULTS if plain else ()
    if not (config.addons_config.disable_default_addons or _WITHOUT_METRICS.match(config.metadata.region)):
        defaults += ("metrics-server",)
    return list(dict.fromkeys([*defaults, *(addon.name for addon in config.addons)]))


def cni_env(document: Document, config: ClusterConfig) -> dict[str, str]:
    return (addons.IPV6 if config.ipv6 else {}) | _values(document, config, "vpc-cni").variables


def coredns_replicas(document: Document, config: ClusterConfig) -> int:
    return _values(document, config, "coredns").replica_count


def objects(
    document: Document, config: ClusterConfig, given: Container[str], note: Callable[[str, str], None]
) -> list[Document]:
    """`given` has the references of the input's own objects."""
    found = []
    for name in installed(config):
        if name not in addons.WORKLOADS:
            if f"deployment/kube-system/{name}" not in given:
                note(f"addon/{name}", addons.NO_MANIFESTS)
            continue
        values = _values(document, config, name) if name in ("vpc-cni", "coredns") else addons.Values()
        made = addons.manifests(name, values, ipv6=config.ipv6)
        found += [derive(document, data, _place(config, name)) for data in made]
    return found


def _place(config: ClusterConfig, name: str) -> FieldPath:
    places = (("addons", i, "configurationValues") for i, addon in enumerate(config.addons) if addon.name == name)
    return next(places, ())


def _values(document: Document, config: ClusterConfig, name: str) -> addons.Values:
    text = next((addon.configuration_values for addon in config.addons if addon.name == name), "")
    try:
        return addons.read_values(text)
    except ValueError as error:
        raise document.error(f"cannot be read: {error}", _place(config, name)) from None
