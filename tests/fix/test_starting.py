"""Cures for pods that do not start, and for traps."""

import pytest

from tests.builders import HOST, budget, daemon_set, deployment, node, nodes, spread
from tests.engine.test_starting import MIXED, disk, reads, secret, wiki
from tests.fix.fixing import cured, saved

WEB = deployment(replicas=2)
TAINTED = node("n1", taints=[{"key": "a", "effect": "NoSchedule"}])
SHUNNED = node("n2", taints=[{"key": "a", "effect": "PreferNoSchedule"}])
SOFT = deployment(
    replicas=3,
    topologySpreadConstraints=spread(key=HOST, whenUnsatisfiable="ScheduleAnyway"),
)


@pytest.mark.parametrize(
    ("code", "pick", "cluster", "change", "line"),
    [
        ("volume-attached-elsewhere", [], [*nodes(2), *disk(), wiki()], [wiki(image="a:2")], "+type: Recreate"),
        ("volume-attached-elsewhere", ["one-node"], [*nodes(2), *disk()], [wiki(cpu="1", replicas=2)], "+podAffinity:"),
        ("config-missing", ["closest-key"], nodes(1), [secret(), reads(key="passwd")], "+key: password"),
        ("config-missing", ["optional"], [*nodes(1), secret()], [reads("other")], "+optional: true"),
        ("platform-untried", [], MIXED, [daemon_set()], "+kubernetes.io/os: linux"),
        ("budget-blocks-evictions", [], nodes(2), [WEB, budget(minAvailable=2)], "+replicas: 3"),
        (
            "budget-blocks-evictions",
            ["loosen-budget"],
            [*nodes(2), WEB],
            [budget(maxUnavailable=0)],
            "+maxUnavailable: 1",
        ),
        (
            "budgets-overlap",
            ["narrow-budget"],
            [*nodes(2), WEB, budget(maxUnavailable=1)],
            [budget(name="all", maxUnavailable=1, selector={})],
            "+operator: NotIn",
        ),
        ("next-pod-unschedulable", ["tolerate"], [node("n1"), WEB], [TAINTED, WEB], "+tolerations:"),
        ("replicas-not-spread", ["hard-spread"], [node("n1"), SHUNNED], [SOFT], "+whenUnsatisfiable: DoNotSchedule"),
    ],
)
def test_cure(code, pick, cluster, change, line):
    _, lines = cured(code, pick=pick, cluster=[saved("cluster.yaml", *cluster)], apply=[saved("change.yaml", *change)])
    assert any(line[1:] in each for each in lines if each.startswith("+"))
