"""Findings about EKS."""

from bayplan.findings.eks import (
    fargate_not_selected,
    fargate_rounds_up,
    fargate_unsupported,
    max_pods_exceeds_ips,
    max_pods_wastes_ips,
    node_without_network,
    pod_without_ip,
    subnet_exhausted,
    upgrade_fails,
)
from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = (
    fargate_not_selected.RULE,
    fargate_rounds_up.RULE,
    fargate_unsupported.RULE,
    max_pods_exceeds_ips.RULE,
    max_pods_wastes_ips.RULE,
    node_without_network.RULE,
    pod_without_ip.RULE,
    subnet_exhausted.RULE,
    upgrade_fails.RULE,
)
