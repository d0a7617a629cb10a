import json

import pytest

from bayplan.kube.document import Document
from bayplan.platforms import HOOKS
from bayplan.simulation import loading
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.what_if import WhatIfScaled
from tests.builders import after, codes, deployment, finding, node, node_group, nodes, obj, plan, pod, state_of
from tests.replicas.builders import apply, gaps, hpa, play, scale

GROUPS = [node_group("plane", 3, labels={"role": "plane"}), node_group("workers", 3)]
HALF = {"linear": {"nodesPerReplica": 2}}
PINNED = {"port": 5473, "nodeSelector": {"role": "plane"}}


def typha(replicas=1, formula=None, **options):
    annotations = {"bayplan/replicas": json.dumps(formula)} if formula else {}
    return deployment("typha", replicas, metadata={"annotations": annotations}, **options)


def scaler(*flags, defaults=HALF, uid="", replicas=1):
    made = deployment("scaler", replicas, image="example.com/cluster-proportional-autoscaler:1", metadata={"uid": uid})
    command = ["/run", "--namespace=default", "--configmap", "sizes", "--target=Deployment/typha", *flags]
    command += [f"--default-params={json.dumps(defaults)}"] if defaults else []
    made["spec"]["template"]["spec"]["containers"][0]["command"] = command
    return made


def sizes(**data):
    return obj("v1", "ConfigMap", "sizes", data=data)


GROW = {"resize": {"workers": 7}}
COUNTS = {
    "the annotation sets the count": ([typha(1, HALF)], {}, 3),
    "it grows with the cluster": ([typha(1, HALF)], GROW, 5),
    "it shrinks with the cluster": ([typha(1, HALF)], {"resize": {"workers": 1}}, 2),
    "it undoes a manual scale": ([typha(1, HALF)], scale(9, "typha"), 3),
    "it stops at what can be placed": ([typha(1, HALF, **PINNED)], GROW, 3),
    "lack of room does not shrink it": ([typha(4, {"linear": {"nodesPerReplica": 1}}, **PINNED)], GROW, 4),
    "it stands back for an HPA": ([typha(1, HALF), hpa("typha", 2)], GROW, 1),
    "it stands back for the autoscaler": ([typha(1, {"linear": {"nodesPerReplica": 1}}), scaler()], GROW, 5),
    "the autoscaler uses its defaults": ([typha(), scaler()], GROW, 5),
    "its ConfigMap wins": ([typha(), scaler(), sizes(ladder='{"nodesToReplicas": [[1, 2], [10, 7]]}')], GROW, 7),
    "it counts only the nodes with its labels": ([typha(), scaler("--nodelabels=role=plane")], GROW, 2),
    "it has no cap": ([typha(**PINNED), scaler()], GROW, 5),
    "it does nothing when it does not run": ([typha(), scaler(replicas=0)], GROW, 1),
    "new defaults do not replace its ConfigMap": (
        [typha(), scaler()],
        apply(scaler(defaults={"linear": {"nodesPerReplica": 1}})),
        3,
    ),
    "a live one's defaults hold if they explain the count": ([typha(3), scaler(uid="1")], GROW, 5),
    "and not otherwise": ([typha(4), scaler(uid="1")], GROW, 4),
}


@pytest.mark.parametrize(("objects", "change", "desired"), COUNTS.values(), ids=COUNTS)
def test_replica_count(objects, change, desired):
    assert state_of(after(GROUPS + objects, **change), "typha").desired == desired


def test_holding_back_is_a_warning_with_its_cause():
    state = after([*GROUPS, typha(1, HALF, **PINNED)], **GROW)
    found = finding(state, "replicas-held-back")
    assert (found.severity, found.new, state_of(state, "typha").pending) == ("warning", True, 0)
    assert found.message == (
        "typha needs 5 replicas for 10 nodes, but is held at 3: "
        "host port 5473 allows one per node, and it may use 3 nodes"
    )


def test_growth_resumes_when_there_is_room(tmp_path):
    last = play(tmp_path, [*GROUPS, typha(1, HALF, **PINNED)], GROW, {"resize": {"plane": 7}}).steps[-1]
    assert state_of(last, "typha").running == 7
    assert "replicas-held-back" not in codes(last)


