"""A `ReplicaFailure` condition is believed: that workload's pods are refused until the change touches the cause."""

import re

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, make_ref
from bayplan.kube.merge import RESTARTED_AT
from bayplan.kube.meta import find_condition
from bayplan.kube.workloads import WorkloadObject
from bayplan.simulation.log import Log


def believe(cluster: Cluster, ref: str, documents: list[Document]) -> None:
    """`documents` are a workload and its ReplicaSets. A quota that the input has is simulated instead."""
    for document in documents:
        obj = document.obj
        if not isinstance(obj, WorkloadObject) or not obj.spec.replicas:
            continue
        condition = find_condition(obj.status.conditions, "ReplicaFailure")
        if condition is None or condition.status != "True" or condition.reason == "FailedDelete":
            continue
        quota = re.search(r"(?:exceeded|failed) quota: ([\w.-]+)", condition.message)
        if not (
            quota and cluster.objects.get("ResourceQuota", make_ref("ResourceQuota", document.namespace, quota[1]))
        ):
            said = f": {condition.message}" if condition.message else ""
            cluster.replica_failures[ref] = Refused(f"the cluster reports ReplicaFailure{said}", reported=True)


def reconsider(cluster: Cluster, log: Log) -> None:
    """Call when a step has changed its objects. Whether a new template or an edited policy cures it is not known."""
    for ref, refused in list(cluster.replica_failures.items()):
        workload = cluster.workloads.get(ref)
        if workload is None:
            del cluster.replica_failures[ref]
            continue
        for diff in log.diffs.values():
            own = diff.id == workload.id and _edits_template(diff)
            if own or _is_cause(diff, workload.namespace, refused.reason):
                del cluster.replica_failures[ref]
                reason = f"whether the pods of {workload.name} are still refused is unknown; {refused.reason}"
                if cluster.server is None:
                    log.not_simulated(diff.id, reason, help="With a live cluster, --ask-server tells.")
                break


def _edits_template(diff: Diff) -> bool:
    return any(field[:2] == ("spec", "template") and RESTARTED_AT not in field for field in diff.fields)


def _is_cause(diff: Diff, namespace: str, message: str) -> bool:
    """Refusals name the policy, class, account or webhook, but not the namespace whose labels led to them."""
    if diff.id.kind in WORKLOAD_KINDS or not (diff.fields or diff.action != "update"):
        return False
    if diff.id.kind == "Namespace":
        return diff.id.name == namespace
    named = set(re.findall(r"[\w.-]*\w", message))
    if diff.id.kind.endswith("WebhookConfiguration"):
        return "webhook" in named
    return diff.id.name in named
