from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.controllers.quota import Quotas
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.trials import Failure, failure
from bayplan.kube.document import Document
from bayplan.simulation import cron_jobs, editing
from bayplan.simulation.what_if import WhatIf

EXPLANATION = """\
The API server accepts a CronJob whatever its pods ask for. Quota, LimitRanges and the scheduler judge them only at \
each run, where a failure is easy to miss. So bayplan tries the next Job of every CronJob that is not suspended, each \
alone, once the Jobs that run now have finished and with whatever nodes an autoscaler could add. Not one of this \
Job's pods would run.

Give it the requests and limits that the quota demands, lower its requests, or make room.
"""
_POD = ("spec", "jobTemplate", "spec", "template", "spec")


def check(context: Context) -> Iterator[Problem]:
    cluster = context.cluster
    if not (cluster.objects.has(cron_jobs.KIND) and len(cluster.nodes)):
        return
    glance = WhatIf(cluster, context.hooks)
    for cron_job in cluster.objects.all(cron_jobs.KIND):
        job = cron_jobs.next_job(cron_job)
        if job is None or _has_room_now(context, glance, cron_job, job):
            continue
        if failed := _try(context, job):
            message = f"the pods of the next Job of {cron_job.name} {failed.cause}"
            source = locate(cron_job, _POD + failed.field)
            yield Problem("warning", cron_job.ref, message, details=failed.details, source=source)


def _has_room_now(context: Context, glance: WhatIf, cron_job: Document, job: Document) -> bool:
    """Nearly every Job has, which spares it a trial of its own."""
    editing.store(glance, job)
    cls = glance.manager.pod_class(*glance.manager.with_newest(glance.cluster.workloads[job.ref]))
    if not isinstance(cls, PodClass) or Quotas(glance.cluster).charge(cls):
        return False
    cycle = context.cycle(cls)
    if cycle is None:
        context.cluster.note(cron_job.ref, "its pods wait for a gate or another scheduler, so room is not checked")
    return cycle is None or bool(cycle.feasible.any())


def _try(context: Context, job: Document) -> Failure | None:
    trial = WhatIf(context.cluster, context.hooks)
    for workload in context.cluster.workloads.values():
        if workload.traits.finishes:
            editing.delete(trial, workload.id)
    trial.settle(reconcile=False)
    editing.store(trial, job)
    trial.settle()
    if any(pod.running for pod in trial.cluster.pods.of(job.ref)):
        return None
    return failure(context, trial, job.ref)


RULE = Rule("next-job-cannot-run", "A CronJob's next Job would get no running pod.", EXPLANATION, check)
