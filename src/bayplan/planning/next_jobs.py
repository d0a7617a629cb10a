"""A question about a CronJob is one about its next Job."""

from collections.abc import Sequence

from bayplan.kube.change import Change
from bayplan.kube.document import InputError
from bayplan.planning.inputs import Question
from bayplan.simulation import cron_jobs


def with_next_jobs(question: Question, refs: Sequence[str]) -> tuple[Question, list[str]]:
    """The question with a last step that makes those Jobs, and the references with theirs in place of the CronJobs'."""
    documents = [*question.cluster, *(document for change in question.changes for document in change.apply)]
    asked = {each.ref: each for each in documents if each.kind == cron_jobs.KIND and each.ref in refs}
    jobs = {}
    for ref, cron_job in asked.items():
        job = cron_jobs.next_job(cron_job)
        if job is None:
            raise InputError(f"{ref} is suspended, so it has no next Job")
        jobs[ref] = job
    if jobs:
        question = question._replace(changes=[*question.changes, Change(apply=list(jobs.values()))])
    return question, [jobs[ref].ref if ref in jobs else ref for ref in refs]
