"""How cluster-autoscaler chooses among the groups that could help."""

import re
from collections.abc import Callable
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.quantity import to_units
from bayplan.kube.spelling import quoted
from bayplan.platforms.autoscalers.packing import Filled
from bayplan.platforms.autoscalers.settings import NAME, Settings, config_map
from bayplan.platforms.autoscalers.templates import amount
from bayplan.platforms.programs import config_data
from bayplan.simulation.node_groups import NodeGroup
from bayplan.simulation.run import Run

PRIORITIES = "cluster-autoscaler-priority-expander"


class Option(NamedTuple):
    group: NodeGroup
    nodes: list[Filled]


def choose(run: Run, settings: Settings, options: list[Option]) -> Option:
    """Each expander keeps the options that it ranks best; chance decides among those left."""
    default = "least-waste" if settings.minor >= 33 else "random"
    for name in settings.value("expander", default, str, "names").split(","):
        if len(options) > 1:
            cost = _cost(run.cluster, settings, name)
            costs = [cost(option) for option in options]
            options = [option for option, each in zip(options, costs, strict=True) if each == min(costs)]
    if len(options) > 1:
        run.cluster.note(settings.ref, f"estimate: {NAME} picks at random among groups that it ranks alike")
    return options[run.rng.randrange(len(options))]


def _cost(cluster: Cluster, settings: Settings, expander: str) -> Callable[[Option], float]:
    match expander:
        case "random":
            return lambda option: 0
        case "most-pods":
            return lambda option: -sum(len(node.pods) for node in option.nodes)
        case "least-nodes":
            return lambda option: len(option.nodes)
        case "priority" if priorities := _priorities(cluster):
            return lambda option: min(
                (-rank for rank, pattern in priorities if pattern.search(option.group.cloud_name or option.group.name)),
                default=float("inf"),
            )
        case "priority":
            cluster.note(settings.ref, f"estimate: ConfigMap {PRIORITIES} is not in the input; least-waste is used")
        case other if other != "least-waste":
            cluster.note(settings.ref, f"estimate: the expander {quoted(other)} is not modelled; least-waste is used")
    return _waste


def _waste(option: Option) -> float:
    """The idle share of the new nodes' CPU, plus that of their memory."""
    waste = 0.0
    for resource in ("cpu", "memory"):
        offered = sum(to_units(resource, amount(node.template.node, resource)) for node in option.nodes)
        wanted = sum(pod.cls.requests.get(resource, 0) for node in option.nodes for pod in node.pods)
        waste += 1 - wanted / max(offered, 1)
    return waste


def _priorities(cluster: Cluster) -> list[tuple[int, re.Pattern[str]]]:
    document = config_map(cluster, PRIORITIES)
    if document is None:
        return []
    import yaml

    try:
        table = yaml.load(config_data(document).get("priorities", ""), yaml.BaseLoader)
        return [(int(rank), re.compile(pattern)) for rank, patterns in table.items() for pattern in patterns]
    except (yaml.YAMLError, re.error, ValueError, TypeError, AttributeError, RecursionError):
        cause = "must map whole numbers to lists of regular expressions"
        raise document.error(cause, ("data", "priorities")) from None
