"""The rules for the kinds that make pods."""

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.kube.selectors import LabelSelector, compile_selector
from bayplan.kube.validation.basics import Invalid, check_labels, check_range, check_selector, check_share
from bayplan.kube.validation.pods import check_pod_spec
from bayplan.kube.validation.storage import check_claim_spec
from bayplan.kube.workloads import CronJob, Strategy, WorkloadObject, WorkloadSpec

MAX_REPLICAS = 1_000_000  # Kubernetes supports 150,000 pods in a cluster

_POD = ("spec", "template", "spec")
_CRON_POD = ("spec", "jobTemplate", *_POD)


def check_workload(document: Document) -> None:
    spec, kind = document.view(WorkloadObject).spec, document.kind
    written = document.data.get("spec") or {}
    if not written.get("template"):
        raise Invalid(("spec", "template"), "is required")
    pod = written["template"].get("spec") or {}
    check_labels(spec.template.metadata.labels, ("spec", "template", "metadata", "labels"))
    check_pod_spec(spec.template.spec, pod, _POD)
    if kind == "Job":
        _check_job(spec, pod)
        if written.get("manualSelector") and spec.selector != LabelSelector():
            _check_selector(spec)
        return
    _check_selector(spec)
    check_range(spec.replicas, ("spec", "replicas"), 0, MAX_REPLICAS)
    check_range(spec.min_ready_seconds, ("spec", "minReadySeconds"))
    if pod.get("restartPolicy") not in (None, "", "Always"):
        raise Invalid((*_POD, "restartPolicy"), f"must be Always in a {kind}")
    if kind == "Deployment" and written.get("strategy"):
        _check_deployment_strategy(spec.strategy, written["strategy"], ("spec", "strategy"))
    elif kind == "DaemonSet":
        _check_daemon_strategy(spec.update_strategy, ("spec", "updateStrategy"))
    elif kind == "StatefulSet":
        _check_stateful_set(spec, written.get("updateStrategy") or {})


def check_cron_job(document: Document) -> None:
    spec = document.decode(CronJob).spec.job_template.spec.template.spec
    check_pod_spec(spec, value_at(document.data, _CRON_POD) or {}, _CRON_POD)


def _check_selector(spec: WorkloadSpec) -> None:
    selector, labels = spec.selector, spec.template.metadata.labels
    if selector is None or not (selector.match_labels or selector.match_expressions):
        raise Invalid(("spec", "selector"), "is required, with matchLabels or matchExpressions")
    if not selector.match_expressions and selector.match_labels.items() <= labels.items():
        return  # the usual case, and the labels have been checked
    check_selector(selector, ("spec", "selector"))
    for requirement in compile_selector(selector).requirements:
        if not requirement.accepts(labels.get(requirement.key)):
            raise Invalid(("spec", "selector"), f"{requirement} does not match the labels of the pod template")


def _check_job(spec: WorkloadSpec, pod: Json) -> None:
    check_range(spec.parallelism, ("spec", "parallelism"), 0, MAX_REPLICAS)
    check_range(spec.completions, ("spec", "completions"))
    check_selector(spec.selector, ("spec", "selector"))
    check_job_restart_policy(pod, _POD)


def check_job_restart_policy(pod: Json, at: FieldPath) -> None:
    if pod.get("restartPolicy") not in ("Never", "OnFailure"):
        raise Invalid((*at, "restartPolicy"), "must be Never or OnFailure in a Job")


def _check_type(strategy: Strategy, other: str, at: FieldPath) -> None:
    if strategy.type not in ("", "RollingUpdate", other):
        raise Invalid((*at, "type"), f"must be RollingUpdate or {other} for this kind")


def _is_zero(share: int | str) -> bool:
    return int(str(share).removesuffix("%")) == 0


def _check_deployment_strategy(strategy: Strategy, written: Json, at: FieldPath) -> None:
    _check_type(strategy, "Recreate", at)
    rolling, at = strategy.rolling_update, (*at, "rollingUpdate")
    if strategy.type == "Recreate" and written.get("rollingUpdate") is not None:
        raise Invalid(at, "must be left out when the type is Recreate")
    check_share(rolling.max_surge, (*at, "maxSurge"), over_100=True)
    check_share(rolling.max_unavailable, (*at, "maxUnavailable"))
    if all(share is not None and _is_zero(share) for share in (rolling.max_surge, rolling.max_unavailable)):
        raise Invalid((*at, "maxUnavailable"), "cannot be 0 when maxSurge is 0, since no pod could be replaced")


def _check_daemon_strategy(strategy: Strategy, at: FieldPath) -> None:
    _check_type(strategy, "OnDelete", at)
    if strategy.type == "OnDelete":
        return
    rolling, at = strategy.rolling_update, (*at, "rollingUpdate")
    check_share(rolling.max_surge, (*at, "maxSurge"))
    check_share(rolling.max_unavailable, (*at, "maxUnavailable"))
    surges = not _is_zero(rolling.max_surge or 0)
    if surges == (rolling.max_unavailable is None or not _is_zero(rolling.max_unavailable)):
        raise Invalid(at, "exactly one of maxSurge (default 0) and maxUnavailable (default 1) must be 0")


def _check_stateful_set(spec: WorkloadSpec, written_strategy: Json) -> None:
    strategy, at = spec.update_strategy, ("spec", "updateStrategy")
    _check_type(strategy, "OnDelete", at)
    if strategy.type == "OnDelete" and written_strategy.get("rollingUpdate") is not None:
        raise Invalid((*at, "rollingUpdate"), "must be absent when the type is OnDelete; set it to null")
    check_range(strategy.rolling_update.partition, (*at, "rollingUpdate", "partition"))
    check_share(strategy.rolling_update.max_unavailable, (*at, "rollingUpdate", "maxUnavailable"))
    check_range(spec.ordinals.start, ("spec", "ordinals", "start"))
    for index, claim in enumerate(spec.volume_claim_templates):
        check_claim_spec(claim.spec, ("spec", "volumeClaimTemplates", index, "spec"))
