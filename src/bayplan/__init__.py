"""Predict where Kubernetes will place pods, before a change is applied.

The names in `__all__` are the public API. Everything in the subpackages may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayplan.kube.document import InputError as InputError
    from bayplan.planning.capacity import capacity as capacity
    from bayplan.planning.fix import fix as fix
    from bayplan.planning.inputs import Inputs as Inputs
    from bayplan.planning.inputs import Listener as Listener
    from bayplan.planning.plan import plan as plan
    from bayplan.planning.savings import savings as savings
    from bayplan.planning.snapshot import snapshot as snapshot
    from bayplan.planning.survive import survive as survive
    from bayplan.planning.testing import test as test
    from bayplan.planning.why import why as why
    from bayplan.results.capacity import Capacity as Capacity
    from bayplan.results.fix import Fixes as Fixes
    from bayplan.results.plan import Plan as Plan
    from bayplan.results.savings import Savings as Savings
    from bayplan.results.snapshot import Snapshot as Snapshot
    from bayplan.results.survive import Survival as Survival
    from bayplan.results.tests import TestReport as TestReport
    from bayplan.results.why import Why as Why

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "Capacity": "results.capacity",
    "Fixes": "results.fix",
    "InputError": "kube.document",
    "Inputs": "planning.inputs",
    "Listener": "planning.inputs",
    "Plan": "results.plan",
    "Savings": "results.savings",
    "Snapshot": "results.snapshot",
    "Survival": "results.survive",
    "TestReport": "results.tests",
    "Why": "results.why",
    "capacity": "planning.capacity",
    "fix": "planning.fix",
    "plan": "planning.plan",
    "savings": "planning.savings",
    "snapshot": "planning.snapshot",
    "survive": "planning.survive",
    "test": "planning.testing",
    "why": "planning.why",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'bayplan' has no attribute {name!r}")
        return getattr(import_module(f"bayplan.{_HOMES[name]}"), name)
