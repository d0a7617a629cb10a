"""Adding the nodes that an autoscaler has settled on, and keeping count of them."""

from collections import Counter
from itertools import islice

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.node import INSTANCE_TYPE
from bayplan.platforms.autoscalers import pending
from bayplan.platforms.autoscalers.records import LAUNCHED, Launched, launched
from bayplan.platforms.autoscalers.templates import Launch
from bayplan.results.words import listed
from bayplan.simulation.draining import is_evictable, update_nodes
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import GroupResizer


def carry_out(run: Run, autoscaler: str, launches: list[Launch], *, keep_unused: bool = False) -> bool:
    """Returns whether any pod went to a new node."""
    cluster, started, plain = run.cluster, [], []
    for launch in launches:
        first, resizers = len(cluster.nodes), run.hooks.all(GroupResizer) if launch.size else ()
        if any(resizer.resize_group(run, launch.group.partition("/")[2], launch.size) for resizer in resizers):
            started.append((launch, [node.name for node in cluster.nodes.by_row[first:]]))
        else:
            plain.append(launch)
    for launch, names in zip(plain, start_nodes(run, plain), strict=True):
        started.append((launch, names))
        unused = [name for name in names if not _guests(cluster, name)]
        if unused and not keep_unused:
            cluster.remove_nodes(unused)
            cluster.note(launch.group, f"{autoscaler} may add nodes that no pod then uses; they are left out")
            run.settle()
    used = [each for each in started if any(name in cluster.nodes.rows and _guests(cluster, name) for name in each[1])]
    for launch, names in used:
        record(cluster, autoscaler, launch, names)
    return bool(used)


def start_nodes(run: Run, launches: list[Launch]) -> list[list[str]]:
    """They open to pods together. Returns the names of each launch's nodes."""
    cluster, names = run.cluster, []
    # DaemonSet pods tolerate a cordon, so they get their room first, as they do while a real node starts.
    for launch in launches:
        first = len(cluster.nodes)
        for template, number in Counter(launch.templates).items():
            cluster.put_nodes([node_lifecycle.cordoned(node) for node in islice(template.make(cluster), number)])
        names.append([node.name for node in cluster.nodes.by_row[first:]])
    run.settle()
    update_nodes(cluster, [name for own in names for name in own], node_lifecycle.uncordoned)
    run.settle()
    return names


def _guests(cluster: Cluster, node: str) -> list[Pod]:
    return list(filter(is_evictable, cluster.pods.on(cluster.nodes.rows[node])))


def record(cluster: Cluster, autoscaler: str, launch: Launch, names: list[str]) -> None:
    nodes = list(filter(None, map(cluster.nodes.get, names)))
    guests = [pod for node in nodes for pod in _guests(cluster, node.name)]
    was = launched(cluster).get(launch.group) or Launched(autoscaler, launch.group, launch.doubt)
    every, gap = (*was.nodes, *nodes), ""
    if launch.estimate:  # one line for the group, however often it grows
        types = Counter(node.labels.get(INSTANCE_TYPE, "more") for node in every).most_common()
        gap = f"estimate: {autoscaler} launches {listed(f'{n:,} {name}' for name, n in types)} ({launch.estimate})"
        cluster.not_modelled.pop((launch.group, was.gap), None)
        cluster.note(launch.group, gap)
    owners = tuple(dict.fromkeys([*was.owners, *(pod.cls.owner for pod in guests)]))
    now = Launched(autoscaler, launch.group, launch.doubt, every, owners, was.pods + len(guests), gap)
    cluster.platform_state[LAUNCHED] = launched(cluster) | {launch.group: now}
    for pod in guests:
        if pod.seen and not pending.waited(cluster, pod):
            cluster.note(pod.cls.owner, f"the input does not show how long it has waited; {autoscaler} is taken to act")
