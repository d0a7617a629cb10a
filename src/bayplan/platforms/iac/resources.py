"""A resource, whichever tool manages it. Types and attributes have Terraform's names; a lone block is an object."""

import builtins
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import msgspec

from bayplan.kube.document import Document, InputError, Source, format_path, located
from bayplan.kube.meta import FieldPath, Json, Object, ObjectMeta
from bayplan.platforms.iac.spelling import USERS_KEYS, block_path, camel_case
from bayplan.platforms.iac.values import UNKNOWN, changed, opaque_at, readable

T = TypeVar("T")
Tool = Literal["terraform", "pulumi", "aws"]
Action = Literal["no-op", "create", "update", "replace", "delete"]

_NO_DEFAULT = ("labels", "taint", "scaling_config", "min_size", "max_size", "subnet_ids", "instance_type", "user_data")
_NO_RESOURCE = re.compile(r"(^|\.)(each|count|local|path)\.")


@dataclass(frozen=True)
class ResourceSource:
    """Where a tool's output has a resource. That file is not the user's to edit, so `fix` names the attribute."""

    tool: Tool
    address: str
    output: Source
    at: FieldPath
    object_at: FieldPath | None = ()  # the attribute that holds a Kubernetes object; None if a chart renders it
    blocks: bool = False  # that object's fields are written as blocks, in snake case

    @property
    def path(self) -> str:
        return self.output.path

    @property
    def name(self) -> str:
        return self.output.name

    def line(self, field: FieldPath = ()) -> int | None:
        return self.output.line(self.at + field)

    def spelt(self, attribute: FieldPath) -> FieldPath:
        """As the user writes it."""
        if self.tool == "terraform" or not attribute:
            return attribute
        if attribute[0] in USERS_KEYS:
            return (camel_case(str(attribute[0])), *attribute[1:])
        steps = ({"taint": "taints", "tag": "tags"}.get(str(attribute[0]), attribute[0]), *attribute[1:])
        return tuple(camel_case(step) if isinstance(step, str) else step for step in steps)

    def attribute_for(self, field: FieldPath) -> str:
        """What sets this field of the resource's Kubernetes object."""
        if self.object_at is None:
            return f"the value behind {format_path(field)}"
        return format_path(self.object_at + (block_path(field) if self.blocks else field))


@dataclass(frozen=True, eq=False)
class Resource:
    source: ResourceSource
    type: str
    action: Action
    before: Json  # empty if it is created
    after: Json  # empty if it is deleted
    creates_first: bool = False  # when it is replaced
    forcing: tuple[str, ...] = ()  # the attributes that make it be replaced
    leftover: bool = False  # of an earlier replacement, so it may be gone already
    module: str = ""
    # The addresses that an attribute is worked out from. None if the input does not say.
    references: Callable[[FieldPath], Collection[str] | None] = field(default=lambda attribute: None)

    @property
    def address(self) -> str:
        return self.source.address

    @cached_property
    def changes(self) -> list[FieldPath]:
        return changed(self.before, self.after)

    def settled(self) -> "Resource":
        """As it is once it has been applied."""
        return replace(self, action="no-op", before=self.after)

    def attribute(self, *path: str | int) -> str:
        return format_path(self.source.spelt(path))

    def is_computed(self, path: FieldPath) -> bool:
        """Whether a new resource's attribute is unknown only because the provider will fill in its default."""
        if self.source.tool != "terraform" or self.action == "update" or path[0] in (*self.forcing, *_NO_DEFAULT):
            return False
        return opaque_at(self.after, path) is UNKNOWN and not self.waits_for_others(path)

    def waits_for_others(self, path: FieldPath) -> bool:
        """Whether an attribute refers to another resource. Modules pass nulls on through `each` and locals."""
        return any(not _NO_RESOURCE.search(reference) for reference in self.references(path) or ())

    def decode(self, type_: builtins.type[T], *, before: bool = False) -> T:
        values = readable(self.before) if before else readable(self.after, self.before)
        try:
            return msgspec.convert(values, type_, strict=False)
        except msgspec.ValidationError as error:  # its text may quote a value
            where = re.search(r"at `\$\.(.*)`$", str(error))
            raise self.error(f"{where[1] if where else 'an attribute'} is missing or has the wrong type") from None

    def error(self, cause: str) -> InputError:
        return located(self.source, f"{self.address}: {cause}")


class Gap(NamedTuple):
    """Something about a resource that may bear on placement, and is not simulated."""

    resource: Resource
    attribute: FieldPath
    reason: str
    help: str = "Check what it does some other way, and accept it with a Waiver."


def unreadable(resource: Resource, path: FieldPath, value: object = None) -> Gap:
    """For an unknown or sensitive value, which is the one at that path unless it is given."""
    name = resource.attribute(*path)
    if (value or opaque_at(resource.after, path)) is UNKNOWN:
        advice = "Write the value out, or first apply what it depends on with --target, and plan again."
        return Gap(resource, path, f"{name} is not known until apply", advice)
    function = "nonsensitive" if resource.source.tool == "terraform" else "pulumi.unsecret"
    return Gap(resource, path, f"{name} is sensitive", f"If it is no secret, pass it through {function}().")


@dataclass(frozen=True, eq=False)
class Stack:
    """The resources of one plan, preview or state."""

    resources: Sequence[Resource]

    def of(self, *types: str) -> list[Resource]:
        return [resource for resource in self.resources if resource.type in types]

    def overlaid(self, later: Iterable[Resource]) -> "Stack":
        return Stack(list({each.address: each for each in (*self.resources, *later)}.values()))

    def yet_to_be_made(self, type_: str, user: Resource, attribute: FieldPath) -> list[Resource]:
        """Those that an unknown id may be of. Each hint narrows the choice, unless it would leave nothing."""
        found = [each for each in self.of(type_) if each.action in ("create", "replace")]
        references = user.references(attribute) or ()
        prefixes = tuple(reference + sign for reference in references for sign in ".[")
        found = [each for each in found if each.address in references] or found
        found = [each for each in found if each.address.startswith(prefixes)] or found
        return [each for each in found if each.module == user.module] or found


class Declared(Object, frozen=True, kw_only=True):
    """The typed view of a resource's Document. Its attributes stay out of the Document's data, which gets printed."""

    resource: Resource
    stack: Stack


def as_document(resource: Resource, stack: Stack, *, simulated: bool = False) -> Document:
    metadata = ObjectMeta(name=resource.address, namespace=resource.source.tool)
    data = {"apiVersion": "iac.bayplan/v1", "kind": "Resource", "metadata": msgspec.to_builtins(metadata)}
    declared = Declared(metadata=metadata, resource=resource, stack=stack)
    return Document("iac.bayplan/v1", "Resource", declared, data | {"simulated": simulated}, resource.source)
