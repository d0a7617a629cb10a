"""Logging what the readers' rules find."""

from collections.abc import Iterable

from bayplan.platforms.fields import Refusal, UnknownEffect
from bayplan.simulation.run import Run


def refuse(run: Run, refusals: Iterable[Refusal]) -> bool:
    found = dict.fromkeys(refusals)
    for field, reason in found:
        run.log.refuse(field.document, field.path, reason)
    return bool(found)


def doubt(run: Run, unknowns: Iterable[UnknownEffect]) -> None:
    run.log.records += dict.fromkeys(unknowns)
