"""The executor. It runs IR of every level, and imports no pass or analysis that it checks."""

from importlib import import_module
from pkgutil import iter_modules

from tilec.sim import semantics
from tilec.sim.launching import execute
from tilec.sim.machine import Trap

for _module in iter_modules(semantics.__path__):
    import_module(f"{semantics.__name__}.{_module.name}")

__all__ = ["Trap", "execute"]
