"""Instructions that fill, move or combine the lanes of a register."""

from __future__ import annotations

from typing import ClassVar

from tilec.dialects.arith import constant_int
from tilec.dialects.pto.vpto.base import (
    FLOATS,
    HALVES,
    INTEGERS,
    SIGNED,
    WIDE_INTEGERS,
    Instruction,
    Token,
    gives,
)
from tilec.dialects.pto.vpto.types import MaskType, VRegType, b8
from tilec.ir import Operand, Result, Type, Value, require_same_type
from tilec.ir.types import IntegerType, ScalarType, i32, index, si8, si16, ui8, ui16


class LaneOp(Instruction):
    pure = True


class Vbitcast(LaneOp, name="pto.vbitcast"):
    """The same 256 bytes, as other lanes."""

    source = Operand(VRegType)
    result = Result(VRegType)
    syntax = gives("source")
    cycles = (0, 0)
    takes_64_bits = True

    def fold(self) -> Value | None:
        origin = self.source.owner
        earlier = [self.source, *([origin.source] if isinstance(origin, Vbitcast) else [])]
        return next((value for value in earlier if value.type is self.result.type), None)


class Vbr(LaneOp, name="pto.vbr"):
    """A scalar in every lane."""

    scalar = Operand(ScalarType)
    result = Result(VRegType)
    syntax = gives("scalar")

    def verify(self) -> None:
        self.require_scalar_for(self.scalar, self.result.type)


class Vdup(LaneOp, name="pto.vdup"):
    """A scalar, or the `"LOWEST"` or `"HIGHEST"` lane of a register, in every active lane."""

    source = Operand((ScalarType, VRegType))
    mask = Operand(MaskType)
    position = Token(("LOWEST", "HIGHEST"), "", prefix="POS_")
    result = Result(VRegType)
    syntax = gives("source mask")

    def verify(self) -> None:
        self.require_mask_for(self.mask, self.result.type)
        if isinstance(self.source.type, VRegType):
            require_same_type(self, self.source, self.result)
        elif self.position:
            raise self.error("takes a position only with a register")
        else:
            self.require_scalar_for(self.source, self.result.type)


class Vci(LaneOp, name="pto.vci"):
    """`result[i] = start + i`, or `start - i` for the order `"DESC"`."""

    start = Operand(ScalarType)
    order = Token(("ASC", "DESC"), "ASC")
    result = Result(VRegType)
    syntax = gives("start")
    elements = (*INTEGERS, *FLOATS)
    cycles = (2, 2)

    def verify(self) -> None:
        self.require_supported(self.result)
        self.require_scalar_for(self.start, self.result.type)


class Shuffle(LaneOp):
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    low = Result(VRegType, like="lhs")
    high = Result(VRegType, like="lhs")
    syntax = gives("lhs rhs", "low", "high")
    dual_issue = False

    def verify(self) -> None:
        require_same_type(self, self.lhs, self.rhs)


class Vintlv(Shuffle, name="pto.vintlv"):
    """`lhs[0], rhs[0], lhs[1], rhs[1], ...`, the first half in `low` and the second in `high`."""


class Vdintlv(Shuffle, name="pto.vdintlv"):
    """Of `lhs` followed by `rhs`, the even lanes in `low` and the odd ones in `high`."""


class HalfShuffle(LaneOp):
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    part = Token(HALVES)
    result = Result(VRegType, like="lhs")
    syntax = gives("lhs rhs", tokens="part")
    dual_issue = False
    #: The instruction that gives both halves.
    whole: ClassVar[type[Shuffle]]

    def verify(self) -> None:
        require_same_type(self, self.lhs, self.rhs)


class Vintlvv2(HalfShuffle, name="pto.vintlvv2"):
    """The `"LOWER"` or `"HIGHER"` result of `pto.vintlv`."""

    whole = Vintlv


class Vdintlvv2(HalfShuffle, name="pto.vdintlvv2"):
    """The `"LOWER"` or `"HIGHER"` result of `pto.vdintlv`."""

    whole = Vdintlv


class Vselr(LaneOp, name="pto.vselr"):
    """`result[i] = source[indices[i] % lanes]`. The indices are as wide as the lanes."""

    source = Operand(VRegType)
    indices = Operand(VRegType)
    result = Result(VRegType, like="source")
    syntax = gives("source indices")
    cycles = (4, 4)
    dual_issue = False

    def verify(self) -> None:
        given, width = self.indices.type.element, self.source.type.element.width
        if not isinstance(given, IntegerType) or given.width != width:
            raise self.error(f"needs {width}-bit integer indices, not {given}")


class Vsqz(LaneOp, name="pto.vsqz"):
    """The active lanes, in order from lane 0. The rest is 0."""

    source = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    syntax = gives("source mask")
    elements = (*INTEGERS, *FLOATS)
    cycles = (4, 4)
    dual_issue = False

    def verify(self) -> None:
        self.require_supported(self.source)


class Vusqz(LaneOp, name="pto.vusqz"):
    """`result[i]` is the number of active lanes before lane i. The source gives only the type."""

    source = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    syntax = gives("source mask")
    elements = SIGNED
    cycles = (4, 4)
    dual_issue = False

    def verify(self) -> None:
        self.require_supported(self.source)


