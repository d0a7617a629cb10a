"""Every seventh test of Karpenter's suites, retold with EC2's instance types. See docs/accuracy.md for the method.

A case is named by its place in the sample. It has the cluster, the objects of each step, what to read and its value.
"""

import pytest

from bayplan.kube.node import LEGACY_INSTANCE_TYPE
from tests.autoscalers.builders import MOUNTS_DATA, zonal_volume
from tests.builders import HOST, ZONE, apart, daemon_set, node, obj, spread
from tests.karpenter.builders import (
    ARCH,
    AWS,
    CAPACITY,
    OS,
    POOL,
    TYPE,
    Outcome,
    app,
    beside,
    member,
    node_class,
    pool,
    term,
    wants,
)

M5 = {f"{AWS}family": ["m5"]}
LARGE = {TYPE: ["m5.large"]}
TEAMS = {"team": ["red", "blue"]}
GPU = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
PAUSED = {"disruption": {"budgets": [{"nodes": "0"}]}}
MIB = 2**20 * 1000


def label(key):
    return lambda outcome: outcome.labels(key)


def skew(key):
    return lambda outcome: outcome.skew(key)


def running(outcome):
    return {pod.cls.owner.rpartition("/")[2] for pod in outcome.cluster.pods if pod.running and not pod.cls.daemon}


def names(outcome):
    return [each.name for each in outcome.nodes]


def nodes(outcome):
    return len(outcome.nodes)


def room(*resources):
    return lambda outcome: [outcome.hosts()[0].allocatable[name] for name in resources]


def storage_class(*zones):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": list(zones)}]}]
    fields = {"provisioner": "disks", "volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": topologies}
    return obj("storage.k8s.io/v1", "StorageClass", "disks", **fields)


