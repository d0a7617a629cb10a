"""What manages an object, and so where an edit must go to last."""

import re
from typing import NamedTuple

from bayplan.edits.sources import place_of
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at

_HEAD = 1 << 12  # bytes before an object in which Helm's comment is looked for


class Manager(NamedTuple):
    name: str  # "Helm release web"
    advice: str  # a clause: where to make the edit, and what happens otherwise


def manager_of(document: Document) -> Manager | None:
    """The outermost: Argo CD and Flux render Helm charts, and EKS add-ons carry Helm's labels."""
    writers = {str(value_at(entry, ("manager",))) for entry in _managed_fields(document)}
    finders = (_owner, _argo_cd, _flux, _addon, _helm, _other)
    return next((manager for find in finders if (manager := find(document, writers))), None)


def _managed_fields(document: Document) -> list[object]:
    entries = value_at(document.data, ("metadata", "managedFields"))
    return entries if isinstance(entries, list) else []


def _owner(document: Document, writers: set[str]) -> Manager | None:
    metadata = document.obj.metadata
    owner = metadata.controller or next(iter(metadata.owner_references), None)
    if owner is None:
        return None
    return Manager(f"{owner.kind} {owner.name}", f"make the edit in that {owner.kind}, or its controller will undo it")


def _argo_cd(document: Document, writers: set[str]) -> Manager | None:
    labels = document.obj.metadata.labels
    tracked = document.obj.metadata.annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")[0]
    name = tracked or labels.get("argocd.argoproj.io/instance", "")
    if not name and not any(writer.startswith("argocd") for writer in writers):
        return None
    name = name or labels.get("app.kubernetes.io/instance", "")  # Helm sets that label too, so it proves nothing
    advice = "make the edit in its source repository, or the next sync will undo it"
    return Manager(f"Argo CD application {name}" if name else "Argo CD", advice)


def _flux(document: Document, writers: set[str]) -> Manager | None:
    labels = document.obj.metadata.labels
    for tool, kind, where in (
        ("helm", "HelmRelease", "its values or postRenderers"),
        ("kustomize", "Kustomization", "its source repository"),
    ):
        name, namespace = (labels.get(f"{tool}.toolkit.fluxcd.io/{key}") for key in ("name", "namespace"))
        if name or f"{tool}-controller" in writers:
            title = f"Flux {kind} {'/'.join(filter(None, (namespace, name)))}".rstrip()
            return Manager(title, f"make the edit in {where}, or Flux will undo it")
    return None


def _addon(document: Document, writers: set[str]) -> Manager | None:
    labels = document.obj.metadata.labels
    component = labels.get("eks.amazonaws.com/component")
    if "eks" in writers or component:
        name = "vpc-cni" if document.name == "aws-node" else component or labels.get("app.kubernetes.io/name")
        advice = "set it in the add-on's configuration values, or updating the add-on may undo it"
        return Manager(f"EKS add-on {name or document.name}", advice)
    if name := labels.get("addon.kops.k8s.io/name"):
        return Manager(f"kOps add-on {name}", "set it in the kOps Cluster, or kops update cluster will undo it")
    if labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return Manager("the cluster's add-on manager", "it undoes any edit, so use your provider's add-on settings")
    return None


def _helm(document: Document, writers: set[str]) -> Manager | None:
    metadata, template = document.obj.metadata, _helm_template(document)
    labels = metadata.labels
    release = metadata.annotations.get("meta.helm.sh/release-name")
    labelled = "Helm" in (labels.get("app.kubernetes.io/managed-by"), labels.get("heritage"))
    if not (release or template or labelled or "helm" in writers):
        return None
    release = release or labels.get("app.kubernetes.io/instance") or labels.get("release")
    where = f"the chart's values or in {template}" if template else "the chart or its values"
    advice = f"make the edit in {where}, or helm upgrade may undo it"
    return Manager(f"Helm release {release}" if release else "Helm", advice)


def _helm_template(document: Document) -> str:
    """`helm template` names it in a comment at the top of each document."""
    place = place_of(document)
    if place is None or b"# Source: " not in place.file.content[:_HEAD]:
        return ""
    above = place.file.text.split("\n", place.line - 1)[: place.line - 1]
    for line in reversed(above):
        if match := re.fullmatch(r"# Source: (\S+)\s*", line):
            return match[1]
        if line.strip() and not line.lstrip().startswith("#"):
            break
    return ""


def _other(document: Document, writers: set[str]) -> Manager | None:
    name = document.obj.metadata.labels.get("app.kubernetes.io/managed-by")
    return Manager(name, "make the edit there, or it may be undone") if name else None
