import pytest

from bayplan.kube.document import InputError
from tests.autoscalers.builders import (
    MOUNTS_DATA,
    added,
    asked_for,
    config_map,
    errors,
    owned_pod,
    running_autoscaler,
    zonal_volume,
)
from tests.builders import (
    HOST,
    ZONE,
    after,
    apart,
    codes,
    daemon_set,
    deployment,
    finding,
    node,
    node_group,
    nodes,
    obj,
    plan,
    priority_class,
    spread,
    state_of,
    stateful_set,
)

GROUP = node_group("general", 1, maxCount=20)
ZONED = node_group("general", 3, maxCount=20, zones=["a", "b", "c"])
POOL = nodes(1, labels={"pool": "web"})
SMALL, LARGE = node_group("small", 0, maxCount=20), node_group("large", 0, "32", "128Gi", maxCount=20)
TAINTED = node_group("batch", 0, maxCount=9, taints=["batch:NoSchedule"])

GROWTH = {
    "pods that fit add nothing": ([GROUP], deployment(replicas=4, cpu="1"), {}),
    "pending pods are packed": ([GROUP], deployment(replicas=12, cpu="1"), {"general": 2}),
    "DaemonSets take their share of each node": (
        [GROUP, daemon_set(cpu="1")],
        deployment(replicas=12, cpu="1"),
        {"general": 3},
    ),
    "a DaemonSet for other nodes takes none": (
        [GROUP, daemon_set(cpu="1", nodeSelector={"gpu": "yes"})],
        deployment(replicas=12, cpu="1"),
        {"general": 2},
    ),
    "anti-affinity needs a node for each pod": ([GROUP], deployment(replicas=9, affinity=apart()), {"general": 8}),
    "so does a host port": ([GROUP], deployment(replicas=3, port=80), {"general": 2}),
    "a spread by host name does not": (
        [ZONED],
        deployment(replicas=20, cpu="1", topologySpreadConstraints=spread(key=HOST)),
        {"general": 2},
    ),
    "a spread by zone needs a node in each": (
        [ZONED],
        deployment(replicas=15, cpu="1", topologySpreadConstraints=spread()),
        {"general": 3},
    ),
    "a StatefulSet gets its nodes one by one": ([GROUP], stateful_set("web", 4, cpu="3"), {"general": 3}),
    "an empty group grows for pods that select it": (
        [GROUP, node_group("gpu", 0, maxCount=2, labels={"gpu": "yes"})],
        deployment(nodeSelector={"gpu": "yes"}),
        {"gpu": 1},
    ),
    "a tainted group is passed over": ([GROUP, TAINTED], deployment(replicas=2, cpu="3"), {"general": 1}),
    "when one group is full, the next grows": (
        [node_group("a", 0, maxCount=2), node_group("b", 0, "3", maxCount=2)],
        deployment(replicas=4, cpu="3"),
        {"a": 2, "b": 2},
    ),
    "the least wasteful group grows": ([SMALL, LARGE], deployment(replicas=3, cpu="3"), {"small": 3}),
    "a pool of the dump is copied": (POOL, deployment(replicas=3, cpu="3"), {"web": 2}),
}


@pytest.mark.parametrize(("cluster", "workload", "expected"), GROWTH.values(), ids=GROWTH)
def test_groups_grow_for_pending_pods(cluster, workload, expected):
    state = after(cluster, apply=[workload], autoscale=True)
    assert (added(state), errors(state), state_of(state, "web").rollout) == (expected, set(), "complete")


def test_nothing_grows_without_an_autoscaler():
    for cluster in ([GROUP], [GROUP, running_autoscaler(replicas=0)]):
        state = after(cluster, apply=[deployment(replicas=2, cpu="3")])
        assert (added(state), codes(state)) == ({}, {"unschedulable"})


PRIORITIES = config_map("cluster-autoscaler-priority-expander", priorities="10: ['.*']\n50: ['^lar']")


@pytest.mark.parametrize(
    ("expander", "group"),
    [("least-nodes", "large"), ("priority", "large"), ("most-pods,least-waste", "small"), ("price", "small")],
)
def test_the_expander_chooses_the_group(expander, group):
    cluster = [SMALL, LARGE, PRIORITIES, asked_for(f"--expander={expander}")]
    assert list(added(after(cluster, apply=[deployment(replicas=3, cpu="3")]))) == [group]


