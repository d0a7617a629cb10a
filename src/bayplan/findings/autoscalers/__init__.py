"""Findings about node autoscalers."""

from bayplan.findings.autoscalers import (
    node_blocks_scale_down,
    replacement_blocked,
    scale_up_blocked,
    scale_up_unconfirmed,
    underused_nodes,
)
from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = (
    node_blocks_scale_down.RULE,
    replacement_blocked.RULE,
    scale_up_blocked.RULE,
    scale_up_unconfirmed.RULE,
    underused_nodes.RULE,
)
