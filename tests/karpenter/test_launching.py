import pytest

import bayplan
from bayplan.kube.document import InputError
from bayplan.kube.node import INSTANCE_TYPE
from tests.autoscalers.builders import MOUNTS_DATA, added, errors, node_pool, owned_pod, zonal_volume
from tests.builders import (
    ZONE,
    after,
    apart,
    codes,
    daemon_set,
    deployment,
    finding,
    node,
    obj,
    plan,
    prefers,
    spread,
    state_of,
)
from tests.karpenter.builders import AWS, CAPACITY, POOL, app, node_class, pool

SYSTEM = [node(f"system-{zone}", zone=zone, taints=[{"key": "system", "effect": "NoSchedule"}]) for zone in "abc"]
M5 = {f"{AWS}family": ["m5"]}
TAINT = {"key": "batch", "effect": "NoSchedule"}


def launched(cluster, workload, label=INSTANCE_TYPE):
    """The new nodes, by the value of a label."""
    state = bayplan.plan(bayplan.Inputs(cluster=[*SYSTEM, *cluster], apply=[workload]), group_by=label).steps[0]
    assert (errors(state), state_of(state, "web").rollout) == (set(), "complete")
    return added(state)


def with_gpu():
    workload = deployment()
    workload["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": 1}
    return workload


TYPES = {
    "the smallest type that fits is taken": ([node_pool(requirements=M5)], deployment(cpu="3"), {"m5.xlarge": 1}),
    "the system's reserve counts": ([node_pool(requirements=M5)], deployment(cpu="4"), {"m5.2xlarge": 1}),
    "DaemonSets count": ([node_pool(requirements=M5), daemon_set(cpu="1")], deployment(cpu="3"), {"m5.2xlarge": 1}),
    "pods share one larger node": ([node_pool(requirements=M5)], deployment(replicas=5, cpu="3"), {"m5.4xlarge": 1}),
    "pods that keep apart get small ones": (
        [node_pool(requirements=M5)],
        deployment(replicas=3, affinity=apart()),
        {"m5.large": 3},
    ),
    "the last node shrinks": (
        [node_pool(requirements=M5 | {f"{AWS}cpu": ("Lt", "9")})],
        deployment(replicas=8, cpu="1"),
        {"m5.2xlarge": 1, "m5.large": 1},
    ),
    "Gte includes its bound": (
        [node_pool(requirements=M5 | {f"{AWS}cpu": ("Gte", "8")})],
        deployment(),
        {"m5.2xlarge": 1},
    ),
    "the pod may name a type": ([node_pool()], deployment(nodeSelector={INSTANCE_TYPE: "r6g.large"}), {"r6g.large": 1}),
    "a GPU request finds a GPU type": (
        [node_pool(requirements={f"{AWS}family": ["m5", "g5"]})],
        with_gpu(),
        {"g5.xlarge": 1},
    ),
    "v1beta1 sets maxPods in the pool": (
        [node_pool(requirements=M5, version="v1beta1", claim={"kubelet": {"maxPods": 2}})],
        deployment(replicas=4),
        {"m5.large": 2},
    ),
    "v1 sets it in the node class": (
        [
            node_pool(requirements=M5, claim={"nodeClassRef": {"kind": "EC2NodeClass", "name": "few"}}),
            obj("karpenter.k8s.aws/v1", "EC2NodeClass", "few", spec={"kubelet": {"maxPods": 2}}),
        ],
        deployment(replicas=4),
        {"m5.large": 2},
    ),
}


@pytest.mark.parametrize(("cluster", "workload", "expected"), TYPES.values(), ids=TYPES)
def test_instance_types(cluster, workload, expected):
    assert launched(cluster, workload) == expected


