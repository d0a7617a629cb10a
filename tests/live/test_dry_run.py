import pytest

import bayplan
from bayplan.live.client import DRY_RUN
from bayplan.live.discovery import Discovery
from bayplan.live.dry_run import DryRuns
from tests import builders as b

CORE = (200, {"resources": [{"name": "pods", "kind": "Pod"}, {"name": "secrets", "kind": "Secret"}]})
PODS = "/api/v1/namespaces/a/pods"


def dry_runs(server, *answers):
    client = server.client(*answers, read_only=True)
    return DryRuns(client, Discovery(client), [])


@pytest.mark.parametrize(
    ("method", "path", "query"),
    [
        ("POST", PODS, None),
        ("PATCH", f"{PODS}/b", {"dryRun": ""}),
        ("DELETE", f"{PODS}/b", DRY_RUN),
        ("POST", f"{PODS}#", DRY_RUN),
        ("POST", "/api/v1/namespaces/a/secrets", DRY_RUN),
        ("GET", "/api/v1/secrets", None),
    ],
)
def test_a_plans_client_sends_no_real_write_and_nothing_of_secrets(server, method, path, query):
    with pytest.raises(PermissionError):
        server.client(read_only=True).request(method, path, query)
    assert not server.queries


def test_a_webhook_with_side_effects_is_a_gap_and_is_asked_once(server):
    said = 'admission webhook "a.example.com" does not support dry run'
    asker = dry_runs(server, CORE, (400, {"message": said}))
    assert [asker.create(b.pod("a")).gap for _ in range(2)] == [f"{said}, as it has side effects"] * 2
    assert server.queries == [{}, DRY_RUN]


def test_a_server_that_hangs_up_is_asked_no_more(server):
    asker = dry_runs(server, CORE, "hang up")
    assert {asker.create(b.pod(name)).gap for name in "ab"} == {"it stopped answering"}
    assert len(server.queries) == 2


def test_neither_a_secret_nor_an_odd_version_is_sent(server):
    asker = dry_runs(server)
    assert asker.create(b.obj("v1", "Secret", "a")).gap
    assert asker.create(b.obj("../api/v1", "Pod", "a")).gap
    assert not server.queries


def test_it_needs_a_live_cluster():
    with pytest.raises(bayplan.InputError, match="needs a live cluster"):
        b.plan(b.nodes(1), ask_server=True)
