"""Any result as JSON."""

import msgspec

from bayplan.results.base import Record


def render(result: Record) -> str:
    return msgspec.json.format(msgspec.json.encode(result), indent=2).decode() + "\n"
