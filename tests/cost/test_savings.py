import json

import pytest
from click.testing import CliRunner

import bayplan
from bayplan.cli import main
from bayplan.kube.node import INSTANCE_TYPE
from tests.autoscalers.builders import SAFE, asked_for, node_pool, owned_pod
from tests.builders import after, apart, budget, daemon_set, deployment, node, nodes, obj, pod, spread


def big(count, **labels):
    return nodes(count, "big-", cpu="16", memory="60Gi", labels={INSTANCE_TYPE: "m5.4xlarge"} | labels)


def savings(*cluster, **more):
    return bayplan.savings(bayplan.Inputs(cluster=cluster, **more))


def replacements(result):
    return [action.replacement for action in result.actions]


def test_one_node_goes_and_the_other_is_swapped_for_the_cheapest_that_fits():
    result = savings(*big(2), deployment(replicas=2, cpu="500m"))
    assert replacements(result) == [None, "c6a.large"]
    assert (result.hourly.before, result.hourly.after) == (1.536, 0.0765)
    assert sum(action.hourly_saving for action in result.actions) == pytest.approx(1.536 - 0.0765)


def test_many_swaps_go_in_waves():
    result = savings(*big(104), deployment(replicas=104, cpu="1", port=80))
    assert replacements(result) == ["c6a.large"] * 104


def test_a_replacement_has_room_for_its_daemons():
    assert replacements(savings(*big(1), deployment(cpu="1"), daemon_set(cpu="1"))) == ["c6a.xlarge"]


def test_a_pod_that_names_its_type_keeps_it():
    assert savings(*big(1), deployment(nodeSelector={INSTANCE_TYPE: "m5.4xlarge"})).actions == []


def test_room_is_not_promised_twice():
    cluster = [*nodes(5), deployment(replicas=5, cpu="1800m")]
    result = savings(*cluster)
    assert (len(result.actions), result.hourly.before, result.actions[0].hourly_saving) == (2, None, None)
    drained = after(cluster, drain=[name for action in result.actions for name in action.nodes])
    assert drained.workloads[0].running == 5


def test_a_removal_that_only_works_on_paper_is_dropped():
    """Without its node a zone would be no domain, but while that node drains it still is one."""
    cluster = [node("a", zone="a"), node("b", zone="b"), deployment(replicas=2, topologySpreadConstraints=spread())]
    result = savings(*cluster)
    assert result.actions == []
    assert [each.object for each in result.blockers] == ["deployment/default/web"]


@pytest.mark.parametrize("autoscaler", [[], [asked_for()], [node_pool()]], ids=["none", "ca", "karpenter"])
@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([pod("x", "big-1")], "no controller"),
        ([owned_pod("x", "big-1", annotations={SAFE: "false"})], "safe-to-evict"),
        ([owned_pod("x", "big-1", annotations={"karpenter.sh/do-not-disrupt": "true"})], "do-not-disrupt"),
        ([owned_pod("x", "big-1"), budget("x", minAvailable=1)], "PodDisruptionBudget x"),
    ],
)
def test_what_is_in_the_way(autoscaler, objects, reason):
    labels = {"karpenter.sh/nodepool": "default"} if autoscaler == [node_pool()] else {}
    result = savings(*big(2, **labels), *objects, *autoscaler)
    assert [action.nodes for action in result.actions] == [["big-2"]]
    [blocker] = result.blockers
    assert (blocker.node, blocker.object, blocker.hourly_saving) == ("big-1", "pod/default/x", 0.768)
    assert reason in blocker.reason


def test_blockers_are_ranked_by_money():
    small = node("a-small", labels={INSTANCE_TYPE: "m5.xlarge"})
    result = savings(small, *big(1), pod("x", "a-small"), pod("y", "big-1"))
    assert [(each.node, each.hourly_saving) for each in result.blockers] == [("big-1", 0.768), ("a-small", 0.192)]


