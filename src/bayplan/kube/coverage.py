"""How much of an object the simulation covers: for each field, what a change to it amounts to."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from bayplan.kube.meta import FieldPath


class Effect(NamedTuple):
    name: Literal["none", "simulated", "unknown"]
    reason: str = ""  # for an unknown one: what it may do, as in "its operator may change pods"
    help: str = ""


NONE, SIMULATED = Effect("none"), Effect("simulated")
ASK_SERVER = "On a live cluster, --ask-server shows what admission does to new pods once this is in place."

# By dotted path, without list indexes and with * for any text. A path covers all that is under it, the empty path
# covers the whole object, and the longest path that matches a field decides.
Coverage = Mapping[str, Effect]


def unknown(reason: str, help: str = "") -> Effect:
    return Effect("unknown", reason, help)


def fields(effect: Effect, paths: str, under: str = "") -> dict[str, Effect]:
    """One effect for several paths, which are separated by spaces."""
    return {f"{under}.{path}" if under else path: effect for path in paths.split()}


def effect_on(coverage: Coverage, field: FieldPath) -> Effect:
    dotted = ".".join(step for step in field if isinstance(step, str))
    matching = (path for path in coverage if fnmatchcase(f"{dotted}.", f"{path}.*"))
    return coverage[max(matching, key=len, default="")]
