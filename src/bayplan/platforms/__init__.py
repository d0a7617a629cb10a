"""What particular vendors and add-ons do to placement. The core knows none of them."""

from bayplan.platforms import (
    autoscalers,
    eks,
    iac,
    kops,
    kyverno,
    machines,
    meshes,
    operators,
    pod_ip,
    replicas,
    vertical,
)
from bayplan.platforms.autoscalers import karpenter
from bayplan.simulation.hooks import Hooks

# Their hooks run in this order. Node autoscalers act last, on whatever the others leave pending.
DECLARATIONS = (
    iac.DECLARATION,
    machines.DECLARATION,
    kops.DECLARATION,
    meshes.DECLARATION,
    kyverno.DECLARATION,
    vertical.DECLARATION,
    eks.DECLARATION,
    pod_ip.DECLARATION,
    *operators.DECLARATIONS,
    replicas.DECLARATION,
    karpenter.DECLARATION,
    autoscalers.DECLARATION,
)
READERS = tuple(reader for each in DECLARATIONS for reader in each.readers)
CLUSTER_SCOPED = frozenset(kind.kind for each in DECLARATIONS for kind in each.kinds if not kind.namespaced)

HOOKS = Hooks([hook for each in DECLARATIONS for hook in each.hooks])