def test_a_group_keeps_its_minimum():
    group = obj("bayplan/v1", "NodeGroup", "web", spec={"count": 3, "minCount": 2, "instanceType": "c7a.medium"})
    result = savings(group)
    assert replacements(result) == [None]
    assert {each.object for each in result.blockers} == {"nodegroup/web"}


def test_karpenter_swaps_only_for_what_the_pool_permits():
    pool = node_pool(requirements={"karpenter.k8s.aws/instance-family": ["m5"]})
    assert replacements(savings(*big(1, **{"karpenter.sh/nodepool": "default"}), pool, deployment())) == ["m5.large"]


def test_a_pool_that_does_not_consolidate_is_in_the_way():
    pool = node_pool(disruption={"consolidationPolicy": "WhenEmpty"})
    result = savings(*big(1, **{"karpenter.sh/nodepool": "default"}), pool, deployment())
    assert [(each.object, each.hourly_saving > 0.7) for each in result.blockers] == [("nodepool/default", True)]


def test_another_cloud_swaps_among_the_types_that_it_has(tmp_path):
    (tmp_path / "prices.csv").write_text("large,1\nsmall,0.25")
    cluster = [node("a", "16", labels={INSTANCE_TYPE: "large"}), node("b", labels={INSTANCE_TYPE: "small"})]
    result = savings(*cluster, deployment(replicas=2, affinity=apart()), prices=tmp_path / "prices.csv")
    assert (replacements(result), result.hourly.after) == (["small"], 0.5)


def test_a_dump_without_its_pods_has_no_spare_node():
    [real] = big(1)
    real["metadata"]["uid"] = "1"
    real["status"]["nodeInfo"] = {"containerRuntimeVersion": "containerd://2.0.0"}
    result = savings(real)
    assert result.actions == []
    assert any("has no pods" in gap.reason for gap in result.not_modelled)


def test_the_control_plane_stays():
    assert savings(*big(1, **{"node-role.kubernetes.io/control-plane": ""})).actions == []


@pytest.mark.parametrize("command", ["savings", "plan"])
@pytest.mark.parametrize("flag", ["--all", "-ojson"])
def test_no_list_is_cut_short(command, flag):
    cluster = json.dumps(
        {"kind": "List", "apiVersion": "v1", "items": [*big(30), asked_for("--nodes=0:40:m5.4xlarge")]}
    )
    printed = CliRunner().invoke(main, [command, "-c", "-", flag], input=cluster).stdout
    assert all(f"big-{number}" in printed for number in range(1, 31))
    assert "more" not in printed


def test_many_removals_go_in_waves_and_work_together():
    cluster = [*nodes(150), deployment(replicas=150, cpu="1")]
    gone = [name for action in savings(*cluster).actions for name in action.nodes]
    assert 105 <= len(gone) <= 112  # 38 nodes hold them all
    assert after(cluster, drain=gone).workloads[0].running == 150


def test_a_wave_that_does_harm_loses_only_the_node_to_blame():
    """Zone a's only node is among the emptiest, and cannot be drained while its zone counts."""
    held = deployment("held", replicas=2, cpu="10m", topologySpreadConstraints=spread("held"))
    cluster = [node("a", zone="a"), *nodes(120, zone="b"), deployment(replicas=120, cpu="100m"), held]
    cluster.append(deployment("heavy", replicas=120, cpu="100m", nodeSelector={"topology.kubernetes.io/zone": "b"}))
    gone = [name for action in savings(*cluster).actions for name in action.nodes]
    assert "a" not in gone
    assert len(gone) > 100
    assert [each.pending for each in after(cluster, drain=gone).workloads] == [0, 0, 0]


def test_many_nodes_keep_their_groups_minimum():
    group = obj("bayplan/v1", "NodeGroup", "web", spec={"count": 120, "minCount": 80, "instanceType": "c7a.medium"})
    assert replacements(savings(group)) == [None] * 40