LABELS = {
    "the heavier pool goes first": ([node_pool("a"), node_pool("b", weight=5)], deployment(), POOL, {"b": 1}),
    "unless it is tainted": ([node_pool("a"), node_pool("b", taints=[TAINT], weight=5)], deployment(), POOL, {"a": 1}),
    "what exceeds its limit goes to the next": (
        [node_pool("a", M5), node_pool("b", M5, weight=5, limits={"cpu": 4})],
        deployment(replicas=2, cpu="3"),
        POOL,
        {"a": 1, "b": 1},
    ),
    "the volume decides the zone": (
        [node_pool(), *zonal_volume("c", "topology.ebs.csi.aws.com/zone")],
        deployment(volumes=MOUNTS_DATA),
        ZONE,
        {"c": 1},
    ),
    "a spread gets a node in each zone": (
        [node_pool()],
        deployment(replicas=6, topologySpreadConstraints=spread()),
        ZONE,
        {"a": 1, "b": 1, "c": 1},
    ),
    "spot is preferred": (
        [node_pool(requirements={CAPACITY: ["on-demand", "spot"]})],
        deployment(),
        CAPACITY,
        {"spot": 1},
    ),
    "but the pod may refuse it": (
        [node_pool(requirements={CAPACITY: ["on-demand", "spot"]})],
        deployment(nodeSelector={CAPACITY: "on-demand"}),
        CAPACITY,
        {"on-demand": 1},
    ),
    "an open label takes the pod's value": (
        [node_pool(requirements={"team": ("Exists",)})],
        deployment(nodeSelector={"team": "blue"}),
        "team",
        {"blue": 1},
    ),
}


@pytest.mark.parametrize(("cluster", "workload", "label", "expected"), LABELS.values(), ids=LABELS)
def test_pools_zones_and_labels(cluster, workload, label, expected):
    assert launched(cluster, workload, label) == expected


HELD = {
    "no permitted type is large enough": (
        [node_pool(requirements={INSTANCE_TYPE: ["m5.large"]})],
        deployment(cpu="2"),
        "70m cpu short",
    ),
    "the pool lacks the pod's label": ([node_pool()], deployment(nodeSelector={"team": "blue"}), "team=blue"),
    "the pool is of another architecture": (
        [node_pool(requirements={"kubernetes.io/arch": ["amd64"]})],
        deployment(nodeSelector={"kubernetes.io/arch": "arm64"}),
        "kubernetes.io/arch=arm64",
    ),
    "the pool is not in the volume's zone": (
        [node_pool(requirements={ZONE: ["a"]}), *zonal_volume("c")],
        deployment(volumes=MOUNTS_DATA),
        "claim data",
    ),
    "the limit is too low": (
        [node_pool(requirements=M5, limits={"cpu": 3})],
        deployment(cpu="3"),
        "the limit of NodePool default is 3 cpu, and 0 is in use: no room for m5.xlarge",
    ),
    "the requirements match nothing": ([node_pool(requirements={f"{AWS}family": ["zz9"]})], deployment(), "no known"),
}


@pytest.mark.parametrize(("cluster", "workload", "reason"), HELD.values(), ids=HELD)
def test_a_pod_gets_no_node_when(cluster, workload, reason):
    state = after([*SYSTEM, *cluster], apply=[workload])
    assert (added(state), errors(state)) == ({}, {"unschedulable"})
    assert reason in finding(state, "scale-up-blocked").message


def test_a_limit_counts_the_nodes_that_the_pool_has():
    cluster = [node("k1", labels={POOL: "default"}), node_pool(requirements=M5, limits={"cpu": 12})]
    state = after(cluster, apply=[deployment(replicas=5, cpu="3")])
    assert (state_of(state, "web").running, errors(state)) == (3, {"unschedulable"})


def test_the_type_is_marked_as_an_estimate():
    (gap,) = plan([*SYSTEM, node_pool(requirements=M5)], apply=[deployment()]).not_modelled
    assert (gap.object, gap.reason[:9]) == ("nodepool/default", "estimate:")
    assert "m5.large" in gap.reason


def test_nothing_launches_into_a_failed_zone():
    cluster = [*SYSTEM, node_pool(), *zonal_volume("c"), deployment(volumes=MOUNTS_DATA)]
    state = after(cluster, fail=[f"{ZONE}=c"])
    assert added(state) == {}
    assert "only in c, which has failed" in finding(state, "scale-up-blocked").message


def test_an_overdue_pod_stays_an_error():
    pods = [owned_pod("old", "system-a", created="12:00"), owned_pod("web", None, created="11:00")]
    assert errors(after([*SYSTEM, node_pool(), *pods])) == {"unschedulable"}


def test_a_pool_known_only_by_its_nodes_grows_with_a_warning():
    state = after([node("k1", labels={POOL: "default"})], apply=[deployment(replicas=2, cpu="3")])
    assert (added(state), codes(state)) == ({"default": 1}, {"scale-up-unconfirmed"})


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        (node_pool(requirements={f"{AWS}cpu": ("Gt", "many")}), r"requirements\[0\].values: Gt needs"),
        (node_pool(requirements={"a": ("Within", "b")}), r"requirements\[0\].operator"),
        (node_pool(limits={"cpu": "lots"}), "limits"),
    ],
)
def test_a_bad_pool_is_named(pool, message):
    with pytest.raises(InputError, match=message):
        plan([*SYSTEM, pool])


