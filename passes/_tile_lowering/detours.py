"""Computes a tile op through other element types, where a target lacks it for its own.

A detour is a function that builds the op from other tile ops, with the same result. It knows nothing
of targets: `Lowering` tries those that `ways_for` lists, and takes the first that the target has.

                                          tile.cast %a, %b -> %lhs, %rhs : f32
    tile.mul ins(%a, %b) : bf16    ->     tile.mul ins(%lhs, %rhs) outs(%wide)
                                          tile.cast ins(%wide) outs(%dst)
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from tilec.dialects import arith, tile
from tilec.ir import Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import (
    FloatType,
    IntegerType,
    ScalarType,
    bf16,
    f16,
    f32,
    i16,
    i32,
    i64,
    ui8,
    ui32,
)
from tilec.passes._tile_lowering import composed
from tilec.passes._tile_lowering.by_element import by_element, has_scalar_form
from tilec.passes._tile_lowering.regions import Buffer
from tilec.passes._tile_lowering.scalars import bits_of, widened

if TYPE_CHECKING:
    from tilec.passes._tile_lowering.lowering import Lowering

Detour = Callable[[Any, "Lowering"], None]

#: The ops that move elements without looking at their values.
_MOVING = (
    tile.Copy | tile.Fill | tile.Select | tile.Broadcast | tile.Transpose | tile.Gather | tile.GatherMask
)  # fmt: skip
#: The ops that wrap on integers, so that the result's low bits follow from the operands' low bits.
_WRAPPING = (
    tile.Add | tile.Sub | tile.Mul | tile.Neg | tile.Iota | tile.ReduceSum | tile.BroadcastBinary
)
#: The ops whose result depends only on the order of their operands.
_ORDERING = tile.Max | tile.Min | tile.Counted | tile.Compare | tile.ReduceMax | tile.ReduceMin
#: The ops that count in bytes, so that a detour must keep the size of their elements.
_COUNTING_BYTES = tile.Gather | tile.ReduceSumMaskExperiment | tile.BilinearInterpolation
#: The operands that hold no data, and keep their type.
_CONTROLS = ("mask", "indices", "offsets", "base_operand")


def ways_for(op: tile.Compute) -> list[Detour | None]:
    """The ways to lower `op`, the cheapest first. None stands for the target's own rule."""
    if isinstance(op, tile.SortValues) and op.src.type.rows > 1:
        return [composed.sort_each_row]
    data = op.lhs.type.element if isinstance(op, tile.Compare) else op.element
    is_long = data.size == 8 and (isinstance(data, IntegerType) or isinstance(op, _MOVING))
    if isinstance(op, tile.Shift) and len(op.sources) == 2 and not is_long:
        return [composed.shift_bit_by_bit]
    if isinstance(op, tile.Scan) and is_long:
        return [by_element]
    if rule := composed.COMPOSED.find(op):
        return [rule]
    gathers_bytes = isinstance(op, tile.Gather) and data.size == 1
    is_scalar = (is_long or gathers_bytes) and has_scalar_form(op)
    return [None, *_detours_for(op), *[by_element] * is_scalar]


def _detours_for(op: tile.Compute) -> Iterator[Detour]:
    if isinstance(op, tile.Cast):
        yield from _cast_detours(op.src.type.element, op.element)
        return
    element = op.lhs.type.element if isinstance(op, tile.Compare) else op.element
    bits = IntegerType(element.width)
    if isinstance(op, _MOVING):
        alike: list[ScalarType] = [bits, *(t for t in (f16, f32) if t.size == element.size)]
        yield from (partial(_same_bits, type=type) for type in alike if type is not element)
        if isinstance(op, tile.Fill) and element.size == 8:
            yield _fill_halves
        if element.size == 1 and not isinstance(op, _COUNTING_BYTES):
            yield _bytes_as_halves
    elif element in (f16, bf16) and not isinstance(op, _COUNTING_BYTES):
        # An f32 has over twice the digits, so rounding to it first changes no sum or product.
        yield partial(_wider, type=f32)
    elif isinstance(element, IntegerType):
        if element.is_unsigned and isinstance(op, tile.Abs | tile.Relu):
            yield _unchanged
        if element is not bits and isinstance(op, _WRAPPING | tile.Bitwise):
            yield partial(_same_bits, type=bits)
        wider = (f16, i16, f32, i32) if isinstance(op, _ORDERING | tile.Relu) else (i16, i32)
        yield from (partial(_wider, type=type) for type in wider if type.size > element.size)
        if element.is_unsigned and isinstance(op, _ORDERING):
            yield _offset_by_half


