"""Which nodes an edit to a NodePool or a node class drifts, and because of which field."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube import snapshot
from bayplan.kube.digests import digest
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import Json, Labels, find_condition, value_at
from bayplan.kube.node import Node
from bayplan.kube.well_known import is_transient
from bayplan.platforms.autoscalers.karpenter import api, ec2
from bayplan.platforms.autoscalers.karpenter.api import NodeClass
from bayplan.platforms.autoscalers.karpenter.claims import claim_of
from bayplan.platforms.autoscalers.karpenter.pools import REQUIREMENTS, NodePool
from bayplan.platforms.autoscalers.karpenter.records import Cause
from bayplan.platforms.autoscalers.karpenter.requirements import canonical_key
from bayplan.platforms.aws import instances
from bayplan.platforms.fields import Field, pruned

_HASH, _HASH_VERSION = "karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version"
_AMIS, _SUBNETS = "amiSelectorTerms", "subnetSelectorTerms"
_GROUPS, _RESERVATIONS = "securityGroupSelectorTerms", "capacityReservationSelectorTerms"
_NOT_HASHED = {"requirements", "amiFamily", "ipPrefixCount", _AMIS, _SUBNETS, _GROUPS, _RESERVATIONS}
# What the API server fills in.
_DEFAULTS: dict[str, Json] = {
    api.POOL: {"expireAfter": "720h"},
    api.EC2_CLASS: {
        "metadataOptions": {
            "httpEndpoint": "enabled",
            "httpProtocolIPv6": "disabled",
            "httpPutResponseHopLimit": 1,
            "httpTokens": "required",
        }
    },
    api.AUTO_CLASS: {
        "snatPolicy": "Random",
        "networkPolicy": "DefaultAllow",
        "networkPolicyEventLogs": "Disabled",
        "ephemeralStorage": {"size": "80Gi", "iops": 3000, "throughput": 125},
    },
}
_DURATIONS = ("expireAfter", "terminationGracePeriod")


class Blueprint(NamedTuple):
    """What a node is made from."""

    pool: NodePool
    node_class: Document | None


class Edit:
    """From the blueprint of some nodes to their pool's present one."""

    def __init__(self, cluster: Cluster, was: Blueprint, now: Blueprint) -> None:
        self._cluster, self._was, self._now = cluster, was, now
        self._defaults = _hidden_defaults(cluster)
        self._of_pool: list[Cause] = []
        self._of_class: list[Cause] = []
        self._classes: tuple[Document, Document] | None = None
        if was.pool.document and now.pool.document:
            for at in (("spec", "template", "metadata"), ("spec", "template", "spec")):
                self._of_pool += self._hashed(Field(was.pool.document, at), Field(now.pool.document, at))
        if was.node_class and now.node_class and was.node_class.id == now.node_class.id:
            self._classes = was.node_class, now.node_class
            self._of_class += self._hashed(Field(was.node_class, ("spec",)), Field(now.node_class, ("spec",)))
            self._old, self._new = (each.decode(NodeClass) for each in self._classes)
        elif now.node_class and now.node_class.id in cluster.last_applied and not was.node_class:
            text = "the input lacks the node class that it replaces, so which nodes drift is unknown"
            self._of_class.append(Cause(text, Origin(now.node_class), certain=False))

    def causes(self, node: Node) -> list[Cause]:
        """A doubt counts only where nothing is certain."""
        found = [*self._by_template(node), *self._by_requirements(node), *self._of_class, *self._by_selectors(node)]
        return [cause for cause in found if cause.certain] or found

    def _hashed(self, old: Field, new: Field) -> Iterator[Cause]:
        defaults = _DEFAULTS.get(new.document.kind, {}) if new.path[-1] == "spec" else {}
        before, after = (self._as_hashed(_with_defaults(each.written, defaults)) or {} for each in (old, new))
        for key in sorted((before.keys() | after.keys()) - _NOT_HASHED):
            if before.get(key) != after.get(key):
                yield _changed(new.at(key))

    def _as_hashed(self, value: Any, key: str = "") -> Any:
        """Karpenter's hashes see neither the order of a list nor a zero value."""
        if isinstance(value, dict):
            return pruned({name: self._as_hashed(item, name) for name, item in value.items()})
        if isinstance(value, list):
            return sorted(msgspec.json.encode(self._as_hashed(item), order="sorted").decode() for item in value)
        if not isinstance(value, str):
            return value or None
        value = self._defaults.get(value, value)
        return api.seconds(value) if key in _DURATIONS and value[:1].isdigit() else value

    def _by_template(self, node: Node) -> list[Cause]:
        was, now = self._was.pool, self._now.pool
        if was.document is None:
            origin = Origin(now.document, ("spec", "template"))
            if not _shows(node, now):
                return [Cause(f"the labels or taints of NodePool {now.name} differ from the node's", origin)]
            return [
                Cause("the input lacks the NodePool that it replaces, so which nodes drift is unknown", origin, False)
            ]
        undone = earlier_drift(self._cluster, was, node) and _shows(node, now) and not _shows(node, was)
        return [] if undone else self._of_pool

    def _by_requirements(self, node: Node) -> Iterator[Cause]:
        pool, labels = self._now.pool, self._labels(node)
        for index, requirement in enumerate(pool.requirements):
            value = labels.get(canonical_key(requirement.key))
            if requirement not in self._was.pool.requirements and not requirement.accepts(value):
                text = f"NodePool {pool.name} now requires {requirement}"
                yield Cause(text, Origin(pool.document, (*REQUIREMENTS, index)))

    def _labels(self, node: Node) -> Labels:
        """A real node has all of its type's labels, which a sketch need not spell out."""
        kind, instance = self._now.pool.class_kind, instances.find(self._cluster.objects, node.instance_type)
        implied = ec2.instance_labels(instance, kind) if kind and instance and not node.metadata.uid else {}
        return implied | {canonical_key(key): value for key, value in node.labels.items()}

    def _by_selectors(self, node: Node) -> Iterator[Cause]:
        """A selector drifts a node only if what it selects now leaves out what the node has."""
        if self._classes is None:
            return
        old, new = (Field(each, ("spec",)) for each in self._classes)
        families = self._old.spec.family, self._new.spec.family
        if all(families) and families[0] != families[1]:
            yield _changed(new.at("amiFamily" if self._new.spec.ami_family else _AMIS))
            return
        judges = {_AMIS: self._ami, _SUBNETS: self._subnet, _GROUPS: self._groups, _RESERVATIONS: self._reservation}
        for key, judge in judges.items():
            before, after = (set(self._as_hashed(each.at(key).written) or ()) for each in (old, new))
            if before == after or (key in (_SUBNETS, _RESERVATIONS) and before and before <= after):
                continue
            drifts = judge(node)
            if drifts is None:
                text = "nodes are replaced if it no longer selects what they have, which only AWS can tell"
                yield Cause(text, Origin(new.document, ("spec", key)), certain=False)
            elif drifts:
                yield _changed(new.at(key))

    def _ami(self, node: Node) -> bool | None:
        old, new, claim = self._old, self._new.spec.ami_selector_terms, claim_of(self._cluster, node)
        if all(_is_pinned(term.alias) for term in (*old.spec.ami_selector_terms, *new)):
            return True
        known = {claim.status.image_id} if claim and claim.status.image_id else {each.id for each in old.status.amis}
        return _excludes(_ids(new), known or _ids(old.spec.ami_selector_terms))

    def _subnet(self, node: Node) -> bool | None:
        known = {each.id for each in self._old.status.subnets if each.zone == node.zone}
        return _excludes(
            _ids(self._new.spec.subnet_selector_terms), known or _ids(self._old.spec.subnet_selector_terms)
        )

    def _groups(self, node: Node) -> bool | None:
        """A node must have exactly the groups that are selected."""
        old, selected = self._old, _ids(self._new.spec.security_group_selector_terms)
        known = _ids(old.spec.security_group_selector_terms) or {each.id for each in old.status.security_groups}
        if selected and known:
            return selected != known
        named = {term.id for term in self._new.spec.security_group_selector_terms if term.id}
        return True if known and named - known else None

    def _reservation(self, node: Node) -> bool | None:
        return None if node.labels.get(api.CAPACITY_TYPE) == "reserved" else False


