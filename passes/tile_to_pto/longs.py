"""Computes on 64-bit integers with the scalar unit, one element at a time.

On a5, only some releases of pto-isa have vector calls for them, and PTOAS has none. No narrower type
can stand in, so this slow way is the only one that every toolchain takes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tilec.arch import A5
from tilec.dialects import arith, tile
from tilec.ir import Op, Value
from tilec.ir.types import FloatType, IntegerType, i32, i64
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.tile_to_pto.emitter import Emitter, Source
from tilec.passes.tile_to_pto.patches import Patch

#: The scalar op for signed and for unsigned integers.
_ON_SCALARS: dict[type[Op], tuple[type[arith.IntBinary], type[arith.IntBinary]]] = {
    tile.Add: (arith.AddI, arith.AddI),
    tile.Sub: (arith.SubI, arith.SubI),
    tile.Mul: (arith.MulI, arith.MulI),
    tile.Max: (arith.MaxSI, arith.MaxUI),
    tile.Min: (arith.MinSI, arith.MinUI),
}


def is_long(emit: Emitter, patch: Patch) -> bool:
    return emit.arch is A5 and patch.element.size == 8 and not isinstance(patch.element, FloatType)


def combine(emit: Emitter, kind: type[tile.Binary], dst: Patch, lhs: Source, rhs: Source) -> None:
    scalar_op = _ON_SCALARS[kind][_is_unsigned(dst)]
    _for_each_element(emit, dst, lambda a, b: emit.builder.value(scalar_op(a, b)), lhs, rhs)


def flags(emit: Emitter, predicate: str, lhs: Patch, rhs: Source) -> Patch:
    """A piece of workspace that holds the i32 1 where the comparison holds, and 0 elsewhere."""
    if predicate not in ("eq", "ne"):
        predicate = "su"[_is_unsigned(lhs)] + predicate

    def flag(a: Value[Any], b: Value[Any]) -> Value[Any]:
        holds = emit.builder.value(arith.CmpI(a, b, predicate=predicate), "holds")
        return emit.builder.value(arith.ExtUI(holds, result=i32), "flag")

    result = emit.piece("flags", i32, lhs.rows, lhs.cols)
    _for_each_element(emit, result, flag, lhs, rhs)
    return result


def _is_unsigned(patch: Patch) -> bool:
    return isinstance(patch.element, IntegerType) and patch.element.is_unsigned


def _for_each_element(
    emit: Emitter, dst: Patch, function: Callable[..., Value[Any]], *sources: Source
) -> None:
    def read(source: Source, row: tile.Index, col: tile.Index) -> Value[Any]:
        if isinstance(source, Patch):
            return emit.get_element(source.bits().tile(), emit.element_at(source, row, col))
        return bits_of(source, emit) if isinstance(source, Value) else emit.scalar(source, i64)

    for row in emit.each(0, dst.rows, "row"):
        for col in emit.each(0, dst.cols, "col"):
            value = function(*(read(source, row, col) for source in sources))
            emit.set_element(dst.bits().tile(), emit.element_at(dst, row, col), value)
