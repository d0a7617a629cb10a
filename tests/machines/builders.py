"""Small EKS Anywhere specs, Cluster API objects and hardware."""

from pathlib import Path

import yaml

from bayplan.kube.document import Document
from tests.builders import node, obj

ANYWHERE = "anywhere.eks.amazonaws.com/v1alpha1"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NOW = "2026-01-01T12:00:00Z"


def config_ref(name):
    return {"kind": "TinkerbellMachineConfig", "name": name}


def rolling(surge, unavailable=0):
    numbers = {"maxSurge": surge, "maxUnavailable": unavailable}
    return {"upgradeRolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": numbers}}


def workers(name="md-0", count=1, config="worker", **fields):
    return {"name": name, "count": count, "machineGroupRef": config_ref(config)} | fields


def spec(*groups, version="1.30", count=1, control_plane=None, configs=None, datacenter=None, **fields):
    """`configs` adds to the machine configs `cp` and `worker`, which select `type=cp` and `type=worker`."""
    plane = {"count": count, "endpoint": {"host": "192.0.2.10"}, "machineGroupRef": config_ref("cp")}
    cluster = {
        "kubernetesVersion": version,
        "controlPlaneConfiguration": plane | (control_plane or {}),
        "workerNodeGroupConfigurations": list(groups),
        "datacenterRef": {"kind": "TinkerbellDatacenterConfig", "name": "edge"},
    }
    site = {"tinkerbellIP": "192.0.2.11"} | (datacenter or {})
    machines = {name: {"hardwareSelector": {"type": name}, "osFamily": "ubuntu"} for name in ("cp", "worker")}
    return [
        obj(ANYWHERE, "Cluster", "edge", spec=cluster | fields),
        obj(ANYWHERE, "TinkerbellDatacenterConfig", "edge", spec=site),
        *(
            obj(ANYWHERE, "TinkerbellMachineConfig", name, spec=config | (configs or {}).get(name, {}))
            for name, config in machines.items()
        ),
    ]


def machine_hardware(name, type_, owner=None, labels=None, **spec):
    labels = {"type": type_} | (labels or {}) | ({"v1alpha1.tinkerbell.org/ownerName": owner} if owner else {})
    return obj("tinkerbell.org/v1alpha1", "Hardware", name, metadata={"labels": labels}, spec=spec)


def hardware(**counts):
    """`hardware(cp=2)` is cp-1 and cp-2."""
    return [machine_hardware(f"{kind}-{n}", kind) for kind, count in counts.items() for n in range(1, count + 1)]


def machine_template(name, type_, **affinity):
    affinity = {"required": [{"labelSelector": {"matchLabels": {"type": type_}}}]} | affinity
    spec = {"template": {"spec": {"hardwareAffinity": affinity}}}
    return obj("infrastructure.cluster.x-k8s.io/v1beta1", "TinkerbellMachineTemplate", name, spec=spec)


def infrastructure(name, kind="DevMachineTemplate", **spec):
    return obj("infrastructure.cluster.x-k8s.io/v1beta2", kind, name, spec={"template": {"spec": spec}})


def bootstrap(name="join", **arguments):
    flags = [{"name": key.replace("_", "-"), "value": value} for key, value in arguments.items()]
    spec = {"joinConfiguration": {"nodeRegistration": {"kubeletExtraArgs": flags}}}
    return obj("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate", name, spec={"template": {"spec": spec}})


def control_plane(api="v1beta1", replicas=1, version="v1.30.2", taints=None, surge=1, config=None, status=None):
    arguments = {"v": "2"} if api == "v1beta1" else [{"name": "v", "value": "2"}]
    registration = {
        "nodeRegistration": {"kubeletExtraArgs": arguments} | ({} if taints is None else {"taints": taints})
    }
    machine = {"infrastructureRef": {"kind": "TinkerbellMachineTemplate", "name": "cp"}}
    strategy = {"rollingUpdate": {"maxSurge": surge}}
    fields = {"machineTemplate": machine, "rolloutStrategy": strategy}
    if api == "v1beta2":
        fields = {"machineTemplate": {"spec": machine}, "rollout": {"strategy": strategy}}
    kubeadm = {"initConfiguration": registration, "joinConfiguration": registration} | (config or {})
    spec = {"replicas": replicas, "version": version, "kubeadmConfigSpec": kubeadm} | fields
    group = f"controlplane.cluster.x-k8s.io/{api}"
    return [obj(group, "KubeadmControlPlane", "edge", spec=spec, status=status or {}), machine_template("cp", "cp")]


def machine_deployment(api="v1beta1", replicas=2, version="v1.30.2", strategy=None, labels=None, spec=None, **machine):
    machine = {"version": version, "infrastructureRef": {"kind": "TinkerbellMachineTemplate", "name": "w"}} | machine
    template = {"metadata": {"labels": labels or {}}, "spec": machine}
    fields = {"strategy": strategy} if api == "v1beta1" else {"rollout": {"strategy": strategy}}
    spec = {"clusterName": "edge", "replicas": replicas, "template": template} | fields | (spec or {})
    return [obj(f"cluster.x-k8s.io/{api}", "MachineDeployment", "pool", spec=spec), machine_template("w", "worker")]


def machine(name, on=None, created="2025-06-01T00:00:00Z", **status):
    labels = {"cluster.x-k8s.io/cluster-name": "edge", "cluster.x-k8s.io/control-plane": ""}
    return obj(
        "cluster.x-k8s.io/v1beta1",
        "Machine",
        name,
        metadata={"labels": labels, "creationTimestamp": created},
        spec={"clusterName": "edge", "infrastructureRef": {"kind": "TinkerbellMachine", "name": f"{name}-infra"}},
        status=status | ({"nodeRef": {"name": on}} if on else {}),
    )


def live_node(name, control=False, labels=None, **options):
    made = node(name, labels=({CONTROL_PLANE: ""} if control else {}) | (labels or {}), **options)
    made["status"]["conditions"] = [{"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}]
    return made


def work(state):
    """Each group's (create, replace, delete, blocked)."""
    return {group.group: (group.create, group.replace, group.delete, group.blocked) for group in state.machines}


def sizes(state):
    return {pool.name: pool.nodes for pool in state.pools if pool.nodes}


def gaps(plan):
    return "\n".join(gap.reason for gap in plan.not_modelled)


def documents_in(folder):
    texts = (path.read_text() for path in sorted((Path(__file__).parents[2] / folder).glob("*.yaml")))
    return [Document.of(data) for text in texts for data in yaml.safe_load_all(text) if data and "kind" in data]
