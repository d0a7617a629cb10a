"""What the controllers share: the cluster, a source of chance, and the way to ask for a pod."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from random import Random

from bayplan.cluster.memory import Memory
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Revision, Workload
from bayplan.controllers import volumes
from bayplan.controllers.admission import admit
from bayplan.controllers.asking import ask
from bayplan.controllers.quota import Quotas
from bayplan.controllers.validating import chain
from bayplan.controllers.validating.request import Request
from bayplan.controllers.validating.webhooks import Gates
from bayplan.kube.pod import PodSpec

Mutator = Callable[[Cluster, PodClass], PodClass | Refused]


class Manager:
    """Lives only while the cluster's objects stay the same, since it keeps the totals of their quotas."""

    def __init__(
        self,
        cluster: Cluster,
        rng: Random,
        mutators: Sequence[Mutator] = (),
        validators: Sequence[chain.Validator] = (),
    ) -> None:
        self.cluster, self.rng = cluster, rng
        self.memos = Memory()  # the controllers' working notes
        self.unfinished: list[str] = []  # workloads whose controller goes on after the scheduler's next pass
        self._mutators, self._validators = mutators, validators
        self._quotas, self._gates = Quotas(cluster), Gates(cluster)

    def pod_class(self, workload: Workload, revision: Revision, spec: PodSpec | None = None) -> PodClass | Refused:
        key = (workload.ref, revision.hash)
        if key not in self.cluster.admitted:
            spec = spec or revision.template.spec
            offline = partial(self._admit_offline, workload, revision, spec)
            asks = self.cluster.server is not None
            self.cluster.admitted[key] = ask(self.cluster, workload, revision, spec, offline) if asks else offline()
        return self.cluster.admitted[key]

    def _admit_offline(self, workload: Workload, revision: Revision, spec: PodSpec) -> PodClass | Refused:
        admitted = admit(self.cluster, workload, revision, spec)
        for mutate in self._mutators:
            admitted = admitted if isinstance(admitted, Refused) else mutate(self.cluster, admitted)
        if isinstance(admitted, Refused):
            return admitted
        reported = self.cluster.replica_failures.get(workload.ref)
        return reported or chain.of_pod(self.cluster, workload, admitted, self._validators) or admitted

    def judge(self, request: Request) -> Refused | None:
        """What policies and webhooks say of a request for anything but a pod."""
        return chain.of_request(self.cluster, request, self._validators) or self._gates.of_request(request)

    def create(self, workload: Workload, cls: PodClass | Refused, name: str = "", target: str = "") -> Pod | None:
        """A new pending pod; or None, with the reason left in `cluster.not_created`."""
        cluster = self.cluster
        if not self._lets_in(workload, cls):
            return None
        assert isinstance(cls, PodClass)
        name = name or cluster.new_pod_name(_prefix(workload, cls))
        if _has_own_claims(cls):
            cls = dataclasses.replace(cls, spec=volumes.with_ephemeral_claims(cls.spec, name))
            volumes.create_ephemeral_claims(cluster, cls, self.rng)
        return cluster.create(cls, name, target)

    def create_many(self, workload: Workload, cls: PodClass | Refused, count: int) -> list[Pod]:
        """Up to the first that is refused. Quota keeps its own totals, so all can be let in before any exists."""
        if isinstance(cls, Refused) or _has_own_claims(cls):
            made = (self.create(workload, cls) for _ in range(count))
            return list(filter(None, takewhile(bool, made)))
        allowed = 0
        if self._quotas.covering(cls):
            while allowed < count and self._lets_in(workload, cls):
                allowed += 1
        elif count > 0 and self._lets_in(workload, cls):  # only quota can tell one pod from the next
            allowed = count
        return self.cluster.create_many(cls, _prefix(workload, cls), allowed)

    def _lets_in(self, workload: Workload, cls: PodClass | Refused) -> bool:
        refused = cls if isinstance(cls, Refused) else self._gates.of_pod(workload, cls) or self._quotas.charge(cls)
        if refused:
            self.cluster.not_created[workload.ref] = refused
        return not refused

    def pod_gone(self, pod: Pod) -> None:
        self._quotas.refund(pod.cls)

    def with_newest(self, workload: Workload) -> tuple[Workload, Revision]:
        """The workload with a revision for its present template, which is made if need be."""
        newest = workload.newest
        if newest is None:
            newest = Revision(workload.digest, workload.digest, workload.spec.template, origin=workload.document)
            workload = self.save(workload, (*workload.revisions, newest))
        return workload, newest

    def save(self, workload: Workload, revisions: Sequence[Revision]) -> Workload:
        saved = self.cluster.workloads[workload.ref] = dataclasses.replace(workload, revisions=tuple(revisions))
        return saved


def _prefix(workload: Workload, cls: PodClass) -> str:
    return f"{workload.name}-{cls.revision}" if workload.traits.replica_sets else workload.name


def _has_own_claims(cls: PodClass) -> bool:
    return any(volume.ephemeral for volume in cls.spec.volumes)
