"""What the operator chose."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Address(NamedTuple):
    host: str  # empty for every interface
    port: int


@dataclass(frozen=True)
class Settings:
    scale_in: bool
    replicas: bool
    pod_ip: Literal["off", "on", "retire"]
    pod_ip_declared: bool
    namespaces: tuple[str, ...]  # empty for all
    own_namespace: str | None
    dry_run: bool
    stabilisation: float
    recheck: float
    qps: float
    lease_name: str
    lease_seconds: int
    listen: Address | None  # None for the default
    webhook_listen: Address
    tls_dir: str | None
    shutdown_delay: float

    @property
    def looks_for_autoscaler(self) -> bool:
        return self.pod_ip == "on" and not self.pod_ip_declared

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces
