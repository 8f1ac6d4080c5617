"""Finds ops, types and attributes by name, and imports a dialect when it is first named."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tilec.ir.diagnostics import blaming

if TYPE_CHECKING:
    from tilec.ir.core import Op
    from tilec.ir.fields import AttributeField
    from tilec.ir.types import Type

T = TypeVar("T")

_providers: list[tuple[str, str]] = []
_left_out: dict[str, str] = {}


def provide(prefix: str, *modules: str) -> None:
    """Says which modules to import, in order, in search of a name that starts with `prefix`."""
    _providers.extend((prefix, module) for module in modules)


def leave_out(pattern: str, what: str) -> None:
    """Says that the ops whose names match are missing on purpose. `what` is like "sorting is"."""
    _left_out[pattern] = what


def left_out_as(name: str) -> str | None:
    return next((what for names, what in _left_out.items() if re.fullmatch(names, name)), None)


def load_all() -> None:
    for _, module in _providers:
        import_module(module)
    load_plugins()


@cache
def load_plugins() -> None:
    """Imports the `tilec.plugins` entry points. Finding them is slow, so it waits for a name that
    tilec itself does not define."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="tilec.plugins"):
        with blaming(f"the plugin '{entry.name}' failed to load"):
            entry.load()


def _is_own(entry: object) -> bool:
    return entry.__module__.startswith("tilec.")


class Registry(Generic[T]):
    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._entries: dict[str, T] = {}
        self._missing: set[str] = set()

    def add(self, name: str, entry: T) -> None:
        """A plugin's class wins over tilec's own, so that an op that tilec gains breaks no plugin."""
        other = self._entries.setdefault(name, entry)
        if other is not entry and _is_own(other) == _is_own(entry):
            raise ValueError(f"the {self._noun} '{name}' is defined twice")
        if _is_own(other):
            self._entries[name] = entry

    def find(self, name: str) -> T | None:
        if name not in self._entries and name not in self._missing:
            for prefix, module in _providers:
                if name.lstrip("!").startswith(prefix):
                    import_module(module)
                    if name in self._entries:
                        break
            else:
                self._missing.add(name)
                if not is_known_dialect(name) or self is OPS:
                    load_plugins()
        return self._entries.get(name)

    def loaded(self) -> dict[str, T]:
        """The entries of the dialects that have been imported so far."""
        return self._entries

    def all(self) -> dict[str, T]:
        load_all()
        return self._entries


OPS: Registry[type[Op]] = Registry("op")
TYPES: Registry[type[Type]] = Registry("type")
#: Attributes with a dialect prefix, such as `tile.blocks`, which may stand on any op or argument.
ATTRIBUTES: Registry[AttributeField[Any]] = Registry("attribute")
#: The prefixes under which an attribute that `ATTRIBUTES` lacks is a mistake.
OWN_PREFIXES: set[str] = set()


def is_known_dialect(name: str) -> bool:
    """Whether the op or type `name` belongs to a dialect that tilec defines."""
    prefix = name.lstrip("!").partition(".")[0] + "."
    return any(provided.startswith(prefix) for provided, _ in _providers)
