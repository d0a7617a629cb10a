"""Pod addresses as a schedulable resource."""

from bayplan.platforms.declaration import Declaration
from bayplan.platforms.pod_ip.platform import PodIp

DECLARATION = Declaration("Pod addresses", hooks=[PodIp()])
