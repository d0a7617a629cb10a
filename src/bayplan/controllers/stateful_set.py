"""StatefulSet: numbered pods with their own claims, made in order and replaced from the last to the first."""

import dataclasses
from collections.abc import Sequence
from itertools import chain, count, islice

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.translation import PodSet
from bayplan.cluster.workloads import Refused, Revision, Workload
from bayplan.controllers import volumes
from bayplan.controllers.manager import Manager
from bayplan.kube.meta import scaled
from bayplan.kube.pod import POD_INDEX, POD_NAME
from bayplan.kube.storage import ClaimSource, Volume


def _pod_names(workload: Workload, pod_set: PodSet, size: int) -> list[str]:
    ordinals = (ordinal for ordinal in count(workload.spec.ordinals.start) if ordinal not in pod_set.skipped)
    numbered = (f"{pod_set.prefix}-{ordinal}" for ordinal in ordinals)
    names = chain(pod_set.kept, (name for name in numbered if name not in pod_set.kept))
    return [name for name in islice(names, size) if name not in workload.absent_from]


def ordinal_of(name: str) -> int:
    suffix = name.rpartition("-")[2]
    return int(suffix) if suffix.isascii() and suffix.isdigit() else -1


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    cluster, spec = manager.cluster, workload.spec
    workload, newest = manager.with_newest(workload)
    if not workload.settled_hash:
        workload = cluster.workloads[workload.ref] = dataclasses.replace(workload, settled_hash=newest.hash)
    sets = workload.sets or (PodSet(workload.name),)
    sizes = [len(range(index, spec.replicas, len(sets))) for index in range(len(sets))]
    named = [_pod_names(workload, pod_set, size) for pod_set, size in zip(sets, sizes, strict=True)]
    pods = {pod.name: pod for pod in cluster.pods.of(workload.ref)}
    in_order = spec.pod_management_policy != "Parallel"
    for pod_set, names in zip(sets, named, strict=True):
        for position, name in enumerate(names):
            if name not in pods and (made := _create(manager, workload, pod_set, name, position)):
                pods[name] = made
            if name not in pods or (in_order and not pods[name].available(cluster.now, spec.min_ready_seconds)):
                return
    unwanted = pods.keys() - set(chain.from_iterable(named))
    surplus = sorted((pods[name] for name in unwanted), key=lambda pod: (-ordinal_of(pod.name), pod.id))
    if _remove(manager, workload, surplus, in_order=in_order):
        for names in named:
            _update(manager, workload, newest, [pods[name] for name in names])


def _create(manager: Manager, workload: Workload, pod_set: PodSet, name: str, position: int) -> Pod | None:
    strategy = workload.spec.update_strategy
    held_back = strategy.type != "OnDelete" and position < strategy.rolling_update.partition
    _, newest = manager.with_newest(workload)
    revision = next((r for r in workload.revisions if held_back and r.hash == workload.settled_hash), newest)
    cls = manager.pod_class(workload, revision)
    if isinstance(cls, Refused):
        return manager.create(workload, cls)
    for template in workload.spec.volume_claim_templates:
        claim = volumes.claim_name(template, name)
        if refused := volumes.ensure_claim(manager.cluster, workload.namespace, claim, template, manager.rng):
            return manager.create(workload, refused)
    return manager.create(workload, _personalised(cls, workload, pod_set, name), name)


def _personalised(cls: PodClass, workload: Workload, pod_set: PodSet, name: str) -> PodClass:
    claimed = {each.metadata.name: volumes.claim_name(each, name) for each in workload.spec.volume_claim_templates}
    own = [Volume(volume, ClaimSource(claim)) for volume, claim in claimed.items()]
    spec = replace(cls.spec, volumes=(*own, *(volume for volume in cls.spec.volumes if volume.name not in claimed)))
    labels = cls.labels | pod_set.labels | {POD_NAME: name, POD_INDEX: str(ordinal_of(name))}
    return dataclasses.replace(cls, labels=labels, spec=spec)


def _remove(manager: Manager, workload: Workload, surplus: list[Pod], *, in_order: bool) -> bool:
    """Scale down. Returns whether updating may go ahead."""
    cluster = manager.cluster
    unwell = [pod for pod in surplus if not pod.available(cluster.now, workload.spec.min_ready_seconds)]
    for pod in surplus[:1] if in_order else surplus:
        # In order, an unwell pod goes only if it is the first such one.
        if not pod.terminating and not (in_order and pod in unwell[:-1]):
            cluster.delete(pod)
            if workload.spec.persistent_volume_claim_retention_policy.when_scaled == "Delete":
                volumes.delete_claims(cluster, workload, pod.name)
    return not (in_order and surplus)


def _update(manager: Manager, workload: Workload, newest: Revision, pods: list[Pod]) -> None:
    cluster, strategy = manager.cluster, workload.spec.update_strategy
    if strategy.type == "OnDelete":
        return
    at_once = scaled(workload.translation.at_once, len(pods), round_up=False) if workload.translation else 1
    down = 0
    for pod in reversed(pods[strategy.rolling_update.partition :]):
        if pod.cls.revision != newest.hash:
            cluster.delete(pod)
            down += 1
        elif not pod.available(cluster.now, workload.spec.min_ready_seconds):
            down += 1
        if down >= max(at_once, 1):
            return
    if workload.settled_hash != newest.hash and all(pod.cls.revision == newest.hash and pod.ready for pod in pods):
        cluster.workloads[workload.ref] = dataclasses.replace(workload, settled_hash=newest.hash)
