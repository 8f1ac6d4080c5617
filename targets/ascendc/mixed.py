"""Prints kernels that have both library calls and vector scopes, each as in a kernel of its own."""

from __future__ import annotations

from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.ir import Module, Value
from tilec.targets import Options
from tilec.targets.ascendc import calls  # noqa: F401 - it registers emitters.
from tilec.targets.ascendc.frame import AscendEmitter
from tilec.targets.ascendc.registers import RegEmitter, print_registers
from tilec.targets.cpp.vector import joined

emits = joined(AscendEmitter.emitters, RegEmitter.emitters)


class TensorAndRegEmitter(RegEmitter, AscendEmitter):
    emitters = emits

    def definition(self, function: Func) -> None:
        if self._runs_in_scope(function):
            super().definition(function)
        else:
            self.in_scope, self.outputs = False, []
            AscendEmitter.function(self, function)


def print_mixed(module: Module, options: Options) -> str:
    return print_registers(module, options, TensorAndRegEmitter)


@emits
def buffer_address(op: vpto.TileBufAddr, out: TensorAndRegEmitter) -> str:
    buffer: Value[Any] = op.tile
    return f"({out.type_of(op.result)}){out[buffer]}.GetPhyAddr()"
