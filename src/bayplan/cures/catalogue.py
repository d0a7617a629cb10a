"""Every cure."""

from bayplan.cures import platforms
from bayplan.cures.cure import Cure

CURES: tuple[Cure, ...] = (*platforms.CURES,)
