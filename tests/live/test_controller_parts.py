import asyncio
import json
import socket
import threading
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from click.testing import CliRunner

from bayplan.cli.controller import controller
from bayplan.in_cluster import records, serving
from bayplan.in_cluster.cache import Cache
from bayplan.in_cluster.caches import Caches
from bayplan.in_cluster.duty import Context
from bayplan.in_cluster.election import Election
from bayplan.in_cluster.replicas import Replicas, rival_after
from bayplan.in_cluster.settings import Address, Settings
from bayplan.in_cluster.stabilisation import Window
from bayplan.in_cluster.work_queue import WorkQueue
from bayplan.in_cluster.writer import NotLeadingError, RateLimit, Subject, Writer
from bayplan.kube.document import InputError
from bayplan.live.client import Resource
from bayplan.live.errors import ApiError
from tests.builders import deployment

A, B = ("ns", "a"), ("ns", "b")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def taken(queue):
    return [key for key, _ in iter(lambda: queue.take(0), None)]


def test_a_key_waits_once_and_urgent_ones_go_first():
    queue = WorkQueue()
    queue.add(A), queue.add(A), queue.add(B, urgent=True)
    assert taken(queue) == [B, A]


def test_urgent_keys_are_served_in_the_order_that_they_came():
    queue, late = WorkQueue(), ("ns", "late")
    queue.add(late), queue.add(A, urgent=True), queue.add(B, urgent=True), queue.add(A), queue.add(late, urgent=True)
    assert taken(queue) == [A, B, late]


def test_a_key_that_is_added_while_in_hand_returns_afterwards():
    queue = WorkQueue()
    queue.add(A), taken(queue), queue.add(A)
    assert taken(queue) == []
    queue.done(A)
    assert taken(queue) == [A]


def test_failures_wait_longer_each_time_and_success_forgets_them():
    queue = WorkQueue(clock := Clock())

    def pause_after_failing():
        started = clock.now
        queue.done(A, failed=True)
        while not taken(queue):
            clock.now += 0.05
        return clock.now - started

    queue.add(A), taken(queue)
    first, _, third = (pause_after_failing() for _ in range(3))
    queue.done(A), queue.add(A), taken(queue)
    assert first < third / 2 > pause_after_failing()


def test_the_rate_limit_allows_a_burst_and_then_spaces_writes():
    limit = RateLimit(4, Clock())
    assert [limit.delay() for _ in range(6)] == [0, 0, 0, 0, 0.25, 0.5]


# At each time, what is wanted and the floor. The window is 300 s, and there are 9 replicas at first.
WINDOWS = {
    "a fall holds for the window": [(0, 3, 9), (299, 3, 9), (300, 3, 3)],
    "an outage that ends in time changes nothing": [(0, 9, 9), (1000, 1, 9), (1200, 9, 9), (1400, 9, 9)],
    "a second fall starts its own window": [(0, 6, 9), (200, 3, 9), (300, 3, 6), (500, 3, 3)],
    "a brief recovery starts it again": [(0, 3, 9), (250, 9, 9), (260, 3, 9), (559, 3, 9), (560, 3, 3)],
}


@pytest.mark.parametrize("steps", WINDOWS.values(), ids=WINDOWS)
def test_stabilisation(steps):
    window = Window(300, 9)
    assert [window.floor(now, wanted)[0] for now, wanted, _ in steps] == [floor for *_, floor in steps]


def seen(replicas, by="", subresource="", formula="x"):
    managers = [{"manager": by, "subresource": subresource, "fieldsV1": {"f:spec": {"f:replicas": {}}}}] if by else []
    metadata = {"uid": "1", "resourceVersion": "1", "annotations": {"bayplan/replicas": formula}}
    return records.read_deployment(
        json.dumps(deployment("dns", replicas, metadata=metadata | {"managedFields": managers})).encode()
    )


RIVALS = {
    "the count in the first manifest is no claim": (None, None, seen(1, "helm"), None),
    "a scaling from before a restart is": (None, None, seen(7, "kubectl", "scale"), "kubectl"),
    "our own write is not": (None, seen(1, "helm"), seen(3, "bayplan", "scale"), None),
    "a manifest that resets the count is": (None, seen(3, "bayplan", "scale"), seen(1, "argocd"), "argocd"),
    "dropping the count from the manifest is not": ("helm", seen(2, "helm"), seen(1), None),
    "a claim lasts": ("argocd", seen(1, "argocd"), seen(1, "argocd"), "argocd"),
    "until the leader has recorded a handover": ("hpa", seen(1, "hpa"), seen(1, "bayplan", "scale"), None),
    "editing the annotation ends it": ("argocd", seen(1, "argocd"), seen(1, "argocd", formula="y"), None),
}


@pytest.mark.parametrize(("before", "old", "new", "rival"), RIVALS.values(), ids=RIVALS)
def test_who_else_sets_the_count(before, old, new, rival):
    assert rival_after(before, old, new) == rival


def item(name, version):
    return {"metadata": {"name": name, "namespace": "ns", "uid": name, "resourceVersion": str(version)}}


