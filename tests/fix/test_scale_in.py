import pytest

from tests.builders import deployment, node_group, obj, prefers
from tests.fix.fixing import cured, fixed, names, saved

CODE = "scale-in-leaves-preferred-nodes"
NODES = [node_group("own", 1, cpu="850m", labels={"site": "own"}), node_group("cloud", 3, labels={"site": "cloud"})]
ON_CLOUD = {"cpu": None, "nodeSelector": {"site": "cloud"}}
KYVERNO = deployment("kyverno-admission-controller", metadata={"namespace": "kyverno"}, **ON_CLOUD)
CONTROLLER = deployment("placement", image="example.com/bayplan:1", **ON_CLOUD)
FILTERS = "[Event,*,*] [Binding,*,*] [Pod/binding,*,*] [Node,*,*]"
SETTINGS = obj("v1", "ConfigMap", "kyverno", metadata={"namespace": "kyverno"}, data={"resourceFilters": FILTERS})


def web(replicas):
    return deployment(replicas=replicas, affinity=prefers("site", "own"))


def burst(*more):
    steps = [{"apply": saved("web.yaml", web(3))}, *({"scale": {"deployment/web": count}} for count in (11, 3))]
    cluster = [saved("cluster.yaml", *NODES, *more)]
    return saved("burst.yaml", obj("bayplan/v1", "Scenario", "burst", cluster=cluster, steps=steps))


def test_without_kyverno_there_is_only_the_annotation():
    found, changed = cured(CODE, scenario=burst())
    assert changed == ["+annotations:", "+bayplan/scale-in: by-preference"]
    assert "bayplan controller" in found.cure.trade_off
    assert found.runners_up + found.rejected == []


@pytest.mark.parametrize("more", [[KYVERNO], [KYVERNO, SETTINGS]])
def test_a_cluster_that_runs_kyverno_gets_a_policy_with_its_role(more):
    found, changed = cured(CODE, scenario=burst(*more))
    assert names([found.cure, *found.runners_up]) == ["scale-in-policy", "scale-in-annotation"]
    assert {"+kind: ClusterPolicy", "+kind: ClusterRole"} <= set(changed)
    unfiltered = any(line.startswith("+") and "[Event,*,*] [Node,*,*]" in line for line in changed)
    assert (unfiltered, "resourceFilters" in found.cure.trade_off) == (SETTINGS in more, SETTINGS not in more)


def test_the_annotation_comes_first_where_the_controller_runs():
    _, found = fixed(CODE, scenario=burst(KYVERNO, CONTROLLER))
    assert names([found.cure, *found.runners_up]) == ["scale-in-annotation", "scale-in-policy"]


def test_a_manifest_that_scales_in_needs_the_annotation_to_go_first():
    _, found = fixed(CODE, cluster=[saved("cluster.yaml", *NODES, web(11))], apply=[saved("web.yaml", web(3))])
    assert found.cure.snippets[0].text == "kubectl annotate deployment web -n default bayplan/scale-in=by-preference\n"
