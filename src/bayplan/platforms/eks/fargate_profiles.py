"""Fargate profiles: which pods they select, and what a dump's pods give away about them."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, Model
from bayplan.kube.pod import CONTROLLER_LABELS, PodObject
from bayplan.kube.traits import traits_of
from bayplan.platforms.aws.labels import FARGATE_PROFILE, FARGATE_SCHEDULER
from bayplan.platforms.eks.aws_files import API_VERSION

KIND = "FargateProfile.aws.bayplan"
_PER_POD_LABELS = {*CONTROLLER_LABELS, FARGATE_PROFILE, "controller-uid", "job-name"}


class ProfileSelector(Model, frozen=True):
    namespace: str
    labels: Labels = {}

    def matches(self, namespace: str, labels: Labels) -> bool:
        return _fits(self.namespace, namespace) and all(
            any(_fits(key, k) and _fits(value, v) for k, v in labels.items()) for key, value in self.labels.items()
        )


class Profile(Model, frozen=True):
    selectors: tuple[ProfileSelector, ...] = ()


def profile_document(name: str, selectors: Iterable[ProfileSelector]) -> dict[str, object]:
    fields = {"metadata": {"name": name}, "selectors": msgspec.to_builtins(list(selectors))}
    return {"apiVersion": API_VERSION, "kind": "FargateProfile", **fields}


def read_profiles(documents: Iterable[Document]) -> dict[str, Profile]:
    return {document.name: document.decode(Profile) for document in sorted(documents, key=lambda each: each.name)}


def choose(profiles: dict[str, Profile], namespace: str, labels: Labels) -> str | None:
    """The first that matches, by name, unless the pod names another that does."""
    matching = [name for name, each in profiles.items() if any(s.matches(namespace, labels) for s in each.selectors)]
    return labels[FARGATE_PROFILE] if labels.get(FARGATE_PROFILE) in matching else next(iter(matching), None)


def delete_pods(cluster: Cluster, profiles: Collection[str]) -> None:
    """Deleting a profile deletes its pods."""
    for pod in [pod for pod in cluster.pods if pod.cls.labels.get(FARGATE_PROFILE) in profiles]:
        cluster.delete(pod)


def inferred(pods: Iterable[Document], known: Iterable[str]) -> list[Document]:
    """Profiles that select the pods seen on Fargate: a whole namespace, if none of its pods went elsewhere."""
    on_fargate, mixed = list[Document](), set[str]()
    for pod in pods:
        owner = pod.obj.metadata.controller
        if pod.view(PodObject).spec.scheduler_name == FARGATE_SCHEDULER:
            on_fargate.append(pod)
        elif not (owner and traits_of(owner.kind).per_node):
            mixed.add(pod.namespace)
    selectors: dict[str, dict[str, ProfileSelector]] = {}
    for pod in on_fargate:
        labels = pod.obj.metadata.labels
        shared = {k: v for k, v in sorted(labels.items()) if k not in _PER_POD_LABELS and not k.startswith("batch.")}
        selector = ProfileSelector(pod.namespace, shared if pod.namespace in mixed else {})
        selectors.setdefault(labels.get(FARGATE_PROFILE, "fargate"), {})[repr(selector)] = selector
    missing = sorted(selectors.keys() - set(known))
    return [Document.of(profile_document(name, [s for _, s in sorted(selectors[name].items())])) for name in missing]


def _fits(pattern: str, text: str) -> bool:
    """Only * and ? are wildcards."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))
