"""The cures for the platforms' findings."""

from bayplan.cures.cure import Cure

CURES: tuple[Cure, ...] = ()