CLAIM = {"storageClassName": "disks", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
EPHEMERAL = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}}]
WINDOWS = node_class("windows", amiSelectorTerms=[{"alias": "windows2022@latest"}])
KNOWN = {POOL: "default", ZONE: "a", TYPE: "m5.large", ARCH: "arm64", OS: "linux", CAPACITY: "spot"}
SIDECAR_THEN_INIT = [
    {"name": "side", "image": "a", "restartPolicy": "Always", "resources": {"requests": {"cpu": "3"}}},
    {"name": "init", "image": "a", "resources": {"requests": {"cpu": "6"}}},
]
SOFT_DEFAULT = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
DEFAULTS = {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": [SOFT_DEFAULT]}}
RESERVATIONS = [
    {"id": f"cr-{size}", "availabilityZone": "a", "instanceType": f"m5.{size}"} for size in ("large", "xlarge")
]


def claim(**metadata):
    return obj("v1", "PersistentVolumeClaim", "data", metadata=metadata, spec=CLAIM)


def with_kubelet(**settings):
    return [pool({TYPE: ["m5.4xlarge"]}), node_class(kubelet=settings)]


def only_limits(workload):
    workload["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": 10000, "memory": "10000Gi"}
    return workload


def with_class(volume, data):
    return [each | {"spec": each["spec"] | {"storageClassName": "gone"}} for each in (volume, data)]


def skews_within(*limits):
    def read(outcome):
        within = [outcome.skew(key)[-1] - outcome.skew(key)[0] <= most for key, most in limits]
        return len(outcome.hosts()), all(within)

    return read


PROVISIONING = {
    "2 well-known labels can be asked for, but no unknown value or label": (
        [pool()],
        [[app(f"a{n}", affinity=wants(term(key, "In", value))) for n, (key, value) in enumerate(KNOWN.items())],
         [app(f"b{n}", affinity=wants(term(key, "In", "unknown"))) for n, key in enumerate([*KNOWN, "foo"])]],
        running, {f"a{n}" for n in range(6)},
    ),
    "3 a sidecar adds to the init container after it": (
        [pool(M5)], [[app(cpu="2", initContainers=SIDECAR_THEN_INIT)]], label(TYPE), ["m5.4xlarge"],
    ),
    "4 a limit that one round has used up stops the next": (
        [pool(limits={"cpu": 2})], [[app(cpu="1750m")], [app("late", cpu="1750m")]], running, {"web"},
    ),
    "5 a DaemonSet's limit stands in for its missing request": (
        [pool(M5), only_limits(daemon_set())], [[app()]], nodes, 0,
    ),
    "6 a DaemonSet that no type suits takes no room": (
        [pool(M5), daemon_set(cpu="2", nodeSelector={TYPE: "none"})], [[app(cpu="1")]], label(TYPE), ["m5.large"],
    ),
    "7 a DaemonSet takes room despite a PreferNoSchedule taint": (
        [pool(M5, taints=[{"key": "x", "effect": "PreferNoSchedule"}]), daemon_set(cpu="2")],
        [[app(cpu="1")]], label(TYPE), ["m5.xlarge"],
    ),
    "8 each form of toleration opens a tainted pool": (
        [pool(taints=[GPU])],
        [[app("a", tolerations=[GPU]), app("b", tolerations=[{"key": "gpu", "operator": "Exists"}]),
          app("c", tolerations=[{"operator": "Exists"}])]],
        running, {"a", "b", "c"},
    ),
    "10 a bound claim needs no storage class": (
        [pool(), *with_class(*zonal_volume("a"))], [[app(volumes=MOUNTS_DATA)]], running, {"web"},
    ),
    "11 the storage class has none of the pod's zones": (
        [pool(), storage_class("b", "c"), claim()], [[app(volumes=MOUNTS_DATA, nodeSelector={ZONE: "a"})]], nodes, 0,
    ),
    "12 relaxing a node term keeps the volume's zone": (
        [pool(), *zonal_volume("c")],
        [[app(volumes=MOUNTS_DATA, affinity=wants(term("x", "In", "y"), term(CAPACITY, "In", "on-demand")))]],
        label(ZONE), ["c"],
    ),
    "13 a pod may name its pool": (
        [pool(), pool(name="other")], [[app(nodeSelector={POOL: "other"})]], label(POOL), ["other"],
    ),
    "14 too few types for minValues": (
        [pool({TYPE: ["m5.large", "c5.large", "zz9.large"]}, min_values=[3])], [[app()]], nodes, 0,
    ),
}  # fmt: skip

SCHEDULING = {
    "15 the pool's labels go on its nodes": ([pool(labels={"team": "red"})], [[app()]], label("team"), ["red"]),
    "16 no node is launched for a host name": ([pool()], [[app(nodeSelector={HOST: "red"})]], nodes, 0),
    "17 Lte includes its bound": ([pool(M5 | {f"{AWS}cpu": ("Lte", "2")})], [[app()]], label(f"{AWS}cpu"), ["2"]),
    "18 a preference against every zone is dropped": (
        [pool()], [[app(affinity=wants(term(ZONE, "In", *"abcx"), rather=term(ZONE, "NotIn", *"abc")))]],
        running, {"web"},
    ),
    "19 well-known labels work in a nodeSelector": (
        [pool()], [[app(f"a{n}", nodeSelector={key: value}) for n, (key, value) in enumerate(KNOWN.items())]],
        running, {f"a{n}" for n in range(6)},
    ),
    "20 a pod may ask for the pool's own label": (
        [pool({"team": ["red"]})], [[app(affinity=wants(term("team", "In", "red")))]], label("team"), ["red"],
    ),
    "21 two values of a label take two nodes": (
        [pool(TEAMS)], [[app(nodeSelector={"team": "red"}), app("b", nodeSelector={"team": "blue"})]],
        lambda o: (nodes(o), o.labels("team"), o.labels("team", "b")), (2, ["red"], ["blue"]),
    ),
    "22 a required zone is met": ([pool()], [[app(affinity=wants(term(ZONE, "In", "c")))]], label(ZONE), ["c"]),
    "23 a preference for an unknown zone is dropped": (
        [pool()], [[app(affinity=wants(term(ZONE, "In", *"abcx"), rather=term(ZONE, "In", "x")))]], running, {"web"},
    ),
    "24 a pool may define labels under kubernetes.io": (
        [pool({"kubernetes.io/test": ["yes"]})], [[app()]], label("kubernetes.io/test"), ["yes"],
    ),
    "25 a requirement becomes a label unasked": ([pool({"team": ["red"]})], [[app()]], label("team"), ["red"]),
    "26 In and NotIn that agree share a node": (
        [pool(TEAMS)], [[app(nodeSelector={"team": "red"}), app("b", affinity=wants(term("team", "NotIn", "blue")))]],
        lambda o: (nodes(o), o.labels("team", "b")), (1, ["red"]),
    ),
    "27 a requirement beats a preference": (
        [pool()], [[app(affinity=wants(term(ZONE, "In", "c"), rather=term(ZONE, "NotIn", "c")))]], label(ZONE), ["c"],
    ),
    "28 Linux and Windows take a node each": (
        [pool(), pool(name="windows", uses="windows"), WINDOWS],
        [[app(nodeSelector={OS: "linux"}), app("b", nodeSelector={OS: "windows"})]],
        lambda o: (nodes(o), running(o)), (2, {"web", "b"}),
    ),
    "29 Exists finds the type that has an optional label": (
        [pool({TYPE: ["m5.large", "m5d.xlarge"]})], [[app(affinity=wants(term(f"{AWS}local-nvme", "Exists")))]],
        label(TYPE), ["m5d.xlarge"],
    ),
    "30 small pods fill the gaps that large ones leave": (
        [pool(LARGE)], [[app("large", 40, {"memory": "3000Mi"}), app("small", 20, {"memory": "700Mi"})]],
        lambda o: (nodes(o), len(o.hosts("large")), len(o.hosts("small"))), (20, 40, 20),
    ),
    "31 a larger type wins if it is cheaper": (
        [pool({TYPE: ["i3en.large", "m5.xlarge"]})], [[app()]], label(TYPE), ["m5.xlarge"],
    ),
    "32 a spread by host goes on with new nodes": (
        [pool()], [[app(replicas=n, topologySpreadConstraints=spread(key=HOST))] for n in (4, 9)], skew(HOST), [1] * 9,
    ),
    "33 a running DaemonSet pod is not counted twice": (
        [pool({TYPE: ["m5.4xlarge"]}), daemon_set(cpu="1")],
        [[app(cpu="8")], [app(replicas=0, cpu="8"), app("b", cpu="14800m")]],
        lambda o: (nodes(o), running(o)), (1, {"b"}),
    ),
    "34 a node that is not Karpenter's is used first": ([pool(), node("own")], [[app()]], names, ["own"]),
    "35 pods that want their own zone share a node": (
        [pool()], [[app(replicas=n, affinity=beside("web", ZONE))] for n in (1, 2)], skew(HOST), [2],
    ),
    "36 an ephemeral volume counts towards its driver's limit": (
        [pool(), storage_class("a"), member("k1"),
         obj("storage.k8s.io/v1", "CSINode", "k1",
             spec={"drivers": [{"name": "disks", "nodeID": "k1", "allocatable": {"count": 1}}]})],
        [[app(replicas=n, volumes=EPHEMERAL)] for n in (1, 2)], skew(HOST), [1, 1],
    ),
    "37 no node is launched for a claim that is being deleted": (
        [pool(), storage_class("a"), claim(deletionTimestamp="2026-01-01T00:00:00Z")],
        [[app(volumes=MOUNTS_DATA)]], nodes, 0,
    ),
    "38 a DaemonSet's pod on a leaving node gets no new one": (
        [pool(), daemon_set(), member("k1", taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}])],
        [], names, ["k1"],
    ),
    "39 reservations of one instance each are used up before other capacity": (
        [pool({TYPE: ["m5.large", "m5.xlarge"]}), node_class(status={"capacityReservations": RESERVATIONS})],
        [[app(replicas=3, affinity=apart())]], lambda o: o.labels(CAPACITY).count("reserved"), 2,
    ),
    "40 requirements that leave no type launch nothing": ([pool({TYPE: ["none"]})], [[app()]], nodes, 0),
}  # fmt: skip