def _cast_detours(source: ScalarType, result: ScalarType) -> Iterator[Detour]:
    if isinstance(source, IntegerType) and source.is_unsigned and source.size in (2, 4):
        yield _from_unsigned
    elif result is ui32 and isinstance(source, FloatType):
        yield _in_two_halves
    elif isinstance(result, IntegerType) and result.is_unsigned and result.size in (2, 4):
        yield _to_unsigned
    elif isinstance(source, IntegerType) and isinstance(result, FloatType) and result.size < 4:
        yield _through_odd


# The parts that detours are made of.


def _as_bits(value: Value[Any], emit: Lowering) -> Value[Any]:
    if isinstance(value.type, tile.BufType):
        return emit.bits(value)
    return bits_of(value, emit)


def _like(name: str, buffer: Buffer, element: ScalarType, emit: Lowering) -> Buffer:
    return emit.scratch(name, tile.BufType(buffer.type.shape, element))


def _twin(
    op: tile.Compute, change: Callable[[str, Value[Any]], Value[Any]], dst: Buffer
) -> tile.Compute:
    """The same op into `dst`, with `change(name, operand)` for each operand that holds data."""
    changed: dict[Value[Any], Value[Any]] = {}
    groups = []
    for field, group in zip(op.operand_fields[:-2], op.operand_groups(), strict=False):
        if field.name not in _CONTROLS:
            changed |= {each: change(field.name, each) for each in group if each not in changed}
            group = tuple(changed[each] for each in group)
        groups.append(group)
    twin = op.clone()
    twin.set_operand_groups([*groups, [dst], []])
    return twin


def _keep_low_bits(buffer: Buffer, width: int, emit: Lowering) -> None:
    mask = emit.scratch("low_bits", buffer.type)
    emit.compute(tile.Fill(emit.constant((1 << width) - 1, buffer.type.element), dst=mask))
    emit.compute(tile.BitwiseAnd(buffer, mask, dst=buffer))


def _wrap_into(dst: Buffer, wide: Buffer, emit: Lowering) -> None:
    """A cast saturates, so this first wraps the numbers to a range that it leaves alone."""
    width, type = dst.type.element.width, wide.type.element
    if width == 8:
        _keep_low_bits(wide, width, emit)
        emit.compute(tile.Cast(wide, dst=emit.viewed(dst, ui8)))
        return
    half = emit.constant(1 << (width - 1), type)
    emit.compute(tile.Add(wide, half, dst=wide))
    _keep_low_bits(wide, width, emit)
    emit.compute(tile.Sub(wide, half, dst=wide))
    emit.compute(tile.Cast(wide, dst=_as_bits(dst, emit)))


# The detours.


def _unchanged(op: tile.Abs | tile.Relu, emit: Lowering) -> None:
    """|x| and max(x, 0) are x for unsigned integers."""
    emit.compute(tile.Copy(op.src, dst=op.dst))


