"""The rules for a KubeSchedulerConfiguration: what kube-scheduler would refuse to start with."""

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.scheduler_config import PluginArgs, ProfileConfig, SchedulerConfiguration, ShapePoint
from bayplan.kube.validation.basics import Invalid, check_range
from bayplan.kube.validation.pods import check_node_affinity, check_spread


def check_scheduler_configuration(document: Document) -> None:
    configuration = document.view(SchedulerConfiguration)
    check_range(configuration.percentage_of_nodes_to_score, ("percentageOfNodesToScore",), 0, 100)
    names = set()
    for index, profile in enumerate(configuration.profiles):
        if profile.scheduler_name in names:
            raise Invalid(("profiles", index, "schedulerName"), "an earlier profile has the same name")
        names.add(profile.scheduler_name)
        _check_profile(profile, ("profiles", index))


def _check_profile(profile: ProfileConfig, at: FieldPath) -> None:
    check_range(profile.percentage_of_nodes_to_score, (*at, "percentageOfNodesToScore"), 0, 100)
    for point, plugins in (("multiPoint", profile.plugins.multi_point), ("score", profile.plugins.score)):
        for index, plugin in enumerate(plugins.enabled):
            check_range(plugin.weight, (*at, "plugins", point, "enabled", index, "weight"), -(2**31))
    names = set()
    for index, config in enumerate(profile.plugin_config):
        if config.name in names:
            raise Invalid((*at, "pluginConfig", index, "name"), "this plugin is configured twice")
        names.add(config.name)
        _check_args(config.args, (*at, "pluginConfig", index, "args"))


def _check_args(args: PluginArgs, at: FieldPath) -> None:
    strategy = args.scoring_strategy
    for index, resource in enumerate(strategy.resources):
        check_range(resource.weight, (*at, "scoringStrategy", "resources", index, "weight"), 0, 100)
    if strategy.type == "RequestedToCapacityRatio":
        shape = strategy.requested_to_capacity_ratio.shape
        _check_shape(shape, (*at, "scoringStrategy", "requestedToCapacityRatio", "shape"))
    check_node_affinity(args.added_affinity, (*at, "addedAffinity"))
    check_spread(args.default_constraints, (*at, "defaultConstraints"), selects=False)
    if args.default_constraints and args.defaulting_type != "List":
        raise Invalid((*at, "defaultConstraints"), "needs defaultingType: List")
    check_range(args.hard_pod_affinity_weight, (*at, "hardPodAffinityWeight"), 0, 100)
    check_range(args.min_candidate_nodes_percentage, (*at, "minCandidateNodesPercentage"), 0, 100)
    check_range(args.min_candidate_nodes_absolute, (*at, "minCandidateNodesAbsolute"))
    if not args.min_candidate_nodes_percentage and not args.min_candidate_nodes_absolute:
        raise Invalid((*at, "minCandidateNodesAbsolute"), "cannot be 0 when minCandidateNodesPercentage is 0")


def _check_shape(shape: tuple[ShapePoint, ...], at: FieldPath) -> None:
    if not shape:
        raise Invalid(at, "needs at least one point")
    for index, point in enumerate(shape):
        check_range(point.utilization, (*at, index, "utilization"), 0, 100)
        check_range(point.score, (*at, index, "score"), 0, 10)
        if index and point.utilization <= shape[index - 1].utilization:
            raise Invalid((*at, index, "utilization"), "must be above that of the point before")
