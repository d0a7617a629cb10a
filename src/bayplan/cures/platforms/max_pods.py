"""Bring max-pods down to what a node has addresses for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cures.cure import Candidate, Case, Cure, Loss, Snippet
from bayplan.cures.platforms.group_files import GroupFile, group_file
from bayplan.cures.platforms.kubelet_snippets import max_pods_snippet
from bayplan.cures.platforms.resources import user_data_of
from bayplan.edits import Edit, Set, applied
from bayplan.findings.eks import max_pods_exceeds_ips, pod_without_ip
from bayplan.findings.eks.max_pods import Misfit, misfits
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, value_at
from bayplan.kube.node import Node
from bayplan.kube.well_known import pool_of
from bayplan.platforms.aws import addresses, cni, instances
from bayplan.platforms.eks.allocator import NO_ADDRESS
from bayplan.platforms.eks.launch import launch_of
from bayplan.platforms.eks.pod_cidr import max_pods_of
from bayplan.results.words import count, listed
from bayplan.simulation.node_groups import group_document

OUT_OF_ADDRESSES = (max_pods_exceeds_ips.RULE, pod_without_ip.RULE)
_IN_SCRIPT = re.compile(r"""(--max-pods[= ]["']?|\bmaxPods"?:\s*["']?|\bmax-pods"?\s*=\s*["']?)\d{1,5}\b""")


class OverbookedPool(NamedTuple):
    """The nodes of a pool that have more slots than addresses. They share one setting, so the lowest figure holds."""

    name: str
    nodes: list[Node]
    right: int


def overbooked(case: Case) -> list[Misfit]:
    """Those that the finding is about."""
    context, workload = case.context, case.workload
    rows = {pod.row for pod in context.pods(workload) if pod.cannot_start == NO_ADDRESS} if workload else set()
    found = (each for each in misfits(context) if each.fit.excess > 0)
    return [each for each in found if each.ref == case.finding.object or not rows.isdisjoint(each.rows)]


def propose(case: Case) -> Iterator[Candidate]:
    edits, snippets, stand_ins, replaced = list[Edit](), list[Snippet](), list[Document](), list[str]()
    pools = _pools(case)
    for pool in pools:
        file = group_file(case, pool.name)
        edit = _edit(file, pool.right) if file else None
        if edit and edit.data != edit.document.data:
            edits.append(edit)
            continue
        given = _given_nodes(case, pool)
        if edit:  # the file is right already, and the nodes are older
            names = listed(node.name for node in pool.nodes)
            snippets.append(Snippet(f"{pool.name} is described rightly already", f"# replace the nodes: {names}"))
        else:
            snippet = max_pods_snippet(pool.name, given[0] if given else None, pool.nodes[0], pool.right)
            snippets.append(Snippet(user_data_of(case, pool.name) or snippet.title, snippet.text))
        stand_ins += _stand_ins(case, pool, given)
        replaced += [each.name for each in given if _strands_given_pods(case, each.name)]
    if pools:
        yield Candidate(
            name="max-pods",
            summary=f"set max-pods to {listed(f'{pool.right:,} on {pool.name}' for pool in pools)}",
            loss=Loss.NONE,
            cost=f"{count(sum(len(pool.nodes) for pool in pools), 'node')} must be replaced; "
            "a pod with no address to get then waits as Pending, where an autoscaler sees it",
            edits=edits,
            snippets=snippets,
            beforehand=Change(apply=stand_ins, replace=replaced),
        )


def _pools(case: Case) -> list[OverbookedPool]:
    context, pools = case.context, dict[str, OverbookedPool]()
    for _, rows, fit in overbooked(case):
        nodes = [context.cluster.nodes[row] for row in rows]
        name = pool_of(nodes[0])
        known = pools.get(name, OverbookedPool(name, [], fit.right))
        pools[name] = OverbookedPool(
            name, known.nodes + nodes, min(known.right, fit.right, *_other_types(case, name, fit.host_pods))
        )
    return list(pools.values())


def _other_types(case: Case, group: str, host_pods: int) -> Iterator[int]:
    """The figures for all the types that a mixed group may launch."""
    cluster = case.context.cluster
    launch, settings = launch_of(group_document(cluster, group)), cni.cluster_settings(cluster)
    if launch is None or settings is None:
        return
    for name in launch.instance_types:
        if instance := instances.find(cluster.objects, name):
            yield addresses.max_pods(instance, settings, host_pods)


def _edit(file: GroupFile, right: int) -> Edit | None:
    if file.tool == "kops":
        return file.setting(("kubelet", "maxPods"), right)
    if file.tool == "bayplan":
        return file.setting(("size", "pods"), str(right) if isinstance(file.get("size", "pods"), str) else right)
    script = str(file.get("overrideBootstrapCommand") or "")
    if _IN_SCRIPT.search(script):
        return file.setting(("overrideBootstrapCommand",), _IN_SCRIPT.sub(rf"\g<1>{right}", script))
    for field in (("maxPodsPerNode",), ("kubeletExtraConfig", "maxPods")):
        if file.get(*field):
            return file.setting(field, right)
    own_image = str(file.get("ami")).startswith("ami-") or file.get("launchTemplate")
    if file.at[0] == "managedNodeGroups" and own_image:  # eksctl refuses maxPodsPerNode there
        return None
    return file.setting(("maxPodsPerNode",), right)


def _given_nodes(case: Case, pool: OverbookedPool) -> list[Document]:
    """The input's Nodes that these are, or were copied from."""
    types = {node.instance_type for node in pool.nodes}
    nodes = ((document, document.view(Node)) for document in case.all_written("Node"))
    return [
        document
        for document, node in nodes
        if pool_of(node) == pool.name and node.instance_type in types and max_pods_of(node) > pool.right
    ]


def _stand_ins(case: Case, pool: OverbookedPool, given: list[Document]) -> list[Document]:
    """What the cluster holds once the user has done as a snippet says."""
    group = group_document(case.context.cluster, pool.name)
    if group and not given:
        return [_with(group, ("spec", "size", "pods"), pool.right)]
    fields = ("allocatable" if value_at(each.data, ("status", "allocatable")) else "capacity" for each in given)
    return [_with(each, ("status", field, "pods"), pool.right) for each, field in zip(given, fields, strict=True)]


def _with(document: Document, field: FieldPath, pods: int) -> Document:
    return Document.of(applied(document.data, [Set(field, str(pods))]))


def _strands_given_pods(case: Case, name: str) -> bool:
    """Those stay where they are bound until the node goes."""
    cluster = case.context.cluster
    pods = cluster.pods.on(cluster.nodes.rows[name]) if name in cluster.nodes.rows else ()
    started = case.context.before is None
    return any(pod.cannot_start == NO_ADDRESS and (pod.seen or started) for pod in pods)


CURE = Cure(OUT_OF_ADDRESSES, propose)