TOPOLOGY = {
    "41 a spread over an unknown label holds only its own pod": (
        [pool()], [[app(topologySpreadConstraints=spread(key="unknown")), app("b")]], running, {"b"},
    ),
    "42 a zone in the pool's labels is the only domain": (
        [pool(labels={ZONE: "a"})], [[app(replicas=4, topologySpreadConstraints=spread())]], skew(ZONE), [4],
    ),
    "43 a zone that the pool has left still holds the others back": (
        [pool(LARGE | {ZONE: ["a"]}, **PAUSED)],
        [[app("first", labels={"tier": "x"}, cpu="1100m")],
         [pool(LARGE | {ZONE: ["b", "c"]}, **PAUSED),
          app(replicas=10, cpu="1100m", labels={"tier": "x"},
              topologySpreadConstraints=spread(labelSelector={"matchLabels": {"tier": "x"}}))]],
        skew(ZONE), [2, 2],
    ),
    "44 a spread by host takes a node for each pod": (
        [pool()], [[app(replicas=4, topologySpreadConstraints=spread(key=HOST))]], skew(HOST), [1] * 4,
    ),
    "45 ScheduleAnyway gives way when one capacity type is left": (
        [],
        [[pool(LARGE | {CAPACITY: [kind]}, **PAUSED),
          app(replicas=n, cpu="1100m",
              topologySpreadConstraints=spread(key=CAPACITY, whenUnsatisfiable="ScheduleAnyway"))]
         for kind, n in (("spot", 1), ("on-demand", 6))],
        skew(CAPACITY), [1, 5],
    ),
    "46 spreads by zone and host hold together": (
        [pool()],
        [[app(replicas=n, topologySpreadConstraints=spread() + spread(key=HOST, maxSkew=3))] for n in (2, 5, 10, 21)],
        lambda o: (o.skew(ZONE), max(o.skew(HOST)) <= 3), ([7, 7, 7], True),
    ),
    "47 tainted nodes are no domains when taints are honoured": (
        [pool(labels={"rack": "c"}), *(node(rack, labels={"rack": rack}, taints=[GPU]) for rack in "ab")],
        [[app(replicas=5, cpu="1", topologySpreadConstraints=spread(key="rack", nodeTaintsPolicy="Honor"))]],
        skew("rack"), [5],
    ),
    "48 spreads by capacity type, zone and host hold together": (
        [pool()],
        [[app(replicas=n * (n + 1) // 2,
              topologySpreadConstraints=spread(key=CAPACITY) + spread(maxSkew=2) + spread(key=HOST, maxSkew=3))]
         for n in range(1, 15)],
        skews_within((CAPACITY, 1), (ZONE, 2), (HOST, 3)), (105, True),
    ),
    "49 empty affinities ask nothing": (
        [pool()], [[app(affinity={"podAffinity": {}, "podAntiAffinity": {}})]], running, {"web"},
    ),
    "50 pods that want their own zone go to the one required": (
        [pool()], [[app(replicas=3, affinity=beside("web", ZONE) | wants(term(ZONE, "In", "c")))]],
        lambda o: (nodes(o), o.labels(ZONE)), (1, ["c"] * 3),
    ),
    "51 anti-affinity by architecture takes the other one": (
        [pool()], [[app("b", cpu="2", nodeSelector={ARCH: "arm64"}), app(cpu="1", affinity=apart("b", ARCH))]],
        label(ARCH), ["amd64"],
    ),
    "52 anti-affinity by zone stops at one pod in each": (
        [pool()], [[app(replicas=6, affinity=apart(key=ZONE))]], skew(ZONE), [1, 1, 1],
    ),
    "53 affinity reaches into a listed namespace": (
        [pool(), obj("v1", "Namespace", "other")],
        [[app("many", 10, topologySpreadConstraints=spread("many", HOST)), app("b", metadata={"namespace": "other"}),
          app(affinity=beside("b", HOST, namespaces=["other"]))]],
        lambda o: (len(o.hosts()), o.hosts() == o.hosts("b")), (1, True),
    ),
    "54 a default ScheduleAnyway spread stops no pod": (
        [pool({ZONE: ["a"]}),
         obj("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", "x",
             profiles=[{"pluginConfig": [DEFAULTS]}])],
        [[app(replicas=3)]], skew(ZONE), [3],
    ),
    "55 the pool's taints go on its nodes": (
        [pool(taints=[GPU])], [[app(tolerations=[{"operator": "Exists", "effect": "NoSchedule"}])]],
        lambda o: [str(taint) for taint in o.hosts()[0].spec.taints], ["gpu=true:NoSchedule"],
    ),
}  # fmt: skip

