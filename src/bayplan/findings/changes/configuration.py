"""What a change to a Secret or a ConfigMap amounts to."""

from bayplan.cluster.state import Cluster
from bayplan.kube.configuration import keys_of, needs
from bayplan.kube.coverage import NONE, SIMULATED, Effect
from bayplan.kube.diff import Diff


def config_effect(cluster: Cluster, diff: Diff) -> Effect:
    """It is simulated when something that a pod needs comes or goes. Values do not bear on that."""
    kind, namespace, name = diff.id
    specs = (each.spec.template.spec for each in cluster.workloads.values() if each.namespace == namespace)
    keys = {need.key for spec in specs for need in needs(spec) if (need.kind, need.name) == (kind, name)}
    if diff.before and diff.after:
        keys &= keys_of(diff.before) ^ keys_of(diff.after)
    return SIMULATED if keys else NONE