def _same_bits(op: tile.Compute, emit: Lowering, type: ScalarType) -> None:
    """Lowers the op on the same bytes, viewed as another type of the same size."""

    def change(name: str, value: Value[Any]) -> Value[Any]:
        if not isinstance(value.type, tile.BufType) and isinstance(type, FloatType):
            # A float scalar that is a NaN may not keep its bits on the way to the call.
            spread = emit.scratch(name, op.dst.type)
            emit.compute_natively(tile.Fill(bits_of(value, emit), dst=_as_bits(spread, emit)))
            value = spread
        is_buffer = isinstance(value.type, tile.BufType)
        return emit.viewed(value, type) if is_buffer else bits_of(value, emit)

    if isinstance(op, tile.Fill) and isinstance(type, FloatType):
        raise emit.unsupported(op, "a float may not keep the bits of an integer")
    emit.compute_natively(_twin(op, change, emit.viewed(op.dst, type)))


def _wider(op: tile.Compute, emit: Lowering, type: ScalarType) -> None:
    """The op in a type that holds all the values of its own, then rounded or wrapped back."""

    def change(name: str, value: Value[Any]) -> Value[Any]:
        if not isinstance(value.type, tile.BufType):
            return widened(value, type, emit)
        wide = _like(name, value, type, emit)
        emit.compute(tile.Cast(value, dst=wide))
        return wide

    if isinstance(op, tile.Compare):
        emit.compute_natively(_twin(op, change, op.dst))
        return
    name = _result_name(op)
    wide = change(name, op.dst) if op.keeps_dst else _like(name, op.dst, type, emit)
    emit.compute_natively(_twin(op, change, wide))
    if isinstance(type, IntegerType) and not isinstance(op, _ORDERING | tile.Relu):
        _wrap_into(op.dst, wide, emit)
    else:
        emit.compute(tile.Cast(wide, dst=op.dst))


def _result_name(op: tile.Compute) -> str:
    """The name of the piece of workspace that receives the result.

    An op that can work in place uses the piece of its first source, which saves one.
    """
    first = op.operand_fields[0].name
    shares = op.in_place and not op.keeps_dst and first not in _CONTROLS
    return first if shares else "wide"


def _bytes_as_halves(op: tile.Compute, emit: Lowering) -> None:
    """Bytes of any type are moved as the f16 numbers 0 to 255."""

    def change(name: str, value: Value[Any]) -> Value[Any]:
        if isinstance(value.type, tile.BufType):
            return emit.viewed(value, ui8)
        bits = bits_of(value, emit)
        if (number := arith.constant_int(bits)) is not None:
            return emit.constant(number % 256, ui8)
        return emit.builder.value(UnrealizedCast([bits], outputs=[ui8]))

    on_bytes = _twin(op, change, emit.viewed(op.dst, ui8))
    try:
        _wider(on_bytes, emit, f16)
    finally:
        on_bytes.erase()


def _offset_by_half(op: tile.Compute, emit: Lowering) -> None:
    """Adding half the range, with wrapping, turns the unsigned order into the signed one."""
    type = IntegerType(op.sources[0].type.element.width)
    half = emit.constant(-(1 << (type.width - 1)), type)

    def change(name: str, value: Value[Any]) -> Value[Any]:
        if not isinstance(value.type, tile.BufType):
            return emit.builder.value(arith.AddI(bits_of(value, emit), half))
        signed = _like(name, value, type, emit)
        emit.compute(tile.Add(_as_bits(value, emit), half, dst=signed))
        return signed

    if isinstance(op, tile.Compare):
        emit.compute(_twin(op, change, op.dst))
        return
    name = _result_name(op)
    signed = change(name, op.dst) if op.keeps_dst else _like(name, op.dst, type, emit)
    emit.compute(_twin(op, change, signed))
    emit.compute(tile.Add(signed, half, dst=_as_bits(op.dst, emit)))


def _fill_halves(op: tile.Fill, emit: Lowering) -> None:
    """Fills with the low half of a 64-bit scalar, and then the odd words with its high half."""
    words, bits = emit.viewed(op.dst, i32), bits_of(op.value, emit)
    if (number := arith.constant_int(bits)) is not None:
        low, high = (emit.constant(i32.wrap(half), i32) for half in (number, number >> 32))
    else:
        upper = emit.builder.value(arith.ShRUI(bits, emit.constant(32, i64)))
        low, high = (emit.builder.value(arith.TruncI(half, result=i32)) for half in (bits, upper))
    emit.compute(tile.Fill(low, dst=words))
    if high is not low:
        even = emit.scratch("even", tile.mask_type(words.type))
        emit.compute(tile.Fill(emit.constant(0x55, ui8), dst=even))
        emit.compute(tile.Select(even, words, high, dst=words))


