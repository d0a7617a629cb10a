import json

import pytest
from click.testing import CliRunner

import bayplan
from bayplan.cli import main
from bayplan.kube.node import INSTANCE_TYPE
from tests.builders import deployment, node, node_group, nodes, obj, plan

GROUP = obj("bayplan/v1", "NodeGroup", "web", spec={"count": 2, "instanceType": "m5.large"})


@pytest.fixture
def priced(tmp_path):
    def hourly(text, cluster=(GROUP,)):
        (tmp_path / "prices.csv").write_text(text)
        return bayplan.plan(bayplan.Inputs(cluster=cluster, prices=tmp_path / "prices.csv")).start.cost

    return hourly


@pytest.mark.parametrize("output", ["text", "markdown", "html"])
def test_every_format_gives_the_difference_a_month(output):
    words = ["plan", "-c", "-", "--resize", "web=5", "-o", output]
    assert "+$210.24 a month" in CliRunner().invoke(main, words, input=json.dumps(GROUP)).stdout.replace("`", "")


def test_every_state_has_its_cost_and_counts_the_nodes_without_one():
    result = plan([GROUP, node("metal")], resize={"web": 1})
    assert [(state.cost.hourly, state.cost.unpriced) for state in (result.start, *result.steps)] == [
        (0.192, 1),
        (0.096, 1),
    ]
    assert (result.start.cost_change, result.steps[0].cost_change.monthly) == (None, -70.08)


def test_unknown_nodes_are_not_free():
    step = plan([node_group("rack", 2)], resize={"rack": 3}).steps[0]
    assert (step.cost, step.cost_change.monthly, step.cost_change.unpriced) == (None, None, 1)


def test_a_spot_price_is_called_an_estimate():
    spot = node("a", labels={INSTANCE_TYPE: "m5.large", "eks.amazonaws.com/capacityType": "SPOT"})
    assert "spot is an estimate, at the on-demand price" in plan([spot]).start.cost.basis


def test_a_fargate_pod_is_priced_by_its_rounded_size():
    profile = obj("aws.bayplan/v1", "FargateProfile", "all", selectors=[{"namespace": "default"}])
    step = plan([*nodes(1), profile], apply=[deployment("web", 2, cpu="600m")]).steps[0]
    assert step.cost.hourly == pytest.approx(2 * (0.04048 + 2 * 0.004445))


@pytest.mark.parametrize(
    "text",
    [
        "m5.large,0.05",
        "m5.large,on-demand,0.05\nm5.large,spot,0.01",
        "instance_type,capacity_type,hourly_price\nm5.large,,0.05\n",
        "\ufeffOur prices;;\r\n;;\r\nInstance Type;Capacity Type;Price (USD/h)\r\nM5.large;ON_DEMAND;0,05\r\n",
        'Monthly cost,Hourly cost,Instance type\n"$36.50",$0.05 ,m5.large\n',
        "# ours\ntype\tprice\nm5.large\t5E-02\n",
    ],
)
def test_own_prices_as_people_save_them(priced, text):
    assert priced(text).hourly == 0.1


def test_own_prices_serve_other_clouds_and_owned_hardware(priced):
    spot = node("a", labels={INSTANCE_TYPE: "e2-standard-4", "cloud.google.com/gke-spot": "true"})
    cost = priced("e2-standard-4,spot,0.04\ne2-standard-4,0.13\nrack,0.5", [spot, node_group("rack", 2)])
    assert (cost.hourly, cost.basis) == (1.04, "your prices; spot is an estimate")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m5.large,0.1\nc5.large,cheap", "prices.csv:2.*not an hourly price"),
        ("m5.large,-1", "prices.csv:1.*not an hourly price"),
        ("type,price\nm5.large,nan", "prices.csv:2.*not an hourly price"),
        ("type,price\nm5.large,", "prices.csv:2.*has no price"),
        ("m5.large,0,096", "prices.csv:1.*not a capacity type"),
        ('m5.large,"1,536"', "prices.csv:1.*two ways"),
        ("m5.large,1\nm5.large,2", "prices.csv:2.*another price on line 1"),
        ("type,monthly price\nm5.large,70", "prices.csv:1.*not an hourly price"),
        ("", "holds no prices"),
    ],
)
def test_bad_prices_are_refused_with_their_line(priced, text, message):
    with pytest.raises(bayplan.InputError, match=message):
        priced(text)
