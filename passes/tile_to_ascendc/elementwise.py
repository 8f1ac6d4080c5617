"""The ops whose result at each position follows from their sources at that position."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from tilec.arch import REPEAT_BYTES
from tilec.dialects import asc, tile
from tilec.dialects.asc import needs
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.overlap import Overlap, clashes, may_overlap
from tilec.ir import Value
from tilec.ir.types import IntegerType, ScalarType, bf16, f16, f32, i16, i32, signless, ui16, ui32
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, is_buffer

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
}
_CHUNKED: dict[type[tile.Compute], type[asc.Chunked]] = {
    tile.Sigmoid: asc.Sigmoid,
    tile.Sin: asc.Sin,
    tile.Cos: asc.Cos,
    tile.Pow: asc.Power,
}
#: The ops that wrap, and so give the same bits whether their integers are signed or not.
_WRAPPING = (tile.Add, tile.Sub, tile.Mul)


def as_signed(element: ScalarType) -> ScalarType | None:
    """The signed twin of an unsigned type."""
    is_unsigned = isinstance(element, IntegerType) and element.is_unsigned
    return IntegerType(element.width) if is_unsigned else None


def dtypes_of(kind: type[tile.Compute], calls: Calls) -> list[ScalarType]:
    """The element types that `combine` takes for one kind of binary op."""
    native = BINARY[kind].dtypes_on(calls.arch)
    integers = [each for each in native if isinstance(each, IntegerType) and kind in _WRAPPING]
    return [*native, *(IntegerType(each.width, "u") for each in integers)]


def view_for(kind: type[tile.Compute], element: ScalarType) -> ScalarType | None:
    """The type as which the call for a binary op takes its data, if that is not `element`."""
    return as_signed(element) if kind in _WRAPPING else None


def combine(
    calls: Calls, kind: type[tile.Compute], dst: Buffer, lhs: Buffer, rhs: Value[Any]
) -> None:
    """dst = lhs `kind` rhs, where rhs is a buffer or a scalar."""
    viewed_as = view_for(kind, dst.type.element)
    if is_buffer(rhs):
        calls.lanewise(BINARY[kind], dst, lhs, rhs, viewed_as=viewed_as)
    elif kind is tile.Sub:
        calls.lanewise(asc.Adds, dst, lhs, calls.negated(rhs), viewed_as=viewed_as)
    else:
        calls.lanewise(_WITH_SCALAR[kind], dst, lhs, rhs, viewed_as=viewed_as)


@contextmanager
def arithmetic(
    op: tile.Compute,
    calls: Calls,
    allowed: Collection[ScalarType],
    tolerated: Overlap = Overlap.EXACT,
) -> Iterator[list[Value[Any]]]:
    """Gives the buffers for an arithmetic op to compute with: its result, and then its `ins`.

    bf16 operands are converted to f32 first. The result is then computed in the first one's piece
    of workspace, and rounded afterwards.
    """
    calls.require([*allowed, bf16])
    if op.element is bf16:
        inputs = [calls.converted(field.name, f32) for field in op.operand_fields[:-2]]
        yield [inputs[0], *inputs]
        calls.deliver(inputs[0])
        return
    with calls.result(clashes(op, tolerated)) as dst:
        yield [dst, *op.ins]


def _spread(op: tile.Compute, calls: Calls, scalar: Value[Any]) -> Buffer:
    """A buffer filled with a scalar, for a call that takes only buffers.

    One row of it serves all the rows of the result, unless the rows are short.
    """
    type = op.dst.type
    shape = type.shape if type.row_bytes < REPEAT_BYTES else (type.cols,)
    spare = calls.piece("spare", scalar.type, *shape)
    calls.fill(spare, scalar)
    return spare


def _splits_a_word(op: tile.Compute) -> bool:
    """Whether a call on 16-bit words would write a byte past a row of `dst`, into a neighbour."""
    return op.dst.type.row_bytes % 2 == 1 and not geometry(op.dst).owns_padding


@LOWERINGS
def fill(op: tile.Fill, calls: Calls) -> None:
    with calls.result(_splits_a_word(op)) as dst:
        calls.fill(dst, op.value)


@LOWERINGS
def iota(op: tile.Iota, calls: Calls) -> None:
    native = asc.ArithProgression.dtypes_on(calls.arch)
    widths = [each.width for each in native if isinstance(each, IntegerType)]
    calls.require([IntegerType(width, sign) for sign in ("", "u") for width in widths])
    with calls.result(not geometry(op.dst).owns_padding) as dst:
        step, signed = calls.constant(1, op.element), as_signed(op.element)
        calls.emit(asc.ArithProgression(dst, op.start, step, count=op.written, viewed_as=signed))


@LOWERINGS
def copy(op: tile.Copy, calls: Calls) -> None:
    pass_through(op, calls)


def pass_through(op: tile.Unary | tile.Broadcast, calls: Calls) -> None:
    """Lowers an op whose result has the bits of its source."""
    with calls.result(clashes(op, Overlap.EXACT)) as dst:
        calls.wide_for(dst)
        calls.copy(dst, op.src)


@LOWERINGS
def unary(op: tile.Exp | tile.Log | tile.Sqrt, calls: Calls) -> None:
    with arithmetic(op, calls, asc.FLOATS) as (dst, src):
        calls.lanewise(_UNARY[type(op)], dst, src)


def _negate(calls: Calls, dst: Buffer, src: Buffer) -> None:
    element = dst.type.element
    combine(calls, tile.Mul, dst, src, calls.constant(-1, as_signed(element) or element))


@LOWERINGS
def negate(op: tile.Neg, calls: Calls) -> None:
    with arithmetic(op, calls, dtypes_of(tile.Mul, calls)) as (dst, src):
        _negate(calls, dst, src)


@LOWERINGS
def magnitude(op: tile.Abs, calls: Calls) -> None:
    """Lowers `abs`. For integers it is max(x, -x), which wraps for the lowest, as the tile op does."""
    is_integer = isinstance(op.element, IntegerType)
    allowed = [each for each in asc.Muls.dtypes_on(calls.arch) if not as_signed(each)]
    with arithmetic(op, calls, allowed, Overlap.NONE if is_integer else Overlap.EXACT) as (
        dst,
        src,
    ):
        if is_integer:
            _negate(calls, dst, src)
            calls.lanewise(asc.Max, dst, dst, src)
        else:
            calls.lanewise(asc.Abs, dst, src)


@LOWERINGS
def relu(op: tile.Relu, calls: Calls) -> None:
    with arithmetic(op, calls, asc.Maxs.dtypes_on(calls.arch)) as (dst, src):
        if signless(dst.type.element) in asc.Relu.dtypes:
            calls.lanewise(asc.Relu, dst, src)
        else:
            calls.lanewise(asc.Maxs, dst, src, calls.constant(0, op.element))


@LOWERINGS
def rsqrt(op: tile.Rsqrt, calls: Calls) -> None:
    """Computes 1 / sqrt(x) in two calls, since the library's `Rsqrt` is good to only three digits."""
    with arithmetic(op, calls, asc.FLOATS) as (dst, src):
        ones = _spread(op, calls, calls.constant(1, dst.type.element))
        calls.lanewise(asc.Sqrt, dst, src)
        calls.lanewise(asc.Div, dst, ones, dst)