NEW_STATUS = """\
nodeGroups:
- name: eks-web-1ac3
  health:
    cloudProviderTarget: 1
    minSize: 1
    maxSize: 3
"""
OLD_STATUS = "NodeGroups:\n  Name:  aks-web-123-vmss\n  Health: Healthy (cloudProviderTarget=1 (minSize=1, maxSize=3))"
SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
MACHINES = obj(
    "cluster.x-k8s.io/v1beta1",
    "MachineDeployment",
    "md-0",
    metadata={"annotations": {SIZE.format("min"): "1", SIZE.format("max"): "3"}},
    spec={"clusterName": "lab", "replicas": 1},
)
MACHINE = node("m1")
MACHINE["metadata"]["annotations"] = {"cluster.x-k8s.io/owner-name": "md-0-x7k2p"}

THREE_NODES = {
    "a NodeGroup's maxCount": ([node_group("web", 1, maxCount=3), asked_for()], "maximum of 3 nodes"),
    "--nodes, by the pool's name": ([*POOL, running_autoscaler("--nodes=1:3:web")], "maximum of 3 nodes"),
    "--nodes, as kOps names groups": ([*POOL, running_autoscaler("--nodes", "1:3:web.k8s.local")], "maximum of 3"),
    "--nodes, for each zone's group": ([*POOL, asked_for("--nodes=1:1:web-a", "--nodes=0:2:web-b")], "maximum of 3"),
    "the status, as YAML": ([*POOL, config_map("cluster-autoscaler-status", status=NEW_STATUS)], "maximum of 3"),
    "the status, as prose": ([*POOL, config_map("cluster-autoscaler-status", status=OLD_STATUS)], "maximum of 3"),
    "Cluster API's annotations": ([MACHINE, MACHINES, asked_for()], "group md-0 is at its maximum of 3"),
    "--max-nodes-total": ([GROUP, asked_for("--max-nodes-total=3")], "--max-nodes-total is 3"),
    "--cores-total": ([GROUP, asked_for("--cores-total=0:14")], "--cores-total is 14 cpu, and 12 is in use"),
    "--memory-total": ([GROUP, asked_for("--memory-total=0:48")], "--memory-total is 48Gi memory"),
}


@pytest.mark.parametrize(("cluster", "reason"), THREE_NODES.values(), ids=THREE_NODES)
def test_growth_stops_at_a_bound_and_says_so(cluster, reason):
    state = after(cluster, apply=[deployment(replicas=5, cpu="3")])
    assert (state_of(state, "web").running, errors(state)) == (3, {"unschedulable"})
    assert reason in finding(state, "scale-up-blocked").message
    assert "scale-up-unconfirmed" not in codes(state)


def test_growth_with_no_known_bound_is_a_warning():
    found = finding(
        after([*POOL, running_autoscaler()], apply=[deployment(replicas=3, cpu="3")]), "scale-up-unconfirmed"
    )
    assert (found.severity, found.new) == ("warning", True)
    assert "add 2 nodes to web" in found.message


def test_the_autoscaler_is_known_by_its_pod_alone():
    own = owned_pod("ca", "n1", image="example.com/cluster-autoscaler:v1.30.1")
    own["spec"]["containers"][0]["args"] = ["--nodes=1:2:web"]
    assert added(after([*POOL, own], apply=[deployment(replicas=3, cpu="3")])) == {"web": 1}


