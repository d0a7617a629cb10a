"""What particular vendors and add-ons do to placement. The core knows none of them."""

from bayplan.inputs import FileReader
from bayplan.platforms.pools import pool_of
from bayplan.simulation.hooks import Hooks, Platform

# Their hooks run in this order.
PLATFORMS: tuple[Platform, ...] = ()
READERS: tuple[FileReader, ...] = ()

HOOKS = Hooks(PLATFORMS, pool_of)
