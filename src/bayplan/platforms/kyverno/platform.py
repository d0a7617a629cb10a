"""Kyverno's place in a simulation. The evaluator is imported only when a cluster has policies."""

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.validating.request import Request
from bayplan.platforms.kyverno.kinds import CEL_KINDS, EXCEPTION, POLICY_KINDS
from bayplan.platforms.kyverno.lookups import mentions_placement
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.simulation.run import Run


class Kyverno:
    def is_present(self, cluster: Cluster) -> bool:
        return any(map(cluster.objects.has, POLICY_KINDS + CEL_KINDS))

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass | Refused:
        from bayplan.platforms.kyverno import admission

        return admission.mutate(cluster, cls)

    def validate(self, cluster: Cluster, request: Request) -> Refused | None:
        if not self.is_present(cluster):
            return None
        from bayplan.platforms.kyverno import enforcement

        return enforcement.refusal(cluster, request)

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        from bayplan.platforms.kyverno import binding

        binding.pods_bound(run.cluster, bound)

    def reconcile(self, run: Run) -> bool:
        """It changes nothing: this is where the rules that cannot be run are reported."""
        from bayplan.platforms.kyverno.webhook import Webhook

        cluster = run.cluster
        webhook = Webhook(cluster)
        webhook.note_gaps()
        for document in (each for kind in CEL_KINDS for each in cluster.objects.all(kind)):
            if mentions_placement(document.data.get("spec")):
                cluster.note(document.ref, "policies in CEL are not simulated; it may change new pods")
        for exception in cluster.objects.all(EXCEPTION):
            text = as_text(exception.data.get("spec"))
            for entry in webhook.entries:
                if entry.rule.mutate and f'{entry.document.name}"' in text:
                    webhook.note(entry, f"is run without regard to PolicyException {exception.name}")
        return False