CONTROL_PLANE = node("cp", labels={"node-role.kubernetes.io/control-plane": ""})
NO_GROWTH = {
    "the pod is larger than a node": ([GROUP], deployment(cpu="5"), "1 cpu short"),
    "the pod fits only without the DaemonSets": ([GROUP, daemon_set(cpu="500m")], deployment(cpu="3800m"), "300m cpu"),
    "no group has its label": ([GROUP], deployment(nodeSelector={"gpu": "yes"}), "nodeSelector needs gpu=yes"),
    "no group is in its volume's zone": ([ZONED, *zonal_volume("d")], deployment(volumes=MOUNTS_DATA), "claim data"),
    "it is one per zone, and each has one": (
        [ZONED],
        deployment(replicas=4, affinity=apart(key=ZONE)),
        "anti-affinity",
    ),
    "it is expendable": (
        [GROUP, priority_class("spare", -11)],
        deployment(replicas=2, cpu="3", priorityClassName="spare"),
        "below the cutoff of -10",
    ),
    "a control plane is not autoscaled": ([CONTROL_PLANE], deployment(replicas=2, cpu="3"), "no node group"),
    "a NodeGroup with no bounds, beside one with, is fixed": (
        [node_group("fixed", 1), TAINTED],
        deployment(replicas=2, cpu="3"),
        "group batch would not take it",
    ),
}


@pytest.mark.parametrize(("cluster", "workload", "reason"), NO_GROWTH.values(), ids=NO_GROWTH)
def test_no_node_is_added_that_would_not_help(cluster, workload, reason):
    state = after(cluster, apply=[workload], autoscale=True)
    assert (added(state), bool(errors(state))) == ({}, True)
    assert reason in finding(state, "scale-up-blocked").message


def test_a_pool_that_the_flags_leave_out_does_not_grow():
    cluster = [*POOL, node("db1", labels={"pool": "db"}), asked_for("--nodes=1:1:web")]
    assert added(after(cluster, apply=[deployment(replicas=3, cpu="3")])) == {}


def test_a_drained_pod_gets_a_node_in_its_volume_zone():
    cluster = [ZONED, *zonal_volume("b"), deployment(volumes=MOUNTS_DATA)]
    state = after(cluster, drain=[f"{ZONE}=b"], autoscale=True)
    assert (added(state), errors(state), state_of(state, "web").running) == ({"general": 1}, set(), 1)


def test_nothing_launches_into_a_failed_zone():
    cluster = [ZONED, *zonal_volume("b"), deployment("db", volumes=MOUNTS_DATA), deployment(replicas=3, cpu="3")]
    state = after(cluster, fail=[f"{ZONE}=b"], autoscale=True)
    assert (added(state), state_of(state, "web").running, state_of(state, "db").running) == ({"general": 1}, 3, 0)
    assert "only in b, which has failed" in finding(state, "scale-up-blocked").message


def test_it_halts_when_half_of_the_nodes_are_down():
    cluster = [node_group("general", 8, maxCount=20, zones=["a", "b"]), deployment(replicas=8, cpu="3")]
    state = after(cluster, fail=[f"{ZONE}=b"], autoscale=True)
    assert added(state) == {}
    assert "4 of 8 are" in finding(state, "scale-up-blocked").message


def test_it_cannot_add_a_node_for_its_own_pod():
    state = after([GROUP, running_autoscaler()], drain=["general-1"])
    assert added(state) == {}
    assert "no ready pod itself" in finding(state, "scale-up-blocked").message


def waiting_since(created):
    return [
        GROUP,
        owned_pod("old", "general-1", cpu="3", created="12:00"),
        owned_pod("web", None, cpu="3", created=created),
    ]


@pytest.mark.parametrize(("created", "helped"), [("11:49", False), ("11:51", True), ("12:30", True), (None, True)])
def test_a_pod_pending_for_over_ten_minutes_stays_an_error(created, helped):
    state = after(waiting_since(created), autoscale=True)
    assert (added(state), errors(state)) == (({"general": 1}, set()) if helped else ({}, {"unschedulable"}))


def test_a_wait_of_unknown_length_is_a_gap():
    gaps = plan(waiting_since("12:30"), autoscale=True).not_modelled
    assert any("how long it has waited" in gap.reason for gap in gaps)


def test_new_bounds_give_an_overdue_pod_another_chance():
    result = plan(waiting_since("09:00"), autoscale=True, apply=[node_group("general", 1, maxCount=30)])
    assert "Pending for 3 hours" in finding(result.start, "scale-up-blocked").message
    assert (added(result.steps[0]), errors(result.steps[0])) == ({"general": 1}, set())


def test_thousands_of_pods_get_exactly_the_nodes_that_they_need():
    cluster = [node_group("general", 0, maxCount=5000, zones=["a", "b", "c"]), daemon_set(cpu="1")]
    state = after(cluster, apply=[deployment(replicas=3300, cpu="1")], autoscale=True)
    assert (added(state), errors(state)) == ({"general": 1100}, set())


