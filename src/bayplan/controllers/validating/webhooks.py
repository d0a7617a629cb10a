"""Webhooks that fail closed. What they would answer is unknown; that nobody is left to answer is not."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bayplan.cluster.index import Query
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers.validating.chain import runs_unseen
from bayplan.controllers.validating.request import Request, to_create_pod
from bayplan.kube import cel, webhooks
from bayplan.kube.admission import Webhook, WebhookConfiguration
from bayplan.kube.digests import digest_in
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, object_id
from bayplan.kube.selectors import Selector, equal_to
from bayplan.kube.workloads import Service

HELP = "Run two or more of the webhook's pods under a budget, and exempt their namespace with a namespaceSelector."


class Gate(NamedTuple):
    """A webhook that fails closed, and is served from inside the cluster."""

    configuration: Document
    webhook: Webhook
    service: ObjectId

    def selects(self, cluster: Cluster, request: Request) -> bool:
        return request.meets(self.webhook.rules) and request.is_selected(cluster, self.webhook)

    def conditions_hold(self, cluster: Cluster, request: Request) -> bool:
        conditions = self.webhook.match_conditions
        try:
            return not conditions or cel.Scope(request.cel_values(cluster)).all_hold(conditions)
        except cel.EvaluationError:
            return True
        except cel.Unsupported as gap:
            cluster.note(self.configuration.ref, f"its matchConditions are taken not to hold, as they need {gap}")
            return False

    def selector(self, cluster: Cluster) -> Selector | None:
        found = cluster.objects.get("Service", self.service.ref)
        labels = found.view(Service).spec.selector if found else None
        return equal_to(labels) if labels else None

    def servers(self, cluster: Cluster) -> list[Workload]:
        selector = self.selector(cluster)
        nearby = (each for each in cluster.workloads.values() if each.namespace == self.service.namespace)
        return [each for each in nearby if selector and selector.matches(each.spec.template.metadata.labels)]

    def answering(self, cluster: Cluster) -> Pod | None:
        """An evicted pod still answers for a moment. One on a lost node does not."""
        selector = self.selector(cluster)
        pods = cluster.pods.select(Query(frozenset([self.service.namespace]), selector)) if selector else []
        return next((pod for pod in pods if pod.ready_since is not None), None)

    def outage(self, cluster: Cluster) -> str | None:
        """Why nothing answers, if the input shows that nothing does."""
        namespace, name = self.service.namespace, self.service.name
        if cluster.lacks(self.service):
            return f"its Service {namespace}/{name} does not exist"
        if self.selector(cluster) is None or self.answering(cluster):
            return None
        if any(not (each.traits.simulated or each.traits.bare) for each in self.servers(cluster)):
            return None  # their operator would bring them back
        known = [*(workload.id for workload in cluster.workloads.values()), *cluster.deleted]
        shown = any(each.namespace == namespace for each in known)
        return f"its Service {namespace}/{name} has no ready pod" if shown else None


def gates(cluster: Cluster) -> list[Gate]:
    return [gate for kind in webhooks.KINDS for gate in cluster.objects.derived(kind, _read)]


class Gates:
    """Those of one moment: a webhook that an apply brings does not judge the rest of that apply."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._gates = cluster, gates(cluster)
        self._selecting: dict[tuple[str, str], list[Gate]] = {}
        self._witnesses: dict[ObjectId, Pod] = {}
        # A webhook's first pods are taken to come before it does, as they must have where it works.
        self._installing = {each.ref for each in self._workloads() if _is_being_installed(cluster, each)}

    def of_pod(self, workload: Workload, cls: PodClass) -> Refused | None:
        if not self._gates:
            return None
        cluster, key = self._cluster, (cls.owner, cls.revision)
        if key not in self._selecting:
            request = to_create_pod(cluster, workload, cls)
            selecting = [gate for gate in self._gates if gate.selects(cluster, request)]
            self._selecting[key] = [gate for gate in selecting if not self._is_installed_by(gate, workload)]
        silent = [gate for gate in self._selecting[key] if not self._answers(gate)]
        return self._refusal(silent, to_create_pod(cluster, workload, cls)) if silent else None

    def of_request(self, request: Request) -> Refused | None:
        return self._refusal([gate for gate in self._gates if gate.selects(self._cluster, request)], request)

    def _workloads(self) -> Iterator[Workload]:
        homes = {gate.service.namespace for gate in self._gates}
        if homes:
            yield from (each for each in self._cluster.workloads.values() if each.namespace in homes)

    def _is_installed_by(self, gate: Gate, workload: Workload) -> bool:
        return workload.ref in self._installing and any(
            each.ref == workload.ref for each in gate.servers(self._cluster)
        )

    def _answers(self, gate: Gate) -> bool:
        """The pod that answered last time most likely still does."""
        last = self._witnesses.get(gate.service)
        pod = last and self._cluster.pods.current(last)
        if pod is None or pod.ready_since is None:
            pod = gate.answering(self._cluster)
        if pod:
            self._witnesses[gate.service] = pod
        return pod is not None

    def _refusal(self, selecting: list[Gate], request: Request) -> Refused | None:
        for gate in selecting:
            if (outage := gate.outage(self._cluster)) and gate.conditions_hold(self._cluster, request):
                reason = f"webhook {gate.webhook.name} of {gate.configuration.name} fails closed, and {outage}"
                return Refused(reason, gate.configuration, help=HELP, transient=True)
        return None


def _is_being_installed(cluster: Cluster, workload: Workload) -> bool:
    return not workload.revisions or runs_unseen(cluster, workload)


def _read(configurations: Iterable[Document]) -> list[Gate]:
    found = []
    for configuration in configurations:
        for webhook in configuration.view(WebhookConfiguration).webhooks:
            service = webhook.client_config.service
            if service and webhook.failure_policy == "Fail" and not digest_in(service.name):  # older snapshots hide it
                found.append(Gate(configuration, webhook, object_id("Service", service.namespace, service.name)))
    return found
