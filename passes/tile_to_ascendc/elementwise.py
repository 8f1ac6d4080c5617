"""The ops whose result at each position follows from their sources at that position."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from tilec.arch import REPEAT_BYTES, align_up
from tilec.dialects import asc, tile
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.ascendc import CHUNKED
from tilec.ir import Value
from tilec.ir.types import IntegerType, ScalarType, bf16, f32, i16, i32, signless, ui16
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, is_buffer

_UNARY: dict[type[tile.Compute], type[asc.Unary]] = {
    tile.Exp: asc.Exp,
    tile.Log: asc.Ln,
    tile.Sqrt: asc.Sqrt,
}
BINARY: dict[type[tile.Compute], type[asc.Binary]] = {
    tile.Add: asc.Add,
    tile.Sub: asc.Sub,
    tile.Mul: asc.Mul,
    tile.Div: asc.Div,
    tile.Max: asc.Max,
    tile.Min: asc.Min,
    tile.BitwiseAnd: asc.And,
    tile.BitwiseOr: asc.Or,
}
_WITH_SCALAR: dict[type[tile.Compute], type[asc.WithScalar]] = {
    tile.Add: asc.Adds,
    tile.Mul: asc.Muls,
    tile.Max: asc.Maxs,
    tile.Min: asc.Mins,
    tile.ClampMax: asc.Mins,
    tile.ClampMin: asc.Maxs,
}


def as_signed(element: ScalarType) -> ScalarType | None:
    """The library lacks unsigned arithmetic, but where that wraps it has the same bits."""
    is_unsigned = isinstance(element, IntegerType) and element.is_unsigned
    return IntegerType(element.width) if is_unsigned else None


def _inputs(op: tile.Compute, calls: Calls) -> list[Value[Any]]:
    """The `ins`, with a scalar widened as the first of them is."""
    first, *others = (calls.source(field.name) for field in op.operand_fields[:-2])
    if first.type.element is op.ins[0].type.element:
        return [first, *others]
    element = first.type.element
    return [first, *(each if is_buffer(each) else calls.widened(each, element) for each in others)]


@contextmanager
def arithmetic(op: tile.Compute, calls: Calls) -> Iterator[list[Value[Any]]]:
    """The result and then the `ins`, in a type that the library computes in."""
    inputs = _inputs(op, calls)
    with calls.result(inputs[0] if op.element is bf16 else None) as dst:
        yield [dst, *inputs]


@LOWERINGS
def fill(op: tile.Fill, calls: Calls) -> None:
    with calls.result() as dst:
        calls.fill(dst, op.value)


@LOWERINGS
def iota(op: tile.Iota, calls: Calls) -> None:
    with calls.result() as dst:
        step, signed = calls.constant(1, op.element), as_signed(op.element)
        calls.emit(asc.ArithProgression(dst, op.start, step, count=op.written, viewed_as=signed))


@LOWERINGS
def copy(op: tile.Copy, calls: Calls) -> None:
    with calls.result() as dst:
        calls.copy(dst, op.src)


@LOWERINGS
def cast(op: tile.Cast, calls: Calls) -> None:
    steps = [piece for name, piece in calls.pieces.items() if name.startswith("via")]
    with calls.result() as dst:
        if signless(op.src.type.element) is signless(op.element):
            calls.copy(dst, op.src)
        else:
            for before, after in pairwise([op.src, *steps, dst]):
                calls.cast(after, before, op.rounding)


@LOWERINGS
def unary(op: tile.Exp | tile.Log | tile.Sqrt, calls: Calls) -> None:
    with arithmetic(op, calls) as (dst, src):
        calls.lanewise(_UNARY[type(op)], dst, src)


def _negate(calls: Calls, dst: Buffer, src: Buffer) -> None:
    calls.lanewise(asc.Muls, dst, src, calls.constant(-1, dst.type.element))


@LOWERINGS
def negate(op: tile.Neg, calls: Calls) -> None:
    with arithmetic(op, calls) as (dst, src):
        _negate(calls, dst, src)


@LOWERINGS
def magnitude(op: tile.Abs, calls: Calls) -> None:
    with arithmetic(op, calls) as (dst, src):
        if isinstance(op.element, IntegerType):
            _negate(calls, dst, src)
            calls.lanewise(asc.Max, dst, dst, src)
        else:
            calls.lanewise(asc.Abs, dst, src)


@LOWERINGS
def relu(op: tile.Relu, calls: Calls) -> None:
    with arithmetic(op, calls) as (dst, src):
        if signless(op.element) is i16:
            calls.lanewise(asc.Maxs, dst, src, calls.constant(0, op.element))
        else:
            calls.lanewise(asc.Relu, dst, src)


@LOWERINGS
def rsqrt(op: tile.Rsqrt, calls: Calls) -> None:
    with arithmetic(op, calls) as (dst, src):
        ones = calls.pieces["spare"]
        calls.fill(ones, calls.constant(1, ones.type.element))
        calls.lanewise(asc.Sqrt, dst, src)
        calls.lanewise(asc.Div, dst, ones, dst)


@LOWERINGS
def binary(op: tile.Binary, calls: Calls) -> None:
    kind, signed = type(op), as_signed(op.element)
    with arithmetic(op, calls) as (dst, lhs, rhs):
        if is_buffer(rhs):
            calls.lanewise(BINARY[kind], dst, lhs, rhs, viewed_as=signed)
        elif kind is tile.Div:
            # To multiply by the reciprocal would round twice.
            divisor = calls.pieces.get("spare", dst)
            calls.fill(divisor, rhs)
            calls.lanewise(asc.Div, dst, lhs, divisor)
        elif kind is tile.Sub:
            calls.lanewise(asc.Adds, dst, lhs, calls.negated(rhs), viewed_as=signed)
        else:
            calls.lanewise(_WITH_SCALAR[kind], dst, lhs, rhs, viewed_as=signed)


@LOWERINGS
def bitwise(op: tile.BitwiseAnd | tile.BitwiseOr, calls: Calls) -> None:
    with calls.result() as dst:
        calls.lanewise(BINARY[type(op)], dst, op.lhs, op.rhs, viewed_as=ui16)


@LOWERINGS
def counted(op: tile.Counted, calls: Calls) -> None:
    with calls.result() as result:
        for dst, src in calls.prefix(op.written, result, op.src):
            if isinstance(op, tile.Clamp):
                calls.lanewise(asc.Maxs, dst, src, op.low)
                calls.lanewise(asc.Mins, dst, dst, op.high)
            elif isinstance(op, tile.ClampMax | tile.ClampMin):
                calls.lanewise(_WITH_SCALAR[type(op)], dst, src, op.bound)
            elif op.element is f32:
                calls.cast(dst, src, "rint")
            else:
                calls.lanewise(asc.Round, dst, src, tmp=calls.pieces.get("tmp"))


@LOWERINGS
def chunked(
    op: tile.Sigmoid | tile.Sin | tile.Cos | tile.Pow | tile.BitwiseXor, calls: Calls
) -> None:
    # An integer power loops until every exponent is used up, so it must not see stray ones.
    is_safe = not (isinstance(op, tile.Pow) and isinstance(op.element, IntegerType))
    with calls.result() as dst:
        tmp = calls.pieces.get("tmp")
        calls.lanewise(CHUNKED[type(op)], dst, *op.ins, tmp=tmp, reads_padding=is_safe)


@LOWERINGS
def select(op: tile.Select, calls: Calls) -> None:
    with calls.result() as dst:
        calls.lanewise(asc.Select, dst, *op.ins)


@LOWERINGS
def compare(op: tile.Compare, calls: Calls) -> None:
    (lhs, rhs), predicate = _inputs(op, calls), op.predicate
    if signless(lhs.type.element) is i32:
        lhs, predicate = _difference(calls, lhs, rhs, predicate)
        rhs = calls.constant(0, f32)
    rows, count = lhs.type.rows, lhs.type.cols
    with calls.result() as mask:
        is_dense = all(geometry(each).is_dense for each in (mask, lhs, rhs) if is_buffer(each))
        if is_dense and count % 8 == 0:
            rows, count = 1, rows * count
        call = asc.Compare if is_buffer(rhs) else asc.CompareScalar
        count = align_up(count, REPEAT_BYTES // lhs.type.element.size)
        calls.emit(
            call(mask, lhs, rhs, predicate=predicate, count=count, rows=rows if rows > 1 else None)
        )
        if (keep := calls.pieces.get("keep")) is not None:
            _clear_spare_bits(calls, mask, keep, lhs.type.cols)


def _difference(calls: Calls, lhs: Buffer, rhs: Value[Any], predicate: str) -> tuple[Buffer, str]:
    """Floats that are zero, or that are not, exactly where a relation between i32s holds.

    a <= b  <=>  max(a, b) - b == 0, which is so even if the subtraction overflows.
    """
    spare = calls.pieces["spare"]
    if predicate not in ("eq", "ne"):
        extreme = tile.Max if predicate in ("le", "gt") else tile.Min
        calls.lanewise((BINARY if is_buffer(rhs) else _WITH_SCALAR)[extreme], spare, lhs, rhs)
        lhs = spare
    if is_buffer(rhs):
        calls.lanewise(asc.Sub, spare, lhs, rhs)
    else:
        calls.lanewise(asc.Adds, spare, lhs, calls.negated(rhs))
    floats = calls.view(spare, f32, *spare.type.shape)
    calls.cast(floats, spare)
    return floats, "eq" if predicate in ("eq", "le", "ge") else "ne"


def _clear_spare_bits(calls: Calls, mask: Buffer, keep: Buffer, bits: int) -> None:
    whole, rest = divmod(bits, ui16.width)
    calls.fill(keep, calls.constant((1 << rest) - 1, ui16))
    if whole:
        calls.fill(calls.flat(keep, whole), calls.constant(0xFFFF, ui16))
    calls.lanewise(asc.And, mask, mask, keep, viewed_as=ui16)
