"""What the result types share."""

import msgspec

FORMAT_VERSION = 1


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class Gap(Record, frozen=True, kw_only=True):
    """Something that bears on placement and is not modelled, or is only estimated."""

    object: str
    reason: str
