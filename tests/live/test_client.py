import gzip
import json
import socket

import msgspec
import pytest

from bayplan.live.client import Resource
from bayplan.live.errors import ApiError, CredentialError
from bayplan.live.kubeconfig import User

OK = (200, {})
EXPIRED = (410, {"message": "too old"})


def page(items, more="", version="7"):
    return 200, {"metadata": {"resourceVersion": version, "continue": more}, "items": items}


def stream(*changes):
    return 200, b"".join(json.dumps({"type": type_, "object": obj}).encode() + b"\n" for type_, obj in changes)


def test_paths():
    assert Resource.of("Pod").path() == "/api/v1/pods"
    assert Resource.of("Deployment").path("a", "b/c", "scale") == "/apis/apps/v1/namespaces/a/deployments/b%2Fc/scale"


def test_pages_are_followed_on_one_connection(server):
    listing = server.client(page([1, 2], "next"), page(None, "last"), page([3])).list("/x", msgspec.json.decode)
    assert (listing.items, listing.resource_version) == ([1, 2, 3], "7")
    assert [query.get("continue") for query in server.queries] == [None, "next", "last"]
    assert len(set(server.peers)) == 1


def test_an_expired_list_starts_again_without_repeating_items(server):
    client = server.client(page([1], "next"), EXPIRED, page([1], "next", "9"), page([2], version="9"))
    listing = client.list("/x", msgspec.json.decode)
    assert (listing.items, listing.resource_version) == ([1, 2], "9")


def test_a_list_that_keeps_expiring_is_taken_in_one_piece(server):
    client = server.client(page([1], "next"), EXPIRED, page([1], "next"), EXPIRED, page([1, 2]))
    assert client.list("/x", msgspec.json.decode, {"labelSelector": "a"}).items == [1, 2]
    assert server.queries[-1] == {"labelSelector": "a"}


def test_a_compressed_answer_is_read(server):
    assert server.client((200, gzip.compress(b"[1]"), {"Content-Encoding": "gzip"})).get("/x", list) == [1]


@pytest.mark.parametrize("fault", [(429, {}), (500, b"oops"), (503, {}), "hang up"], ids=str)
def test_reads_back_off_and_try_again(server, fault):
    assert server.client(fault, fault, OK).get("/x", dict) == {}
    assert 0 < server.pauses[0] < server.pauses[1]


def test_retry_after_is_obeyed_for_writes_too(server):
    server.client((429, {}, {"Retry-After": "7"}), OK).request("PATCH", "/x", body={})
    assert server.pauses[0] >= 7


@pytest.mark.parametrize(
    ("method", "answers", "status", "words"),
    [
        ("GET", [(403, {"message": "pods is forbidden"})], 403, "pods is forbidden"),
        ("GET", [(503, b"<html>down")] * 5, 503, "down"),
        ("GET", [(302, {}, {"Location": "/elsewhere"})], 302, "Found"),
        ("POST", [(500, {})], 500, "Internal Server Error"),
        ("POST", ["hang up"], 0, "no answer from http://127.0.0.1"),
    ],
)
def test_what_is_not_worth_repeating_is_raised(server, method, answers, status, words):
    with pytest.raises(ApiError, match=words) as raised:
        server.client(*answers).request(method, "/x")
    assert (raised.value.status, len(server.queries)) == (status, len(answers))


def test_a_silent_server_times_out(server):
    with pytest.raises(ApiError, match="timed out"):
        server.client("say nothing", timeout=0.05, attempts=1).request("GET", "/x")


def test_a_server_that_is_not_kubernetes_is_named(server):
    with pytest.raises(ApiError, match="did not answer as Kubernetes does"):
        server.client((200, b"<html>")).list("/x", bytes)


def test_no_token_is_sent_in_the_clear(server):
    with pytest.raises(CredentialError, match="credentials of context test"):
        server.client((401, {}), user=User(token="secret")).request("GET", "/x")
    assert "Authorization" not in server.headers[0]


def test_a_watch_gives_changes_until_it_expires(server):
    large = {"text": "x" * 200_000}
    changes = server.client(stream(("ADDED", large), ("ERROR", {"code": 410}))).watch("/x", "7")
    assert msgspec.json.decode(next(changes).object) == large
    with pytest.raises(ApiError) as raised:
        next(changes)
    assert (raised.value.status, server.queries[0]["resourceVersion"]) == (410, "7")


@pytest.mark.parametrize("answer", ["say nothing", "trickle headers", "trickle a body"])
def test_a_deadline_bounds_the_whole_request(server, answer):
    with pytest.raises(ApiError, match=r"did not finish GET /x in 0\.2 s"):
        server.client(answer, deadline=0.2).get("/x", dict)


def test_a_deadline_allows_retries_but_no_pause_that_outlasts_it(server):
    assert server.client((429, {}), (503, {}), OK, deadline=20).get("/x", dict) == {}
    with pytest.raises(ApiError, match="429"):
        server.client((429, {}, {"Retry-After": "25"}), deadline=20).get("/x", dict)
    assert len(server.pauses) == 2


def test_retries_stop_while_every_read_fails(server):
    client = server.client(*[(503, {})] * 11, OK, (503, {}), OK)
    for asked in (5, 10, 11):
        with pytest.raises(ApiError, match="503"):
            client.get("/x", dict)
        assert len(server.queries) == asked
    assert [client.get("/x", dict), client.get("/x", dict)] == [{}, {}]


def test_any_request_can_be_sent(server):
    apply = {"Content-Type": "application/apply-patch+yaml"}
    assert server.client((200, [1])).request("PATCH", "/x", {"dryRun": "All"}, {"kind": "Pod"}, apply) == b"[1]"
    assert server.queries == [{"dryRun": "All"}]
    assert server.headers[0].get_all("Content-Type") == [apply["Content-Type"]]


def test_tcp_watches_over_a_silent_connection(server):
    with server.client(OK).transport.send("GET", "/x", None, {}, 5) as response:
        connection = response.extensions["network_stream"].get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
