import pytest

from tests.builders import after, budget, codes, deployment, state_of
from tests.eks.builders import cluster_config, managed, pool, self_managed


@pytest.mark.parametrize("kind", [managed, self_managed])
def test_no_budget_stops_a_shrink_but_one_stops_eksctl_deleting_the_group(kind):
    cluster = [kind(desiredCapacity=3, minSize=1), deployment(replicas=6), budget(maxUnavailable=0)]
    shrunk = after(cluster, resize={"workers": 1})
    assert (pool(shrunk).nodes, state_of(shrunk, "web").running) == (1, 6)
    assert "drain-blocked" not in codes(shrunk)
    assert "drain-blocked" in codes(after(cluster, apply=[cluster_config()]))
