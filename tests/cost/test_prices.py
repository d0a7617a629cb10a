import pytest

from bayplan.cluster.objects import Objects
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import INSTANCE_TYPE, Node
from bayplan.platforms.aws import instances
from bayplan.platforms.aws.prices import Price, comparable_price, fargate_price, price_of

FARGATE = {"eks.amazonaws.com/compute-type": "fargate"}


def node(labels):
    return Node(metadata=ObjectMeta(name="n", labels=labels))


@pytest.mark.parametrize(
    ("labels", "price"),
    [
        ({INSTANCE_TYPE: "m5.large"}, Price(0.096, listed=True)),
        ({INSTANCE_TYPE: "m5.large", "karpenter.sh/capacity-type": "spot"}, Price(0.096, True, "spot", exact=False)),
        (
            {INSTANCE_TYPE: "m5.large", "eks.amazonaws.com/capacityType": "SPOT"},
            Price(0.096, True, "spot", exact=False),
        ),
        ({INSTANCE_TYPE: "n2-standard-4"}, None),
        ({}, None),
        (FARGATE, None),
    ],
)
def test_list_price(labels, price):
    assert price_of(Objects(), node(labels)) == price


def test_fargate_is_priced_by_the_size_that_was_provisioned():
    price = fargate_price(Objects(), "0.25vCPU 0.5GB")
    assert price.hourly == pytest.approx(0.25 * 0.04048 + 0.5 * 0.004445)


def test_a_node_without_a_price_is_never_the_cheapest():
    dearest = max(comparable_price(Objects(), node({INSTANCE_TYPE: name})) for name in ("p5.48xlarge", "x1e.32xlarge"))
    assert comparable_price(Objects(), node({})) > dearest


def test_a_type_of_unknown_size_has_addresses_but_cannot_be_launched():
    assert instances.with_unsized()["c5a.metal"].enis == 15
    assert instances.find(Objects(), "c5a.metal") is None
