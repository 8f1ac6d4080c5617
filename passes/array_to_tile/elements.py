"""The element types that tiles are computed in, and the way to and from the types in memory.

| Type of the tensor | Carried as | Holding |
|---|---|---|
| f32, f16 | itself | |
| bf16, FP8 | f32 | a value that is rounded to that type |
| integers | i32 | the value; for ui32 its bits, and for 64 bits the low word (see `wide`) |
"""

from __future__ import annotations

from tilec.dialects import arith
from tilec.ir import CompileError, Op, Type
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
    ui8,
)
from tilec.passes.array_to_tile.tiles import Tile

I32_MIN, I32_MAX = -(1 << 31), (1 << 31) - 1
FP8 = (f8E4M3FN, f8E5M2)
#: The float types that the vector unit only converts.
STORED_FLOATS = (bf16, *FP8)


def unsupported(op: Op, reason: str) -> CompileError:
    return op.error(f"cannot be lowered to Ascend tiles: {reason}")


def is_wide(type: Type) -> bool:
    """Whether it is an integer type that an i32 cannot carry."""
    return isinstance(type, IntegerLike) and type.width > 32


def carrier(op: Op, type: ScalarType) -> ScalarType:
    if isinstance(type, IntegerLike):
        return i32
    if type not in (f32, f16, *STORED_FLOATS):
        raise unsupported(op, f"the vector unit does not compute on {type}; use f32, f16 or bf16")
    return f16 if type is f16 else f32


def stored_type(element: ScalarType) -> ScalarType:
    """What a tile moves an element as: an i1 has a byte to itself, and an index has 64 bits."""
    return i8 if element is i1 else i64 if element is index else element


def rounded(x: Tile, type: ScalarType) -> Tile:
    """A float tile rounded to `type`, in its carrier."""
    return x.cast(f32).cast(type).cast(f32) if type in STORED_FLOATS else x.cast(type)


def reading(x: Tile, width: int, *, unsigned: bool) -> Tile:
    """The number that the low `width` bits of each element stand for."""
    if width >= 32:
        return x
    half = 0 if unsigned else 1 << (width - 1)
    return ((x + half) & (2 * half - 1)) - half if half else x & ((1 << width) - 1)


def is_unsigned(type: IntegerLike) -> bool:
    return type.is_unsigned or type is i1


def wrapped(x: Tile, type: IntegerLike) -> Tile:
    return reading(x, type.width, unsigned=is_unsigned(type))


def read_as(x: Tile, type: IntegerLike, *, unsigned: bool) -> Tile:
    """Elements of `type` as an op reads them, which may not be as the type does."""
    return x if unsigned == is_unsigned(type) else reading(x, type.width, unsigned=unsigned)


def _casts(type: ScalarType) -> tuple[ScalarType, ...]:
    """From the signless type of the same bits to the carrier, in steps that the vector unit has."""
    if isinstance(type, FloatType):
        return (type, f32) if type in STORED_FLOATS else (type,)
    bytewide = (ui8 if type is ui8 else i8, f16, i32)
    return {8: bytewide, 16: (i16, f32, i32), 32: (i32,), 64: (i64, i32)}[type.width]


def from_memory(x: Tile, type: ScalarType) -> Tile:
    """A tile that was loaded, for a tensor of `type`. One of 64 bits saturates."""
    first, *steps = _casts(x.element)
    x = x.bitcast(first)
    for step in steps:
        x = x.cast(step)
    return (
        x & 0xFFFF if isinstance(type, IntegerLike) and type.is_unsigned and type.width == 16 else x
    )


def to_memory(x: Tile, stored: ScalarType) -> Tile:
    steps = _casts(stored)[-2::-1]
    if isinstance(stored, IntegerLike) and stored.width == 16:
        x = read_as(x, stored, unsigned=False)
    elif isinstance(stored, IntegerLike) and stored.width == 8:
        steps = (f32, *steps)
    for step in steps:
        x = x.cast(step)
    return x if x.element is stored else x.bitcast(stored)


def from_scalar(op: Op, x: Tile) -> Tile:
    """A scalar that `op` repeats, in its carrier. One of 64 bits saturates."""
    type = x.element
    if not isinstance(type, IntegerLike):
        return x.cast(carrier(op, type))
    if x.constant is not None:
        known = int(x.constant)
        return x.number(
            min(max(known, I32_MIN), I32_MAX) if is_wide(type) else i32.wrap(known), i32
        )
    if type is i32:
        return x
    if is_wide(type):
        number = x.scope.value(arith.MaxSI(x.value, x.number(I32_MIN).value))
        number = x.scope.value(arith.MinSI(number, x.number(I32_MAX).value))
        narrow = arith.IndexCast if type is index else arith.TruncI
        return Tile(x.scope.value(narrow(number, result=i32)), x.scope)
    widen = arith.ExtUI if is_unsigned(type) else arith.ExtSI
    convert = arith.Bitcast if type.width == 32 else widen
    return Tile(x.scope.value(convert(x.value, result=i32)), x.scope)
