import ast
from pathlib import Path

import numpy as np
import pytest

import bayplan
from bayplan.kube.document import Document
from bayplan.planning.stages import load
from bayplan.simulation.what_if import WhatIf
from tests.builders import daemon_set, node, nodes, pod

SOURCE = Path(bayplan.__file__).parent


def cluster_of(*objects):
    return load([Document.of(each) for each in objects])


def homes(cluster):
    return {each.name: each.node for each in cluster.pods}


def test_a_new_node_is_charged_only_for_the_daemonsets_that_would_run_on_it():
    cluster = cluster_of(node("old"), daemon_set("all", cpu="1"), daemon_set("gpu", cpu="2", nodeSelector={"gpu": "y"}))
    trial = WhatIf(cluster)
    rows = trial.add_nodes([Document.of(each).obj for each in (node("plain"), node("gpu", labels={"gpu": "y"}))])
    assert trial.cluster.requested("cpu")[rows].tolist() == [1000, 3000]
    assert (len(cluster.nodes), homes(cluster)) == (1, {})


@pytest.mark.parametrize(("appeal", "home"), [([0, 1, 2], "n3"), ([0, 2, 1], "n2")])
def test_the_pods_of_a_removed_node_go_where_the_appeal_is_greatest(appeal, home):
    cluster = cluster_of(*nodes(3), pod("web", "n1"))
    trial = WhatIf(cluster)
    assert trial.remove_nodes(["n1"], list(cluster.pods), np.array(appeal, float)) is None
    assert (homes(trial.cluster), homes(cluster)) == ({"web": home}, {"web": "n1"})


def test_room_is_not_promised_twice():
    cluster = cluster_of(*nodes(3), pod("small", "n1", cpu="2"), pod("large", "n2", cpu="3"))
    unplaced = WhatIf(cluster).remove_nodes(["n1", "n2"], list(cluster.pods), np.ones(3))
    assert [each.name for each in unplaced.pods] == ["small"]


def test_a_lifted_pod_is_not_in_its_own_way_and_is_put_back():
    trial = WhatIf(cluster_of(node("n1"), pod("web", "n1", cpu="3")))
    (web,) = trial.cluster.pods
    with trial.lifted(web) as cycle:
        assert cycle.feasible.tolist() == [True]
    assert trial.cycle(web.cls).feasible.tolist() == [False]


def test_only_what_if_forks_a_cluster():
    forking = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        for each in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(each, ast.Attribute) and each.attr == "fork"
    }
    assert {name for name in forking if not name.startswith("cluster/")} == {"simulation/what_if.py"}
