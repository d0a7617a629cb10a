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
from bayplan.simulation.operators import OPERATORS, Operator, operator_of
from bayplan.simulation.ownership import Family

_LONGEST_CHAIN = 8


def adopt(cluster: Cluster, families: dict[str, Family], to_come: Sequence[Document]) -> None:
    """Adopt every family, under the custom resource that owns it if its kind is known.

    A dump may lack a custom resource and hold what it made. If a change applies it, those pods are its own.
    """
    known = cluster.platform_state[OPERATORS]
    customs = {each.id: each for kind in known if operator_of(cluster, kind) for each in cluster.objects.all(kind)}
    absent = {each.id: each for each in to_come if operator_of(cluster, each.kind) and each.id not in customs}
    owned: dict[ObjectId, list[Family]] = {owner: [] for owner in customs}
    in_use = [known[kind] for kind in {owner.kind for owner in (*customs, *absent)}]
    for family in families.values():
        if family.traits.kind in known and not known[family.traits.kind].traits.simulated:
            family.traits = known[family.traits.kind].traits
        elif in_use and not family.traits.bare:
            owner = next((each for each in _owners(cluster, family, in_use) if each in customs or each in absent), None)
            if owner and _is_like(family, known[owner.kind]):
                owned.setdefault(owner, []).append(family)
    lists_budgets = cluster.objects.has(BUDGET)
    claimed = {family.ref for children in owned.values() for family in children}
    # The others come first, since a custom resource may borrow the template of one.
    adoption.adopt(cluster, [family for ref, family in families.items() if ref not in claimed])
    for owner in sorted(owned):
        custom = customs.get(owner) or _stand_in(absent[owner])
        taken = _adopt_one(cluster, known[owner.kind], custom, owned[owner], lists_budgets=lists_budgets)
        adoption.adopt(cluster, [family for family in owned[owner] if family not in taken])


def _owners(cluster: Cluster, family: Family, in_use: list[Operator]) -> Iterable[ObjectId]:
    """Itself, those up its owner references, and those that its pods' labels name."""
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


def _is_like(family: Family, operator: Operator) -> bool:
    """An operator's other objects, such as its Jobs, stay workloads of their own."""
    traits = family.traits
    if traits.kind == "ReplicaSet":
        return operator.traits.replica_sets
    return traits.like in ("", operator.traits.like)


def _stand_in(custom: Document) -> Document:
    """With an empty spec, so that whatever the manifest says is compared with the live pods."""
    return Document.of(custom.data | {"spec": {}})


def _adopt_one(
    cluster: Cluster, operator: Operator, custom: Document, children: list[Family], *, lists_budgets: bool
) -> list[Family]:
    """Returns the children that it took."""
    is_given = cluster.objects.get(custom.kind, custom.ref) is not None
    pods = {pod.name: pod.obj.metadata.labels for pod in _pods(children)}
    translation = operator.translate(cluster, custom, pods)
    if translation is None and is_given:
        cluster.note(custom.ref, "the input lacks what it takes its pod template from, so it is not simulated")
        return []
    if translation and not is_given:
        translation = dataclasses.replace(translation, settings=None)
    elif translation and not custom.obj.metadata.uid:
        operators.check(operator, custom, translation)
    family = Family(cluster.refs.of(custom.id), operator.traits, custom.namespace, custom.name)
    if translation is None or operator.verbatim or not children:
        workload = _as_written(cluster, custom, translation if is_given else None, family, children)
    else:
        children = _main(children, translation, is_given=is_given)
        workload = _as_live(cluster, custom, translation, family, children, is_given=is_given)
    if workload:
        adoption.add(cluster, workload, family)
    if translation and is_given and not (pods and lists_budgets):
        missing = [each for each in translation.budgets if not cluster.has(Document.of(each).id)]
        operators.update_budgets(cluster, (), missing)
    return children


def _as_written(
    cluster: Cluster, custom: Document, translation: Translation | None, family: Family, children: list[Family]
) -> Workload | None:
    label = family.traits.hash_label
    for child in children:
        if child.document:  # a ReplicaSet
            labels = child.document.view(WorkloadObject).spec.template.metadata.labels
            key = labels.get(label) or child.name.rpartition("-")[2]
            family.replica_sets[key] = child.document
            family.pods |= {key: _pods([child])} if child.pods else {}
            continue
        for pod in _pods([child]):
            family.pods.setdefault(pod.obj.metadata.labels.get(label, ""), []).append(pod)
    if translation is None:
        inferred = adoption.recognise(cluster, family)
        return dataclasses.replace(inferred, translation=Translation({})) if inferred else None
    workload = operators.as_workload(cluster, custom, translation, translation.spec)
    return adoption.with_revisions(workload, family)


def _main(children: list[Family], translation: Translation, *, is_given: bool) -> list[Family]:
    """Of several workloads, those that the translation stands for."""
    prefixes = tuple(each.prefix for each in translation.sets)
    if named := [child for child in children if child.name.startswith(prefixes)]:
        return sorted(named, key=lambda child: (len(child.name), child.name))
    wanted = translation.spec.get("replicas") if is_given else None
    return [min(children, key=lambda child: (_size(child) != wanted, -_size(child), child.name))]


def _as_live(
    cluster: Cluster,
    custom: Document,
    translation: Translation,
    family: Family,
    children: list[Family],
    *,
    is_given: bool,
) -> Workload:
    first = children[0]
    live = first.document.data["spec"] if first.document else _spec_of_pods(cluster, first, family)
    size = {"replicas": sum(map(_size, children))}
    stated = {key: value for key, value in translation.spec.items() if key == "replicas" and is_given}
    defaults = {key: value for key, value in translation.spec.items() if key != "volumeClaimTemplates"}
    workload = operators.as_workload(cluster, custom, translation, defaults | live | size | stated)
    seen = adoption.recognise(cluster, first) if first.document else None
    made = Revision(workload.digest, workload.digest, workload.spec.template, 0 if seen else _size(first))
    newest = dataclasses.replace(seen.newest, digest=workload.digest) if seen and seen.newest else made
    revisions = {newest.hash: newest}
    for child in children:
        seen = adoption.recognise(cluster, child) if child.document else None
        outdated = {each.hash: each for each in seen.revisions if each is not seen.newest} if seen else {}
        revisions = outdated | revisions
        for key, pods in child.pods.items():
            family.pods.setdefault(key if key in outdated else newest.hash, []).extend(pods)
    names = sorted((pod.name for pod in _pods(children)), key=lambda name: (ordinal_of(name), name))
    sets = workload.sets or (PodSet(custom.name, kept=tuple(names)),)
    if first.traits.identity and not (workload.sets and is_given):
        sets = tuple(PodSet(child.name) for child in children)
    return dataclasses.replace(
        workload, revisions=tuple(revisions.values()), settled_hash=next(iter(revisions)), sets=sets
    )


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
    spec = {key: value for key, value in (claim.data.get("spec") or {} if claim else {}).items() if key != "volumeName"}
    return {"metadata": {"name": volume, "annotations": {CLAIM_NAME: name.replace(pod.name, "{pod}")}}, "spec": spec}


def _pods(children: list[Family]) -> list[Document]:
    return [pod for child in children for pods in child.pods.values() for pod in pods]


def _size(child: Family) -> int:
    if child.document:
        return child.document.view(WorkloadObject).spec.replicas
    return sum(pod.obj.metadata.deletion_timestamp is None for pod in _pods([child]))
