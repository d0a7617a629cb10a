"""Give nodes sixteen times the addresses, where their instance types allow."""

from collections.abc import Iterator
from dataclasses import replace

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.platforms.max_pods import OUT_OF_ADDRESSES, overbooked
from bayplan.cures.platforms.resources import with_cni_variable
from bayplan.edits import Append, Edit, Operation, Set, edited_text
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.platforms.aws import cni
from bayplan.platforms.eks import eksctl
from bayplan.platforms.eks.ledger import ledger_of

_VARIABLE = "ENABLE_PREFIX_DELEGATION"
_CONTAINERS = ("spec", "template", "spec", "containers")


def propose(case: Case) -> Iterator[Candidate]:
    cluster = case.context.cluster
    ledger, settings = ledger_of(cluster), cni.cluster_settings(cluster)
    if ledger is None or settings is None or settings.prefix_delegation:
        return
    supplies = [ledger.accounts[each.rows[0]].supply for each in overbooked(case)]
    allowed = all(supply.from_vpc and supply.instance and supply.instance.takes_prefixes for supply in supplies)
    if not (supplies and allowed):
        return
    candidate = Candidate(
        name="prefix-delegation",
        summary="turn on prefix delegation in the VPC CNI",
        loss=Loss.ROLLOUT,
        cost="every Nitro node then takes addresses in /28 blocks, which its subnet must have free in one piece",
    )
    if declared := with_cni_variable(case, _VARIABLE, "true"):
        yield replace(candidate, summary=declared[0], offer="advice", meanwhile=declared[1])
    elif edit := _edit(case):
        yield replace(candidate, edits=[edit])


def _edit(case: Case) -> Edit | None:
    """The add-on's values outlast an edit to the live DaemonSet, but the user's own manifest outranks them."""
    daemon_set, configs = case.documents.get(("DaemonSet", cni.AWS_NODE)), case.all_written(eksctl.KIND)
    if configs and (daemon_set is None or daemon_set.obj.metadata.uid):
        return Edit(configs[-1], (_in_addon(configs[-1]),))
    return Edit(daemon_set, (_in_daemon_set(daemon_set),)) if daemon_set else None


def _in_addon(config: Document) -> Operation:
    turn_on = [Set(("env", _VARIABLE), "true")]
    index = _index(config.data.get("addons"), "vpc-cni")
    if index is None:
        return Append(("addons",), {"name": "vpc-cni", "configurationValues": edited_text("", turn_on)})
    field = ("addons", index, "configurationValues")
    return Set(field, edited_text(value_at(config.data, field) or "", turn_on))


def _in_daemon_set(document: Document) -> Operation:
    env = (*_CONTAINERS, _index(value_at(document.data, _CONTAINERS), "aws-node") or 0, "env")
    index, variable = _index(value_at(document.data, env), _VARIABLE), {"name": _VARIABLE, "value": "true"}
    return Append(env, variable) if index is None else Set((*env, index), variable)


def _index(items: list[object] | None, name: str) -> int | None:
    return next((index for index, item in enumerate(items or ()) if value_at(item, ("name",)) == name), None)


CURE = Cure(OUT_OF_ADDRESSES, propose)
