"""A CronJob makes no pod in a plan. Its next Job can be made on request, to see whether that would run."""

from bayplan.kube.document import Document
from bayplan.kube.workloads import CronJob

KIND = "CronJob"


def next_job(cron_job: Document) -> Document | None:
    """None while it is suspended."""
    spec = cron_job.decode(CronJob).spec
    if spec.suspend or not spec.job_template.spec.template.spec.containers:
        return None
    metadata = {"name": f"{cron_job.name}-next", "namespace": cron_job.namespace}
    written = cron_job.data["spec"]["jobTemplate"]["spec"]
    return Document.of({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": written})
