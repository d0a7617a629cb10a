"""Builders for Karpenter's objects, and a view of where pods ended up."""

from collections import Counter
from functools import reduce

from bayplan.cluster.pods import PodClass
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.planning import stages
from bayplan.planning.inputs import Listener
from bayplan.platforms.autoscalers.karpenter.pools import node_pools
from bayplan.platforms.autoscalers.karpenter.scheduling import Round, markets_of
from bayplan.simulation.what_if import WhatIf
from tests.autoscalers.builders import node_pool
from tests.builders import deployment, node, obj

AWS = "karpenter.k8s.aws/instance-"
TYPE = "node.kubernetes.io/instance-type"
POOL = "karpenter.sh/nodepool"
CAPACITY = "karpenter.sh/capacity-type"
ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"
DO_NOT_DISRUPT = {"karpenter.sh/do-not-disrupt": "true"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node_class(name="default", status=None, **spec):
    subnets = [{"id": f"subnet-{zone}", "zone": zone} for zone in "abc"]
    spec = {"amiSelectorTerms": [{"alias": "al2023@v1"}]} | spec
    return obj("karpenter.k8s.aws/v1", "EC2NodeClass", name, spec=spec, status={"subnets": subnets} | (status or {}))


def pool(requirements=None, name="default", uses="default", claim=None, min_values=(), **options):
    """`min_values` are for the requirements, in order."""
    claim = {"nodeClassRef": {"kind": "EC2NodeClass", "name": uses}} | (claim or {})
    made = node_pool(name, requirements, claim=claim, **options)
    for requirement, number in zip(made["spec"]["template"]["spec"]["requirements"], min_values, strict=False):
        requirement["minValues"] = number
    return made


def member(name, zone="a", labels=None, annotations=None, **options):
    """An m5.xlarge of the pool named default."""
    own = {POOL: "default", TYPE: "m5.xlarge", CAPACITY: "on-demand"} | (labels or {})
    made = node(name, zone=zone, labels=own, **options)
    made["metadata"]["annotations"] = annotations or {}
    return made


def app(name="web", replicas=1, requests=None, labels=None, annotations=None, **options):
    made = deployment(name, replicas, **options)
    template = made["spec"]["template"]
    template["metadata"] |= {"labels": {"app": name} | (labels or {}), "annotations": annotations or {}}
    if requests:
        template["spec"]["containers"][0]["resources"] = {"requests": requests, "limits": requests}
    return made


def term(key, operator="In", *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def wants(*terms, rather=None):
    """Node affinity: any of the terms, and one that is preferred."""
    required = {REQUIRED: {"nodeSelectorTerms": list(terms)}} if terms else {}
    return {"nodeAffinity": required | ({PREFERRED: [{"weight": 1, "preference": rather}]} if rather else {})}


def beside(app, key, **fields):
    return {"podAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key} | fields]}}


def _bound_by_karpenter(cluster, change):
    """One round for a Deployment's missing pods, with no kube-scheduler."""
    trial, (document,) = WhatIf(cluster), change.apply
    spec = document.obj.spec
    cls = PodClass("default", spec.template.metadata.labels, spec.template.spec, document.ref)
    pods = [trial.cluster.create(cls, f"pod-{n}") for n in range(len(cluster.pods.of(document.ref)), spec.replicas)]
    batch = Round(trial, markets_of(trial, node_pools(cluster)), pods)
    batch.run()
    for claim, template in zip(batch.claims, batch.templates(), strict=True):
        trial.cluster.put_nodes([next(template.make(trial.cluster))])
        for pod in claim.pods:
            trial.cluster.bind(pod, len(trial.cluster.nodes) - 1)
    return trial.cluster


class Outcome:
    """The cluster once each list of objects has been applied in turn."""

    def __init__(self, given, *steps, karpenter_binds=False):
        changes = [Change(apply=[Document.of(each) for each in step]) for step in steps]
        loaded = stages.load([Document.of(each) for each in given], changes)
        if karpenter_binds:
            self.cluster = reduce(_bound_by_karpenter, changes, loaded)
        else:
            self.cluster = list(stages.simulate(loaded, changes, 0, Listener()))[-1].cluster
        self.nodes = self.cluster.nodes.all()

    def hosts(self, name="web"):
        """The node of each running pod of a workload."""
        pods = [pod for pod in self.cluster.pods if pod.cls.owner.endswith(f"/{name}") and pod.running]
        return [self.cluster.nodes[pod.row] for pod in pods]

    def labels(self, key, name="web"):
        return [node.labels.get(key) for node in self.hosts(name)]

    def skew(self, key, name="web"):
        return sorted(Counter(self.labels(key, name)).values())
