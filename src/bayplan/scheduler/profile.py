"""Scheduler profiles: the default one, and those of a KubeSchedulerConfiguration."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.pod import DEFAULT_SCHEDULER
from bayplan.kube.scheduler_config import PluginArgs, PluginSet, ProfileConfig, SchedulerConfiguration
from bayplan.scheduler.framework import FilterPlugin, ScorePlugin
from bayplan.scheduler.plugins import FILTERS, SCORERS, WITHOUT_EFFECT

CONFIGURATION = "KubeSchedulerConfiguration"
PREEMPTION = "DefaultPreemption"
_NO_ARGS = PluginArgs()
_SAMPLE_AT_LEAST = 100


@dataclass(frozen=True)
class Profile:
    filters: tuple[str, ...]
    weights: Mapping[str, int]
    plugin_args: Mapping[str, PluginArgs]
    preempts: bool = False
    percentage: int = 0  # of the nodes to score; 0 adapts to the cluster's size
    unknown_plugins: tuple[str, ...] = ()

    def args(self, plugin: str) -> PluginArgs:
        return self.plugin_args.get(plugin, _NO_ARGS)

    @cached_property
    def filter_plugins(self) -> list[tuple[str, FilterPlugin, PluginArgs]]:
        return [(name, FILTERS[name], self.args(name)) for name in self.filters]

    @cached_property
    def score_plugins(self) -> list[tuple[str, ScorePlugin, PluginArgs]]:
        return [(name, SCORERS[name][0], self.args(name)) for name in self.weights]

    def sample_size(self, nodes: int) -> int:
        """How many feasible nodes the scheduler looks for before it stops and scores them."""
        if not self.weights:
            return 1
        percentage = self.percentage or max(50 - nodes // 125, 5)
        return min(nodes, max(nodes * percentage // 100, _SAMPLE_AT_LEAST))


# A pod that names its node skips the scheduler, but the kubelet still turns it away on these grounds.
KUBELET = Profile(("NodeAffinity", "NodePorts", "NodeResourcesFit"), {}, {})


def profiles(cluster: Cluster) -> Mapping[str, Profile]:
    """By scheduler name."""
    return cluster.objects.derived(CONFIGURATION, _profiles)


def _profiles(documents: Iterable[Document]) -> dict[str, Profile]:
    found = {DEFAULT_SCHEDULER: _profile(ProfileConfig(), 0)}
    for document in documents:
        config = document.view(SchedulerConfiguration)
        for profile in config.profiles or (ProfileConfig(),):
            found[profile.scheduler_name] = _profile(profile, config.percentage_of_nodes_to_score)
    return found


def _profile(config: ProfileConfig, percentage: int) -> Profile:
    plugins = config.plugins
    defaults = dict.fromkeys([*FILTERS, PREEMPTION], 1) | {name: weight for name, (_, weight) in SCORERS.items()}
    everywhere = _edited(defaults, plugins.multi_point)
    filters = [plugin.name for plugin in plugins.filter.enabled] + list(_edited(everywhere, plugins.filter))
    weights = _edited(everywhere, plugins.score)
    known = defaults.keys() | WITHOUT_EFFECT
    own_percentage = config.percentage_of_nodes_to_score
    return Profile(
        filters=tuple(name for name in dict.fromkeys(filters) if name in FILTERS),
        weights={name: weights[name] for name in SCORERS if name in weights},
        plugin_args={plugin.name: plugin.args for plugin in config.plugin_config},
        preempts=PREEMPTION in _edited(everywhere, plugins.post_filter),
        percentage=percentage if own_percentage is None else own_percentage,
        unknown_plugins=tuple(name for name in dict.fromkeys([*filters, *weights]) if name not in known),
    )


def _edited(weights: dict[str, int], edits: PluginSet) -> dict[str, int]:
    """Naming a plugin without a weight resets that to 1, as upstream does."""
    disabled = {plugin.name for plugin in edits.disabled}
    kept = {name: weight for name, weight in weights.items() if not disabled & {name, "*"}}
    return kept | {plugin.name: plugin.weight or 1 for plugin in edits.enabled}
