"""The controller's threads, from start to stop."""

import secrets
import socket
import threading
import time
from collections.abc import Callable
from functools import partial

from bayplan.in_cluster import logs, metrics
from bayplan.in_cluster.admission import Admission, AutoscalerCheck
from bayplan.in_cluster.advertising import Advertising, Retiring
from bayplan.in_cluster.caches import Caches
from bayplan.in_cluster.deletion_costs import DeletionCosts, ScaleInAnnotations
from bayplan.in_cluster.duty import Context, Duty
from bayplan.in_cluster.election import Election
from bayplan.in_cluster.replicas import Replicas
from bayplan.in_cluster.settings import Settings
from bayplan.in_cluster.writer import Writer
from bayplan.live.client import Client
from bayplan.live.transport import Transport

_RESYNC_SECONDS = 600
_TICK_SECONDS = 0.05
_GRACE_SECONDS = 5


class Controller:
    """Every replica keeps its caches and answers admission. Only the leader writes."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings, self._stop = settings, threading.Event()
        namespace = settings.own_namespace or transport.target.namespace
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._client = Client(transport, timeout=30, attempts=2, sleep=self._stop.wait)
        lease_client = Client(transport, timeout=settings.lease_seconds / 3, attempts=1)
        self._election = Election(lease_client, namespace, settings.lease_name, self.identity, settings.lease_seconds)
        self._started = time.monotonic()
        self.caches = Caches(settings)
        writer = Writer(self._client, lambda: self.acting_since() is not None, settings.qps, dry_run=settings.dry_run)
        context = Context(settings, namespace, self._client, self.caches, writer, self.acting_since)
        check = AutoscalerCheck(context) if settings.looks_for_autoscaler else None
        self.duties = [*_duties(context), *([check] if check else [])]
        self.admission = Admission(context, check) if settings.pod_ip == "on" else None
        self._watchers: list[threading.Thread] = []
        self._actors: list[threading.Thread] = []
        metrics.LEADER.set_function(lambda: self.acting_since() is not None)

    def acting_since(self) -> float | None:
        """A dry run stays out of the election, so that it can run beside the real controller."""
        if self._stop.is_set() or not self.caches.listed:
            return None
        return self._started if self._settings.dry_run else self._election.leading_since()

    def unready(self) -> list[str]:
        """Once ready it stays so: without the API server, admission still answers from the caches."""
        if unlisted := [cache for cache in self.caches.all if not cache.listed]:
            return [f"{cache.name}: {cache.last_error or 'not listed yet'}" for cache in unlisted]
        obstacle = "" if self._settings.dry_run else self._election.obstacle
        return [f"the Lease: {obstacle}"] if obstacle else []

    def dead_threads(self) -> list[str]:
        threads = [] if self._stop.is_set() else self._watchers + self._actors
        return [thread.name for thread in threads if not thread.is_alive()]

    def start(self) -> None:
        for cache in self.caches.all:
            follow = partial(cache.follow, self._client, stop=self._stop)
            self._watchers += [_spawn(cache.name, partial(follow, scope)) for scope in cache.scopes]
        for duty in self.duties:
            self._actors += [_spawn(duty.name, partial(duty.work, self._stop)) for _ in range(duty.workers)]
        self._actors.append(_spawn("resync", self._resync))
        if not self._settings.dry_run:
            self._actors.append(_spawn("election", self._campaign))

    def stop(self) -> None:
        """Let writes in flight finish, then free the Lease. Watches end with the process."""
        self._stop.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._actors:
            thread.join(max(0, deadline - time.monotonic()))
        self._election.resign()

    def _campaign(self) -> None:
        while not self.caches.listed:  # a replica that cannot see must not keep the Lease from one that can
            if self._stop.wait(_TICK_SECONDS):
                return
        self._election.run(self._stop)

    def _resync(self) -> None:
        term, due = None, 0.0
        while not self._stop.wait(_TICK_SECONDS):
            before, term = term, self.acting_since()
            if term != before:
                logs.info("standing by" if term is None else "leading", identity=self.identity)
            if term is not None and (term != before or time.monotonic() > due):
                due = time.monotonic() + _RESYNC_SECONDS
                for duty in self.duties:
                    duty.look_at(duty.everything())


def _duties(context: Context) -> list[Duty]:
    settings = context.settings
    chosen: dict[Callable[[Context], Duty], bool] = {
        DeletionCosts: settings.scale_in,
        ScaleInAnnotations: settings.scale_in,
        Replicas: settings.replicas,
        Advertising: settings.pod_ip == "on",
        Retiring: settings.pod_ip == "retire",
    }
    return [duty(context) for duty, on in chosen.items() if on]


def _spawn(name: str, target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
