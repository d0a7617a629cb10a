"""Pod addresses and max-pods, by instance type."""

import msgspec

from bayplan.results.base import FORMAT_VERSION, Record


class TypeLimits(Record, frozen=True, kw_only=True):
    name: str
    pod_ips: int | None = msgspec.field(name="podIPs")  # None with IPv6, which has no limit
    max_pods: int
    vcpus: int | None  # None if not known
    enis: int
    addresses_per_eni: int = msgspec.field(name="addressesPerENI")
    branch_enis: int | None = msgspec.field(default=None, name="branchENIs")  # with security groups for pods


class MaxPods(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    instance_types: list[TypeLimits]
