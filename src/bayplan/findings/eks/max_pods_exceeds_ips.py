from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.eks.max_pods import locate_setting, misfits, remedy
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.aws.labels import BRANCH_ENI
from bayplan.results.words import agree, count

EXPLANATION = """\
A node accepts more pods than it has addresses for. Nothing is wrong until it fills up; then the last pods to arrive \
stay in ContainerCreating (`pod-without-ip`).

The EKS images work max-pods out for the VPC CNI's default mode. Custom networking and security groups for pods each \
take an ENI away, and MAX_ENI any number, without max-pods following. Outside the VPC CNI the limit is the node's \
pod CIDR.

The right max-pods is the node's addresses plus its hostNetwork DaemonSet and static pods, which take a slot and no \
address. `bayplan max-pods` works it out for any instance type.
"""


def check(context: Context) -> Iterator[Problem]:
    for ref, rows, fit in misfits(context):
        if fit.excess <= 0:
            continue
        node, many = context.cluster.nodes[rows[0]], len(rows)
        message = (
            f"{context.name_nodes(rows)} {agree(many, 'has', 'each have')} max-pods {fit.max_pods:,} but {fit.supply}, "
            f"so up to {count(fit.excess * many, 'pod')} would never start"
        )
        details = ["pods with a security group bring their own address, and may use the other slots"]
        yield Problem(
            "warning",
            ref,
            message,
            pods=fit.excess * many,
            details=details if node.allocatable.get(BRANCH_ENI) else [],
            help=remedy(context, node, fit),
            source=locate_setting(context, node),
        )


RULE = Rule("max-pods-exceeds-ips", "A node takes more pods than it has IP addresses.", EXPLANATION, check)
