"""What sets a Deployment's size and scale-in order: annotations, the proportional autoscaler, an operator."""

from bayplan.platforms.replicas.deletion_costs import DeletionCosts
from bayplan.platforms.replicas.sizing import AnnotatedReplicas, ProportionalAutoscaler
from bayplan.platforms.replicas.tigera import TigeraOperator
from bayplan.simulation.hooks import Platform

# Costs come first, so that they are in place when a count falls.
PLATFORMS: tuple[Platform, ...] = (DeletionCosts(), ProportionalAutoscaler(), TigeraOperator(), AnnotatedReplicas())
