"""The generated table of field types, parsed."""

import re
from functools import cache
from typing import NamedTuple

from bayplan.kube.validation.api_types import TYPES


class Field(NamedTuple):
    type: str
    required: bool


@cache
def fields_of(type_: str) -> dict[str, Field]:
    return parse_fields(TYPES.get(type_, ""))


def parse_fields(text: str) -> dict[str, Field]:
    return {name: Field(type_, sign == "!") for name, sign, type_ in re.findall(r"(\w+)([:!]?)(\S*)", text)}
