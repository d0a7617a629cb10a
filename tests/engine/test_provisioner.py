"""A node provisioner written as docs/architecture.md says, with nothing added to the core."""

from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.platforms import HOOKS
from bayplan.platforms.derived import derive, node_group_data
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.loading import load
from bayplan.simulation.node_groups import as_member, node_groups
from bayplan.simulation.run import Run
from bayplan.simulation.steps import carry_out
from tests.builders import deployment, node, obj

KIND = "Rack.example.com"


def group_of(rack):
    size = {"cpu": rack.data["spec"]["cores"], "memory": "16Gi"}
    return derive(rack, node_group_data(rack.name, {"count": 2, "maxCount": 4, "size": size}), ("spec",))


class Racks:
    def is_present(self, cluster):
        return False

    def expand(self, documents, note):
        racks = {each.obj.metadata.labels.get("example.com/rack"): each for each in documents if each.kind == "Node"}
        members = [as_member(each, name) for name, each in racks.items() if name]
        return documents + members + [group_of(each) for each in documents if each.kind == KIND]

    def judge(self, run, documents):
        return documents + [group_of(each) for each in documents if each.kind == KIND]


def rack(cores):
    return obj("example.com/v1", "Rack", "r1", spec={"cores": cores})


def test_a_decoded_group_has_members_and_bounds_and_is_replaced_and_scaled():
    hooks = Hooks([Racks(), *HOOKS.platforms])
    autoscaler = obj("bayplan/v1", "ClusterAutoscaler", "default")
    given = [rack(4), node("real", labels={"example.com/rack": "r1"}), autoscaler]
    run = Run(load(map(Document.of, given), hooks), hooks)
    run.settle()

    def cores():
        return {each.name: each.allocatable["cpu"] // 1000 for each in node_groups(run.cluster, hooks)["r1"].nodes}

    assert cores() == {"real": 4, "r1-1": 4}
    carry_out(run, Change(apply=[Document.of(rack(8))]), run.cluster)
    assert cores() == {"r1-2": 8, "r1-3": 8}
    carry_out(run, Change(apply=[Document.of(deployment(replicas=9, cpu="7"))]), run.cluster)
    assert list(cores().values()) == [8] * 4
