import json
import re
from pathlib import Path

import pytest

from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.platforms import READERS, autoscalers, eks
from bayplan.platforms.aws.cni import CniSettings
from tests.builders import daemon_set, deployment, nodes, obj, pod
from tests.snapshot.saving import both_plans, text_of

ROOT = Path(__file__).parents[2]
SECRET = "hunter2"
NOTED = {"annotations": {"token": SECRET}}
PROBE = {"httpGet": {"port": 80, "path": f"/?key={SECRET}", "httpHeaders": [{"name": "Auth", "value": SECRET}]}}
CONTAINER = {
    "env": [{"name": "PASSWORD", "value": SECRET}],
    "command": ["sh", "-c", f"run --nodes=1:3:a -p{SECRET} --token {SECRET} TOKEN={SECRET}"],
    "args": [f"--token={SECRET}", "--key", SECRET, f"-{SECRET}"],
    "readinessProbe": PROBE,
    "livenessProbe": {"exec": {"command": ["check", SECRET]}},
    "lifecycle": {"preStop": {"exec": {"command": [SECRET]}}, "postStart": PROBE},
}
VOLUMES = [
    {"name": "a", "csi": {"driver": "x", "volumeAttributes": {"key": SECRET}}},
    {"name": "b", "flexVolume": {"driver": "x", "options": {"key": SECRET}}},
]


def carrying(workload, **container):
    template = workload["spec"]["template"]
    template["metadata"] |= NOTED
    template["spec"] |= {"volumes": VOLUMES, "initContainers": [{"name": "init", "image": "x"} | CONTAINER]}
    template["spec"]["containers"][0] |= CONTAINER | container
    return workload


def applied(manifest):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest), "note": SECRET}
    return manifest | {
        "metadata": manifest["metadata"] | {"annotations": annotations, "managedFields": [{"f": SECRET}]}
    }


def policy(**rule):
    rule = {"name": "rule", "match": {"resources": {"kinds": ["Pod"]}}} | rule
    return obj("kyverno.io/v1", "ClusterPolicy", "policy", spec={"rules": [rule]}, status={"autogen": rule})


