"""The calls that are one vector instruction, and take no workspace."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from tilec.arch import A5, BLOCK_BYTES, REPEAT_BYTES, Arch, align_up
from tilec.dialects.asc.call import (
    ARITHMETIC,
    BYTES,
    FLOATS,
    LONGS,
    MAX_REPEAT,
    WORDS,
    Call,
    Counted,
)
from tilec.dialects.module import arch_of
from tilec.dialects.tile import PREDICATES, ROUNDINGS, BufType, geometry
from tilec.ir import READ, Attribute, IntegersAttribute, Operand, Value
from tilec.ir.types import (
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    i8,
    i16,
    i32,
    i64,
    signless,
    ui8,
    ui16,
    ui32,
)

#: The blocks of one repeat.
REPEAT_BLOCKS = REPEAT_BYTES // BLOCK_BYTES
#: The types that a5 adds to those of most arithmetic calls.
_A5_NUMBERS = (bf16, ui16, ui32, *BYTES, *LONGS)

#: The rounding modes that `Cast` has for each (from, to). A conversion that never rounds has none.
Casts = dict[tuple[ScalarType, ScalarType], tuple[str, ...]]
_CASTS: Casts = {
    **dict.fromkeys([(f32, to) for to in (f16, bf16, f32, i16, i32, i64)], ROUNDINGS),
    **dict.fromkeys([(f16, to) for to in (i8, ui8, i16, i32)], ROUNDINGS),
    **dict.fromkeys([(bf16, i32), (i16, f16), (i32, f32), (i64, f32)], ROUNDINGS),
    **dict.fromkeys([(f16, f32), (bf16, f32), (i16, f32), (i8, f16), (ui8, f16)], ()),
    **dict.fromkeys([(i32, i16), (i32, i64), (i64, i32)], ()),
}
_A5_CASTS: Casts = {
    **_CASTS,
    **dict.fromkeys([(f32, f8E4M3FN), (f32, f8E5M2)], ("rint",)),
    **dict.fromkeys([(f8E4M3FN, f32), (f8E5M2, f32), (i8, i16), (i8, i32)], ()),
    **dict.fromkeys([(ui8, ui16), (ui8, ui32), (ui16, ui8), (ui16, ui32), (i32, ui16)], ()),
    **dict.fromkeys([(i16, ui8), (i16, i32), (i16, ui32), (i32, ui8)], ()),
    **dict.fromkeys([(ui32, ui8), (ui32, i16), (ui32, ui16)], ()),
}


def casts_on(arch: Arch) -> Casts:
    return _A5_CASTS if arch is A5 else _CASTS


class Duplicate(Counted, name="asc.duplicate"):
    """dst[i] = value"""

    value = Operand(ScalarType)
    dtypes = WORDS
    a5_dtypes = (*BYTES, *LONGS)
    reinterprets = True


class Unary(Counted):
    src = Operand(BufType, READ)
    in_place = True


class Abs(Unary, name="asc.abs"):
    """dst[i] = |src[i]|"""

    a5_dtypes = (i8, i16, i32, i64)


class Exp(Unary, name="asc.exp"):
    """dst[i] = e ** src[i]"""


class Ln(Unary, name="asc.ln"):
    """dst[i] = the natural logarithm of src[i]"""


class Sqrt(Unary, name="asc.sqrt"):
    """dst[i] = the square root of src[i]"""


class Relu(Unary, name="asc.relu"):
    """dst[i] = max(src[i], 0)"""

    dtypes = (*FLOATS, i32)
    a5_dtypes = (i64,)


class Not(Unary, name="asc.not"):
    """dst[i] = ~src[i]"""

    dtypes = (i16, ui16)
    reinterprets = True


class Binary(Counted):
    """With `strides`, it is the form that makes `repeat` repeats of `count` elements, at most 256
    bytes each. The strides count blocks: from one block to the next in dst, lhs and rhs, and then
    from one repeat to the next in each."""

    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)
    repeat = Attribute(int, 1)
    strides = IntegersAttribute(())
    dtypes = ARITHMETIC
    a5_dtypes: ClassVar[Collection[ScalarType]] = _A5_NUMBERS
    reinterprets = True
    in_place = True

    def strides_of(self, name: str) -> tuple[int, ...]:
        """An operand's bytes from one block to the next, and from one repeat to the next."""
        position = ("dst", "lhs", "rhs").index(name)
        return tuple(stride * BLOCK_BYTES for stride in self.strides[position::3])

    def has_gaps(self) -> bool:
        return bool(self.strides)

    def extents(self) -> dict[str, int]:
        if not self.strides:
            return super().extents()
        blocks, rest = divmod(self.count * self.element.size - 1, BLOCK_BYTES)
        strides = {name: self.strides_of(name) for name in self.data}
        return {
            name: (self.repeat - 1) * repeat + blocks * block + rest + 1
            for name, (block, repeat) in strides.items()
        }

    def keeps_dst(self) -> bool:
        if self.strides and self.rows * self.repeat * self.count < self.dst.type.count:
            return True
        return super().keeps_dst()

    def verify_arguments(self) -> None:
        super().verify_arguments()
        self.require_range("repeat", self.repeat, 1, MAX_REPEAT if self.strides else 1)
        if self.strides:
            if self.element.size not in (2, 4):
                raise self.error(f"takes no 'strides' with {self.element}")
            self.require_range("count", self.count, 1, REPEAT_BYTES // self.element.size)
            if len(self.strides) != 6:
                raise self.error(f"needs 6 'strides', not {len(self.strides)}")
            for stride in self.strides:
                self.require_range("strides", stride, 0, MAX_REPEAT)


class Add(Binary, name="asc.add"):
    """dst[i] = lhs[i] + rhs[i]"""


class Sub(Binary, name="asc.sub"):
    """dst[i] = lhs[i] - rhs[i]"""


class Mul(Binary, name="asc.mul"):
    """dst[i] = lhs[i] * rhs[i]"""

    a5_dtypes = (bf16, ui16, ui32, *LONGS)


class Div(Binary, name="asc.div"):
    """dst[i] = lhs[i] / rhs[i]"""

    dtypes = FLOATS
    a5_dtypes = ()


class Max(Binary, name="asc.max"):
    """dst[i] = max(lhs[i], rhs[i])"""


class Min(Binary, name="asc.min"):
    """dst[i] = min(lhs[i], rhs[i])"""


class And(Binary, name="asc.and"):
    """dst[i] = lhs[i] & rhs[i]"""

    dtypes = (i16, ui16)
    a5_dtypes = ()


class Or(Binary, name="asc.or"):
    """dst[i] = lhs[i] | rhs[i]"""

    dtypes = (i16, ui16)
    a5_dtypes = ()


class WithScalar(Unary):
    scalar = Operand(ScalarType)
    dtypes = ARITHMETIC
    a5_dtypes: ClassVar[Collection[ScalarType]] = (bf16, *BYTES, *LONGS)
    reinterprets = True


class Adds(WithScalar, name="asc.adds"):
    """dst[i] = src[i] + scalar"""


class Muls(WithScalar, name="asc.muls"):
    """dst[i] = src[i] * scalar"""

    a5_dtypes = (bf16, *LONGS)


class Maxs(WithScalar, name="asc.maxs"):
    """dst[i] = max(src[i], scalar)"""


class Mins(WithScalar, name="asc.mins"):
    """dst[i] = min(src[i], scalar)"""


class ShiftLeft(WithScalar, name="asc.shift_left"):
    """dst[i] = src[i] << scalar. The library also takes signed types, but keeps their sign bit."""

    dtypes = (ui16, ui32)
    a5_dtypes = ()


class ShiftRight(WithScalar, name="asc.shift_right"):
    """dst[i] = src[i] >> scalar, filled with the sign of a signed type."""

    dtypes = (i16, ui16, i32, ui32)
    a5_dtypes = ()


class Cast(Unary, name="asc.cast"):
    """dst[i] = src[i], converted. A conversion that can be inexact has a `rounding`, and one to an
    integer saturates. From f32 to f32, it rounds to a whole number."""

    rounding = Attribute(str, None, choices=ROUNDINGS)
    dtypes = ()
    auxiliary = ("src",)

    def extents(self) -> dict[str, int]:
        return super().extents() | {"src": self.count * self.src.type.element.size}

    def verify_arguments(self) -> None:
        super().verify_arguments()
        source, result = signless(self.src.type.element), signless(self.element)
        modes = casts_on(arch := arch_of(self)).get((source, result))
        if modes is None:
            raise self.error(f"cannot convert {source} to {result} on {arch.name}")
        if bool(modes) != (self.rounding is not None):
            need = "needs a" if modes else "takes no"
            raise self.error(f"{need} 'rounding' from {source} to {result}")
        if modes and self.rounding not in modes:
            raise self.error(f"rounds {source} to {result} only with '{modes[0]}'")


def _require_mask(op: Call, mask: Value[BufType]) -> None:
    if mask.type.element is not ui8:
        raise op.error(f"needs a mask of ui8, but {mask} is {mask.type}")


class Comparison(Counted):
    """It works in whole repeats, so `count` elements are a multiple of 256 bytes. They may pass the
    end of a row, and the bits for those elements mean nothing, but not the end of a source.

    On a2a3 no predicate holds for NaN, not even `ne`.
    """

    lhs = Operand(BufType, READ)
    rhs: Operand[Any]
    predicate = Attribute(str, choices=PREDICATES)
    a5_dtypes = (i16, i32, *_A5_NUMBERS)
    auxiliary = ("dst",)

    @property
    def lanes(self) -> int:
        """How many of the `count` elements lie inside a row of the sources, or in dense ones."""
        type = self.lhs.type
        is_flat = self.rows == 1 and geometry(self.lhs).is_dense
        return min(self.count, type.count if is_flat else type.cols)

    def extents(self) -> dict[str, int]:
        sources = dict.fromkeys(super().extents(), self.lanes * self.element.size)
        return sources | {"dst": self.count // 8}

    def overrun(self) -> str | None:
        for source in (each for each in self.data.values() if isinstance(each.type, BufType)):
            end = (self.rows - 1) * self.step_of(source) + self.count * self.element.size
            if (excess := end - align_up(geometry(source).reach)) > 0:
                return f"reads {excess} bytes past the end of {source}"
        return None

    def verify_arguments(self) -> None:
        super().verify_arguments()
        _require_mask(self, self.dst)
        if self.count * self.element.size % REPEAT_BYTES:
            raise self.error(f"would skip elements: {self.count} are no multiple of 256 bytes")


class Compare(Comparison, name="asc.compare"):
    """Bit i of dst = lhs[i] `predicate` rhs[i], lowest bit first."""

    rhs = Operand(BufType, READ)


class CompareScalar(Comparison, name="asc.compare_scalar"):
    """Bit i of dst = lhs[i] `predicate` rhs, lowest bit first."""

    rhs = Operand(ScalarType)


class Select(Counted, name="asc.select"):
    """dst[i] = on_true[i] if bit i of the mask is set, and else on_false, a buffer or a scalar."""

    mask = Operand(BufType, READ)
    on_true = Operand(BufType, READ)
    on_false: Operand[Any] = Operand((BufType, ScalarType), READ)
    a5_dtypes = (i16, i32, *_A5_NUMBERS)
    auxiliary = ("mask",)
    reinterprets = True
    in_place = True

    def extents(self) -> dict[str, int]:
        return super().extents() | {"mask": align_up(self.count, 8) // 8}

    def uses_library_scratch(self) -> bool:
        return True

    def verify_arguments(self) -> None:
        super().verify_arguments()
        _require_mask(self, self.mask)


class Brcb(Call, name="asc.brcb"):
    """Block i of dst = src[i] in every element, for 8 * `repeat` blocks."""

    src = Operand(BufType, READ)
    repeat = Attribute(int)
    dtypes = WORDS

    def extents(self) -> dict[str, int]:
        blocks = self.repeat * REPEAT_BLOCKS
        return {"dst": blocks * BLOCK_BYTES, "src": blocks * self.element.size}

    def verify_arguments(self) -> None:
        self.require_range("repeat", self.repeat, 1, MAX_REPEAT)
