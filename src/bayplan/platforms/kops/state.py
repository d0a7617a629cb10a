"""What is remembered of a kOps cluster. It loads nothing of kOps, since every plan asks for it."""

from typing import TYPE_CHECKING

from bayplan.cluster.memory import Slot

if TYPE_CHECKING:
    from bayplan.platforms.kops.spec import KopsCluster

STATE: Slot["KopsCluster"] = Slot()  # the specs that the nodes were made from
