"""What particular vendors and add-ons do to placement. The core knows none of them."""

from bayplan.platforms import autoscalers, eks, kops, kyverno, machines, pod_ip, replicas
from bayplan.simulation.hooks import Hooks

# Their hooks run in this order. Node autoscalers act last, on whatever the others leave pending.
PLATFORMS = (
    *machines.PLATFORMS,
    *kops.PLATFORMS,
    *kyverno.PLATFORMS,
    *eks.PLATFORMS,
    *pod_ip.PLATFORMS,
    *replicas.PLATFORMS,
    *autoscalers.PLATFORMS,
)
READERS = (*machines.READERS, *eks.READERS)

HOOKS = Hooks(PLATFORMS)
