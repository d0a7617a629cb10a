"""The pure rules that plans and the controller share."""

import json

import msgspec
import pytest

from bayplan.kube.affinity import PreferredNodeTerm
from bayplan.kube.document import Document
from bayplan.kube.pod import DELETION_COST
from bayplan.platforms.replicas import proportional, scale_in
from bayplan.platforms.replicas.scale_in import WRITTEN_COST
from tests.builders import node, nodes


def term(weight, key, value, by="matchExpressions"):
    preference = {by: [{"key": key, "operator": "In", "values": [value]}]}
    return msgspec.convert({"weight": weight, "preference": preference}, PreferredNodeTerm)


TIERS = [term(60, "site", "own"), term(20, "buy", "reserved"), term(5, "metadata.name", "pet", by="matchFields")]
COSTS = {
    "a node that meets nothing costs nothing": ("n", {}, 0),
    "a tier costs its weight": ("n", {"buy": "reserved"}, 20),
    "tiers add up": ("n", {"buy": "reserved", "site": "own"}, 80),
    "a node can be preferred by name": ("pet", {}, 5),
}


@pytest.mark.parametrize(("name", "labels", "cost"), COSTS.values(), ids=COSTS)
def test_deletion_cost(name, labels, cost):
    assert scale_in.deletion_cost(TIERS, name, labels) == cost


def both(value):
    return {DELETION_COST: value, WRITTEN_COST: value}


PATCHES = {
    "a new pod gets the cost and our mark": ({}, 5, both("5")),
    "a cost of zero needs no write": ({}, 0, {}),
    "a right cost is not written again": (both("5"), 5, {}),
    "our own cost is updated": (both("5"), 7, both("7")),
    "our own cost is cleaned up": (both("5"), 0, both(None)),
    "another writer's cost stays": ({DELETION_COST: "9"}, 5, {}),
    "our mark goes once another writer takes over": (both("5") | {DELETION_COST: "9"}, 5, {WRITTEN_COST: None}),
}


@pytest.mark.parametrize(("annotations", "cost", "patch"), PATCHES.values(), ids=PATCHES)
def test_cost_patch(annotations, cost, patch):
    assert scale_in.cost_patch(annotations, cost) == patch


def linear(**parameters):
    return {"linear": parameters}


CORDONED = node("cordoned") | {"spec": {"unschedulable": True}}
DOWN = node("down") | {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
TAINTED = node("tainted", taints=[{"key": "k", "effect": "NoSchedule"}])
LADDER = {"ladder": {"nodesToReplicas": [[5, 3], [2, 1], [9, 4]]}}
SIZES = {
    "shares round up": (linear(nodesPerReplica=2), nodes(5), 3),
    "the larger of cores and nodes wins": (linear(nodesPerReplica=2, coresPerReplica=4), nodes(5), 5),
    "cores are summed before rounding": (linear(coresPerReplica=1), nodes(3, cpu="1100m"), 4),
    "a share may be a fraction": (linear(nodesPerReplica=0.5), nodes(3), 6),
    "min holds": (linear(nodesPerReplica=9, min=3), nodes(2), 3),
    "max holds": (linear(nodesPerReplica=1, max=2), nodes(5), 2),
    "no nodes still give one": (linear(nodesPerReplica=1), [], 1),
    "two replicas even above max": (linear(nodesPerReplica=9, max=1, preventSinglePointFailure=True), nodes(2), 2),
    "one node needs only one": (linear(nodesPerReplica=9, preventSinglePointFailure=True), nodes(1), 1),
    "only tainted nodes count of these": (linear(nodesPerReplica=1), [*nodes(1), CORDONED, DOWN, TAINTED], 2),
    "all can be counted": (linear(nodesPerReplica=1, includeUnschedulableNodes=True), [CORDONED, DOWN, TAINTED], 3),
    "a ladder takes the last step reached": (LADDER, nodes(8), 3),
    "a step starts at its size": (LADDER, nodes(9), 4),
    "below the ladder the first step holds": (LADDER, nodes(1), 1),
}


@pytest.mark.parametrize(("formula", "given", "replicas"), SIZES.values(), ids=SIZES)
def test_wanted_replicas(formula, given, replicas):
    parsed = proportional.parse_annotation(json.dumps(formula))
    assert parsed.replicas(proportional.size_of(parsed, [Document.of(each).obj for each in given])) == replicas


MISTAKES = {
    "{linear: {}}": "is not valid JSON",
    "3": "exactly one of linear and ladder",
    '{"linear": {}, "ladder": {}}': "exactly one of linear and ladder",
    '{"liner": {}}': "did you mean linear",
    '{"linear": 2}': "linear: expected a mapping",
    '{"linear": {}}': "linear: needs nodesPerReplica or coresPerReplica",
    '{"linear": {"nodePerReplica": 2}}': "did you mean nodesPerReplica",
    '{"linear": {"nodesPerReplica": "2"}}': "linear.nodesPerReplica: expected a decimal number",
    '{"linear": {"nodesPerReplica": -2}}': "linear.nodesPerReplica: must be at least 0",
    '{"linear": {"nodesPerReplica": 2, "min": 3, "max": 2}}': r"max \(2\) is below min \(3\)",
    '{"linear": {"nodesPerReplica": 2, "min": 9999999999}}': "linear.min: must be at most 2,147,483,647",
    '{"ladder": {}}': "needs nodesToReplicas or coresToReplicas",
    '{"ladder": {"nodesToReplicas": [[1, 2, 3]]}}': "each step is a pair",
    '{"ladder": {"nodesToReplicas": [[1, -2]]}}': "must be at least 0",
}


@pytest.mark.parametrize(("text", "cause"), MISTAKES.items())
def test_a_bad_annotation_says_what_is_wrong(text, cause):
    with pytest.raises(ValueError, match=cause):
        proportional.parse_annotation(text)


def test_a_config_map_is_read_as_leniently_as_its_autoscaler_reads_it():
    formula = proportional.parse_config_map({"linear": '{"NodesPerReplica": 2, "comment": "x", "max": null}'})
    assert formula == proportional.Linear(nodes_per_replica=2)


CAPS = {
    "growth that fits is whole": (2, 5, 9, 5),
    "growth stops at the room": (2, 5, 3, 3),
    "lack of room never shrinks": (4, 5, 1, 4),
    "the formula may shrink": (4, 2, 1, 2),
}


@pytest.mark.parametrize(("current", "wanted", "placeable", "result"), CAPS.values(), ids=CAPS)
def test_the_cap(current, wanted, placeable, result):
    assert proportional.capped(current, wanted, placeable) == result
