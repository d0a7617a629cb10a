import copy

import pytest

from bayplan.inputs import read
from bayplan.kube.defaults import template_digest
from bayplan.kube.merge import LAST_APPLIED, RESTARTED_AT, apply, last_applied
from bayplan.kube.updates import refusal
from tests.kube.builders import claim, document, flow, job, obj, overlaid, pod, workload

RESTARTED = f"annotations: {{{RESTARTED_AT}: now}}"
MESH, MAIN = "{name: mesh, image: proxy}", "{name: main, image: 'app:1'}"
DNS = "{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}"


def env(*names):
    return workload(container=f"env: [{', '.join(f'{{name: {name}}}' for name in names)}]")


def reapplied(first, edited, second):
    """Apply `first`, let someone else change it into `edited`, then apply `second`."""
    created = apply(None, document(first), None)
    live = document(overlaid(edited, {"metadata": created.data["metadata"]})) if edited else created
    return live, apply(live, document(second), last_applied(live))


# What was applied, what someone made of it, what is applied now, and the result.
THREE_WAY = {
    "dropping replicas resets them": (workload("replicas: 6"), None, workload(), workload()),
    "replicas set by an autoscaler stay": (workload(), workload("replicas: 6"), workload(), workload("replicas: 6")),
    "null deletes what others set": (workload(), workload("replicas: 6"), workload("replicas: null"), workload()),
    "a restart stays": (workload(), workload(metadata=RESTARTED), workload(), workload(metadata=RESTARTED)),
    "an added container stays ahead": (
        workload(),
        workload(pod=f"containers: [{MESH}, {MAIN}]"),
        workload(container="image: 'app:2'"),
        workload(pod=f"containers: [{MESH}, {{name: main, image: 'app:2'}}]"),
    ),
    "env merges by name": (env("A", "B"), env("A", "X", "B"), env("C", "B"), env("X", "C", "B")),
    "the manifest's order wins": (env("A", "B"), env("A", "B", "X"), env("B", "A"), env("B", "A", "X")),
    "tolerations are replaced whole": (
        workload(pod="tolerations: [{key: a}]"),
        workload(pod="tolerations: [{key: a}, {key: b}]"),
        workload(pod="tolerations: [{key: a}]"),
        workload(pod="tolerations: [{key: a}]"),
    ),
    "ports that share a number stay apart": (
        workload(container=f"ports: [{DNS}]"),
        None,
        workload(container=f"ports: [{DNS}]"),
        workload(container=f"ports: [{DNS}]"),
    ),
    "Recreate clears the rolling settings": (
        workload(),
        workload("strategy: {rollingUpdate: {maxSurge: 1}}"),
        workload("strategy: {type: Recreate}"),
        workload("strategy: {type: Recreate}"),
    ),
    "a volume changes its source": (
        workload(),
        workload(pod="volumes: [{name: v, emptyDir: {}}]"),
        workload(pod="volumes: [{name: v, hostPath: {path: /a}}]"),
        workload(pod="volumes: [{name: v, hostPath: {path: /a}}]"),
    ),
    "a dropped service account lives on under its old name": (
        workload(pod="serviceAccountName: a"),
        None,
        workload(),
        workload(pod="serviceAccountName: a"),
    ),
    "a null node selector value is absent": (
        workload(pod="nodeSelector: {a: null}"),
        None,
        workload(pod="nodeSelector: {a: null}"),
        workload(),
    ),
}


@pytest.mark.parametrize("case", THREE_WAY)
def test_three_way(case):
    *steps, expected = THREE_WAY[case]
    untouched = copy.deepcopy(steps)
    _, merged = reapplied(*steps)
    assert template_digest(merged.data["spec"]["template"]) == template_digest(expected["spec"]["template"])
    assert merged.obj.spec.replicas == document(expected).obj.spec.replicas
    assert merged.obj.spec.strategy == document(expected).obj.spec.strategy
    assert steps == untouched


def test_a_custom_kind_has_its_lists_replaced():
    def custom(spec):
        return obj("example.com/v1", "Thing", f"spec: {{{spec}}}")

    _, merged = reapplied(custom("a: 1"), custom("a: 1, b: 2, env: [{name: X}]"), custom("env: [{name: Y}]"))
    assert merged.data["spec"] == flow("b: 2, env: [{name: Y}]")


def test_without_a_record_the_spec_is_replaced_but_for_replicas_and_a_restart():
    live = workload("replicas: 6", "nodeSelector: {a: b}", metadata=RESTARTED)
    live = overlaid(live, flow("metadata: {uid: u}, status: {replicas: 6}"))
    merged = apply(document(live), document(workload() | flow("status: {replicas: 0}")), None)
    assert merged.data["spec"] == workload("replicas: 6", metadata=RESTARTED)["spec"]
    assert (merged.obj.metadata.uid, merged.obj.status.replicas) == ("u", 6)


def test_a_claim_keeps_its_volume_and_class():
    merged = apply(document(claim("volumeName: v, storageClassName: fast")), document(claim()), None)
    assert (merged.obj.spec.volume_name, merged.obj.class_name) == ("v", "fast")


