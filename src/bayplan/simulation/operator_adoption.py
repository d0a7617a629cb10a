"""Operators' workloads as a dump shows them: what a custom resource owns becomes one workload under its name.

Where an operator builds the pods itself, what is live is the template, so that nothing rolls at rest.
"""

import dataclasses
from collections.abc import Iterable, Sequence

from bayplan.cluster.budgets import BUDGET
from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import CLAIM_NAME, PodSet, Translation
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers.stateful_set import ordinal_of
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, object_id, referenced
from bayplan.kube.meta import Json, value_at
from bayplan.kube.pod import CONTROLLER_LABELS
from bayplan.kube.trees import mappings
from bayplan.kube.workloads import WorkloadObject
from bayplan.simulation import adoption, operators
from bayplan.simulation.operators import OPERATORS, Operator, Untranslatable, operator_of
from bayplan.simulation.ownership import Family

_LONGEST_CHAIN = 8


def adopt(cluster: Cluster, families: dict[str, Family], to_come: Sequence[Document]) -> None:
    """Adopt every family, under the custom resource that owns it if its kind is known.

    A dump may lack a custom resource and hold what it made. If a change applies it, those pods are its own.
    """
    known, lists_budgets = cluster.platform_state[OPERATORS], cluster.objects.has(BUDGET)
    candidates = [*to_come, *(each for kind in known for each in cluster.objects.all(kind))]
    owners = {each.id: _Owner(cluster, each) for each in candidates if operator_of(cluster, each.kind)}
    in_use = [known[kind] for kind in sorted({owner.kind for owner in owners})]
    others = []
    for family in families.values():
        if family.traits.kind in known and not known[family.traits.kind].traits.simulated:
            family.traits = known[family.traits.kind].traits
        owner = next((owners[each] for each in _chain(cluster, family, in_use) if each in owners), None)
        if owner and owner.could_stand_for(family):
            owner.children.append(family)
        else:
            others.append(family)
    adoption.adopt(cluster, others)  # first, since a custom resource may borrow the template of one
    for _, owner in sorted(owners.items()):
        owner.adopt(lists_budgets=lists_budgets)


def _chain(cluster: Cluster, family: Family, in_use: list[Operator]) -> Iterable[ObjectId]:
    """Itself, those up its owner references, and those that its pods' labels name."""
    if not in_use or family.traits.bare:
        return
    own = object_id(family.traits.kind, family.namespace, family.name)
    yield own
    document = family.document or cluster.objects.get(own.kind, own.ref)
    for _ in range(_LONGEST_CHAIN):
        if document is None or document.obj.metadata.controller is None:
            break
        owner = referenced(document.obj.metadata.controller, family.namespace)
        yield owner
        document = cluster.objects.get(owner.kind, owner.ref)
    for pod in _pods([family])[:1]:
        for operator in in_use:
            yield object_id(operator.traits.kind, family.namespace, operator.owner_name(own, pod.obj.metadata.labels))


