"""Pods that get a node, and then do not start."""

import pytest

import bayplan
from tests.builders import (
    HOST,
    after,
    apart,
    codes,
    daemon_set,
    deployment,
    finding,
    job,
    node,
    nodes,
    obj,
    pod,
    state_of,
    stateful_set,
)

DRIVER = "disk.csi.example.com"
MOUNT = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
RECREATE = {"strategy": {"type": "Recreate"}}
ATTACHED = "volume-attached-elsewhere"


def disk(mode="ReadWriteOnce", **source):
    spec = {"accessModes": [mode], "capacity": {"storage": "1Gi"}}
    source = source or {"csi": {"driver": DRIVER, "volumeHandle": "v"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": "pv"}
    return [
        obj("v1", "PersistentVolume", "pv", spec=spec | source),
        obj("v1", "PersistentVolumeClaim", "data", spec=claim),
    ]


def csi_driver(**spec):
    return obj("storage.k8s.io/v1", "CSIDriver", DRIVER, spec=spec)


def csi_nodes(*drivers):
    spec = {"drivers": [{"name": name, "nodeID": "x"} for name in drivers]}
    return [obj("storage.k8s.io/v1", "CSINode", name, spec=spec) for name in ("n1", "n2")]


def storage_class(provisioner, mode="WaitForFirstConsumer"):
    return obj("storage.k8s.io/v1", "StorageClass", "fast", provisioner=provisioner, volumeBindingMode=mode)


def database(**options):
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "fast",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return stateful_set(spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}, **options)


def wiki(**options):
    """Too large for two on a node."""
    return deployment("wiki", **{"cpu": "3", "volumes": MOUNT} | options)


def test_a_rolling_update_deadlocks_on_its_volume():
    state = after([*nodes(2), *disk(), wiki()], restart=["deploy/wiki"])
    found, counts = finding(state, ATTACHED), state_of(state, "wiki")
    assert (found.severity, codes(state)) == ("error", {ATTACHED})
    assert "Recreate" in found.help
    assert (counts.running, counts.not_started, counts.without_ip, counts.rollout) == (1, 1, 0, "stalled")


@pytest.mark.parametrize(
    "cluster",
    [
        [*disk(), wiki(spec=RECREATE)],
        [*disk(), wiki(spec={"strategy": {"rollingUpdate": {"maxUnavailable": 1}}})],
        [*disk("ReadWriteMany"), wiki()],
        [*disk(), csi_driver(attachRequired=False), wiki()],
        [*disk(nfs={"server": "a", "path": "/"}), wiki()],
        [*disk(csi={"driver": "efs.csi.aws.com", "volumeHandle": "v"}), wiki()],
    ],
)
def test_a_volume_that_is_let_go_or_shared_stops_nothing(cluster):
    state = after([*nodes(2), *cluster], restart=["deploy/wiki"])
    assert ATTACHED not in codes(state)
    assert state_of(state, "wiki").rollout == "complete"


def test_a_tie_is_a_warning_whichever_way_it_falls():
    # On nodes so large, one more small pod changes no score.
    cluster = [*nodes(2, cpu="1000", memory="1000Gi"), *disk(), wiki(cpu="1m")]
    states = [after(cluster, restart=["deploy/wiki"], seed=seed) for seed in range(8)]
    assert {state_of(state, "wiki").rollout for state in states} == {"complete", "stalled"}
    assert {(each.code, each.severity) for state in states for each in state.findings} == {(ATTACHED, "warning")}


def test_a_pod_starts_once_the_other_nodes_users_go():
    cluster = [*nodes(2), *disk(), pod("old", on="n1", volumes=MOUNT), wiki(nodeSelector={HOST: "n2"})]
    assert state_of(after(cluster), "wiki").not_started == 1
    assert state_of(after(cluster, delete=["pod/old"]), "wiki").ready == 1


def test_pods_on_one_node_share_a_volume_and_others_wait():
    assert not codes(after([node("n1"), *disk()], apply=[wiki(cpu="1", replicas=2)]))
    state = after([*nodes(3), *disk()], apply=[wiki(replicas=3, affinity=apart("wiki"), spec=RECREATE)])
    assert finding(state, ATTACHED).pods == 2


def test_a_lost_node_keeps_its_volume_and_a_drained_one_lets_go():
    cluster = [*nodes(2), *disk(), wiki()]
    (home,) = state_of(after(cluster), "wiki").nodes
    assert f"{home} is down" in finding(after(cluster, fail=[home]), ATTACHED).help
    assert state_of(after(cluster, drain=[home]), "wiki").ready == 1


def test_a_dump_shows_a_waiting_pod_or_that_the_volume_is_shared():
    def with_second(phase):
        return [
            *nodes(2),
            *disk(),
            pod("a", "n1", volumes=MOUNT),
            pod("b", "n2", volumes=MOUNT, status={"phase": phase}),
        ]

    assert codes(after(with_second("Pending"))) == {ATTACHED}
    assert not codes(after([*with_second("Running"), node("n3")], apply=[wiki(nodeSelector={HOST: "n3"})]))


def test_why_and_capacity_name_the_volume():
    inputs = bayplan.Inputs(cluster=[*nodes(2), *disk(), wiki()], restart=["deploy/wiki"])
    (stuck,) = bayplan.why(inputs).pods
    assert "claim data stays attached" in stuck.summary
    room = bayplan.capacity(bayplan.Inputs(cluster=[*nodes(2), *disk(), wiki()]), "deploy/wiki")
    assert room.more == 0
    assert "volume attachment" in room.runs_out
    assert "addresses" not in room.runs_out


def test_why_lists_a_pod_whose_volume_failed_to_attach():
    about = {"kind": "Pod", "name": "p", "namespace": "default"}
    event = obj("v1", "Event", "e", involvedObject=about, reason="FailedAttachVolume", message="timed out")
    (stuck,) = bayplan.why(
        bayplan.Inputs(cluster=[node("n1"), pod("p", on="n1", status={"phase": "Pending"}), event])
    ).pods
    assert "could not attach" in stuck.summary
    assert stuck.observed.events == ["FailedAttachVolume: timed out"]


@pytest.mark.parametrize("mode", ["Immediate", "WaitForFirstConsumer"])
def test_a_class_whose_driver_runs_nowhere_makes_no_volume(mode):
    state = after([*nodes(2), *csi_nodes(), storage_class("kubernetes.io/aws-ebs", mode)], apply=[database()])
    assert "ebs.csi.aws.com, which runs on no node" in finding(state, "unschedulable").message


@pytest.mark.parametrize(
    ("cluster", "also"),
    [
        ([storage_class(DRIVER)], []),
        ([storage_class(DRIVER), *csi_nodes(DRIVER)], []),
        ([storage_class(DRIVER), *csi_nodes()], [csi_driver()]),
        ([storage_class("example.com/nfs"), *csi_nodes()], []),
    ],
)
def test_a_driver_is_absent_only_on_evidence(cluster, also):
    assert state_of(after([*nodes(2), *cluster], apply=[database(), *also]), "db").running == 1


def test_an_existing_volume_needs_its_driver_too():
    assert codes(after([*nodes(2), *csi_nodes(), *disk()], apply=[wiki()])) == {"volume-driver-missing"}


def test_a_local_path_volume_stays_on_its_first_node():
    cluster = [*nodes(2), storage_class("rancher.io/local-path"), database()]
    (home,) = state_of(after(cluster), "db").nodes
    assert state_of(after(cluster, drain=[home]), "db").pending == 1


def secret(name="login", namespace="default", **data):
    return obj("v1", "Secret", name, metadata={"namespace": namespace}, stringData=data or {"password": "hunter2"})


def reads(name="login", key="password", source="secretKeyRef", **more):
    variable = {"name": "A", "valueFrom": {source: {"name": name, "key": key} | more}}
    return deployment("api", containers=[{"name": "main", "image": "a", "env": [variable]}])


def mounts(volume):
    container = {"name": "main", "image": "a", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    return deployment("api", containers=[container], volumes=[{"name": "v"} | volume])


ROOT_CA = obj("v1", "ConfigMap", "kube-root-ca.crt", data={"ca.crt": "x"})
ENCRYPTED = obj("v1", "Secret", "login", data={"password": "ENC[AES256_GCM,data:hunter2,type:str]"}, sops={"mac": "x"})
ENV_FROM = deployment("api", containers=[{"name": "main", "image": "a", "envFrom": [{"configMapRef": {"name": "c"}}]}])


@pytest.mark.parametrize(
    ("cluster", "change", "said"),
    [
        ([secret()], [reads(key="pass")], "Secret login has no key pass"),
        ([], [secret(), reads(key="pass")], "Secret login has no key pass"),
        ([secret()], [reads("other")], "Secret other does not exist"),
        ([secret()], [mounts({"secret": {"secretName": "login", "items": [{"key": "k", "path": "k"}]}})], "no key k"),
        ([ROOT_CA], [mounts({"projected": {"sources": [{"configMap": {"name": "c"}}]}})], "ConfigMap c does not"),
        ([ROOT_CA], [ENV_FROM], "ConfigMap c does not exist"),
        ([secret(), obj("monitoring.coreos.com/v1", "ServiceMonitor", "api")], [reads("api-db")], "api-db does not"),
        ([], [ENCRYPTED, reads(key="pass")], "Secret login has no key pass"),
    ],
)
def test_a_missing_secret_config_map_or_key_stops_a_pod(cluster, change, said):
    state = after([node("n1"), *cluster], apply=change)
    assert said in finding(state, "config-missing").message
    assert state_of(state, "api").not_started == 1
    assert "hunter2" not in repr(state)


CERTGEN = job(containers=[{"name": "a", "image": "a", "args": ["--secret-name=other"]}])


@pytest.mark.parametrize(
    ("cluster", "change"),
    [
        ([], [reads("other")]),
        ([], [ENCRYPTED, reads()]),
        ([], [secret(), reads("other")]),
        ([secret(namespace="shop")], [reads("other")]),
        ([secret()], [reads("other", optional=True)]),
        ([secret()], [secret("other"), reads("other")]),
        ([secret(), reads("made-elsewhere")], [reads("other")]),
        ([obj("v1", "ConfigMap", "settings", data={"a": "b"})], [ENV_FROM]),
        ([secret()], [obj("external-secrets.io/v1", "ExternalSecret", "other", spec={}), reads("other")]),
        ([secret()], [obj("bitnami.com/v1alpha1", "SealedSecret", "other", spec={}), reads("other")]),
        ([secret(), obj("cert-manager.io/v1", "Certificate", "c", spec={"secretName": "other"})], [reads("other")]),
        ([secret(), obj("example.com/v1", "Database", "pg", spec={})], [reads("pg-app")]),
        ([secret()], [CERTGEN, reads("other")]),
    ],
)
def test_nothing_is_missing_without_evidence(cluster, change):
    state = after([node("n1"), *cluster], apply=change)
    assert state_of(state, "api").rollout == "complete"


def test_a_pod_starts_when_its_key_comes():
    cluster = [node("n1"), secret(), reads(key="token")]
    assert codes(after(cluster)) == {"config-missing"}
    state = after(cluster, apply=[secret(password="a", token="b")])
    assert (state_of(state, "api").ready, [each.effect for each in state.changes]) == (1, ["simulated"])


OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
MIXED = [node("n1", labels={OS: "linux"}), node("w1", labels={OS: "windows"})]


def test_a_first_pod_on_windows_is_a_warning_unless_it_asks_for_that():
    assert finding(after(MIXED, apply=[daemon_set()]), "platform-untried").severity == "warning"
    for system in ("linux", "windows"):
        assert not codes(after(MIXED, apply=[daemon_set(nodeSelector={OS: system})]))
    assert not codes(after([*MIXED, daemon_set()], restart=["ds/agent"]))


def test_a_move_to_another_architecture_is_a_warning_unless_the_image_runs_there():
    amd, arm = node("amd", labels={ARCH: "amd64"}), node("arm", labels={ARCH: "arm64"})
    state = after([amd, deployment()], apply=[arm], drain=["amd"])
    assert "goes to arm64" in finding(state, "platform-untried").message
    assert "platform-untried" not in codes(
        after([amd, arm, pod("same-image", on="arm", cpu="3"), deployment()], drain=["amd"])
    )
    assert not codes(after([amd, arm], apply=[deployment(replicas=2)]))