MIXED = {TYPE: ["m5.large", "m6a.large", "m6g.large", "m7g.large", "m6g.xlarge"]}
SELECTION = {
    "56 the cheapest arm64 type": ([pool(MIXED)], [[app(nodeSelector={ARCH: "arm64"})]], label(TYPE), ["m6g.large"]),
    "57 the cheapest Linux type": ([pool(MIXED)], [[app(nodeSelector={OS: "linux"})]], label(TYPE), ["m6g.large"]),
    "58 the cheapest type for the pool's capacity type and the pod's zone": (
        [pool(MIXED | {CAPACITY: ["spot"]})], [[app(nodeSelector={ZONE: "b"})]],
        lambda o: o.labels(TYPE) + o.labels(CAPACITY) + o.labels(ZONE), ["m6g.large", "spot", "b"],
    ),
    "59 three large pods share a node that is large enough": (
        [pool()], [[app(replicas=3, requests={"cpu": "16", "memory": "32Gi"})]], skew(HOST), [3],
    ),
    "60 of two minValues for one label the larger holds": (
        [pool({TYPE: ["m5.large", "m5.xlarge", "m5.2xlarge"], LEGACY_INSTANCE_TYPE: ("NotIn", "m5.2xlarge")},
              min_values=[1, 2])],
        [[app(replicas=2, cpu="1800m")]], skew(HOST), [1, 1],
    ),
}  # fmt: skip

