"""kOps: nodes from its Cluster and InstanceGroups, the Typha of its Calico add-on, and its rolling update."""

from bayplan.platforms.declaration import Declaration
from bayplan.platforms.kops.hooks import Kops

DECLARATION = Declaration("kOps", hooks=[Kops()])  # its objects are in a state store, not in the cluster
