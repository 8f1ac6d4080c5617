"""Prints kernels that have both `pto.t*` ops and vector scopes.

The tile ops become pto-isa calls and the scopes CCE intrinsics, each as in a kernel of its own.
"""

from __future__ import annotations

from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.tiles import TileOp
from tilec.ir import Value
from tilec.targets.cpp.vector import joined
from tilec.targets.pto.emitter import TileEmitter
from tilec.targets.pto.registers import CceEmitter

emits = joined(TileEmitter.emitters, CceEmitter.emitters)


class TileAndCceEmitter(TileEmitter, CceEmitter):
    emitters = emits

    def call(self, op: TileOp | str, *arguments: Any, **options: Any) -> None:  # type: ignore[override]
        """Hands a call to the right printer: the tile one takes an op, and the register one a name."""
        if isinstance(op, str):
            CceEmitter.call(self, op, *arguments)
        else:
            TileEmitter.call(self, op, *arguments, **options)

    def type_of(self, value: Value[Any]) -> str:
        return self.stream_type(value) if value.type is vpto.align else super().type_of(value)

    def function(self, function: Func) -> None:
        if self._runs_in_scope(function):
            CceEmitter.function(self, function)
        else:
            self.in_scope, self.outputs = False, []
            TileEmitter.function(self, function)


@emits
def tile_address(op: vpto.TileBufAddr, out: TileAndCceEmitter) -> str:
    constant, terms = out.address_of(op.tile)
    return f"({out.type_of(op.result)})(uint64_t)({' + '.join([str(constant), *terms])})"
