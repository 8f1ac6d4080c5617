"""Prints planned `pto.t*` IR as `ptoas` reads it."""

from __future__ import annotations

from tilec.ir import Module, print_ir
from tilec.passes.legalize_pto import legalize_pto
from tilec.targets import Options


def print_with_placeholders(module: Module, options: Options) -> str:
    legalize_pto(module)
    return print_ir(module)
