"""The kinds that make pods."""

from typing import Literal

from bayplan.kube.meta import Condition, Labels, Model, Object
from bayplan.kube.pod import PodTemplate
from bayplan.kube.selectors import LabelSelector
from bayplan.kube.storage import ClaimTemplate


class RollingUpdate(Model, frozen=True):
    """Absent values take their kind's default."""

    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    partition: int = 0


class Strategy(Model, frozen=True):
    type: Literal["", "RollingUpdate", "Recreate", "OnDelete"] = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class Ordinals(Model, frozen=True):
    start: int = 0


class ClaimRetention(Model, frozen=True):
    when_deleted: Literal["", "Retain", "Delete"] = "Retain"
    when_scaled: Literal["", "Retain", "Delete"] = "Retain"


class WorkloadSpec(Model, frozen=True):
    """The fields of all the workload kinds; each controller reads its own."""

    template: PodTemplate = PodTemplate()
    selector: LabelSelector | None = None
    replicas: int = 1
    min_ready_seconds: int = 0
    # Deployment
    strategy: Strategy = Strategy()
    paused: bool = False
    # DaemonSet and StatefulSet
    update_strategy: Strategy = Strategy()
    # StatefulSet
    pod_management_policy: Literal["", "OrderedReady", "Parallel"] = "OrderedReady"
    ordinals: Ordinals = Ordinals()
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    persistent_volume_claim_retention_policy: ClaimRetention = ClaimRetention()
    # Job
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False


class WorkloadStatus(Model, frozen=True):
    conditions: tuple[Condition, ...] = ()
    replicas: int | None = None
    updated_replicas: int = 0
    current_revision: str = ""
    update_revision: str = ""
    current_number_scheduled: int | None = None
    updated_number_scheduled: int = 0
    succeeded: int = 0


class WorkloadObject(Object, frozen=True):
    """A Deployment, ReplicaSet, DaemonSet, StatefulSet or Job."""

    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()


class CronJobSpec(Model, frozen=True):
    job_template: WorkloadObject = WorkloadObject()
    suspend: bool = False


class CronJob(Object, frozen=True):
    spec: CronJobSpec = CronJobSpec()


class ServiceSpec(Model, frozen=True):
    selector: Labels = {}


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()


class ScaleTarget(Model, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""


class AutoscalerSpec(Model, frozen=True):
    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replicas: int = 1
    max_replicas: int = 1


class HorizontalPodAutoscaler(Object, frozen=True):
    spec: AutoscalerSpec = AutoscalerSpec()
