"""How many pods can an EC2 instance type hold?"""

import os
from collections.abc import Sequence

from bayplan import inputs
from bayplan.kube.document import InputError
from bayplan.planning.inputs import Listener
from bayplan.platforms import eks
from bayplan.platforms.aws import addresses, instances
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import Catalog, InstanceType
from bayplan.results.max_pods import MaxPods, TypeLimits


def max_pods(
    types: Sequence[str] = (),
    *,
    custom_networking: bool = False,
    prefix_delegation: bool = False,
    pod_eni: bool = False,
    max_eni: int = 0,
    ipv6: bool = False,
    host_network_pods: int = addresses.USUAL_HOST_NETWORK_PODS,
    uncapped: bool = False,
    type_files: Sequence[str | os.PathLike[str]] = (),
    listener: Listener | None = None,
) -> MaxPods:
    """For these types, or with none for every type that supports the mode."""
    if ipv6 and custom_networking:
        raise InputError("the VPC CNI does not support IPv6 with custom networking")
    listener, known = listener or Listener(), _catalog(type_files)
    settings = CniSettings(custom_networking, prefix_delegation, pod_eni, ipv6, max(max_eni, 0))
    for name in types:
        if name not in known:
            raise InputError(f"{instances.unknown_type(name, known)} with --types-file")
        if fault := addresses.type_addresses(known[name], settings).fault:
            raise InputError(fault)
        if not known[name].vcpus and not uncapped:
            listener.warn(f"the size of {name} is not known, so it gets the lower cap of 110")
        if prefix_delegation and not known[name].takes_prefixes:
            listener.warn(f"{name} is neither Nitro nor bare metal, so it gets no prefixes")
    chosen = [known[name] for name in types] or [each for each in known.values() if each.takes_prefixes or not ipv6]
    return MaxPods(instance_types=[_limits(each, settings, host_network_pods, uncapped=uncapped) for each in chosen])


def _catalog(files: Sequence[str | os.PathLike[str]]) -> Catalog:
    documents = []
    for path in files:
        found = inputs.read(path, readers=eks.DECLARATION.readers)
        if not any(document.kind == instances.KIND for document in found):
            raise InputError("holds no instance types; give the JSON of aws ec2 describe-instance-types", str(path))
        documents += found
    return dict(sorted(instances.with_unsized(instances.catalog_from(documents)).items()))


def _limits(instance: InstanceType, settings: CniSettings, host_network_pods: int, *, uncapped: bool) -> TypeLimits:
    return TypeLimits(
        name=instance.name,
        pod_ips=addresses.type_addresses(instance, settings).count,
        max_pods=addresses.max_pods(instance, settings, host_network_pods, capped=not uncapped),
        vcpus=instance.vcpus or None,
        enis=instance.enis,
        addresses_per_eni=instance.addresses_per_eni,
        branch_enis=instance.branch_enis if settings.pod_eni else None,
    )
