"""One attribute, as Terraform, Pulumi and Kubernetes each spell it."""

import re

from bayplan.kube.meta import FieldPath

USERS_KEYS = ("labels", "tags", "tags_all", "annotations", "node_selector", "match_labels")  # maps, not blocks
_PLURAL_BLOCKS = {"matchExpressions", "matchFields", "imagePullSecrets", "hostAliases", "allowedTopologies"}


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])([A-Z])", r"_\1", name).lower()


def block_path(field: FieldPath) -> FieldPath:
    """An object's field, as the kubernetes provider's typed resources spell it."""
    path: list[str | int] = []
    for step, following in zip(field, (*field[1:], None), strict=False):
        if isinstance(step, int) or (path and path[-1] in (*USERS_KEYS, "requests", "limits")):
            path.append(step)
        elif isinstance(following, int) and step not in _PLURAL_BLOCKS:
            path.append(snake_case(step).removesuffix("s"))
        else:
            path.append(snake_case(step))
    return tuple(path)