def _from_unsigned(op: tile.Cast, emit: Lowering) -> None:
    """Reads the source as signed, widens that, and clears the copies of the sign bit."""
    width = op.src.type.element.width
    wide = _like("wide", op.src, IntegerType(2 * width), emit)
    emit.compute(tile.Cast(_as_bits(op.src, emit), dst=wide))
    _keep_low_bits(wide, width, emit)
    emit.compute(tile.Cast(wide, dst=op.dst, rounding=op.rounding))


def _to_unsigned(op: tile.Cast, emit: Lowering) -> None:
    """Saturates to a signed type, clamps that to the unsigned range, and keeps its low bits."""
    source = op.src.type.element
    is_word = op.element.size == 4
    if is_word and source.size > 4:
        wide = _like("wide", op.src, source, emit)
        emit.compute(tile.Relu(op.src, dst=wide))
        emit.compute(tile.Min(wide, emit.constant(0xFFFF_FFFF, source), dst=wide))
        _wrap_into(op.dst, emit.bits(wide), emit)
        return
    wide = _like("wide", op.src, i32, emit)
    emit.compute(tile.Cast(op.src, dst=wide, rounding=op.rounding))
    emit.compute(tile.Relu(wide, dst=_as_bits(op.dst, emit) if is_word else wide))
    if not is_word:
        emit.compute(tile.Min(wide, emit.constant(0xFFFF, i32), dst=wide))
        _wrap_into(op.dst, wide, emit)


def _in_two_halves(op: tile.Cast, emit: Lowering) -> None:
    """A float as a ui32 is the sum of its parts below and above 2^31, each of which fits an i32.

    The lower part saturates at 2^31 - 1, which no f32 equals, and the sum then lacks 1.
    """
    number, upper = _like("number", op.src, f32, emit), _like("upper", op.src, i32, emit)
    lower = _as_bits(op.dst, emit)
    emit.compute((tile.Copy if op.src.type.element is f32 else tile.Cast)(op.src, dst=number))
    emit.compute(tile.Cast(number, dst=lower, rounding=op.rounding))
    emit.compute(tile.Sub(number, emit.constant(2.0**31, f32), dst=number))
    emit.compute(tile.Cast(number, dst=upper))
    for part in lower, upper:
        emit.compute(tile.Relu(part, dst=part))
    lacking = _as_bits(number, emit)
    emit.compute(tile.Add(lower, emit.constant(1, i32), dst=lacking))
    emit.compute(tile.ShiftRight(lacking, emit.constant(31, i32), dst=lacking))
    emit.compute(tile.Sub(upper, lacking, dst=upper))
    emit.compute(tile.Add(lower, upper, dst=lower))


def _through_odd(op: tile.Cast, emit: Lowering) -> None:
    """Rounds an integer to whichever f32 neighbour is odd, which no later rounding takes for a tie.

    That is the neighbour nearer to zero, with its last bit set if that of either neighbour is.
    """
    below, above, odd = (_like(name, op.src, f32, emit) for name in ("below", "above", "odd"))
    emit.compute(tile.Cast(op.src, dst=below, rounding="floor"))
    emit.compute(tile.Cast(op.src, dst=above, rounding="ceil"))
    one, other, result = (_as_bits(each, emit) for each in (below, above, odd))
    emit.compute(tile.Min(one, other, dst=result))
    emit.compute(tile.BitwiseOr(one, other, dst=one))
    _keep_low_bits(one, 1, emit)
    emit.compute(tile.BitwiseOr(result, one, dst=result))
    emit.compute(tile.Cast(odd, dst=op.dst, rounding=op.rounding))
