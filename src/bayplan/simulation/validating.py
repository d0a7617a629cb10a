"""Admission of the objects that a step applies, scales or restarts. Each returns whether the step may go on with it."""

from bayplan.cluster.workloads import Refused
from bayplan.controllers import object_quota
from bayplan.controllers.validating.request import to_scale, to_store
from bayplan.kube import stored
from bayplan.kube.document import Document
from bayplan.simulation.run import Run


def is_judged(kind: str) -> bool:
    """A Pod is judged when it is made, as any other is."""
    return kind in stored.KINDS and kind != "Pod"


def may_store(run: Run, new: Document, old: Document | None) -> bool:
    judged = is_judged(new.kind) and new.id not in run.log.accepted
    refused = run.manager.judge(to_store(new, old)) if judged else None
    return _passes(run, new, refused or object_quota.of_object(run.cluster, new, old))


def may_scale(run: Run, old: Document | None, replicas: int) -> bool:
    return old is None or not is_judged(old.kind) or _passes(run, old, run.manager.judge(to_scale(old, replicas)))


def _passes(run: Run, document: Document, refused: Refused | None) -> bool:
    if refused:
        run.log.refuse(document, (), refused.reason)
    return not refused
