"""KubeSchedulerConfiguration, as written in a file."""

from typing import Literal

from bayplan.kube.affinity import NodeAffinity, SpreadConstraint
from bayplan.kube.meta import Model, Object
from bayplan.kube.pod import DEFAULT_SCHEDULER


class Weighted(Model, frozen=True):
    name: str
    weight: int = 0


class PluginSet(Model, frozen=True):
    enabled: tuple[Weighted, ...] = ()
    disabled: tuple[Weighted, ...] = ()


class Plugins(Model, frozen=True):
    multi_point: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    score: PluginSet = PluginSet()


class ShapePoint(Model, frozen=True):
    utilization: int = 0
    score: int = 0


class CapacityRatio(Model, frozen=True):
    shape: tuple[ShapePoint, ...] = ()


CPU_AND_MEMORY = (Weighted("cpu", 1), Weighted("memory", 1))


class ScoringStrategy(Model, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[Weighted, ...] = ()
    requested_to_capacity_ratio: CapacityRatio = CapacityRatio()


class PluginArgs(Model, frozen=True):
    """The arguments of all the default plugins; each reads its own."""

    # NodeResourcesFit
    scoring_strategy: ScoringStrategy = ScoringStrategy()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    # NodeResourcesBalancedAllocation
    resources: tuple[Weighted, ...] = ()
    # NodeAffinity
    added_affinity: NodeAffinity = NodeAffinity()
    # PodTopologySpread
    default_constraints: tuple[SpreadConstraint, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"
    # InterPodAffinity
    hard_pod_affinity_weight: int = 1
    ignore_preferred_terms_of_existing_pods: bool = False
    # DefaultPreemption
    min_candidate_nodes_percentage: int = 10
    min_candidate_nodes_absolute: int = 100


class PluginConfig(Model, frozen=True):
    name: str
    args: PluginArgs = PluginArgs()


class ProfileConfig(Model, frozen=True):
    scheduler_name: str = DEFAULT_SCHEDULER
    percentage_of_nodes_to_score: int | None = None
    plugins: Plugins = Plugins()
    plugin_config: tuple[PluginConfig, ...] = ()


class SchedulerConfiguration(Object, frozen=True):
    percentage_of_nodes_to_score: int = 0
    profiles: tuple[ProfileConfig, ...] = ()
    extenders: tuple[Model, ...] = ()
