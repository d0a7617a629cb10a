"""What a plan reads from a cluster: what the engine needs, and what the platforms declare."""

import re
from collections.abc import Callable, Iterator

from bayplan import platforms
from bayplan.kube import pod_security, webhooks
from bayplan.kube.admission import BINDING, GROUP, POLICY
from bayplan.kube.kinds import KINDS
from bayplan.kube.well_known import NAMESPACE_NODE_SELECTOR
from bayplan.live import admission
from bayplan.live.client import Resource
from bayplan.platforms.declaration import ApiKind, ConfigMapKeys, Declaration, Documents, custom_kinds

Excerpts = dict[str, Callable[[str], str]]  # by key of a ConfigMap: what a snapshot keeps of its value

_NOT_SERVED = ("KubeSchedulerConfiguration", "NodeGroup")
_APART = ("Node", "Pod", *webhooks.KINDS, POLICY, BINDING)


def _built_in(name: str) -> ApiKind:
    group, _, version = KINDS[name].api_version.rpartition("/")
    return ApiKind(group, name, KINDS[name].plural, KINDS[name].namespaced, version)


NODES = _built_in("Node")
CONFIG_MAPS = ApiKind("", "ConfigMap", "configmaps", version="v1")  # never listed; a few are asked for by name

KUBERNETES = Declaration(
    "Kubernetes",
    # Pods come after their owners: a rollout that starts in between shows as one more revision, not as missing pods.
    kinds=[
        NODES,
        *(_built_in(name) for name in KINDS if name not in (*_NOT_SERVED, *_APART)),
        _built_in("Pod"),
        ApiKind("", "ReplicationController", "replicationcontrollers", version="v1"),
        ApiKind("batch", "CronJob", "cronjobs", version="v1"),
        *(_built_in(name)._replace(redact=admission.redacted) for name in webhooks.KINDS),
        *custom_kinds(GROUP, POLICY, BINDING, namespaced=False, redact=admission.redacted),
        *custom_kinds(GROUP, "MutatingAdmissionPolicy", namespaced=False),
    ],
    annotations=[
        "bayplan*",
        "*/inject",
        "argocd.argoproj.io/tracking-id",
        "controller.kubernetes.io/pod-deletion-cost",
        "deployment.kubernetes.io/desired-replicas",
        "deployment.kubernetes.io/max-replicas",
        "helm.sh/resource-policy",
        "kubectl.kubernetes.io/restartedAt",
        "storageclass*.kubernetes.io/is-default-class",
        "volume.beta.kubernetes.io/storage-class",
        "volume.kubernetes.io/selected-node",
        NAMESPACE_NODE_SELECTOR,
        f"{pod_security.APPARMOR}*",
        f"*{pod_security.SECCOMP}*",
    ],
    find_annotations=admission.annotations,
    find_config_maps=admission.config_maps,
)


def declarations() -> tuple[Declaration, ...]:
    return (KUBERNETES, *platforms.DECLARATIONS)


def listed(files: Documents = ()) -> list[ApiKind]:
    kinds = (kind for each in declarations() for kind in (*each.kinds, *each.find_kinds(files)))
    return list({kind.kind: kind for kind in kinds}.values())


def namespaced_kinds() -> set[str]:
    return {each.kind for each in (*listed(), CONFIG_MAPS) if each.namespaced}


def resource_at(kind: ApiKind, version: str) -> Resource:
    return Resource(f"{kind.group}/{version}".removeprefix("/"), kind.plural)


def config_maps(documents: Documents) -> dict[tuple[str, str], Excerpts]:
    """By namespace and name, the ConfigMaps that plans look at if they exist, with the keys that they read."""
    wanted: dict[tuple[str, str], Excerpts] = {}
    for each in config_map_keys(documents):
        wanted.setdefault((each.namespace, each.name), {}).update(dict.fromkeys(each.keys, each.excerpt))
    return wanted


def config_map_keys(documents: Documents) -> Iterator[ConfigMapKeys]:
    """Without those whose name is a variable."""
    for declaration in declarations():
        for each in declaration.find_config_maps(documents):
            if all(re.fullmatch(r"[a-z0-9][a-z0-9.-]*", part) for part in (each.namespace, each.name)):
                yield each
