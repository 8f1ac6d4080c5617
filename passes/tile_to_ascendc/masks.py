"""Comparisons, which write a mask of packed bits, and selections, which read one."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, BLOCK_BYTES, REPEAT_BYTES, align_up
from tilec.dialects import asc, tile
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.ir import Value
from tilec.ir.types import FloatType, ScalarType, bf16, f16, f32, i8, i16, i32, signless, ui8, ui16
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, is_buffer
from tilec.passes.tile_to_ascendc.elementwise import combine

#: For the types that a2a3 cannot compare, a float type that holds all their values.
_COMPARED_AS: dict[ScalarType, ScalarType] = {bf16: f32, i16: f32, i8: f16, ui8: f16}
#: The elements whose bits fill one block of a mask.
_MASK_BLOCK = 8 * BLOCK_BYTES


@LOWERINGS
def compare(op: tile.Compare, calls: Calls) -> None:
    element, predicate = signless(op.lhs.type.element), op.predicate
    calls.require([*asc.Compare.dtypes_on(calls.arch), *_COMPARED_AS, i32], element)
    lhs, rhs = op.ins
    with calls.result(clashes(op) or not geometry(op.dst).owns_padding) as mask:
        if element is i32:
            lhs, predicate = _difference(calls, lhs, rhs, predicate)
            rhs = calls.constant(0, f32)
        elif wide := _COMPARED_AS.get(element):
            lhs, rhs = (calls.converted(name, wide) for name in ("lhs", "rhs"))
        if predicate == "ne" and isinstance(element, FloatType) and calls.arch is A2A3:
            # The library's `ne` does not hold for NaN there.
            compare_into(calls, mask, lhs, rhs, "eq")
            calls.lanewise(asc.Not, mask, mask, viewed_as=ui16)
        else:
            compare_into(calls, mask, lhs, rhs, predicate)
        if lhs.type.cols % 8:
            _clear_spare_bits(calls, mask, lhs.type.cols)


def compare_into(calls: Calls, mask: Buffer, lhs: Buffer, rhs: Value[Any], predicate: str) -> None:
    """Compares a type that the library takes. The mask's spare bits and padding mean nothing."""
    rows, count = lhs.type.rows, lhs.type.cols
    is_dense = all(geometry(each).is_dense for each in (mask, lhs, rhs) if is_buffer(each))
    if is_dense and count % 8 == 0:
        rows, count = 1, rows * count
    count = align_up(count, REPEAT_BYTES // lhs.type.element.size)
    call = _emit(calls, mask, [lhs, rhs], predicate, count, rows)
    if call.overrun():
        stay_inside(call, calls)
        call.erase()


def _emit(
    calls: Calls, mask: Buffer, sources: list[Value[Any]], predicate: str, count: int, rows: int
) -> asc.Comparison:
    kind = asc.Compare if is_buffer(sources[1]) else asc.CompareScalar
    call = kind(mask, *sources, predicate=predicate, count=count, rows=rows if rows > 1 else None)
    calls.emit(call)
    return call


@LOWERINGS
def stay_inside(call: asc.Comparison, calls: Calls) -> None:
    """Does the work of a call whose last rows would be read past the end of a source.

    Of those rows, the columns that fill whole blocks of the mask are compared where they are. The
    others are first copied to a buffer with room for whole repeats.
    """
    mask, sources, nbytes = call.dst, [call.lhs, call.rhs], call.count * call.element.size
    if call.rows == 1:
        mask, *sources = (
            calls.flat(each) if is_buffer(each) and geometry(each).is_dense else each
            for each in (mask, *sources)
        )

    def rows_inside(source: Buffer) -> int:
        spare, step = align_up(geometry(source).reach) - nbytes, call.step_of(source)
        return 0 if spare < 0 else spare // step + 1 if step else call.rows

    def late(operand: Value[Any], start: int, width: int) -> Value[Any]:
        if not is_buffer(operand):
            return operand
        return calls.part(
            operand, (early, rows) if call.step_of(operand) else (0, 1), (start, width)
        )

    def with_room(name: str, source: Value[Any]) -> Value[Any]:
        if not is_buffer(source):
            return source
        tail = calls.piece(f"{name}_tail", call.element, source.type.rows, call.count - whole)
        calls.copy(calls.part(tail, cols=(0, source.type.cols)), source)
        return tail

    early = min(rows_inside(each) for each in sources if is_buffer(each))
    rows, (whole, rest) = call.rows - early, divmod(call.lanes, _MASK_BLOCK)
    whole *= _MASK_BLOCK
    if early:
        _emit(calls, mask, sources, call.predicate, call.count, early)
    if whole:
        heads = [late(each, 0, whole) for each in sources]
        _emit(calls, late(mask, 0, whole // 8), heads, call.predicate, whole, rows)
    if rest:
        names = "lhs", "rhs"
        tails = [
            with_room(n, late(each, whole, rest)) for n, each in zip(names, sources, strict=True)
        ]
        bits = late(mask, whole // 8, mask.type.cols - whole // 8)
        _emit(calls, bits, tails, call.predicate, call.count - whole, rows)


def _difference(calls: Calls, lhs: Buffer, rhs: Value[Any], predicate: str) -> tuple[Buffer, str]:
    """Turns a comparison of i32s into one of floats with zero. Gives the floats and the predicate.

    a <= b  <=>  max(a, b) - b == 0, which is so even if the subtraction overflows.
    """
    spare = calls.like("spare", lhs, i32)
    if predicate not in ("eq", "ne"):
        combine(calls, tile.Max if predicate in ("le", "gt") else tile.Min, spare, lhs, rhs)
        lhs = spare
    combine(calls, tile.Sub, spare, lhs, rhs)
    floats = calls.view(spare, f32, *spare.type.shape)
    calls.cast(floats, spare)
    return floats, "eq" if predicate in ("eq", "le", "ge") else "ne"


def _clear_spare_bits(calls: Calls, mask: Buffer, bits: int) -> None:
    whole, rest = divmod(bits, ui16.width)
    keep = calls.piece("keep", i16, whole + 1)
    calls.fill(keep, calls.constant((1 << rest) - 1, i16))
    if whole:
        calls.fill(calls.flat(keep, whole), calls.constant(-1, i16))
    calls.lanewise(asc.And, mask, mask, keep, viewed_as=ui16)


@LOWERINGS
def select(op: tile.Select, calls: Calls) -> None:
    calls.require(asc.Select.dtypes_on(calls.arch))
    with calls.result(clashes(op, Overlap.EXACT)) as dst:
        calls.lanewise(asc.Select, dst, *op.ins)