def test_a_change_of_count_names_its_cause():
    message = finding(after([*GROUPS, typha(), scaler()], **GROW), "replicas-resized").message
    assert message == "the autoscaler scaler takes typha from 3 to 5 replicas, for 10 nodes"


def test_standing_back_is_reported():
    message = finding(after([*GROUPS, typha(1, HALF), hpa("typha", 2)]), "scaling-ignored").message
    assert "HorizontalPodAutoscaler typha sets its replica count" in message


def test_a_bad_config_map_is_an_error():
    state = after([*GROUPS, typha(), scaler()], **apply(sizes(linear='{"nodesPerReplica": -1}')))
    assert "must be at least 0" in finding(state, "scaling-ignored").message


@pytest.mark.parametrize("autoscaler", [scaler(defaults=None), scaler(uid="1")], ids=["no defaults", "edited"])
def test_unknown_parameters_are_a_gap(autoscaler):
    assert "configmap/default/sizes, which is not in the input" in gaps(plan([*GROUPS, typha(), autoscaler]))


class AddsNodes:
    """A node autoscaler with a limit of five."""

    def is_present(self, cluster):
        return True

    def reconcile(self, run):
        if grows := bool(run.cluster.pods.unbound) and len(run.cluster.nodes) < 5:
            run.cluster.put_nodes([Document.of(node(f"added{len(run.cluster.nodes)}")).obj])
        return grows


QUOTA = obj("v1", "ResourceQuota", "q", spec={"hard": {"pods": "2"}})
ROOM = {
    "no more than are wanted": ([], HOOKS, 2, 2),
    "one to a node": ([], HOOKS, 9, 3),
    "other pods take room": ([pod("other", "n1", port=80)], HOOKS, 9, 2),
    "quota counts": ([QUOTA], HOOKS, 9, 2),
    "nodes that could be added count": ([], Hooks([*HOOKS.platforms, AddsNodes()]), 9, 5),
}


@pytest.mark.parametrize(("objects", "hooks", "wanted", "room"), ROOM.values(), ids=ROOM)
def test_placeable(objects, hooks, wanted, room):
    cluster = loading.load(map(Document.of, [*nodes(3), typha(1, HALF, port=80), *objects]), hooks)
    trial = WhatIfScaled(cluster, hooks, "deployment/default/typha")
    trial.start()
    trial.settle()
    assert trial.grow(wanted) == room
    assert (len(cluster.nodes), len(cluster.pods.of("deployment/default/typha"))) == (3, 0)


def test_the_autoscaler_is_known_by_its_flags_even_in_a_shell_line():
    mirrored = deployment("typha-autoscaler", image="example.com/mirror:1")
    line = f"exec /run --configmap=sizes --target=deployment/typha --default-params='{json.dumps(HALF)}'"
    mirrored["spec"]["template"]["spec"]["containers"][0]["command"] = ["sh", "-c", line]
    assert state_of(after([*GROUPS, typha(), mirrored]), "typha").desired == 3


def test_a_target_of_another_kind_stops_the_autoscaler():
    state = after([*GROUPS, typha(), scaler("--target=deployment/typha,statefulset/db")])
    assert "--target takes only" in finding(state, "scaling-ignored").message
    assert state_of(state, "typha").desired == 1


def operated_typha(replicas):
    owner = {"apiVersion": "operator.tigera.io/v1", "kind": "Installation", "name": "default", "controller": True}
    metadata = {"namespace": "calico-system", "ownerReferences": [owner | {"uid": "1"}]}
    return deployment("calico-typha", replicas, metadata=metadata, port=5473)


@pytest.mark.parametrize(("size", "replicas"), [(2, 1), (3, 2), (5, 3), (399, 3), (400, 4), (800, 6)])
def test_the_tigera_operator_sizes_its_typha(size, replicas):
    state = after([node_group("workers", 4), operated_typha(2)], resize={"workers": size})
    assert state_of(state, "calico-typha").desired == replicas


def test_a_count_that_the_tigera_rule_does_not_explain_is_left_alone():
    result = plan([node_group("workers", 4), operated_typha(4)], resize={"workers": 800})
    assert state_of(result.steps[0], "calico-typha").desired == 4
    assert "a rule that bayplan does not know" in gaps(result)