def listing(version, *items):
    return 200, {"metadata": {"resourceVersion": str(version)}, "items": items}


def stream(*changes):
    return 200, "".join(json.dumps({"type": type_, "object": obj}) + "\n" for type_, obj in changes).encode()


class UntilScriptEnds(threading.Event):
    def __init__(self, server):
        super().__init__()
        self.is_set = lambda: not server.answers
        self.wait = lambda _: False


def test_a_cache_resumes_from_bookmarks_and_after_a_410_learns_what_it_missed(server):
    client = server.client(
        listing(5, item("a", 1), item("b", 2)),
        stream(("ADDED", item("c", 6)), ("BOOKMARK", {"metadata": {"resourceVersion": "8"}})),
        stream(("ERROR", {"code": 410})),
        listing(20, item("b", 15), item("c", 6)),
        stream(("DELETED", item("c", 21))),
        "hang up",
    )
    cache, heard = Cache(Resource.of("ReplicaSet"), records.read_replica_set), []
    cache.listeners.append(lambda old, new: heard.append(((old or new).uid, new and new.version)))
    cache.follow(client, "", UntilScriptEnds(server))
    assert [query.get("resourceVersion") for query in server.queries] == [None, "5", "8", None, "20", "21"]
    assert heard == [("a", "1"), ("b", "2"), ("c", "6"), ("a", None), ("b", "15"), ("c", None)]
    assert (cache.listed, cache.current_since) == (True, None)


def test_a_late_watch_event_does_not_undo_our_own_write():
    cache = Cache(Resource.of("ReplicaSet"), records.read_replica_set)
    for version in (9, 11, 10):
        cache.advance(cache.read(json.dumps(item("a", version)).encode()), may_add=True)
    assert cache.get(A).version == "11"


def lease(holder, renewed=""):
    return 200, {"spec": {"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": renewed}}


def test_a_lease_is_taken_only_after_a_full_silence_and_doubted_before_another_could_take_it(server):
    election = Election(server.client(attempts=1), "ns", "lease", "me", 15, clock := Clock())
    for clock.now, renewed in ((0, "first"), (14, "second"), (28, "second")):
        server.answers.append(lease("other", renewed))
        election.campaign()
        assert election.leading_since() is None
    clock.now, server.answers = 30, [lease("other", "second"), (409, {}), lease("other", "second"), lease("me")]
    with pytest.raises(ApiError):
        election.campaign()
    assert election.leading_since() is None
    election.campaign()
    clock.now = 39
    assert election.leading_since() == 30
    clock.now = 41
    assert election.leading_since() is None


def test_a_replica_that_has_lost_the_lease_sends_nothing(server):
    with pytest.raises(NotLeadingError):
        Writer(server.client(), lambda: False, 100, dry_run=False).patch(Resource.of("Pod"), A, {})
    assert not server.queries


def test_replicas_are_not_lowered_on_a_view_that_may_be_out_of_date(server):
    chosen = dict.fromkeys(Settings.__annotations__) | {"namespaces": (), "pod_ip": "off", "stabilisation": 0}
    settings, client = Settings(**chosen), server.client()
    caches, writer = Caches(settings), Writer(client, lambda: True, 100, dry_run=False)
    duty = Replicas(Context(settings, "own", client, caches, writer, lambda: 0))
    for cache in caches.all:
        cache._replace("", [])
    caches.deployments._replace("", [dns := seen(7, formula='{"linear": {"nodesPerReplica": 1}}')])
    caches.nodes._interrupted("", ApiError(0, "no answer"))
    duty.reconcile(dns.key)
    assert not server.queries
    caches.nodes._replace("", [])
    server.answers += [(200, {}), (201, {})]  # the count, and the Event
    duty.reconcile(dns.key)
    assert not server.answers


def test_a_warning_is_told_once_unless_it_was_not_recorded(server):
    writer = Writer(server.client((500, {}), (201, {}), (201, {})), lambda: True, 100, dry_run=False)
    for _ in range(4):
        writer.event(Subject("v1", "Pod", A), "Reason", "message")
    assert len(server.queries) == 2


def test_a_port_that_is_taken_is_an_error_unless_there_is_another_choice():
    async def listen(*ports):
        async with AsyncExitStack() as stack:
            return await serving._listen(stack, web.Application(), [Address("127.0.0.1", port) for port in ports])

    with socket.create_server(("127.0.0.1", 0)) as occupant:
        port = occupant.getsockname()[1]
        assert asyncio.run(listen(port, 0)) not in (port, 0)
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{port}"):
            asyncio.run(listen(port))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--no-scale-in", "--no-replicas"], "every duty is off"),
        (["--pod-ip=on"], "needs --tls-dir"),
        (["--listen=8080"], "is not HOST:PORT"),
        (["-n", "shop,web"], "'shop,web' is not a Kubernetes name"),
    ],
)
def test_bad_usage(tmp_path, flags, words):
    result = CliRunner().invoke(controller, [f"--kubeconfig={tmp_path / 'none'}", *flags])
    assert (result.exit_code, words in result.output) == (2, True)
