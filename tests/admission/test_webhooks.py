import pytest

from tests.admission.builders import DEPLOYMENTS, refusal, running, webhook
from tests.builders import after, codes, deployment, finding, nodes, prefers

HOME = prefers("kubernetes.io/hostname", "n1")
CLUSTER = [*nodes(2), deployment("checker", affinity=HOME), deployment(affinity=HOME)]
NOT_ITSELF = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["checker"]}]}


def test_a_webhook_that_matches_its_own_pod_dies_with_its_node():
    state = after([*CLUSTER, *webhook()], fail=["n1"])
    assert (running(state, "checker"), running(state)) == (0, 0)
    assert "has no ready pod" in finding(state, "webhook-unavailable").message


@pytest.mark.parametrize(
    "fields",
    [
        {"failurePolicy": "Ignore"},
        {"objectSelector": NOT_ITSELF},
        {"matchConditions": [{"name": "others", "expression": "object.metadata.labels.app != 'checker'"}]},
        {"rule": DEPLOYMENTS},
        {"clientConfig": {"url": "https://127.0.0.1:1/"}},
    ],
)
def test_otherwise_it_comes_back_and_the_others_follow(fields):
    state = after([*CLUSTER, *webhook(**fields)], fail=["n1"])
    assert (running(state, "checker"), running(state)) == (1, 1)
    assert not codes(state) & {"webhook-unavailable", "pod-not-created"}


def test_a_drain_is_a_race_so_it_only_warns():
    state = after([*CLUSTER, *webhook()], drain=["n1"])
    assert (running(state, "checker"), finding(state, "webhook-unavailable").severity) == (1, "warning")


@pytest.mark.parametrize(
    "change", [{"scale": {"deploy/checker": 0}}, {"delete": ["deploy/checker"]}, {"delete": ["svc/checker"]}]
)
def test_taking_away_what_serves_it_is_a_trap(change):
    assert "webhook-unavailable" in codes(after([*CLUSTER, *webhook()], **change))


def test_installing_one_refuses_nothing():
    state = after(
        nodes(2),
        apply=[
            *CLUSTER[2:],
            *webhook(),
        ],
    )
    assert (running(state, "checker"), running(state)) == (1, 1)


def test_with_no_pod_it_refuses_the_workloads_that_it_matches():
    cluster = [*nodes(1), deployment("checker", replicas=0), *webhook(DEPLOYMENTS)]
    assert "the cluster refuses" in refusal(cluster, apply=[deployment()])


def test_a_service_that_the_input_leaves_out_is_taken_to_answer():
    assert not refusal([*nodes(1), webhook()[0]], apply=[deployment()])