TEMPLATE = carrying(deployment())["spec"]["template"]
CRASHED = {
    "message": SECRET,
    "conditions": [{"type": "example.com/gate", "status": "False", "message": SECRET}],
    "containerStatuses": [{"restartCount": 1, "lastState": {"terminated": {"message": SECRET}}}],
}
PATCH = f"""- {{op: add, path: /spec/containers/0/env/-, value: {{name: A, value: {SECRET}}}}}
- op: add
  path: /metadata/annotations/example.com~1token
  value: {SECRET}
- op: add
  path: /spec/nodeSelector/team
  value: {{{{ request.namespace }}}}
"""
KUBEADM = {
    "files": [{"path": "/etc/kubeletconfiguration0.yaml", "content": f"token: {SECRET}\nmaxPods: 20"}],
    "preKubeadmCommands": [SECRET],
    "joinConfiguration": {"nodeRegistration": {"kubeletExtraArgs": [{"name": "token", "value": SECRET}]}},
}
PLANTED = {
    "deployment": applied(carrying(deployment())),
    "aws-node": carrying(daemon_set("aws-node", metadata={"namespace": "kube-system"}), name="aws-node"),
    "cluster-autoscaler": carrying(deployment(image="cluster-autoscaler:v1.34.0")),
    "proportional autoscaler": carrying(deployment(image="cluster-proportional-autoscaler:1")),
    "pod": applied(pod("p", status=CRASHED) | {"spec": TEMPLATE["spec"] | {"ephemeralContainers": [CONTAINER]}}),
    "cron job": obj(
        "batch/v1", "CronJob", "c", spec={"jobTemplate": {"metadata": NOTED, "spec": {"template": TEMPLATE}}}
    ),
    "node": applied(nodes(1)[0]),
    "storage class": obj("storage.k8s.io/v1", "StorageClass", "s", parameters={"a": SECRET}, mountOptions=[SECRET]),
    "config map": applied(
        obj("v1", "ConfigMap", "cluster-autoscaler-status", data={"a": SECRET}, binaryData={"b": SECRET})
    ),
    "webhook": obj(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "w",
        webhooks=[{"name": "w", "clientConfig": {"url": f"https://127.0.0.1/{SECRET}"}}],
    ),
    "node class": obj("karpenter.k8s.aws/v1", "EC2NodeClass", "n", spec={"userData": SECRET, "tags": {"name": SECRET}}),
    "hardware": obj(
        "tinkerbell.org/v1alpha1", "Hardware", "h", spec={"bmcRef": {"name": SECRET}, "userData": SECRET, "a": SECRET}
    ),
    "kubeadm": obj("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate", "k", spec={"template": KUBEADM}),
    "image": obj(
        "anywhere.eks.amazonaws.com/v1alpha1",
        "TinkerbellMachineConfig",
        "m",
        spec={"osImageURL": f"https://me:{SECRET}@images/1-31.gz?key={SECRET}", "users": [{"sshKeys": [SECRET]}]},
    ),
    "policy patch": policy(mutate={"patchStrategicMerge": TEMPLATE | {"spec": {"+(containers)": [CONTAINER]}}}),
    "policy JSON patch": policy(mutate={"patchesJson6902": PATCH}),
    "policy variable": policy(context=[{"name": "a", "variable": {"value": SECRET}}], mutate={}),
    "policy generator": policy(generate={"kind": "Secret", "data": {"stringData": {"a": SECRET}}}),
    "policy in CEL": obj("policies.kyverno.io/v1", "MutatingPolicy", "m", spec={"mutations": [{"name": SECRET}]}),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_secret_is_gone(name):
    assert SECRET in json.dumps(PLANTED[name])
    served = PLANTED[name] | {"metadata": PLANTED[name]["metadata"] | {"uid": "1"}}
    assert SECRET not in text_of([served])


def test_no_two_snapshots_share_a_digest():
    first, second = (set(re.findall(r"redacted:\w+", text_of([PLANTED["deployment"]]))) for _ in range(2))
    assert first
    assert not first & second


@pytest.mark.parametrize("path", inputs.find_scenarios(ROOT / "examples"), ids=lambda path: path.stem)
def test_an_example_gives_the_same_plan_from_a_snapshot(path, tmp_path):
    scenario = inputs.read_scenario(path, readers=READERS)
    live, saved = both_plans(tmp_path, scenario.cluster, [step.change for step in scenario.steps])
    assert saved == live


def nodes_of_web(tmp_path, *cluster, **change):
    pools = [*nodes(1, "a", labels={"pool": "a"}), *nodes(1, "b", cpu="2", labels={"pool": "b"})]
    live, saved = both_plans(tmp_path, inputs.documents([*pools, *cluster]), [Change(**change)])
    assert saved == live
    return saved["steps"][0]["workloads"][0]["nodes"]


def test_what_a_placement_policy_reads_is_kept(tmp_path):
    web = carrying(deployment(replicas=2))
    web["spec"]["template"]["metadata"] |= {"annotations": {"example.com/tier": "slow", "token": SECRET}}
    pools = obj("v1", "ConfigMap", "pools", data={"pool": "b", "token": SECRET})
    condition = {"key": '{{ request.object.metadata.annotations."example.com/tier" }}', "operator": "Equals"}
    rule = policy(
        context=[{"name": "pools", "configMap": {"name": "pools"}}],
        preconditions={"all": [condition | {"value": "slow"}]},
        mutate={"patchesJson6902": PATCH.replace("team", "pool").replace("request.namespace", "pools.data.pool")},
    )
    assert nodes_of_web(tmp_path, web, pools, rule) == {"b1": 2}
    assert SECRET not in (tmp_path / "snapshot.json").read_text()


def test_a_placement_policy_that_reads_what_is_hidden_is_a_gap():
    pool = "{{ request.object.spec.containers[0].env[0].value }}"
    header = json.loads(text_of([policy(mutate={"patchStrategicMerge": {"spec": {"nodeSelector": {"a": pool}}}})]))
    assert "reads env values or arguments" in header["items"][0]["unread"][0]["reason"]


def test_every_variable_of_aws_node_that_plans_read_is_kept():
    asked = set()

    class Recording(dict):
        def get(self, name, default=None):
            asked.add(name)
            return default

    CniSettings.from_env(Recording())
    assert asked == eks.CNI_VARIABLES


def test_every_flag_that_plans_read_is_kept():
    source = "".join(path.read_text() for path in (ROOT / "src/bayplan/platforms/autoscalers").glob("*.py"))
    read = re.findall(r'(?:settings|self)\.(?:switch|number|seconds|value|every)\(\s*"([a-z-]+)"', source)
    assert len(read) > 10
    (program,) = autoscalers.DECLARATION.programs
    assert [name for name in read if not re.fullmatch(program.flags, name)] == []


def test_a_shell_line_keeps_the_flags_that_plans_read():
    line = f"./run --balance-similar-node-groups --token={SECRET} \\\n --max-nodes-total 9 --expander=priority"
    scaler = carrying(deployment(image="cluster-autoscaler:v1.34.0"), command=["sh", "-c", line], args=[])
    (container,) = json.loads(text_of([scaler]))["items"][1]["spec"]["template"]["spec"]["containers"]
    shown = re.sub(r"redacted:\w+", "X", container["command"][2])
    assert shown == "X --balance-similar-node-groups --token=X \\ --max-nodes-total 9 --expander=priority"