def _takes_scalar(kind: type[tile.Compute], element: ScalarType, calls: Calls) -> bool:
    """Whether `combine` takes a scalar second operand for this op.

    Division does not: it would have to multiply by the reciprocal, which rounds twice.
    """
    if kind in _WRAPPING:
        return True
    return kind is not tile.Div and signless(element) in asc.Maxs.dtypes_on(calls.arch)


@LOWERINGS
def binary(
    op: tile.Add | tile.Sub | tile.Mul | tile.Div | tile.Max | tile.Min, calls: Calls
) -> None:
    """Lowers a binary op, whose second operand may be a scalar.

    If the call takes no scalar, that is first spread over the result's buffer, or over workspace if
    `lhs` lies in that buffer.
    """
    kind = type(op)
    with arithmetic(op, calls, dtypes_of(kind, calls)) as (dst, lhs, rhs):
        if not (is_buffer(rhs) or _takes_scalar(kind, dst.type.element, calls)):
            if may_overlap(dst, lhs):
                rhs = _spread(op, calls, rhs)
            else:
                calls.fill(dst, rhs)
                rhs = dst
        combine(calls, kind, dst, lhs, rhs)


@LOWERINGS
def shift(op: tile.Shift, calls: Calls) -> None:
    """Lowers a shift. A left one is unsigned, since `ShiftLeft` keeps a signed type's sign bit."""
    calls.require(asc.ShiftRight.dtypes)
    is_left = isinstance(op, tile.ShiftLeft)
    call, viewed_as = (
        (asc.ShiftLeft, IntegerType(op.element.width, "u")) if is_left else (asc.ShiftRight, None)
    )
    with calls.result(clashes(op, Overlap.EXACT)) as dst:
        calls.lanewise(call, dst, op.lhs, op.rhs, viewed_as=viewed_as)


