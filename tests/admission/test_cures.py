import pytest

from tests.admission.builders import namespace, quota
from tests.builders import deployment, nodes
from tests.fix.fixing import cured, saved


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(code, pick, cluster, change):
    return cured(code, pick=[pick], cluster=[saved("c.yaml", *nodes(1), *cluster)], apply=[saved("f.yaml", *change)])[1]


def test_containers_get_what_restricted_asks_for():
    changed = lines("pod-not-created", "restrict-containers", [namespace("restricted")], [deployment()])
    assert "+allowPrivilegeEscalation: false" in changed


def test_a_quota_is_raised_to_present_use():
    assert "+cpu: 300m" in lines("quota-below-use", "raise-quota", [deployment(replicas=3)], [quota({"cpu": "200m"})])


def test_a_quota_is_raised_for_a_rollout_s_replica_set():
    change = [deployment(image="app:2"), quota({"count/replicasets.apps": "1"})]
    assert "+count/replicasets.apps: '2'" in lines("pod-not-created", "raise-quota", [deployment()], change)
