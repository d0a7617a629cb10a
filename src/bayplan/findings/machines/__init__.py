"""Findings about machine rollouts."""

from bayplan.findings.machines import (
    control_plane_replaced,
    machine_change_unknown,
    machine_rollout_stalled,
    no_spare_hardware,
)
from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = (
    control_plane_replaced.RULE,
    machine_change_unknown.RULE,
    machine_rollout_stalled.RULE,
    no_spare_hardware.RULE,
)
