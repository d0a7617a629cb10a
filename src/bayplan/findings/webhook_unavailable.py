from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.controllers.validating.request import to_create_pod
from bayplan.controllers.validating.webhooks import HELP, Gate, gates
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.webhooks import WORKLOAD_RESOURCES

EXPLANATION = """\
A webhook for pods or workloads has `failurePolicy: Fail`, the default, and the change leaves no ready pod behind its \
Service. Until one is back, the API server refuses every request that the webhook matches.

If it matches its own pods, losing the last one is permanent, since the replacement needs its answer. An evicted pod \
may answer for a moment longer, so a drain is a race, which the plan lets it win. A lost node is no race.

Run two or more replicas on different nodes under a PodDisruptionBudget, and exempt the webhook's own namespace.
"""


def check(context: Context) -> Iterator[Problem]:
    if context.before is None:
        return
    cluster, before = context.cluster, context.before
    were_out = {(gate.configuration.ref, gate.webhook.name) for gate in gates(before) if gate.outage(before)}
    told = set()
    for gate in gates(cluster):
        configuration = gate.configuration
        if (configuration.ref, gate.webhook.name) in were_out or configuration in told or not _guards_workloads(gate):
            continue
        if outage := gate.outage(cluster):
            effect = f"{outage}, so what it matches is refused"
        elif _races_itself(context, gate):
            effect = "loses its last ready pod; unless that still answers, its replacement is refused for good"
        else:
            continue
        told.add(configuration)
        message = f"webhook {gate.webhook.name} of {configuration.name} fails closed, and {effect}"
        yield Problem("warning", configuration.ref, message, help=HELP, source=locate(configuration, ("webhooks",)))


def _guards_workloads(gate: Gate) -> bool:
    return any(not WORKLOAD_RESOURCES.isdisjoint(rule.resources) for rule in gate.webhook.rules)


def _races_itself(context: Context, gate: Gate) -> bool:
    if 0 not in context.log.lowest_ready.values():
        return False
    servers = [each for each in gate.servers(context.cluster) if context.pods(each)]
    if not servers or any(context.log.lowest_ready.get(each.ref) != 0 for each in servers):
        return False
    return all(_is_matched(context.cluster, gate, context.pods(each)[-1].cls) for each in servers)


def _is_matched(cluster: Cluster, gate: Gate, cls: PodClass) -> bool:
    request = to_create_pod(cluster, cluster.workloads[cls.owner], cls)
    return gate.selects(cluster, request) and gate.conditions_hold(cluster, request)


RULE = Rule("webhook-unavailable", "A webhook that fails closed has no pod to answer.", EXPLANATION, check, event=True)
