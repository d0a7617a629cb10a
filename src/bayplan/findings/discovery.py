"""A platform's findings are the modules of its folder, and need no list."""

from importlib import import_module
from pkgutil import iter_modules

from bayplan.findings.rule import Rule


def rules_in(package: str) -> tuple[Rule, ...]:
    """Of each of its modules that has one, in order of name."""
    modules = (import_module(f"{package}.{each.name}") for each in iter_modules(import_module(package).__path__))
    return tuple(module.RULE for module in modules if hasattr(module, "RULE"))
