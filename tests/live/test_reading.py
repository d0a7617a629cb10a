import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import bayplan
from bayplan.cli import main
from bayplan.kube.digests import digest
from bayplan.live import client
from bayplan.live.catalogue import listed
from bayplan.planning.inputs import read_inputs
from bayplan.planning.snapshot import snapshot
from tests.builders import budget, codes, daemon_set, deployment, finding, nodes, obj, state_of, stateful_set
from tests.cli.running import PROGRAM
from tests.live.stand_in import stand_in
from tests.snapshot.test_add_ons import add_ons

ROOT = Path(__file__).parents[2]
VERSIONS = ("v1", "v1alpha1", "v1beta2")
WEB = deployment(replicas=2)


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "pause", lambda *_: 0)
    with stand_in(tmp_path) as server:
        monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
        server.add(*nodes(2), WEB)
        yield server


def plan(**inputs):
    return bayplan.plan(bayplan.Inputs(live=True, **inputs))


def gaps(result):
    return {gap.object: gap.reason for gap in result.not_modelled}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_plan_from_files_imports_nothing_that_talks_to_a_cluster():
    code = """import sys, bayplan
bayplan.plan(bayplan.Inputs(cluster=["examples/shop/cluster.yaml"]))
print([name for name in sys.modules if name.startswith(("bayplan.live", "lightkube", "httpx2"))])"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout == "[]\n"


def test_add_ons_that_are_not_installed_are_neither_asked_for_nor_mentioned(api):
    result = plan(drain=["n1"])
    assert result.not_modelled == []
    assert state_of(result.steps[0], "web").nodes == {"n2": 2}
    assert not [path for path in api.paths if "karpenter" in path or "secrets" in path]


def test_a_kind_is_read_at_the_version_that_has_it(api):
    api.add(obj("kyverno.io/v2", "PolicyException", "spare"), obj("kyverno.io/v1", "ClusterPolicy", "rules"))
    api.add(budget(minAvailable=2) | {"apiVersion": "policy/v1beta1"})
    del api.answers["/apis/policy/v1/poddisruptionbudgets"]
    question = read_inputs(bayplan.Inputs(live=True), bayplan.Listener())
    versions = {each.name: each.api_version for each in question.cluster if "kyverno" in each.kind}
    assert versions == {"spare": "kyverno.io/v2", "rules": "kyverno.io/v1"}
    assert "drain-blocked" in codes(plan(drain=["n1"]).steps[0])


@pytest.mark.parametrize(("status", "cause"), [(403, "forbidden"), (404, "does not serve"), (503, "answered 503")])
def test_unread_budgets_are_a_gap_that_fails_a_drain_and_nothing_else(api, tmp_path, status, cause):
    api.statuses["poddisruptionbudgets"] = status
    snapshot(tmp_path / "saved.json")
    for cluster in (["--live"], ["-c", tmp_path / "saved.json"]):
        scaled = run("plan", *cluster, "--scale", "deploy/web=3", "-o", "json")
        (gap,) = json.loads(scaled.stdout)["notModelled"]
        assert (scaled.exit_code, gap["object"]) == (0, "poddisruptionbudgets")
        assert cause in gap["reason"]
        drained = run("plan", *cluster, "--drain", "n1")
        assert drained.exit_code == 1
        assert "plan-incomplete" in drained.stdout
        assert run("survive", *cluster, "--drain").exit_code == 1


def test_a_file_can_make_up_for_what_was_not_read(api):
    api.statuses["poddisruptionbudgets"] = 403
    assert codes(plan(cluster=[budget(minAvailable=2)], drain=["n1"]).steps[0]) == {"drain-blocked"}


CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
CLAIMS = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}]}
TEMPLATE = obj("bootstrap.cluster.x-k8s.io/v1beta1", "KubeadmConfigTemplate", "workers")


@pytest.mark.parametrize(
    ("resource", "risky", "harmless"),
    [
        ("resourcequotas", {"scale": {"deploy/web": 3}}, {"scale": {"deploy/web": 1}}),
        ("priorityclasses", {"apply": [deployment(priorityClassName="high")]}, {"scale": {"deploy/web": 3}}),
        ("runtimeclasses", {"apply": [deployment(runtimeClassName="kata")]}, {"scale": {"deploy/web": 3}}),
        ("storageclasses", {"apply": [stateful_set(spec=CLAIMS)]}, {"apply": [stateful_set()]}),
        ("nodepools", {"apply": [deployment(cpu="64")]}, {"scale": {"deploy/web": 3}}),
        ("statefulsets", {"apply": [stateful_set()]}, {"scale": {"deploy/web": 3}}),
        ("machines", {"apply": [TEMPLATE]}, {"scale": {"deploy/web": 3}}),
    ],
)
def test_a_gap_fails_only_the_changes_that_depend_on_it(api, resource, risky, harmless):
    api.add(obj("karpenter.sh/v1", "NodePool", "x") if resource == "nodepools" else obj("v1", "Namespace", "x"))
    if resource == "machines":
        api.add(obj("cluster.x-k8s.io/v1beta1", "Machine", "x"))
    api.statuses[f"/{resource}"] = 403
    assert finding(plan(**risky).steps[0], "plan-incomplete").new
    assert "plan-incomplete" not in codes(plan(**harmless).steps[0])


def test_a_role_from_before_add_ons_were_read_still_passes_harmless_changes(api):
    api.add(*(each for objects in add_ons().values() for each in objects if "Policy" not in each["kind"]))
    granted = (ROOT / "tests/release/3fd885f/reader.yaml").read_text()
    refused = [each for each in listed() if f"[{each.group}]" not in granted and each.group]
    refused += [each for each in listed() if each.plural not in granted]
    api.statuses |= {f"{each.group}/{version}/{each.plural}": 403 for each in refused for version in VERSIONS}
    api.statuses["istio-sidecar-injector"] = 403
    for change in ({}, {"scale": {"deploy/web": 3}}, {"apply": [deployment(image="web:2")]}, {"apply": nodes(3)}):
        result = plan(**change)
        assert {"rollouts.argoproj.io", "validatingwebhookconfigurations"} < gaps(result).keys()
        assert "configmap/default/istio-sidecar-injector" in gaps(result)
        assert not result.fails("error")


@pytest.mark.parametrize("resource", ["nodes", "pods"])
def test_no_plan_passes_without_nodes_or_pods(api, resource):
    api.statuses[f"/{resource}"] = 403
    for result in (plan(), plan(scale={"deploy/web": 3})):
        assert result.fails("error")
        assert codes([result.start, *result.steps][-1]) == {"plan-incomplete"}


@pytest.mark.parametrize(("resource", "status"), [("pods", 429), ("pods", 403), ("nodes", 403), ("nodes", 429)])
def test_no_snapshot_is_written_without_nodes_or_pods(api, tmp_path, resource, status):
    api.statuses[f"/{resource}"] = status
    (out := tmp_path / "saved.json").write_text("earlier")
    for arguments in (["--out", out], []):
        result = run("snapshot", *arguments)
        assert (result.exit_code, result.stdout, out.read_text()) == (2, "", "earlier")


def test_reading_stops_when_everything_fails_alike(api):
    api.statuses |= {"/nodes": 200, "/apis": 200, "": 503}
    result = run("plan", "--live")
    assert (result.exit_code, "keeps failing" in result.stderr) == (2, True)
    assert len(set(api.paths)) == 5


@pytest.mark.parametrize("command", ["plan", "snapshot"])
def test_the_request_timeout_reaches_the_client(api, server, command):
    server.answers.append("trickle a body")
    api.kubeconfig.write_text(api.kubeconfig.read_text().replace(str(api.server_port), str(server.server_port)))
    result = run(command, "--live", "--request-timeout", "0.2")
    assert (result.exit_code, "did not finish GET /api/v1/nodes in 0.2 s" in result.stderr) == (2, True)
    assert "above 0" in run(command, "--live", "--request-timeout", "nan").stderr


def test_a_keyed_snapshot_is_compared_only_with_its_key(api, tmp_path, monkeypatch):
    def holding(pin):
        api_ = deployment("api")
        api_["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "PIN", "value": pin}]
        return api_

    def created(pin):
        return state_of(bayplan.plan(bayplan.Inputs(cluster=[out], apply=[holding(pin)])).steps[0], "api").created

    api.add(holding("1234"))
    out, key = tmp_path / "saved.json", "0123456789abcdef-key"
    monkeypatch.setenv("BAYPLAN_SNAPSHOT_KEY", key)
    assert "keyed digests" in run("snapshot", "--out", out).stdout
    text = out.read_text()
    assert key not in text
    assert digest(json.loads(text)["items"][0]["salt"], "1234") not in text
    assert (created("1234"), created("4321")) == (0, 1)
    for other, words in (("x" * 16, "holds another"), ("", "fewer than 16")):
        monkeypatch.setenv("BAYPLAN_SNAPSHOT_KEY", other)
        with pytest.raises(bayplan.InputError, match=words):
            created("1234")
    monkeypatch.delenv("BAYPLAN_SNAPSHOT_KEY")
    with pytest.raises(bayplan.InputError, match="set BAYPLAN_SNAPSHOT_KEY"):
        created("1234")
    assert run("plan", "-c", out, "--drain", "n1").exit_code == 0


def test_a_failed_discovery_is_a_gap(api):
    api.add(obj("karpenter.sh/v1", "NodePool", "general"))
    api.statuses["/apis/karpenter.sh/v1"] = 503
    assert list(gaps(plan())) == ["nodeclaims.karpenter.sh", "nodepools.karpenter.sh"]
    api.statuses["/apis"] = 403
    assert list(gaps(plan())) == ["custom resources"]


@pytest.mark.parametrize(
    ("status", "words"), [(401, "does not accept the credentials"), (403, "nothing can be read"), (500, "500 refused")]
)
def test_a_server_that_gives_nothing_is_an_error(api, status, words):
    api.statuses[""] = status
    result = run("plan", "--live")
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_only_the_config_maps_that_a_platform_reads_are_asked_for(api):
    def running(name, image, namespace="kube-system", make=deployment, **container):
        workload = make(name, image=image, metadata={"namespace": namespace})
        workload["spec"]["template"]["spec"]["containers"][0] |= {"name": name} | container
        return workload

    reference = {"name": "WARM_IP_TARGET", "valueFrom": {"configMapKeyRef": {"name": "cni", "key": "warm"}}}
    rule = {
        "context": [{"name": "pools", "configMap": {"name": "pools", "namespace": "shop"}}],
        "mutate": {"patchStrategicMerge": {"spec": {"nodeSelector": {"pool": "{{ pools.data.web }}"}}}},
    }
    api.add(
        running(
            "sizer", "cluster-proportional-autoscaler:1", "dns", args=["--configmap", "sizes", "--namespace=$(NS)"]
        ),
        running("scaler", "cluster-autoscaler:v1.34.0", command=["sh", "-c", "./run --namespace=scaling"]),
        running("aws-node", "cni:1", make=daemon_set, env=[reference]),
        running("kyverno", "kyverno:1", "policy"),
        obj("kyverno.io/v1", "ClusterPolicy", "pools", spec={"rules": [rule]}),
    )
    read_inputs(bayplan.Inputs(live=True), bayplan.Listener())
    assert [path.removeprefix("/api/v1/namespaces/") for path in api.paths if "configmaps" in path] == [
        "dns/configmaps/sizes",
        "kube-system/configmaps/cluster-autoscaler-status",
        "kube-system/configmaps/cni",
        "policy/configmaps/kyverno",
        "scaling/configmaps/cluster-autoscaler-priority-expander",
        "scaling/configmaps/cluster-autoscaler-status",
        "shop/configmaps/pools",
    ]


def test_the_context_gives_the_namespace_but_lets_a_manifest_name_another(api):
    api.use_namespace("shop")
    api.add(deployment("cart", metadata={"namespace": "shop"}))
    manifests = [deployment("new"), deployment(replicas=3, metadata={"namespace": "default"})]
    sizes = {each.ref: each.running for each in plan(apply=manifests, scale={"deploy/cart": 4}).steps[0].workloads}
    assert sizes == {"deployment/shop/cart": 4, "deployment/shop/new": 1, "deployment/default/web": 3}
    assert state_of(plan(namespace="default", scale={"deploy/web": 5}).steps[0], "web").running == 5
    assert run("capacity", "deploy/cart", "--live").exit_code == 0


def test_live_objects_say_that_they_have_no_file(api):
    api.add(deployment("huge", cpu="64"))
    assert finding(plan().start, "unschedulable").source is None
    question = read_inputs(bayplan.Inputs(live=True), bayplan.Listener())
    assert {each.source.path for each in question.cluster if each.kind == "Node"} == {"context test"}
    api.add(deployment("odd", replicas="two"))
    assert run("plan", "--live").stderr.startswith("error: context test: Deployment odd: spec.replicas")


def test_slips_show_before_the_cluster_is_contacted(api, tmp_path):
    for arguments, words in (
        (["plan", "--live", "-f", tmp_path / "absent.yaml"], "cannot be read"),
        (["plan", "--context", ""], "--context is empty"),
        (["plan", "--context", "prod"], "no context named prod (there are: test)"),
        (["plan"], "no cluster was given"),
        (["snapshot", "--out", tmp_path / "absent" / "x.json"], "its folder does not exist"),
        (["snapshot", "--out", tmp_path], "is a folder"),
    ):
        result = run(*arguments)
        assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
    assert api.paths == []


def test_snapshot_writes_a_list_to_stdout_or_a_file(api, tmp_path):
    listing = json.loads(run("snapshot").stdout)
    assert (listing["apiVersion"], listing["kind"]) == ("v1", "List")
    assert [each["kind"] for each in listing["items"]] == ["Snapshot", "Node", "Node", "Deployment"]
    out = tmp_path / "saved.json.gz"
    saved, protection = run("snapshot", "--out", out).stdout.splitlines()
    assert saved == f"Saved 2 nodes and 0 pods, 3 objects in all, to {out}"
    assert "can be guessed" in protection
    assert json.loads(gzip.decompress(out.read_bytes()))["items"][1] == listing["items"][1]
    assert json.loads(run("snapshot", "--out", out, "-o", "json").stdout)["objects"] == {"Deployment": 1, "Node": 2}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Linux has a device that is always full")
def test_a_snapshot_that_standard_output_cannot_take_is_an_error(api):
    with Path("/dev/full").open("w") as full:
        command = [*PROGRAM, "snapshot", "--kubeconfig", api.kubeconfig]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the result: No space left on device\n")
