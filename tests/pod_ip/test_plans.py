import pytest

from tests.builders import after, deployment, node, obj, plan, pod, state_of
from tests.pod_ip.builders import CUSTOM, POD_IP, aws_node, eni_config, namespace, t2_medium

WEB = deployment("web", 12, cpu="10m")
EKS = [t2_medium("n"), aws_node(CUSTOM), eni_config()]
AUTOSCALER = deployment("scaler", image="cluster-autoscaler:v1.34.0", hostNetwork=True)
GROUP = obj("bayplan/v1", "NodeGroup", "small", spec={"count": 1, "maxCount": 5, "instanceType": "t2.medium"})


def controller(mode="on", declared="false"):
    made = deployment("bayplan", metadata={"namespace": "ops"}, cpu="10m", hostNetwork=True)
    made["spec"]["template"]["metadata"]["labels"] |= {f"{POD_IP}-mode": mode, f"{POD_IP}-declared": declared}
    return made


def dumped(given, offer=None):
    status = {"allocatable": given["status"]["allocatable"] | ({POD_IP: offer} if offer else {})}
    return given | {"metadata": given["metadata"] | {"uid": "1"}, "status": status}


def live_pod(number):
    asks = {"requests": {"cpu": "10m", POD_IP: 1}, "limits": {POD_IP: 1}}
    containers = [{"name": "main", "image": "app:1", "resources": asks}]
    return pod(f"web-{number}", on="n", labels={"app": "web"}, containers=containers)


# Running, pending, and bound without an address.
CASES = {
    "without the duty, pods are bound and get no address": (EKS, [WEB], (10, 0, 2)),
    "with it, they wait": ([*EKS, namespace()], [WEB], (10, 2, 0)),
    "a namespace that has not opted in is left alone": ([*EKS, controller(), namespace("other")], [WEB], (10, 0, 2)),
    "pods that do not ask leave less": (
        [*EKS, namespace(), deployment("dns", 2, metadata={"namespace": "kube-system"})],
        [WEB],
        (8, 4, 0),
    ),
    "the figure follows the CNI's mode": ([*EKS, namespace(), WEB], [aws_node()], (12, 0, 0)),
    "a node of another kind takes what is left": ([*EKS, namespace(), WEB], [node("own")], (12, 0, 0)),
    "installing the controller takes effect at once": (EKS, [controller(), namespace(), WEB], (10, 2, 0)),
    "a controller with the duty off adds nothing": ([*EKS, namespace(), controller("off")], [WEB], (10, 0, 2)),
    "retiring frees the pods that wait": ([*EKS, namespace(), controller(), WEB], [controller("retire")], (10, 0, 2)),
    "a dump whose nodes offer nothing has it off": ([dumped(EKS[0]), *EKS[1:], namespace()], [WEB], (10, 0, 2)),
    "a dump without aws-node keeps its figures": ([dumped(EKS[0], 7), namespace()], [WEB], (7, 5, 0)),
    "new pods of a namespace that has opted out do not take after live ones": (
        [dumped(EKS[0], 7), namespace(opted_in=False), deployment("web", 2, cpu="10m"), live_pod(1), live_pod(2)],
        [WEB],
        (12, 0, 0),
    ),
    "nothing is added beside an autoscaler": ([*EKS, namespace(), controller(), AUTOSCALER], [WEB], (10, 0, 2)),
    "one that was told adds a node": (
        [GROUP, *EKS[1:], namespace(), controller(declared="true"), AUTOSCALER],
        [WEB],
        (12, 0, 0),
    ),
}


@pytest.mark.parametrize(("cluster", "change", "counts"), CASES.values(), ids=CASES)
def test_plans(cluster, change, counts):
    web = state_of(after(cluster, apply=change), "web")
    assert (web.running, web.pending, web.without_ip) == counts


def test_a_plan_says_why_nothing_is_added():
    gaps = plan([*EKS, namespace(), controller(), AUTOSCALER]).not_modelled
    assert [gap.object for gap in gaps if "declaredToAutoscaler" in gap.reason] == ["namespace/default"]
