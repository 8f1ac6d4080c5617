"""The sets of element types that the tile ops take.

They are what pto-isa's templates take, both in release 9.1.0 and in the older copy that the tests
pin. The tests instantiate the templates for every op and every type of its set.
"""

from __future__ import annotations

from typing import NamedTuple

from tilec.arch import Arch
from tilec.dialects.pto.packed import FP4, f8E8M0, hif8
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
    ui8,
    ui16,
    ui32,
    ui64,
)

Types = tuple[ScalarType, ...]


class Elements(NamedTuple):
    """Element types, for each arch."""

    a2a3: Types = ()
    a5: Types = ()
    #: More types that are read and run on a5, but never printed. Either only some releases of
    #: pto-isa have them, or they are in IR that an earlier tilec wrote.
    a5_unprinted: Types = ()

    def on(self, arch: Arch) -> Types:
        types: Types = getattr(self, arch.name)
        return types

    def with_a5(self, *types: ScalarType) -> Elements:
        return self._replace(a5=(*self.a5, *types))

    def unprinted(self, *types: ScalarType) -> Elements:
        """The same set, with those types moved to `a5_unprinted`."""
        a5 = tuple(each for each in self.a5 if each not in types)
        return Elements(self.a2a3, a5, (*self.a5_unprinted, *types))


FP8 = (f8E4M3FN, f8E5M2)
BYTES = (i8, ui8)
LONGS = (i64, ui64)
_FLOATS = (f16, f32)
_SIGNED = (*_FLOATS, i16, i32)
_WORDS = (i16, ui16, i32, ui32)
_INTEGERS = (*BYTES, *_WORDS)
_NUMBERS = (f16, bf16, f32, *_INTEGERS)

FLOATS = Elements(_FLOATS, _FLOATS)
SIGNED = Elements(_SIGNED, _SIGNED, LONGS)
ARITHMETIC = Elements(_SIGNED, _NUMBERS, LONGS)
PRODUCTS = ARITHMETIC.unprinted(*BYTES)
QUOTIENTS = Elements(_FLOATS, (*_FLOATS, *_WORDS), LONGS)
INTEGERS = Elements(_INTEGERS, _INTEGERS, LONGS)
WORDS = Elements(_WORDS, _INTEGERS, LONGS)
#: For ops that only move elements.
MOVABLE = Elements(_NUMBERS, (*_NUMBERS, *FP8), LONGS)
MOVABLE_WORDS = Elements((f16, bf16, f32, *_WORDS), MOVABLE.a5, LONGS)
#: What an accumulator holds.
SUMS = Elements((f32, i32), (f32, i32))
ANY = Elements((*_NUMBERS, *LONGS), (*MOVABLE.a5, *LONGS))
#: They are only copied, converted and multiplied, and only on a5.
PACKED = (hif8, *FP4, f8E8M0)

#: For `ptoas_lacks`.
BF16_ON_A5 = Elements(a5=(bf16,))
FP8_ON_A5 = Elements(a5=FP8)
