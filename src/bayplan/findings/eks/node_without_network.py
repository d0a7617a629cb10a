from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.well_known import pool_of
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.eks.ledger import ledger_of
from bayplan.results.words import agree

EXPLANATION = """\
The VPC CNI cannot work on some nodes. A new node then never becomes Ready; on one that was Ready, running pods keep \
their addresses and new pods get none.

With custom networking, each node needs an ENIConfig whose subnet is in the node's zone. Its name is the first of: \
the label `vpc.amazonaws.com/externalEniConfig`, the annotation that ENI_CONFIG_ANNOTATION_DEF names, the label that \
ENI_CONFIG_LABEL_DEF names, and `default`. IPv6 needs Nitro or bare metal, and rules out custom networking. An \
instance does not launch at all in a subnet with no free address.
"""


def check(context: Context) -> Iterator[Problem]:
    ledger, aws_node = ledger_of(context.cluster), context.cluster.workloads.get(AWS_NODE)
    if ledger is None:
        return
    groups: dict[tuple[str, str], list[int]] = {}
    for row, account in ledger.accounts.items():
        if fault := account.supply.addresses.fault:
            groups.setdefault((pool_of(account.node), fault), []).append(row)
    for (pool, fault), rows in groups.items():
        if context.cluster.nodes[rows[0]].readiness == "True":
            outcome = f"new pods get no address on {context.name_nodes(rows)}"
        else:
            outcome = f"{context.name_nodes(rows)} never {agree(len(rows), 'becomes', 'become')} Ready"
        source = locate(aws_node.document if aws_node else None)
        yield Problem("error", f"nodegroup/{pool}", f"{outcome}: {fault}", len(rows), source=source)


RULE = Rule("node-without-network", "The VPC CNI cannot start on a node.", EXPLANATION, check, damage=True)
