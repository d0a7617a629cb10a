import json

import pytest
import yaml

from tests.builders import after, deployment, finding, state_of
from tests.eks.builders import dumped
from tests.iac.builders import SECRET, UNKNOWN, applied, effects, new_codes, preview, resource, saved, step, workers

TYPED = "kubernetes_deployment_v1.web"
MARKED = {"spec": [{"template": [{"spec": [{"container": [{"env": [{"value": True}]}]}]}]}]}


def typed(replicas, token=SECRET, **pod):
    container = {"name": "main", "image": "app:1", "env": [{"name": "TOKEN", "value": token}], "tty": False}
    template = {"metadata": [{"labels": {"app": "web"}}], "spec": [{"container": [container], "volume": []} | pod]}
    spec = {"replicas": str(replicas), "selector": [{"match_labels": {"app": "web"}}], "template": [template]}
    return {"metadata": [{"name": "web", "namespace": "default"}], "spec": [spec], "wait_for_rollout": True}


def live():
    web = deployment(replicas=2)
    container = web["spec"]["template"]["spec"]["containers"][0]
    container |= {"name": "main", "env": [{"name": "TOKEN", "value": SECRET}]}
    return [*workers(), dumped(web)]


@pytest.mark.parametrize(("new", "replaced"), [(typed(3), 0), (typed(3, "rotated"), 3)])
def test_a_sensitive_value_starts_a_rollout_only_if_it_changes(tmp_path, new, replaced):
    state = applied(tmp_path, live(), resource(TYPED, typed(2), new, before_sensitive=MARKED, after_sensitive=MARKED))
    assert (state_of(state, "web").running, state_of(state, "web").deleted) == (3, replaced)
    assert set(effects(state).values()) == {"simulated"}


def test_blocks_become_fields(tmp_path):
    apart = {"label_selector": [{"match_labels": {"app": "web"}}], "topology_key": "kubernetes.io/hostname"}
    affinity = [
        {"node_affinity": [], "pod_anti_affinity": [{"required_during_scheduling_ignored_during_execution": [apart]}]}
    ]
    state = applied(tmp_path, workers(), resource(TYPED, None, typed(3, affinity=affinity)))
    assert state_of(state, "web").pending == 1
    assert f"the plan creates {TYPED}" in finding(state, "replicas-exceed-eligible-nodes").details


def test_a_deleted_resource_takes_its_object(tmp_path):
    assert applied(tmp_path, live(), resource(TYPED, typed(2), None)).workloads == []


@pytest.mark.parametrize(("field", "flagged"), [("replicas", True), ("image", False)])
def test_an_unknown_value_is_told_only_where_it_matters(tmp_path, field, flagged):
    web = deployment(replicas=UNKNOWN) if field == "replicas" else deployment(image=UNKNOWN)
    created = step("create", "kubernetes:apps/v1:Deployment", "web", new=web)
    state = after(workers(), apply=[saved(tmp_path, preview(created))])
    assert (new_codes(state), state_of(state, "web").running) == ({"change-not-simulated"} if flagged else set(), 1)


def test_kubectl_manifests_are_read_though_they_are_marked(tmp_path):
    values = {"yaml_body": yaml.dump(deployment(replicas=3)), "override_namespace": "shop"}
    state = applied(
        tmp_path, workers(), resource("kubectl_manifest.a", None, values, after_sensitive={"yaml_body": True})
    )
    assert [(each.ref, each.running) for each in state.workloads] == [("deployment/shop/web", 3)]


def release(*objects):
    manifest = json.dumps({each["metadata"]["name"]: each for each in objects}) if objects else None
    return {"name": "shop", "namespace": "default", "manifest": manifest, "values": [str(len(objects))]}


def test_a_release_with_its_manifest_is_applied_and_pruned(tmp_path):
    old = [deployment(), deployment("old")]
    state = applied(
        tmp_path, [*workers(), *old], resource("helm_release.a", release(*old), release(deployment(replicas=3)))
    )
    assert [(each.ref, each.running) for each in state.workloads] == [("deployment/default/web", 3)]


def test_a_release_without_one_can_only_be_uninstalled(tmp_path):
    marks = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "default"}
    cluster = [*workers(), deployment(metadata={"annotations": marks})]
    assert applied(tmp_path, cluster, resource("helm_release.a", release(), None)).workloads == []
    state = applied(tmp_path, cluster, resource("helm_release.a", release(), release() | {"version": "2"}))
    assert "changing version of" in finding(state, "change-not-simulated").message


@pytest.mark.parametrize(("new", "flagged"), [({"a": "2"}, False), (None, False), ({"b": "1"}, True)])
def test_of_a_secret_only_the_keys_count(tmp_path, new, flagged):
    web = deployment()
    reference = {"secretKeyRef": {"name": "token", "key": "a"}}
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "valueFrom": reference}]
    old = {"metadata": [{"name": "token"}], "data": {"a": "1"}}
    marks = {"before_sensitive": {"data": True}, "after_sensitive": {"data": True}, "after_unknown": {"data": not new}}
    state = applied(tmp_path, [*workers(), web], resource("kubernetes_secret.token", old, old | {"data": new}, **marks))
    assert bool(new_codes(state)) == flagged
