from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.findings.context import Context
from bayplan.findings.eks import max_pods
from bayplan.findings.eks.subnet_exhausted import REMEDY, locate_subnet
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.eks.allocator import NO_ADDRESS
from bayplan.platforms.eks.ledger import AddressLedger, ledger_of
from bayplan.results.plan import Location
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
The scheduler counts pod slots and knows nothing of addresses, so it binds pods to a node that has no address left \
for them. They stay in ContainerCreating with `failed to assign an IP address to container`, until another pod on \
that node goes. They are not Pending, so nothing moves them and no autoscaler adds a node.

Either the node's max-pods is above what its instance type and the CNI's mode allow, or its subnet has run out. For \
the first, lower max-pods to the figure that the finding gives. For the second, see `subnet-exhausted`.
"""


def check(context: Context) -> Iterator[Problem]:
    ledger = ledger_of(context.cluster)
    if ledger is None:
        return
    for workload, state in context.stalled:
        pods = [pod for pod in context.pods(workload) if pod.cannot_start == NO_ADDRESS] if state.without_ip else []
        if not pods:
            continue
        causes = [_cause(context, ledger, rows) for rows in _alike(ledger, pods)]
        text, remedy, source = causes[0]
        subject = workload.name if workload.traits.bare else f"{count(len(pods), 'pod')} of {workload.name}"
        message = f"{subject} {agree(len(pods), 'stays', 'stay')} in ContainerCreating with no IP address: {text}"
        yield Problem("error", workload.ref, message, len(pods), [each[0] for each in causes[1:]], remedy, source)


def _alike(ledger: AddressLedger, pods: list[Pod]) -> list[list[int]]:
    """The pods' nodes, grouped by cause, the largest group first."""
    groups: dict[object, list[int]] = {}
    for row in dict.fromkeys(pod.row for pod in pods):
        account = ledger.accounts[row]
        limit = (account.supply.addresses, account.node.allocatable.get("pods"))
        groups.setdefault(account.sources if row in ledger.starved else limit, []).append(row)
    return sorted(groups.values(), key=len, reverse=True)


def _cause(context: Context, ledger: AddressLedger, rows: list[int]) -> tuple[str, str, Location | None]:
    account, nodes = ledger.accounts[rows[0]], context.name_nodes(rows)
    if rows[0] in ledger.starved:
        lacks = "no free /28 prefix" if account.rules and account.rules.unit > 1 else "no free address"
        text = f"{listed(account.sources)} {agree(len(account.sources), 'has', 'have')} {lacks} for {nodes}"
        return text, REMEDY, locate_subnet(context.cluster, account.sources[0])
    if fault := account.supply.addresses.fault:
        return f"aws-node cannot start on {nodes}: {fault}", "", None
    fit = max_pods.fit_of(context, ledger, rows[0])
    text = f"{nodes} {agree(len(rows), 'has', 'each have')} {fit.supply}, and max-pods is {fit.max_pods:,}"
    return text, max_pods.remedy(context, account.node, fit), max_pods.locate_setting(context, account.node)


RULE = Rule(
    "pod-without-ip",
    "Pods are bound, but get no IP address.",
    EXPLANATION,
    check,
    ("rollout-stalled",),
    damage=True,
    no_start=NO_ADDRESS,
)