@pytest.mark.parametrize(
    ("autoscaler", "message"),
    [
        (asked_for("--nodes=5:1:web"), r"flags\[0\]: --nodes must be min:max:name"),
        (asked_for("--scale-down-utilization-threshold=half"), "must be a number"),
        (running_autoscaler("--skip-nodes-with-local-storage=no"), r"command\[1\]: .* true or false"),
        (asked_for(version="latest"), "is not a version"),
        (obj("bayplan/v1", "ClusterAutoscaler", "default", spec={"flag": []}), "flag"),
    ],
)
def test_bad_settings_are_named(autoscaler, message):
    with pytest.raises(InputError, match=message):
        plan([GROUP, autoscaler])


def test_more_growth_with_no_known_bound_is_new_again():
    state = after([*POOL, deployment(replicas=4, cpu="3")], scale={"deploy/web": 5}, autoscale=True)
    assert finding(state, "scale-up-unconfirmed").new


def bare_metal(tmp_path, spares):
    """An EKS Anywhere cluster whose one worker group may grow from 1 to 3."""
    roles = ["cp", *["worker"] * (1 + spares)]
    rows = [
        f"m{n},192.0.2.{n},255.255.255.0,192.0.2.254,192.0.2.253,00:00:00:00:00:0{n},/dev/sda,type={role}"
        for n, role in enumerate(roles, 1)
    ]
    (tmp_path / "hardware.csv").write_text(
        "\n".join(["hostname,ip_address,netmask,gateway,nameservers,mac,disk,labels", *rows])
    )
    version = "anywhere.eks.amazonaws.com/v1alpha1"
    cp, worker = (
        {"machineGroupRef": {"kind": "TinkerbellMachineConfig", "name": name}, "count": 1} for name in roles[:2]
    )
    worker |= {"name": "md-0", "autoscalingConfiguration": {"minCount": 1, "maxCount": 3}}
    spec = {"kubernetesVersion": "1.29", "controlPlaneConfiguration": cp, "workerNodeGroupConfigurations": [worker]}
    configs = [obj(version, "TinkerbellMachineConfig", n, spec={"hardwareSelector": {"type": n}}) for n in roles[:2]]
    return [obj(version, "Cluster", "edge", spec=spec), *configs, tmp_path / "hardware.csv"]


@pytest.mark.parametrize(("spares", "running", "short"), [(4, 3, False), (1, 2, True), (0, 1, True)])
def test_bare_metal_grows_only_onto_spare_hardware(tmp_path, spares, running, short):
    state = after(bare_metal(tmp_path, spares), apply=[deployment(replicas=5, cpu="10")], autoscale=True)
    assert (state_of(state, "web").running, "no-spare-hardware" in codes(state)) == (running, short)


@pytest.mark.parametrize(("most", "stalls"), [(3, False), (2, True)])
def test_the_next_rollout_stalls_only_if_its_surge_pod_would_get_no_node(most, stalls):
    state = after([node_group("general", 2, maxCount=most), deployment(replicas=2, affinity=apart())], autoscale=True)
    assert ("next-rollout-stalls" in codes(state)) == stalls


@pytest.mark.parametrize("named", ["container", "deployment"])
def test_an_autoscaler_with_a_mirrored_image_is_known_by_its_name(named):
    autoscaler = running_autoscaler("--nodes=1:3:general")
    container = autoscaler["spec"]["template"]["spec"]["containers"][0]
    container["image"] = "example.com:5000/mirror/ca:v1.32.1"
    (container if named == "container" else autoscaler["metadata"])["name"] = "cluster-autoscaler"
    assert added(after([node_group("general", 1), autoscaler], apply=[deployment(replicas=9, cpu="3")])) == {
        "general": 2
    }


def test_the_only_group_in_the_flags_is_the_only_pool_of_unlabelled_nodes():
    state = after([*nodes(2), asked_for("--nodes=1:3:some-asg")], apply=[deployment(replicas=9, cpu="3")])
    assert sum(added(state).values()) == 1
    assert "maximum of 3" in finding(state, "scale-up-blocked").message