@pytest.mark.parametrize(("claim", "replaced"), [({}, False), ({"terminationGracePeriod": "1h"}, True)])
def test_do_not_disrupt_stops_a_replacement(claim, replaced):
    guarded = owned_pod("web", "k1", annotations={"karpenter.sh/do-not-disrupt": "true"})
    state = after([node("k1", labels={POOL: "default"}), node_pool(claim=claim), guarded], replace=["k1"])
    assert (state.drained, errors(state)) == ({"k1": replaced}, set() if replaced else {"replacement-blocked"})


def test_a_drain_ignores_do_not_disrupt_and_gets_a_new_node():
    guarded = owned_pod("web", "k1", annotations={"karpenter.sh/do-not-disrupt": "true"})
    state = after([node("k1", labels={POOL: "default"}), node_pool(), guarded], drain=["k1"])
    assert (state.drained, added(state), errors(state)) == ({"k1": True}, {"default": 1}, set())


def test_a_permitted_type_that_is_not_in_the_table_is_a_gap():
    result = plan([*SYSTEM, node_pool(requirements={INSTANCE_TYPE: ["zz9.large"]})], apply=[deployment()])
    assert any("zz9.large is not a known" in gap.reason for gap in result.not_modelled)


ANYWHERE = [node_class(), pool(M5)]
ZONES = {"a": 1, "b": 1, "c": 1}
SOFT = deployment(replicas=3, topologySpreadConstraints=spread(whenUnsatisfiable="ScheduleAnyway"))
RESERVED = node_class(status={"capacityReservations": [{"availabilityZone": "b", "instanceType": "m5.xlarge"}]})
CHOICES = {
    "a preference is met": (ANYWHERE, deployment(affinity=prefers(ZONE, "c")), ZONE, {"c": 1}),
    "so is a soft spread": (ANYWHERE, SOFT, ZONE, ZONES),
    "a lighter pool beats a PreferNoSchedule taint": (
        [node_pool("a"), node_pool("b", taints=[TAINT | {"effect": "PreferNoSchedule"}], weight=5)],
        deployment(),
        POOL,
        {"a": 1},
    ),
    "a spread reaches across pools": (
        [node_pool(kind, M5 | {CAPACITY: [kind]}) for kind in ("spot", "on-demand")],
        deployment(replicas=4, topologySpreadConstraints=spread(key=CAPACITY)),
        CAPACITY,
        {"spot": 1, "on-demand": 1},
    ),
    "a reservation comes first": ([RESERVED, pool(M5)], deployment(), CAPACITY, {"reserved": 1}),
    "Auto Mode has no tiny types": (
        [node_pool(requirements={"eks.amazonaws.com/instance-family": ["t3"]})],
        deployment(),
        INSTANCE_TYPE,
        {"t3.medium": 1},
    ),
    "local disks hold what the root volume cannot": (
        [node_class(instanceStorePolicy="RAID0"), pool({f"{AWS}family": ["m5", "m5d"]})],
        app(requests={"ephemeral-storage": "100Gi"}),
        INSTANCE_TYPE,
        {"m5d.xlarge": 1},
    ),
}


@pytest.mark.parametrize(("cluster", "workload", "label", "expected"), CHOICES.values(), ids=CHOICES)
def test_what_else_decides_the_node(cluster, workload, label, expected):
    assert launched(cluster, workload, label) == expected


@pytest.mark.parametrize("constraints", [[], spread()])
def test_a_pool_fills_up_however_many_pods_wait(constraints):
    workload = deployment(replicas=200, cpu="1", topologySpreadConstraints=constraints)
    state = after([node_class(), pool(M5, limits={"cpu": 40})], apply=[workload])
    assert 27 <= state_of(state, "web").running <= 38
    assert "40 is in use" in finding(state, "scale-up-blocked").message


def test_no_node_launches_in_a_zone_on_the_premises():
    hybrid = node("rack", cpu="1", zone="basement", labels={"eks.amazonaws.com/compute-type": "hybrid"})
    assert added(after([hybrid, node_pool()], apply=[deployment(cpu="2", nodeSelector={ZONE: "basement"})])) == {}