def earlier_drift(cluster: Cluster, pool: NodePool, node: Node) -> str:
    """Why the input shows a node as drifted already; empty if it does not."""
    claim = claim_of(cluster, node)
    condition = find_condition(claim.status.conditions, "Drifted") if claim else None
    if condition and condition.status == "True":
        return condition.reason or "Drifted"
    own, wanted = (claim or node).metadata.annotations, pool.document.obj.metadata.annotations if pool.document else {}
    comparable = _HASH in own and _HASH in wanted and own.get(_HASH_VERSION) == wanted.get(_HASH_VERSION)
    return "NodePoolDrifted" if comparable and own[_HASH] != wanted[_HASH] else ""


def _changed(field: Field) -> Cause:
    return Cause(f"{field} changes", Origin(field.document, field.path))


def _shows(node: Node, pool: NodePool) -> bool:
    lasting = {taint for taint in pool.template.taints if not is_transient(taint)}
    return pool.labels.items() <= node.labels.items() and lasting <= set(node.spec.taints)


def _with_defaults(written: Any, defaults: Json) -> Json:
    found = dict(written) if isinstance(written, dict) else {}
    for key, default in defaults.items():
        given = value_at(found, (key,))
        found[key] = _with_defaults(given, default) if isinstance(default, dict) else given or default
    return found


def _hidden_defaults(cluster: Cluster) -> Labels:
    """A snapshot's digest is opened only for what a manifest spells out, which a default seldom is."""
    texts = [text for defaults in _DEFAULTS.values() for text in _texts(defaults)] + ["720h0m0s"]
    salts = [snapshot.read_header(header).salt for header in cluster.objects.all(snapshot.KIND)]
    return {digest(salt, text): text for salt in salts for text in texts}


def _texts(defaults: Json) -> Iterator[str]:
    for value in defaults.values():
        yield from _texts(value) if isinstance(value, dict) else [str(value)]


def _is_pinned(alias: str) -> bool:
    return "@" in alias and not alias.endswith("@latest")


def _ids(terms: tuple[api.SelectorTerm, ...]) -> set[str]:
    """Empty unless every term selects by ID."""
    return {term.id for term in terms} if all(term.id for term in terms) else set()


def _excludes(selected: set[str], possible: set[str]) -> bool | None:
    """Whether what is selected leaves out a node that has one of these. None if that cannot be told."""
    if not (selected and possible):
        return None
    return True if selected.isdisjoint(possible) else False if possible <= selected else None
