"""What `bayplan snapshot` saved."""

from typing import Literal

from bayplan.results.base import FORMAT_VERSION, Gap, Record


class Snapshot(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    objects: dict[str, int]  # by kind
    not_modelled: list[Gap]  # what could not be read; plans against the snapshot repeat these
    digests: Literal["salted", "keyed"] = "salted"  # keyed ones cannot be guessed from the file alone
