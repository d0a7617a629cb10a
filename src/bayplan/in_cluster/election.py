"""Leader election on a Lease. Only local clocks are compared, so skew between machines does no harm."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from bayplan.in_cluster import logs
from bayplan.kube.document import InputError
from bayplan.kube.meta import Json
from bayplan.live.client import Client, Resource
from bayplan.live.errors import ApiError

LEASES = Resource("coordination.k8s.io/v1", "leases")
# Shares of the Lease's duration. A leader that cannot renew stops writing well before another may take over.
_RETRY, _TRUST = 2 / 15, 10 / 15


class Election:
    def __init__(
        self,
        client: Client,
        namespace: str,
        name: str,
        identity: str,
        seconds: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._client, self._namespace, self._name = client, namespace, name
        self._identity, self._seconds, self._clock = identity, seconds, clock
        self._seen: tuple[Json, float] = ({}, 0.0)  # the Lease's spec, and when it last changed
        self._term: tuple[float, float] | None = None  # when it began, and until when it can be trusted
        self.obstacle = "not read yet"  # why it has never taken part in the election; empty once it has

    def leading_since(self) -> float | None:
        term = self._term
        return term[0] if term and self._clock() < term[1] else None

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.campaign()
                self.obstacle = ""
            except InputError as error:
                status = error.status if isinstance(error, ApiError) else 0
                cause = f"{error}; are --own-namespace and --lease-name right?" if status in (403, 404) else str(error)
                self.obstacle = self.obstacle and cause
                (logs.debug if status == 409 else logs.warning)("the Lease was not taken or renewed", error=cause)
            stop.wait(self._seconds * _RETRY)

    def campaign(self) -> None:
        """Take the Lease if it is free, or renew it if it is ours. The resource version settles any race."""
        started, lease = self._clock(), self._read()
        spec = lease.get("spec", {})
        if spec != self._seen[0]:
            self._seen = (spec, self._clock())
        holder = spec.get("holderIdentity")
        if holder != self._identity:
            self._term = None
            if holder and self._clock() < self._seen[1] + spec.get("leaseDurationSeconds", self._seconds):
                return
            transitions = spec.get("leaseTransitions", -1) + 1
            spec = {"holderIdentity": self._identity, "acquireTime": _now(), "leaseTransitions": transitions}
        self._write(lease, spec | {"renewTime": _now(), "leaseDurationSeconds": self._seconds})
        since = self.leading_since()
        self._term = (self._clock() if since is None else since, started + self._seconds * _TRUST)

    def resign(self) -> None:
        """Free the Lease, so that the next leader need not wait for it to run out."""
        held, self._term = self._term, None
        try:
            if held and (lease := self._read()).get("spec", {}).get("holderIdentity") == self._identity:
                self._write(lease, lease["spec"] | {"holderIdentity": ""})
        except InputError as error:
            logs.warning("the Lease was not released", error=error)

    def _read(self) -> Json:
        try:
            return self._client.get(LEASES.path(self._namespace, self._name), dict)
        except ApiError as error:
            if error.status != 404:
                raise
        return {}

    def _write(self, lease: Json, spec: Json) -> None:
        blank = {"apiVersion": LEASES.api_version, "kind": "Lease", "metadata": {"name": self._name}}
        method, name = ("PUT", self._name) if lease else ("POST", "")
        written = self._client.request(
            method, LEASES.path(self._namespace, name), body=(lease or blank) | {"spec": spec}
        )
        self._seen = (msgspec.json.decode(written).get("spec", {}), self._clock())


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
