"""What Helm, Argo CD and Flux do with a manifest that kubectl would not, as its annotations ask."""

from typing import NamedTuple

from bayplan.kube.document import Document
from bayplan.kube.meta import with_value

_ARGO = "argocd.argoproj.io"
_FLUX_FORCE = "kustomize.toolkit.fluxcd.io/force"
# In Helm's words. A hook of the Sync phase runs beside the other objects, so it must fit with them.
_ARGO_MOMENTS = {"PreSync": "pre", "Sync": "post", "PostSync": "post"}


class Hook(NamedTuple):
    document: Document
    events: list[str]  # such as pre-install and post-upgrade
    weight: int
    deletes_last: bool  # what its last run left is deleted first


def hook_of(document: Document) -> Hook | None:
    if phases := _items(document, f"{_ARGO}/hook"):
        moments = [_ARGO_MOMENTS[phase] for phase in phases if phase in _ARGO_MOMENTS]
        events = [f"{moment}-{verb}" for moment in moments for verb in ("install", "upgrade")]
        weight = _number(document, f"{_ARGO}/sync-wave")
    elif events := _items(document, "helm.sh/hook"):
        weight = _number(document, "helm.sh/hook-weight")
    else:
        return None
    policies = _items(document, f"{_ARGO}/hook-delete-policy") + _items(document, "helm.sh/hook-delete-policy")
    deletes_last = not policies or "BeforeHookCreation" in policies or "before-hook-creation" in policies
    if not document.name:  # each run has a name of its own
        name = f"{document.obj.metadata.generate_name}new"
        document = Document.of(with_value(document.data, ("metadata", "name"), name), document.source)
    return Hook(document, events, weight, deletes_last)


def always_recreated(document: Document) -> bool:
    """Either option alone is still an update."""
    return {"Force=true", "Replace=true"} <= set(_items(document, f"{_ARGO}/sync-options"))


def recreated_if_refused(document: Document) -> bool:
    metadata = document.obj.metadata
    forced = any(each.get(_FLUX_FORCE, "").lower() == "enabled" for each in (metadata.labels, metadata.annotations))
    return forced or always_recreated(document)


def _items(document: Document, annotation: str) -> list[str]:
    return document.obj.metadata.annotations.get(annotation, "").replace(",", " ").split()


def _number(document: Document, annotation: str) -> int:
    try:
        return int(document.obj.metadata.annotations.get(annotation, 0))
    except ValueError:
        return 0
