import gzip
import json

import pytest

from tests import builders
from tests.integration.reading import shop
from tests.integration.reading.conftest import bayplan
from tests.snapshot.saving import placeless


@pytest.fixture(scope="module")
def dump(plane):
    path = plane.folder / "dump.json"
    path.write_text(plane.kubectl("get", shop.DUMPED, "-A", "-o", "json"))
    return path


@pytest.fixture
def ask(kubeconfig, snapshot, dump):
    """The answer in JSON, once it is known to be the same from the cluster, its snapshot and a kubectl dump."""

    def ask(*arguments, manifests=(), of_dump=True):
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(manifests)})
        arguments = (*arguments, "-n", shop.NAMESPACE, "-o", "json", *(("-f", "-") if manifests else ()))
        clusters = (("--kubeconfig", kubeconfig), ("-c", snapshot), ("-c", dump))
        live, saved, dumped = (bayplan(*arguments, *cluster, input=listing) for cluster in clusters)
        assert (live.exit_code < 2, live.stderr) == (True, "")
        assert (saved.exit_code, saved.stdout) == (live.exit_code, live.stdout)
        answer = json.loads(live.stdout)
        if of_dump:
            assert (dumped.exit_code, placeless(json.loads(dumped.stdout))) == (live.exit_code, placeless(answer))
        return answer

    return ask


def workload(plan, name):
    return next(each for each in plan["steps"][0]["workloads"] if each["ref"].endswith(f"/{name}"))


def test_the_start_is_where_the_pods_are(plane, ask):
    placed = sorted(pod["spec"]["nodeName"] for pod in plane.api.items("Pod") if "nodeName" in pod["spec"])
    workloads = ask("plan")["start"]["workloads"]
    assert sorted(node for each in workloads for node, pods in each["nodes"].items() for _ in range(pods)) == placed


def test_budgets_policies_and_the_proportional_autoscaler_are_read(ask):
    assert False in ask("plan", "--drain", builders.HOST)["steps"][0]["drained"].values()
    assert workload(ask("plan", manifests=[builders.deployment("pinned", 3)]), "pinned")["nodes"] == {"n2": 3}
    assert workload(ask("plan", manifests=[builders.node("n4")]), "dns")["desired"] == 4


def test_each_command(ask):
    assert ask("capacity", "deploy/web")["more"] > 0
    assert len(ask("survive", "--drain")["losses"]) == 3
    (pod,) = ask("why", of_dump=False)["pods"]  # the dump has no Events
    assert "3 Insufficient cpu" in pod["message"]
    assert pod["observed"]["events"][0].startswith("FailedScheduling")


def container(manifest):
    return manifest["spec"]["template"]["spec"]["containers"][0]


EDITS = {
    "nothing": lambda m: None,
    "own annotation": lambda m: m["metadata"]["annotations"].update({"example.com/owner": "other"}),
    "default spelt out": lambda m: container(m)["readinessProbe"]["httpGet"].update(path="/"),
    "env value": lambda m: container(m)["env"][0].update(value="other"),
    "env value of another variable": lambda m: container(m)["env"][0].update(value="fast"),
    "env dropped": lambda m: container(m)["env"].pop(),
    "argument": lambda m: container(m)["args"].reverse(),
    "probe header": lambda m: container(m)["readinessProbe"]["httpGet"]["httpHeaders"][0].update(value="other"),
    "annotation": lambda m: m["spec"]["template"]["metadata"]["annotations"].update({"example.com/token": "other"}),
    "annotation dropped": lambda m: m["spec"]["template"]["metadata"].pop("annotations"),
}
QUIET = ("nothing", "own annotation", "default spelt out")


@pytest.mark.parametrize("edit", EDITS)
def test_pods_roll_exactly_when_the_server_would_change_the_template(plane, ask, edit):
    manifests = shop.workloads()
    for manifest in manifests.values():
        EDITS[edit](manifest)
    plan = ask("plan", manifests=manifests.values())
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(manifests.values())})
    for after in json.loads(plane.kubectl("apply", "--dry-run=server", "-o", "json", "-f", "-", stdin=listing))[
        "items"
    ]:
        name = after["metadata"]["name"]
        rolls = after["spec"]["template"] != plane.api.get(after["kind"], shop.NAMESPACE, name)["spec"]["template"]
        assert rolls == (edit not in QUIET)
        assert workload(plan, name)["created"] == rolls * workload(plan, name)["desired"]


def test_what_is_applied_as_it_is_has_not_changed(ask):
    listed = [each for each in shop.objects() if each["kind"] not in ("ConfigMap", "Secret")]
    assert ask("plan", manifests=listed)["steps"][0]["changes"] == []


def test_dropping_replicas_resets_them(ask):
    web = shop.workloads()["web"]
    del web["spec"]["replicas"]
    assert workload(ask("plan", manifests=[web]), "web")["desired"] == 1


def test_no_planted_secret_is_in_the_snapshot(snapshot, dump):
    text = gzip.decompress(snapshot.read_bytes()).decode()
    assert dump.read_text().count(shop.SECRET) > 50
    for word in (shop.SECRET, "managedFields", "last-applied-configuration"):
        assert word not in text
    kinds = {each["kind"] for each in json.loads(text)["items"]}
    assert kinds >= {"Pod", "CronJob", "StorageClass", "MutatingWebhookConfiguration", "EC2NodeClass", "Hardware"}
