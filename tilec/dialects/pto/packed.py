"""The element types of PTOAS that no scalar can have."""

from __future__ import annotations

from typing import ClassVar

from tilec.dialects.pto.common import OpaqueType
from tilec.ir.types import ScalarType


class PackedType(OpaqueType, ScalarType):
    """An element that has no scalar arithmetic: it is only moved, reinterpreted or converted."""

    noun = "a packed element type"
    #: How many numbers one element holds.
    count: ClassVar[int] = 2


class BF16x2Type(PackedType, name="!pto.bf16x2"):
    """Two bf16 values, the first in the low half."""

    width = 32


class F4E2M1x2Type(PackedType, name="!pto.f4E2M1x2"):
    """Two FP4 values of the magnitudes 0, 0.5, 1, 1.5, 2, 3, 4, 6, the first in the low nibble."""

    width = 8


class F4E1M2x2Type(PackedType, name="!pto.f4E1M2x2"):
    """Two FP4 values of the magnitudes 0, 0.25, ... 1.75, the first in the low nibble."""

    width = 8


class HiF8Type(PackedType, name="!pto.hif8"):
    """HiFloat8: an 8-bit float whose precision tapers away from 1."""

    width = 8
    count = 1


class F8E8M0Type(PackedType, name="!pto.f8E8M0"):
    """The scale of a group of 32 MX numbers: 2 ** (bits - 127), or NaN if all bits are set."""

    width = 8
    count = 1


bf16x2, f4E2M1x2, f4E1M2x2, hif8 = BF16x2Type(), F4E2M1x2Type(), F4E1M2x2Type(), HiF8Type()
f8E8M0 = F8E8M0Type()
FP4 = (f4E2M1x2, f4E1M2x2)
