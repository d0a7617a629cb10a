"""What is in the cluster. Every place where a secret could be has one."""

from tests import builders as b

SECRET = "hunter2"
NAMESPACE = "shop"
HERE = {"namespace": NAMESPACE}


def carrying(workload):
    workload["metadata"] |= HERE | {"annotations": {"example.com/owner": f"{SECRET}-owner"}}
    template = workload["spec"]["template"]
    template.setdefault("metadata", {})["annotations"] = {"example.com/token": f"{SECRET}-annotation"}
    header = {"name": "Authorization", "value": f"{SECRET}-header"}
    template["spec"]["containers"][0] |= {
        "command": ["serve", f"{SECRET}-command"],
        "args": ["--port=80", f"--token={SECRET}-argument"],
        "env": [{"name": "PASSWORD", "value": f"{SECRET}-env"}, {"name": "MODE", "value": "fast"}],
        "readinessProbe": {"httpGet": {"port": 80, "httpHeaders": [header]}},
        "livenessProbe": {"exec": {"command": ["check", f"{SECRET}-probe"]}},
    }
    return workload


def workloads():
    return {
        "web": carrying(b.deployment("web", 3, cpu="500m")),
        "db": carrying(b.stateful_set("db", 2)),
        "agent": carrying(b.daemon_set("agent")),
    }


DEFINITIONS = [
    b.definition("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses", "Cluster", "v1beta1"),
    b.definition("kyverno.io", "ClusterPolicy", "clusterpolicies", "Cluster", "v1"),
    b.definition("kyverno.io", "PolicyException", "policyexceptions", "Namespaced", "v2"),
    b.definition("tinkerbell.org", "Hardware", "hardware", "Namespaced", "v1alpha1"),
]
DUMPED = (
    "nodes,ns,pods,deploy,rs,ds,sts,jobs,cronjobs,svc,pdb,hpa,quota,limits,pv,pvc,sc,csinodes,priorityclasses,"
    "runtimeclasses,configmaps,mutatingwebhookconfigurations,ec2nodeclasses,clusterpolicies,hardware"
)


def objects():
    sizer = b.deployment("sizer", image="cluster-proportional-autoscaler:v1.9.0", metadata=HERE)
    sizer["spec"]["template"]["spec"]["containers"][0]["args"] = [
        *("--namespace=shop", "--configmap=dns-autoscaler", "--target=deployment/dns", f"--token={SECRET}-flag")
    ]
    pinning = {
        "name": "pin",
        "match": {"any": [{"resources": {"kinds": ["Pod"], "selector": {"matchLabels": {"app": "pinned"}}}}]},
        "mutate": {"patchStrategicMerge": {"spec": {"nodeSelector": {b.HOST: "n2"}}}},
    }
    hook = {
        "name": "never.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:1/{SECRET}-url"},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "objectSelector": {"matchLabels": {"never": "matched"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    nightly = {"schedule": "0 3 * * *", "jobTemplate": {"spec": carrying(b.job())["spec"]}}
    return [
        *workloads().values(),
        sizer,
        b.deployment("dns", 3, metadata=HERE),
        b.deployment("huge", cpu="64", metadata=HERE),
        b.obj("v1", "ConfigMap", "dns-autoscaler", metadata=HERE, data={"linear": '{"nodesPerReplica": 1}'}),
        b.obj("v1", "ConfigMap", "settings", metadata=HERE, data={"password": f"{SECRET}-config"}),
        b.obj("v1", "Secret", "password", metadata=HERE, stringData={"password": f"{SECRET}-secret"}),
        b.obj("v1", "Service", "web", metadata=HERE, spec={"selector": {"app": "web"}, "ports": [{"port": 80}]}),
        b.budget("db", minAvailable=2) | {"metadata": {"name": "db"} | HERE},
        b.priority_class("high", 1000),
        b.obj("batch/v1", "CronJob", "nightly", metadata=HERE, spec=nightly),
        b.obj("storage.k8s.io/v1", "StorageClass", "fast", provisioner="example.com/x", parameters={"key": SECRET}),
        b.obj("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "never", webhooks=[hook]),
        b.obj("karpenter.k8s.aws/v1beta1", "EC2NodeClass", "default", spec={"userData": f"{SECRET}-user-data"}),
        b.obj("kyverno.io/v1", "ClusterPolicy", "pin", spec={"rules": [pinning]}),
        b.obj("tinkerbell.org/v1alpha1", "Hardware", "h1", metadata=HERE, spec={"bmcRef": {"name": f"{SECRET}-bmc"}}),
    ]