@LOWERINGS
def bitwise(op: tile.BitwiseAnd | tile.BitwiseOr, calls: Calls) -> None:
    with calls.result(_splits_a_word(op) or clashes(op, Overlap.EXACT)) as dst:
        calls.lanewise(BINARY[type(op)], dst, op.lhs, op.rhs, viewed_as=ui16)


@LOWERINGS
def clamp(op: tile.Clamp | tile.ClampMax | tile.ClampMin, calls: Calls) -> None:
    kinds: list[type[tile.Compute]] = [tile.Max] * (not isinstance(op, tile.ClampMax))
    kinds += [tile.Min] * (not isinstance(op, tile.ClampMin))
    with arithmetic(op, calls, asc.Maxs.dtypes_on(calls.arch)) as (result, source, *bounds):
        for dst, src in calls.prefix(op.written, result, source):
            for kind, bound in zip(kinds, bounds, strict=True):
                combine(calls, kind, dst, src, bound)
                src = dst


def _tmp(
    op: tile.Compute, calls: Calls, call: type[asc.Chunked], as_type: ScalarType
) -> Buffer | None:
    """The workspace of a chunked call, for the most elements that it may take at once."""
    type = op.dst.type
    nbytes = op.written * op.element.size if type.rows == 1 else type.nbytes
    count = -(-nbytes // as_type.size)
    return calls.tmp(needs.elementwise(call.__name__, count, signless(as_type), calls.arch))


@LOWERINGS
def round_(op: tile.Round, calls: Calls) -> None:
    tmp = _tmp(op, calls, asc.Round, f16) if op.element is f16 else None
    with arithmetic(op, calls, asc.FLOATS) as buffers:
        for dst, src in calls.prefix(op.written, *buffers):
            if op.element is f16:
                calls.lanewise(asc.Round, dst, src, tmp=tmp)
            else:
                calls.cast(dst, src, "rint")


@LOWERINGS
def function(op: tile.Sigmoid | tile.Sin | tile.Cos, calls: Calls) -> None:
    chunked(op, calls)


def chunked(op: tile.Compute, calls: Calls) -> None:
    call = _CHUNKED[type(op)]
    calls.require(call.dtypes_on(calls.arch))
    # An integer power loops until every exponent is used up, so it must not read the padding, which
    # could hold huge ones.
    reads_padding = not isinstance(op.element, IntegerType)
    tmp = _tmp(op, calls, call, op.element)
    with calls.result(clashes(op)) as dst:
        calls.lanewise(call, dst, *op.ins, tmp=tmp, reads_padding=reads_padding)


@LOWERINGS
def power(op: tile.Pow, calls: Calls) -> None:
    """a2a3 has the call for i32 and not for ui32, so the exponents must come below 2**31.

    Taking 2**30 from one that large changes no result: the powers of an odd base repeat with that
    period, and those of an even base have long been 0.
    """
    if op.element is not ui32 or ui32 in asc.Power.dtypes_on(calls.arch):
        chunked(op, calls)
        return
    tmp = _tmp(op, calls, asc.Power, i32)
    exponent, offset = (calls.like(name, op.dst) for name in ("rhs", "spare"))
    for given in op.rhs, exponent:
        steps = (asc.Mins, given, 0), (asc.Maxs, offset, -1), (asc.Muls, offset, 1 << 30)
        for call, source, number in steps:
            calls.lanewise(call, offset, source, calls.constant(number, i32), viewed_as=i32)
        calls.lanewise(asc.Add, exponent, given, offset, viewed_as=i32)
    with calls.result(may_overlap(op.dst, op.lhs)) as dst:
        fields: Fields = dict(viewed_as=i32, tmp=tmp, reads_padding=False)
        calls.lanewise(asc.Power, dst, op.lhs, exponent, **fields)


@LOWERINGS
def xor(op: tile.BitwiseXor, calls: Calls) -> None:
    word = op.element if op.element.size == 2 else i16
    tmp = _tmp(op, calls, asc.Xor, word)
    with calls.result(_splits_a_word(op) or clashes(op)) as dst:
        calls.lanewise(asc.Xor, dst, op.lhs, op.rhs, tmp=tmp, viewed_as=word)
