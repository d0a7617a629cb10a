from itertools import islice

import pytest

from bayplan.inputs import documents
from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.document import InputError
from tests.kube.builders import claim, job, obj, pod, workload
from tests.kube.mutations import SAMPLES, mutants


def required(term):
    return pod(f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{term}]}}}}}}")


def preferred(term):
    return pod(f"affinity: {{nodeAffinity: {{{PREFERRED}: [{term}]}}}}")


def apart(term):
    return pod(f"affinity: {{podAntiAffinity: {{{REQUIRED}: [{term}]}}}}")


def spread(fields):
    return pod(f"topologySpreadConstraints: [{{topologyKey: zone, {fields}}}]")


def rolling(fields, kind="Deployment"):
    key = "strategy" if kind == "Deployment" else "updateStrategy"
    return workload(f"{key}: {{rollingUpdate: {{{fields}}}}}", kind=kind)


def resources(text):
    return pod(container=f"resources: {{{text}}}")


def budget(spec):
    return obj("policy/v1", "PodDisruptionBudget", f"spec: {{{spec}}}")


def group(spec):
    return obj("bayplan/v1", "NodeGroup", f"spec: {{{spec}}}")


def scheduler(plugin, args):
    text = f"profiles: [{{pluginConfig: [{{name: {plugin}, args: {{{args}}}}}]}}]"
    return obj("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", text)


