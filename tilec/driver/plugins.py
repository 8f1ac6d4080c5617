"""Loads a user's passes and dialects."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module

from tilec.ir import UNKNOWN, CompileError
from tilec.ir.diagnostics import blaming


def load_plugin(plugin: str | os.PathLike[str]) -> None:
    """Imports a Python file, or a module by name. Defining a pass or an op registers it."""
    name = os.fspath(plugin)
    with blaming(f"the plugin '{name}' failed to load"):
        if name.endswith(".py"):
            if not os.path.isfile(name):
                raise CompileError(UNKNOWN, f"the plugin '{name}' does not exist")
            _import_file(os.path.realpath(name))
        else:
            import_module(name)


@cache
def _import_file(path: str) -> None:
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location(f"tilec_plugin_{_import_file.cache_info().currsize}", path)
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