class Vpack(LaneOp, name="pto.vpack"):
    """The low half of each integer lane, in the `"LOWER"` or `"HIGHER"` half. The rest is 0."""

    source = Operand(VRegType)
    part = Token(HALVES)
    result = Result(VRegType)
    syntax = gives("source", tokens="part")
    elements = WIDE_INTEGERS
    dual_issue = False

    def infer_result_types(self) -> list[Type]:
        return [VRegType(IntegerType(self.source.type.element.width // 2, "u"))]

    def verify(self) -> None:
        self.require_supported(self.source)
        if self.result.type is not (wanted := self.infer_result_types()[0]):
            raise self.error(f"must give {wanted}, not {self.result.type}")


class Unpack(LaneOp):
    source = Operand(VRegType)
    part = Operand(index)
    result = Result(VRegType)
    syntax = "$source, $part attr-dict : type($source) -> type($result)"
    elements = (si8, ui8, si16, ui16)
    dual_issue = False

    def verify(self) -> None:
        self.require_supported(self.source)
        given, width = self.result.type.element, 2 * self.source.type.element.width
        if not isinstance(given, IntegerType) or given.width != width:
            raise self.error(f"must give {width}-bit integer lanes, not {given}")
        if constant_int(self.part) not in (None, 0, 1):
            raise self.error("takes the half 0 or 1")


class Vzunpack(Unpack, name="pto.vzunpack"):
    """Zero-extends the lanes of the lower half (0) or the higher half (1)."""


class Vsunpack(Unpack, name="pto.vsunpack"):
    """Sign-extends the lanes of the lower half (0) or the higher half (1)."""


class Reduction(LaneOp):
    """Combines the active lanes. The lanes that get no result are 0."""

    source = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType)
    syntax = gives("source mask")
    elements = (*WIDE_INTEGERS, *FLOATS)
    dual_issue = False
    #: Whether 16-bit integers give 32-bit results.
    widens: ClassVar[bool] = False

    def infer_result_types(self) -> list[VRegType]:
        element = self.source.type.element
        if self.widens and isinstance(element, IntegerType):
            element = IntegerType(32, element.sign)
        return [VRegType(element)]

    def verify(self) -> None:
        self.require_supported(self.source)
        self.require_result(self.result, self.infer_result_types()[0])


class Vcadd(Reduction, name="pto.vcadd"):
    """The sum of the active lanes in lane 0, added as a tree of pairs. 16-bit integers widen."""

    widens = True


class Vcmax(Reduction, name="pto.vcmax"):
    """The largest active lane in lane 0, and in lane 1 its first index as an integer. NaN wins."""


class Vcmin(Reduction, name="pto.vcmin"):
    """The smallest active lane in lane 0, and in lane 1 its first index as an integer. NaN wins."""


class Vcgadd(Reduction, name="pto.vcgadd"):
    """The sum of each 32-byte block's active lanes, in lanes 0 to 7. 16-bit integers widen."""

    widens = True


class Vcgmax(Reduction, name="pto.vcgmax"):
    """The largest active lane of each 32-byte block, in lanes 0 to 7."""


class Vcgmin(Reduction, name="pto.vcgmin"):
    """The smallest active lane of each 32-byte block, in lanes 0 to 7."""


class Vcpadd(Reduction, name="pto.vcpadd"):
    """The sum of each pair of lanes, in the lower half."""

    elements = FLOATS


class Marking(LaneOp):
    """Finds an extreme, and every lane that has it."""

    source = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    marked = Result(MaskType, like="mask")
    syntax = gives("source mask", "result", "marked")
    elements = Reduction.elements
    dual_issue = False
    cycles = (3, 3)
    largest: ClassVar[bool]

    def verify(self) -> None:
        self.require_supported(self.source)
        self.require_mask_for(self.mask, self.source.type)


class Vcbmax(Marking, name="pto.vcbmax"):
    """The largest active lane in lane 0, and the active lanes that equal it."""

    largest = True


class Vcbmin(Marking, name="pto.vcbmin"):
    """The smallest active lane in lane 0, and the active lanes that equal it."""

    largest = False


class Histogram(LaneOp):
    accumulator = Operand(VRegType)
    source = Operand(VRegType)
    mask = Operand(b8)
    half = Operand(i32)
    result = Result(VRegType, like="accumulator")
    syntax = gives("accumulator source mask half")
    cycles = (2, 2)
    dual_issue = False

    def verify(self) -> None:
        for register, width in ((self.accumulator, 16), (self.source, 8)):
            element = register.type.element
            if not isinstance(element, IntegerType) or element.width != width:
                raise self.error(f"needs ui{width} lanes in {register}, not {element}")
        if constant_int(self.half) not in (None, 0, 1):
            raise self.error("takes the half 0 or 1")


class Dhistv2(Histogram, name="pto.dhistv2"):
    """Adds to bin b the number of active bytes that equal `128 * half + b`."""


class Chistv2(Histogram, name="pto.chistv2"):
    """Adds to bin b the number of active bytes that are at most `128 * half + b`."""
