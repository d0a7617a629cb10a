"""Machine rollouts, as EKS Anywhere and Cluster API run them.

`anywhere` and `cluster_api` read objects into the groups of `model`. `discovery` finds the machines that exist,
`needs` compares the two, and `rollout` acts the difference out.
"""

from bayplan.inputs import FileReader
from bayplan.platforms.machines.hardware_csv import HardwareCsv
from bayplan.platforms.machines.hooks import Machines
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = (Machines(),)
READERS: tuple[FileReader, ...] = (HardwareCsv(),)