class _Owner:
    """A custom resource, and the families below it."""

    def __init__(self, cluster: Cluster, custom: Document) -> None:
        self.cluster, self.operator = cluster, cluster.platform_state[OPERATORS][custom.kind]
        self.is_given = cluster.objects.get(custom.kind, custom.ref) is not None
        # One that is yet to be applied has said nothing so far, so all that it says is compared with the live pods.
        self.custom = custom if self.is_given else Document.of(custom.data | {"spec": {}})
        self.family = Family(cluster.refs.of(custom.id), self.operator.traits, custom.namespace, custom.name)
        self.children: list[Family] = []

    def could_stand_for(self, family: Family) -> bool:
        """An operator's Jobs and agents stay workloads of their own."""
        traits = family.traits
        return not traits.simulated or (not traits.finishes and traits.per_node == self.operator.traits.per_node)

    def adopt(self, *, lists_budgets: bool) -> None:
        if not (self.is_given or self.children):
            return
        cluster, translation = self.cluster, self._translation()
        if self.operator.verbatim or (translation and not self.children):
            workload = self._as_written(translation if self.is_given else None)
        elif translation:
            main = self._main(translation)
            adoption.adopt(cluster, [child for child in self.children if child not in main])
            self.children, workload = main, self._as_live(translation, main)
        else:
            adoption.adopt(cluster, self.children)
            return
        if workload:
            adoption.add(cluster, workload, self.family)
            cluster.refs.owners |= {child.ref: workload.ref for child in self.children if child.ref != workload.ref}
        if translation and self.is_given and not (self.children and lists_budgets):
            missing = [each for each in translation.budgets if not cluster.has(Document.of(each).id)]
            operators.update_budgets(cluster, (), missing)

    def _translation(self) -> Translation | None:
        pods = {pod.name: pod.obj.metadata.labels for pod in _pods(self.children)}
        try:
            translation = self.operator.translate(self.cluster, self.custom, pods)
        except Untranslatable as error:
            self.cluster.note(self.family.ref, str(error))
            return None
        if not self.is_given:
            return dataclasses.replace(translation, settings=None)
        if not self.custom.obj.metadata.uid:
            operators.check(self.operator, self.custom, translation)
        return translation

    def _as_written(self, translation: Translation | None) -> Workload | None:
        """As a built-in workload is adopted. With no translation, it is inferred from its ReplicaSets or pods."""
        family, label = self.family, self.family.traits.hash_label
        for child in self.children:
            key = ""
            if child.document:  # a ReplicaSet
                labels = child.document.view(WorkloadObject).spec.template.metadata.labels
                key = labels.get(label) or child.name.rpartition("-")[2]
                family.replica_sets[key] = child.document
            for pod in _pods([child]):
                family.pods.setdefault(key or pod.obj.metadata.labels.get(label, ""), []).append(pod)
        if translation is None:
            inferred = adoption.recognise(self.cluster, family)
            return dataclasses.replace(inferred, translation=Translation({})) if inferred else None
        workload = operators.as_workload(self.cluster, self.custom, translation, translation.spec)
        return adoption.with_revisions(workload, family)

    def _main(self, translation: Translation) -> list[Family]:
        """Of several children, those that the translation stands for."""
        prefixes = tuple(each.prefix for each in translation.sets)
        if named := [child for child in self.children if child.name.startswith(prefixes)]:
            return sorted(named, key=lambda child: (len(child.name), child.name))
        like, wanted = self.family.traits.like, translation.spec.get("replicas")

        def unlikeness(child: Family) -> tuple[bool, bool, int, str]:
            return child.traits.like not in ("", like), _size(child) != wanted, -_size(child), child.name

        return [min(self.children, key=unlikeness)]

    def _as_live(self, translation: Translation, children: list[Family]) -> Workload:
        first = children[0]
        defaults = {key: value for key, value in translation.spec.items() if key != "volumeClaimTemplates"}
        live = first.document.data["spec"] if first.document else _spec_of_pods(self.cluster, first, self.family)
        stated = translation.spec.get("replicas") if self.is_given else None
        replicas = sum(map(_size, children)) if stated is None else stated
        workload = operators.as_workload(
            self.cluster, self.custom, translation, defaults | live | {"replicas": replicas}
        )
        names = sorted((pod.name for pod in _pods(children)), key=lambda name: (ordinal_of(name), name))
        sets = workload.sets or (PodSet(self.custom.name, kept=tuple(names)),)
        if first.traits.identity and not (workload.sets and self.is_given):
            sets = tuple(PodSet(child.name) for child in children)
        revisions = self._revisions(workload, children)
        return dataclasses.replace(workload, revisions=revisions, settled_hash=revisions[0].hash, sets=sets)

    def _revisions(self, workload: Workload, children: list[Family]) -> tuple[Revision, ...]:
        """Oldest first. The pods that are up to date with their own child, whichever it is, share the newest."""
        first, *rest = (adoption.recognise(self.cluster, child) if child.document else None for child in children)
        newest = Revision(workload.digest, workload.digest, workload.spec.template, 0 if first else _size(children[0]))
        if first and first.newest:
            newest = dataclasses.replace(first.newest, digest=workload.digest)
        revisions = {newest.hash: newest}
        for child, seen in zip(children, (first, *rest), strict=True):
            outdated = {each.hash: each for each in seen.revisions if each is not seen.newest} if seen else {}
            revisions = outdated | revisions
            for key, pods in child.pods.items():
                self.family.pods.setdefault(key if key in outdated else newest.hash, []).extend(pods)
        return tuple(revisions.values())


def _spec_of_pods(cluster: Cluster, child: Family, family: Family) -> Json:
    """The newest pod as a template, less what was given to it alone."""
    pod = max(_pods([child]), key=lambda pod: (adoption.age(pod), pod.name), default=None)
    if pod is None:
        return {}
    labels = {
        key: value
        for key, value in pod.obj.metadata.labels.items()
        if key not in CONTROLLER_LABELS and value != pod.name
    }
    spec = {key: value for key, value in pod.data["spec"].items() if key not in ("nodeName", "hostname", "volumes")}
    if family.traits.per_node:  # it names the pod's own node
        spec.pop("affinity", None)
    claims = []
    for volume in mappings(pod.data["spec"].get("volumes")):
        claim = str(value_at(volume, ("persistentVolumeClaim", "claimName")))
        if family.traits.identity and pod.name in claim:
            claims.append(_claim_template(cluster, pod, volume["name"], claim))
        else:
            spec.setdefault("volumes", []).append(volume)
    template = {"metadata": {"labels": labels, "annotations": pod.obj.metadata.annotations}, "spec": spec}
    return {"template": template, "selector": {"matchLabels": labels}, "volumeClaimTemplates": claims}


def _claim_template(cluster: Cluster, pod: Document, volume: str, name: str) -> Json:
    claim = cluster.objects.get("PersistentVolumeClaim", f"persistentvolumeclaim/{pod.namespace}/{name}")
    written = claim.data.get("spec") if claim else None
    spec = {key: value for key, value in (written or {}).items() if key != "volumeName"}
    return {"metadata": {"name": volume, "annotations": {CLAIM_NAME: name.replace(pod.name, "{pod}")}}, "spec": spec}


def _pods(children: list[Family]) -> list[Document]:
    return [pod for child in children for pods in child.pods.values() for pod in pods]


def _size(child: Family) -> int:
    if child.document:
        return child.document.view(WorkloadObject).spec.replicas
    return sum(pod.obj.metadata.deletion_timestamp is None for pod in _pods([child]))
