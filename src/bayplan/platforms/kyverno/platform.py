"""Kyverno's place in a simulation. The evaluator is imported only when a cluster has policies."""

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.validating.request import Request
from bayplan.platforms.kyverno.kinds import CEL_KINDS, EXCEPTION, POLICY_KINDS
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
        from bayplan.platforms.kyverno import cel_mutation, enforcement
        from bayplan.platforms.kyverno.webhook import Webhook

        if request.kind != "Pod" and not request.subresource:
            cel_mutation.Mutator(Webhook(cluster)).check_applied(request)
        return enforcement.refusal(cluster, request)

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        from bayplan.platforms.kyverno import binding, cel_mutation

        binding.pods_bound(run.cluster, bound)
        cel_mutation.flag_new_pods(run, bound)

    def reconcile(self, run: Run) -> bool:
        """It changes nothing: this is where the rules that cannot be run are reported."""
        from bayplan.platforms.kyverno.cel_policy import policies
        from bayplan.platforms.kyverno.webhook import Webhook

        cluster = run.cluster
        webhook = Webhook(cluster)
        webhook.note_gaps()
        for policy in policies(cluster):
            if policy.bears_on_placement and policy.gap:
                cluster.note(policy.document.ref, f"this policy in CEL is not simulated: {policy.gap}")
        for exception in cluster.objects.all(EXCEPTION):
            text = as_text(exception.data.get("spec"))
            for entry in webhook.entries:
                if entry.rule.mutate and f'{entry.document.name}"' in text:
                    webhook.note(entry, f"is run without regard to PolicyException {exception.name}")
        return False
