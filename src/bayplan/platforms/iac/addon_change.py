"""What a change to an EKS add-on does to its pods."""

from bayplan.kube.document import Document, format_path
from bayplan.kube.meta import FieldPath
from bayplan.platforms.eks import addons
from bayplan.platforms.iac import aws
from bayplan.platforms.iac.cluster import addon_values
from bayplan.platforms.iac.outcome import Outcome, simulated_attributes
from bayplan.platforms.iac.resources import Gap, Resource, unreadable
from bayplan.platforms.iac.values import changed, is_opaque
from bayplan.simulation import editing
from bayplan.simulation.run import Run

_VALUES: FieldPath = ("configuration_values",)
_SIMULATED = {"vpc-cni": "env", "coredns": "replicaCount"}
_ONLY_RESTARTS = {"corefile", "podAnnotations", "mode", "ipvs", "enableNetworkPolicy"}
_BY_HAND = "Write what it does to the add-on's DaemonSet or Deployment as a manifest, and give that with -f."


def change_addon(run: Run, outcome: Outcome, resource: Resource) -> None:
    addon = resource.decode(aws.Addon, before=not resource.after)
    name, workload = addon.addon_name, run.cluster.workloads.get(addons.WORKLOADS.get(addon.addon_name, ""))
    outcome.cover(resource)
    if addon.preserve if resource.action == "delete" else not simulated_attributes(resource):
        return
    if name not in addons.WORKLOADS or resource.action in ("delete", "replace"):
        at = simulated_attributes(resource)[0] if resource.action == "update" else ()
        outcome.leave_out(Gap(resource, at, f"the plan does not show what becomes of the pods of {name}", _BY_HAND))
    elif workload is None and resource.action == "create":
        for data in addons.manifests(name, addon_values(resource), ipv6=False):
            editing.store(run, Document.of(data, resource.source))
        outcome.simulated(resource, [addons.WORKLOADS[name]])
        _other_values(outcome, resource, name)
    elif workload is None or workload.document is None:
        reason = f"{addons.WORKLOADS[name]} is not in the input"
        outcome.leave_out(Gap(resource, (), reason, "Add the workloads of kube-system to the input."))
    else:
        _update(run, outcome, resource, name, workload.document)


def _update(run: Run, outcome: Outcome, resource: Resource, name: str, live: Document) -> None:
    old, new = addon_values(resource, before=True), addon_values(resource)
    restarts = _other_values(outcome, resource, name) or ("addon_version",) in simulated_attributes(resource)
    if name == "vpc-cni" and old.variables != new.variables:
        editing.store(run, Document.of(addons.with_env(live, old.variables, new.variables), live.source))
    if name == "coredns" and old.replica_count != new.replica_count:
        editing.scale(run, live.ref, new.replica_count)
    if restarts:
        editing.restart(run, live.ref)
    # The CNI's settings bear on every node.
    outcome.simulated(resource, () if name == "vpc-cni" else [live.ref])


def _other_values(outcome: Outcome, resource: Resource, name: str) -> bool:
    """Account for the values that are not simulated. Returns whether any changes."""
    if _VALUES not in resource.changes or resource.is_computed(_VALUES):
        return False
    if any(is_opaque(side.get("configuration_values")) for side in (resource.before, resource.after)):
        outcome.leave_out(unreadable(resource, _VALUES))
        return False
    try:
        old, new = (
            addons.parse(resource.decode(aws.Addon, before=side).configuration_values) for side in (True, False)
        )
    except ValueError as error:
        raise resource.error(f"{resource.attribute(*_VALUES)} cannot be read: {error}") from None
    keys = list(dict.fromkeys(path[:1] for path in changed(old, new) if path[:1] != (_SIMULATED.get(name),)))
    for key in keys:
        if _ONLY_RESTARTS.isdisjoint(key):
            reason = f"{format_path(key)} in its {resource.attribute(*_VALUES)} may change its pods"
            outcome.leave_out(Gap(resource, _VALUES, reason, _BY_HAND))
    return bool(keys)