RELABELLED = pool(M5, labels={"new": "yes"})
DRIFT = {
    "61 a node of a type that the cloud has withdrawn is replaced": (
        [pool(), member("k1", labels={TYPE: "m0.withdrawn"}), app()], [[]], lambda o: "k1" in names(o), False,
    ),
    "62 a node without a pool does not drift": (
        [pool(name="other"), member("k1"), app()], [[node_class(userData="new")]], names, ["k1"],
    ),
    "64 do-not-disrupt on the node keeps it": (
        [pool(M5), member("k1", annotations={"karpenter.sh/do-not-disrupt": "true"})], [[RELABELLED]], names, ["k1"],
    ),
    "65 do-not-disrupt with a duration only delays": (
        [pool(M5), member("k1"), app(annotations={"karpenter.sh/do-not-disrupt": "3m"})], [[RELABELLED]],
        label("new"), ["yes"],
    ),
    "66 one node may be replaced by several": (
        [pool(M5), member("k1", cpu="8"), app(replicas=3, cpu="2")], [[pool({TYPE: ["c5.xlarge"]})]],
        label(TYPE), ["c5.xlarge"] * 3,
    ),
}  # fmt: skip

INSTANCE_TYPES = {
    "67 of all types, one of the cheapest": ([pool()], [[app(cpu="1")]], lambda o: o.labels(TYPE)[0][0], "t"),
    "68 the flex label finds a flex type": (
        [pool()], [[app(nodeSelector={f"{AWS}capability-flex": "true"})]], lambda o: "flex" in o.labels(TYPE)[0], True,
    ),
    "69 a Neuron request is met by trn1": (
        [pool({TYPE: ["trn1.2xlarge"]})], [[app(requests={"aws.amazon.com/neuron": 1})]], label(TYPE), ["trn1.2xlarge"],
    ),
    "70 Windows has 110 pods": ([pool(LARGE, uses="windows"), WINDOWS], [[app()]], room("pods"), [110_000]),
    "71 kubeReserved replaces the default": (
        with_kubelet(kubeReserved={"cpu": "2", "memory": "10Gi", "ephemeral-storage": "2Gi"},
                     systemReserved={"cpu": "1", "memory": "20Gi", "ephemeral-storage": "1Gi"}),
        [[app()]], room("cpu", "memory", "ephemeral-storage"), [13_000, (60620 - 30720 - 100) * MIB, 15360 * MIB],
    ),
    "72 evictionSoft does not count": (
        with_kubelet(kubeReserved={"memory": "10Gi"}, evictionSoft={"memory.available": "100%"}),
        [[app()]], room("memory"), [(60620 - 10240 - 100) * MIB],
    ),
    "73 maxPods sets the pods": (with_kubelet(maxPods=10), [[app()]], room("pods"), [10_000]),
    "74 no more memory is promised than a real t4g.small has": (
        [pool({TYPE: ["t4g.small"]})], [[app()]],
        lambda o: (room("memory")(o)[0] <= 1408312 * 1024_000, room("cpu")(o)), (True, [1930]),
    ),
    "76 spot launches": ([pool(LARGE | {CAPACITY: ["spot"]})], [[app()]], label(CAPACITY), ["spot"]),
    "79 a type that supports the class's network interfaces launches": (
        [pool({TYPE: ["p5.48xlarge"]}),
         node_class(networkInterfaces=[{"networkCardIndex": 0, "deviceIndex": 1, "interfaceType": "efa-only"}])],
        [[app()]], running, {"web"},
    ),
    "80 the enclave label is set": (
        [pool({TYPE: ["m5.xlarge"]})], [[app()]], label(f"{AWS}nitro-enclaves-supported"), ["true"],
    ),
}  # fmt: skip

CASES = PROVISIONING | SCHEDULING | TOPOLOGY | SELECTION | DRIFT | INSTANCE_TYPES
DISAGREEING = ("39 ", "61 ")  # the input cannot show what these turn on
# Upstream's tests bind each pod where Karpenter puts it. Here that matters: kube-scheduler would use the old nodes.
BOUND_BY_KARPENTER = ("32 ", "46 ")


@pytest.mark.parametrize("name", CASES)
def test_agreement(name):
    given, steps, read, expected = CASES[name]
    seen = read(Outcome([node_class(), *given], *steps, karpenter_binds=name.startswith(BOUND_BY_KARPENTER)))
    if name.startswith(DISAGREEING):
        assert seen != expected, "it agrees now: update docs/accuracy.md"
    else:
        assert seen == expected