VALID = {
    "a node that is only a name": obj("v1", "Node"),
    "nulls for empty fields": workload("replicas: null, strategy: null", "affinity: null, tolerations: null"),
    "empty strings for defaults": workload("strategy: {type: ''}", "schedulerName: '', priorityClassName: ''"),
    "a whole number written as a decimal": workload("replicas: 3.0"),
    "a surge above 100%": rolling("maxSurge: 200%"),
    "no surge, with the default unavailability": rolling("maxSurge: 0"),
    "a surging DaemonSet": rolling("maxSurge: 1, maxUnavailable: 0", "DaemonSet"),
    "an OnDelete DaemonSet with rolling settings": workload(
        "updateStrategy: {type: OnDelete, rollingUpdate: {maxUnavailable: 0}}", kind="DaemonSet"
    ),
    "an empty node selector term": required("{}"),
    "a null node selector term": required("null"),
    "a null among values": required("{matchExpressions: [{key: a, operator: In, values: [null]}]}"),
    "Gt with a word": required("{matchExpressions: [{key: a, operator: Gt, values: [b]}]}"),
    "any value in a preference": preferred(
        "{weight: 1, preference: {matchExpressions: [{key: a, operator: In, values: [a b]}]}}"
    ),
    "a toleration of everything": pod("tolerations: [{operator: Exists}]"),
    "an extended resource with only a limit": resources("limits: {example.com/gpu: 1}"),
    "one host port for two protocols": pod(
        container="ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]"
    ),
    "a generated name": job() | {"metadata": {"generateName": "migrate-"}},
    "a budget with a colon in its name": budget("minAvailable: 1") | {"metadata": {"name": "Web:1"}},
    "a budget with no limit": budget("selector: {}"),
    "a group sized by its instance type": group("instanceType: m5.large"),
    "a custom kind named like a built-in one": obj("serving.knative.dev/v1", "Service", "spec: {selector: 5}"),
    "a built-in kind that is not read": obj("v1", "ConfigMap", "data: {a: b}"),
}
INVALID = {
    "metadata.name: 'Web' is not a valid name": workload() | {"metadata": {"name": "Web"}},
    "metadata.name: is required": workload() | {"metadata": {}},
    "'a b' is not a valid label value": pod(metadata="labels: {a: a b}"),
    "'a/b/c' is not a valid key": pod("nodeSelector: {a/b/c: d}"),
    "nodeSelector.spot: expected a string, found a boolean; put it in quotes": pod("nodeSelector: {spot: true}"),
    "replicas: expected a whole number, found a string; write it without quotes": workload("replicas: '3'"),
    "tolerations: expected a list, found a mapping": pod("tolerations: {key: a}"),
    "env[0].value: expected a string": pod(container="env: [{name: A, value: 5}]"),
    "replicas: must be between 0 and 1,000,000, not -1": workload("replicas: -1"),
    "selector: app=db does not match": workload("selector: {matchLabels: {app: db}}"),
    "selector: is required": workload("selector: null"),
    "template: is required": workload("template: null"),
    "needs at least one container": pod("containers: []"),
    "another container is already named main": pod("initContainers: [{name: main, image: a}]"),
    "must be Always in a Deployment": workload(pod="restartPolicy: Never"),
    "must be Never or OnFailure": job(pod=""),
    "parallelism: must be between": job("parallelism: -1"),
    "the request of 2 is above its limit of 500m": resources("requests: {cpu: 2}, limits: {cpu: 500m}"),
    "requests.cpu: must not be negative": resources("requests: {cpu: -1}"),
    "requests.memory: '1GB' is not a quantity": resources("requests: {cpu: 1, memory: 1GB}"),
    "Pod a\\x1b[2J: metadata.name": pod() | {"metadata": {"name": "a\x1b[2J"}},
    "unknown resource; did you mean memory?": resources("requests: {memroy: 1Gi}"),
    "needs a limit equal to the request": resources("requests: {example.com/gpu: 1}"),
    "must be a whole number": resources("limits: {example.com/gpu: 0.5}"),
    "host port 80 is used twice": pod(
        container="ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80}]"
    ),
    "must equal containerPort": pod("hostNetwork: true", "ports: [{containerPort: 1, hostPort: 2}]"),
    "cannot be 0 when maxSurge is 0": rolling("maxSurge: 0%, maxUnavailable: 0"),
    "'1' is neither a whole number": rolling("maxSurge: '1'"),
    "must be at most 100%": rolling("maxUnavailable: 101%"),
    "exactly one of maxSurge": rolling("maxSurge: 1", "DaemonSet"),
    "partition: must be at least 0": rolling("partition: -1", "StatefulSet"),
    "must be left out when the type is Recreate": workload("strategy: {type: Recreate, rollingUpdate: {}}"),
    "must be RollingUpdate or Recreate": workload("strategy: {type: OnDelete}"),
    "weight: must be between 1 and 100": preferred("{weight: 0, preference: {}}"),
    "needs weight": preferred("{preference: {}}"),
    "needs at least one term": required(""),
    "'in' is not allowed; did you mean In?": required("{matchExpressions: [{key: a, operator: in, values: [b]}]}"),
    "In needs at least one value": required("{matchExpressions: [{key: a, operator: In}]}"),
    "Exists takes no values": required("{matchExpressions: [{key: a, operator: Exists, values: [b]}]}"),
    "must be metadata.name": required("{matchFields: [{key: name, operator: In, values: [b]}]}"),
    "Gt only works in node affinity": apart(
        "{topologyKey: z, labelSelector: {matchExpressions: [{key: a, operator: Gt}]}}"
    ),
    "topologyKey: must not be empty": apart("{topologyKey: ''}"),
    "matchLabelKeys: needs a labelSelector": apart("{topologyKey: z, matchLabelKeys: [a]}"),
    "must be Exists when there is no key": pod("tolerations: [{effect: NoSchedule}]"),
    "must be empty when the operator is Exists": pod("tolerations: [{key: a, operator: Exists, value: b}]"),
    "must be NoExecute when tolerationSeconds": pod("tolerations: [{key: a, tolerationSeconds: 5}]"),
    "maxSkew: must be at least 1": spread("maxSkew: 0, whenUnsatisfiable: DoNotSchedule"),
    "minDomains: only works with": spread("maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, minDomains: 2"),
    "did you mean NoSchedule?": obj("v1", "Node", "spec: {taints: [{key: a, effect: NoShedule}]}"),
    "an earlier taint has the same key": obj(
        "v1", "Node", "spec: {taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}"
    ),
    "cannot be set together with minAvailable": budget("minAvailable: 1, maxUnavailable: 1"),
    "did you mean ReadWriteOnce?": claim("accessModes: [ReadWriteOne]"),
    "did you mean requests.cpu?": obj("v1", "ResourceQuota", "spec: {hard: {request.cpu: 1}}"),
    "min.cpu: must not be above max": obj(
        "v1", "LimitRange", "spec: {limits: [{type: Pod, min: {cpu: 2}, max: {cpu: 1}}]}"
    ),
    "value: must be between": obj("scheduling.k8s.io/v1", "PriorityClass", "value: 2000000000"),
    "size: needs cpu and memory": group("size: {cpu: 4}"),
    "count: must be between 0 and 100,000": group("count: 100001, instanceType: a"),
    "'gpu' is not a taint": group("instanceType: a, taints: [gpu]"),
    "needs defaultingType: List": scheduler(
        "PodTopologySpread", "defaultConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule}]"
    ),
    "shape: needs at least one point": scheduler(
        "NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio}"
    ),
    "did you mean Deployment?": workload(kind="Deploymnet"),
    "did you mean apiVersion: apps/v1?": workload() | {"apiVersion": "app/v1"},
    # Stray fields
    "nodeSelecter: unknown field; did you mean nodeSelector?": pod("nodeSelecter: {a: b}"),
    "spec.affinity: misplaced field; it belongs under spec.template.spec": workload("affinity: {nodeAffinity: {}}"),
    "containers[0].tolerations: misplaced field; it belongs under spec": pod(container="tolerations: [{key: a}]"),
    f"weight: misplaced field; it belongs under spec.affinity.nodeAffinity.{PREFERRED}": preferred(
        "{preference: {weight: 1}}"
    ),
    "did you mean nodeSelector, under spec.template.spec?": workload("nodeSelecter: {a: b}"),
    "did you mean updateStrategy?": workload("strategy: {type: OnDelete}", kind="StatefulSet"),
    "did you mean requests?": resources("request: {cpu: 1}"),
    "belongs under requests or limits": resources("cpu: 1"),
    "a label belongs under matchLabels": budget("selector: {app: web}"),
    "did you mean count?": group("replicas: 3, instanceType: a"),
    "did you mean scoringStrategy?": scheduler("NodeResourcesFit", "scoringStratgy: {type: MostAllocated}"),
}
WARNED = {
    "imagePullPolcy: unknown field; did you mean imagePullPolicy?": pod(container="imagePullPolcy: Always"),
    "fromNewerKubernetes: unknown field, which is ignored": pod("fromNewerKubernetes: 1"),
    "nodeSelector: misplaced field": workload("nodeSelector: {}"),
    "policy/v1beta1 is no longer served": budget("minAvailable: 1") | {"apiVersion": "policy/v1beta1"},
}


@pytest.mark.parametrize("case", VALID)
def test_accepts(case):
    warnings = []
    assert len(documents([VALID[case]], manifest=True, warn=warnings.append)) == 1
    assert not warnings


@pytest.mark.parametrize("message", INVALID)
def test_refuses(message):
    with pytest.raises(InputError) as error:
        documents([INVALID[message]], manifest=True)
    assert message in str(error.value)


@pytest.mark.parametrize("message", WARNED)
def test_warns(message):
    warnings = []
    documents([WARNED[message]], manifest=True, warn=warnings.append)
    assert len(warnings) == 1
    assert message in warnings[0]


def test_what_a_server_wrote_is_only_validated_as_a_manifest():
    served = pod("containers: []", metadata="uid: abc")
    assert documents([served])[0].name == "web"
    with pytest.raises(InputError, match="at least one container"):
        documents([served], manifest=True)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["kind"])
def test_a_spoilt_field_is_refused_or_read_and_never_crashes(sample):
    """conformance/validation compares all of these with a real server."""
    documents([sample], manifest=True)
    refused = 0
    for _, _, mutant in islice(mutants(sample), 0, None, 7):
        try:
            documents([mutant], manifest=True)
        except InputError:
            refused += 1
    assert refused
