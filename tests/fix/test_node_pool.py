import pytest

from tests.builders import budget, node
from tests.fix.fixing import cured, fixed, names, saved
from tests.karpenter.builders import ARCH, AWS, TYPE, app, member, pool

M5 = {TYPE: ["m5.xlarge"]}
POOLS = {
    "every limit in the way": (
        pool(M5, limits={"cpu": 4, "memory": "16Gi"}),
        app(replicas=3, cpu="3"),
        "raise-limit",
        {"+cpu: '12'", "+memory: 45Gi"},
    ),
    "a list": (pool({ARCH: ["amd64"]}), app(nodeSelector={ARCH: "arm64"}), "widen-requirement", {"+- arm64"}),
    "a bound": (
        pool({f"{AWS}family": ["m5"], f"{AWS}cpu": ("Lt", "5")}),
        app(cpu="6"),
        "widen-requirement",
        {"+- '9'"},
    ),
    "minValues": (pool({TYPE: ["m5.large", "m5.xlarge"]}, min_values=[2]), app(cpu="3"), "drop-min-values", set()),
    "a static pool": (pool(M5, replicas=1), app(replicas=2, cpu="3"), "raise-replicas", {"+replicas: 2"}),
}


@pytest.mark.parametrize(("given", "workload", "name", "lines"), POOLS.values(), ids=POOLS)
def test_the_pool_is_edited_only_on_request(given, workload, name, lines):
    inputs = {"cluster": [saved("pool.yaml", given, node("own", cpu="1"))], "apply": [saved("web.yaml", workload)]}
    _, found = fixed("unschedulable", **inputs)
    assert name in names(found.runners_up)
    _, changed = cured("unschedulable", pick=[name], **inputs)
    assert lines <= {line.replace('"', "'") for line in changed}


STATIC = {"replicas": 1, "limits": {"nodes": "1"}}


@pytest.mark.parametrize(
    ("settings", "more", "name"), [(STATIC, [], "raise-limit"), ({}, [budget(minAvailable=1)], "allow-eviction")]
)
def test_blocked_drift_is_set_going(settings, more, name):
    cluster = saved("cluster.yaml", pool(M5, **settings), member("k1"), app(), *more)
    edit = saved("pool.yaml", pool(M5, labels={"a": "b"}, **settings))
    found, _ = cured("disruption-blocked", pick=[name], cluster=[cluster], apply=[edit])
    assert found.cure.name == name


def test_a_rollout_gets_room_for_every_pod_that_outgrows_its_node():
    cluster = saved("cluster.yaml", pool(M5, limits={"cpu": 4}), app(replicas=3, cpu="1"))
    _, found = fixed("rollout-stalled", cluster=[cluster], apply=[saved("web.yaml", app(replicas=3, cpu="3"))])
    assert "raise-limit" in names(found.runners_up)
    assert names(found.advice) == []