def test_a_node_keeps_its_status_unless_given_one():
    live = document(obj("v1", "Node", "status: {allocatable: {cpu: 4}}"))
    relabelled = apply(live, document(obj("v1", "Node", "metadata: {labels: {a: b}}")), None)
    assert (relabelled.obj.labels, relabelled.obj.allocatable) == ({"a": "b"}, {"cpu": 4000})
    resized = apply(live, document(obj("v1", "Node", "status: {allocatable: {cpu: 8}}")), None)
    assert resized.obj.allocatable == {"cpu": 8000}


@pytest.mark.parametrize("annotation", ["", "not json", "[1]", '{"cut'])
def test_an_unreadable_record_counts_as_none(annotation):
    assert last_applied(document(overlaid(pod(), {"metadata": {"annotations": {LAST_APPLIED: annotation}}}))) is None


def test_a_secret_is_not_copied_into_its_annotation():
    assert not apply(None, document(obj("v1", "Secret", "stringData: {a: b}")), None).obj.metadata.annotations


def test_lines_follow_a_container_that_merging_moved(tmp_path):
    path = tmp_path / "web.yaml"
    path.write_text(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n"
        "  template:\n    metadata: {labels: {app: web}}\n    spec:\n      containers:\n"
        "      - name: main\n        image: app:2\n"
    )
    merged = apply(document(workload(pod=f"containers: [{MESH}, {MAIN}]")), read(path)[0], workload())
    containers = ("spec", "template", "spec", "containers")
    assert merged.source.line((*containers, 1, "image")) == 11
    assert merged.source.line((*containers, 0, "image")) == 9


def stateful(spec=""):
    return workload(spec, kind="StatefulSet")


def claims(size, extra=""):
    spec = f"accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}, {extra}"
    return stateful(f"volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{{spec}}}}}]")


def storage_class(text):
    return obj("storage.k8s.io/v1", "StorageClass", f"provisioner: example.com/disk, {text}")


def priority(text):
    return obj("scheduling.k8s.io/v1", "PriorityClass", text)


REFUSED = {
    "spec.selector": (workload(), workload("selector: {matchLabels: {v: a}}", metadata="labels: {v: a}")),
    "spec.serviceName": (stateful("serviceName: a"), stateful("serviceName: b")),
    "spec.podManagementPolicy": (stateful(), stateful("podManagementPolicy: Parallel")),
    "spec.volumeClaimTemplates": (claims("1Gi"), claims("2Gi")),
    "spec.updateStrategy.rollingUpdate": (stateful(), stateful("updateStrategy: {type: OnDelete}")),
    "spec.template": (job(), job(container="image: 'app:2'")),
    "spec.completions": (job("completions: 2"), job("completions: 3")),
    "spec.nodeSelector": (pod(), pod("nodeSelector: {a: b}")),
    "spec.containers": (pod(), pod(container="resources: {requests: {cpu: 1}}")),
    "spec.tolerations": (pod("tolerations: [{key: a}]"), pod("tolerations: [{key: b}]")),
    "value": (priority("value: 1"), priority("value: 2")),
    "volumeBindingMode": (storage_class(""), storage_class("volumeBindingMode: WaitForFirstConsumer")),
    "spec.resources.requests.storage": (claim(), claim("resources: {requests: {storage: 1Gi}}")),
    "spec.storageClassName": (claim("storageClassName: a"), claim("storageClassName: b")),
}
ACCEPTED = {
    "a new template": (stateful(), workload("replicas: 3", container="image: 'app:2'", kind="StatefulSet")),
    "defaults spelt out": (stateful(), stateful("podManagementPolicy: OrderedReady")),
    "a claim template spelt otherwise": (claims("1Gi"), claims("1024Mi", "volumeMode: Filesystem")),
    "OnDelete that clears the rolling settings": (
        stateful(),
        stateful("updateStrategy: {type: OnDelete, rollingUpdate: null}"),
    ),
    "a Job's parallelism": (job(), job("parallelism: 3")),
    "steering a Job that never started": (job("suspend: true"), job(pod="restartPolicy: Never, nodeSelector: {a: b}")),
    "a pod's image": (pod(), pod(container="image: 'app:2'")),
    "one more toleration": (pod("tolerations: [{key: a}]"), pod("tolerations: [{key: a}, {key: b}]")),
    "steering a gated pod": (pod("schedulingGates: [{name: g}]"), pod("nodeSelector: {a: b}")),
    "a class's default policy": (storage_class(""), storage_class("reclaimPolicy: Delete")),
}


@pytest.mark.parametrize("field", REFUSED)
def test_the_server_refuses_a_change_to(field):
    before, after = REFUSED[field]
    path, _ = refusal(*reapplied(before, None, after))
    assert ".".join(path) == field


@pytest.mark.parametrize("case", ACCEPTED)
def test_the_server_accepts(case):
    before, after = ACCEPTED[case]
    assert refusal(*reapplied(before, None, after)) is None
