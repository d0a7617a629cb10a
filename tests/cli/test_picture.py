"""What the picture says of pods and nodes. How it is drawn is tested in a browser."""

import re
from pathlib import Path

import msgspec
import pytest

import bayplan
from bayplan.planning.picture import picture, reasons
from bayplan.report import html
from tests.builders import budget, daemon_set, deployment, node, nodes, obj, pod, priority_class, stateful_set
from tests.cli.markup import Rendered

EXAMPLES = Path(__file__).parents[2] / "examples"
URGENT = [priority_class("high", 10), deployment("urgent", cpu="4", priorityClassName="high")]


def drawn(**inputs):
    return picture(bayplan.Inputs(**inputs))


def marks(made, step=-1):
    return {made.nodes[fate.node].name: fate.mark for fate in made.frames[step].fates}


@pytest.mark.parametrize(
    ("change", "why", "successors"),
    [
        ({"drain": ["n1"]}, "The drain of its node evicts it.", 1),
        ({"replace": ["n1"]}, "Its node is drained and removed.", 1),
        ({"delete": ["node/n1"]}, "Its node is removed.", 1),
        ({"fail": ["n1"]}, "It is evicted because its node is down.", 1),
        ({"taint": [("n1", "a=b:NoExecute")]}, "A NoExecute taint on its node evicts it.", 1),
        ({"restart": ["deploy/web"]}, "A rollout replaces the pods of its template.", 1),
        ({"scale": {"deploy/web": 0}}, "Its workload is scaled from 1 to 0.", 0),
        ({"delete": ["deploy/web"]}, "The step deletes deployment/default/web.", 0),
        ({"apply": URGENT}, "It is preempted by pod/default/urgent-", 1),
    ],
)
def test_a_pod_that_goes_has_a_cause(change, why, successors):
    (departure,) = drawn(cluster=[node("n1"), deployment()], **change).frames[1].departures
    assert departure.why.startswith(why)
    assert len(departure.successors) == successors


def test_a_pod_that_the_step_deletes_by_name():
    (departure,) = drawn(cluster=[node("n1"), stateful_set()], delete=["pod/db-0"]).frames[1].departures
    assert departure.why == "The step deletes it."


def test_a_successor_has_the_same_name_or_node_where_pods_are_not_interchangeable():
    made = drawn(cluster=[*nodes(2), stateful_set("db", 2), daemon_set()], restart=["sts/db", "ds/agent"])
    batches = [batch for frame in made.frames for batch in frame.batches]
    node_of = {pod: node for batch in batches for pod, node in zip(batch.pods, batch.nodes, strict=True)}
    assert len(made.frames[1].departures) == 4
    for departure in made.frames[1].departures:
        (old,), (new,) = departure.pods, departure.successors
        assert made.pods[old] == made.pods[new] if made.pods[old].startswith("db") else node_of[old] == node_of[new]


def test_no_pod_is_given_the_reasons_of_another(monkeypatch):
    monkeypatch.setattr(reasons, "MOST_EXPLAINED", 2)
    made = drawn(cluster=[*nodes(4), deployment("web", 4)])
    told = [(batch, made.reasons[batch.why]) for batch in made.frames[0].batches if made.reasons[batch.why].summary]
    assert sum(len(batch.pods) for batch, _ in told) == 2
    for batch, reason in told:
        assert {made.nodes[node].name for node in batch.nodes} == {reason.ranking.candidates[0].node}


def test_nodes_are_marked_with_what_the_step_does_to_them():
    held = [*nodes(2), pod("only", on="n2", labels={"app": "web"}), budget(minAvailable=1)]
    assert marks(drawn(cluster=held, drain=["n1", "n2"])) == {"n1": "drained", "n2": "drain blocked"}
    assert marks(drawn(cluster=held, replace=["n1", "n2"])) == {"n1": "replaced", "n2": "to be replaced"}
    assert marks(drawn(cluster=held, cordon=["n1"])) == {}


def test_the_machines_of_a_group_are_marked():
    made = drawn(scenario=EXAMPLES / "eks/upgrade.yaml")
    assert list(marks(made, 1).values()) == ["replaced"] * 4
    assert list(marks(made, 3).values()) == ["to be replaced"] * 4


def test_a_step_names_what_it_applies_and_first_what_differs():
    same = [deployment(name) for name in "abc"]
    one, many = (drawn(cluster=[node("n1"), *same], apply=[*rest, deployment()]).plan for rest in ([], same))
    assert one.steps[0].change == "apply deployment/default/web"
    assert many.steps[0].change == "apply deployment/default/web and 3 more"


def test_no_cure_box_is_empty():
    made = drawn(cluster=[node("n1"), deployment(cpu="9")])
    assert "<h3>Cure</h3>" in html.render(made)
    made = msgspec.structs.replace(made, fixes=None)
    made.plan.start.findings[:] = [msgspec.structs.replace(each, help="") for each in made.plan.start.findings]
    page = html.render(made)
    assert "<h3>Cure</h3>" not in page
    assert "bayplan explain unschedulable" in page


def test_a_change_that_is_not_simulated_is_listed():
    policy = obj("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "sizes", spec={"mutations": [{}]})
    text = " ".join(Rendered(html.render(drawn(cluster=[node("n1")], apply=[policy]))).text.split())
    assert re.search(r"Changed, but not simulated 1 \? ?create mutatingadmissionpolicy/\S*sizes", text)
    assert "No pod moves in what was simulated." in text
