from collections import Counter
from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.eks import subnets
from bayplan.platforms.eks.allocator import NO_ADDRESS, needs_address
from bayplan.platforms.eks.ledger import ledger_of
from bayplan.results.plan import Location
from bayplan.results.words import agree, count

EXPLANATION = """\
A subnet that nodes draw on has no free address, or with prefix delegation no room for another /28. Pods still start \
from the spare addresses that each node holds. After that they stay in ContainerCreating, and new nodes fail to launch.

By default every node keeps a whole spare ENI's worth of addresses, so a subnet can be empty while most of its \
addresses are idle. WARM_IP_TARGET and MINIMUM_IP_TARGET on aws-node make nodes hold fewer. To add addresses, tag \
another subnet in the zone with `kubernetes.io/role/cni`, or move pods to one with custom networking.

The sizes come from the output of `aws ec2 describe-subnets`, given with `-c`.
"""
REMEDY = "Add a subnet tagged kubernetes.io/role/cni. If nodes hold idle addresses, set WARM_IP_TARGET on aws-node."


def check(context: Context) -> Iterator[Problem]:
    ledger = ledger_of(context.cluster)
    if ledger is None or not ledger.free:
        return
    nodes, spare = Counter[str](), Counter[str]()
    for row, account in ledger.accounts.items():
        if account.rules and ledger.room(account.sources) in range(account.rules.unit):
            used = sum(needs_address(pod) and pod.cannot_start != NO_ADDRESS for pod in context.cluster.pods.on(row))
            nodes[account.sources[0]] += 1
            spare[account.sources[0]] += account.pool - used
    for name, many in nodes.items():
        left = (
            f"only {ledger.free[name]} free addresses, too few for a prefix" if ledger.free[name] else "no free address"
        )
        message = (
            f"{name} has {left}, and its {count(many, 'node')} {agree(many, 'holds', 'hold')} {spare[name]:,} idle"
        )
        yield Problem("warning", f"subnet/{name}", message, help=REMEDY, source=locate_subnet(context.cluster, name))


def locate_subnet(cluster: Cluster, name: str) -> Location | None:
    document = next((each for each in cluster.objects.all(subnets.KIND) if each.name == name), None)
    return locate(document, ("AvailableIpAddressCount",))


RULE = Rule("subnet-exhausted", "A subnet has run out of addresses.", EXPLANATION, check, damage=True)
