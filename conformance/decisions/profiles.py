"""Random KubeSchedulerConfigurations."""

from conformance.decisions.pods import GPU, Pods
from conformance.harness import Json
from conformance.objects import Dice, present

_SCORERS = (
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
)


def configuration(pods: Pods) -> Json | None:
    """None for the default scheduler."""
    dice = pods.dice
    names = dice.choice(((), (), (), ("default-scheduler",), ("default-scheduler",), ("default-scheduler", "second")))
    profiles = [_profile(pods, name) for name in names]
    large = len(pods.nodes) > 100
    if large:
        # Both samples start at a racy or random offset, so exact comparison needs them off.
        profiles = profiles or [{"schedulerName": "default-scheduler", "pluginConfig": []}]
        for profile in profiles:
            profile["pluginConfig"].append({"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}})
    if not profiles:
        return None
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return header | present(profiles=profiles, percentageOfNodesToScore=large and 100)


def _profile(pods: Pods, name: str) -> Json:
    dice = pods.dice
    arguments = present(
        NodeResourcesFit=_fit(dice),
        NodeResourcesBalancedAllocation=dice.chance(0.3) and {"resources": _resources(dice, heaviest=1)},
        PodTopologySpread=dice.chance(0.5)
        and {"defaultingType": "List", "defaultConstraints": pods.spread_rules() if dice.chance(0.85) else []},
        InterPodAffinity=dice.chance(0.4)
        and {"hardPodAffinityWeight": dice.choice((0, 5, 100)), "ignorePreferredTermsOfExistingPods": dice.chance(0.4)},
        NodeAffinity=dice.chance(0.25) and present(addedAffinity=pods.node_affinity()),
    )
    *reweighted, dropped = dice.some(_SCORERS, 4)
    plugins = {dice.choice(("score", "multiPoint")): {"enabled": [_weighted(dice, n, 5) for n in reweighted]}}
    if dice.chance(0.3):
        plugins.setdefault("score", {})["disabled"] = [{"name": dropped}]
    settings = [{"name": plugin, "args": args} for plugin, args in arguments.items()]
    return {"schedulerName": name, "plugins": plugins, "pluginConfig": settings}


def _fit(dice: Dice) -> Json:
    kind = dice.choice(("LeastAllocated", "MostAllocated", "MostAllocated", *["RequestedToCapacityRatio"] * 2))
    strategy: Json = {"type": kind} | present(resources=dice.chance(0.6) and _resources(dice, heaviest=5))
    if kind == "RequestedToCapacityRatio":
        points = sorted(dice.some(range(0, 101, 10), 4, least=2))
        shape = [{"utilization": point, "score": dice.randint(0, 10)} for point in points]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    ignored = dice.choice(({}, {}, {}, {"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["example.com"]}))
    return {"scoringStrategy": strategy} | ignored


def _resources(dice: Dice, heaviest: int) -> list[Json]:
    return [_weighted(dice, name, heaviest) for name in dice.some(("cpu", "memory", "ephemeral-storage", GPU), 4, 2)]


def _weighted(dice: Dice, name: str, heaviest: int) -> Json:
    return {"name": name, "weight": dice.randint(1, heaviest)}
