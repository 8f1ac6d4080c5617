"""Instructions that compute each lane from the same lane of their operands."""

from __future__ import annotations

from tilec.dialects.pto.vpto.base import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    WIDE_INTEGERS,
    Instruction,
    Token,
    gives,
)
from tilec.dialects.pto.vpto.types import MaskType, VRegType, b32
from tilec.ir import Operand, Result, Type, require_same_type
from tilec.ir.types import IntegerLike, ScalarType, bf16, f16, f32, i16, si32, ui32

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class Lanewise(Instruction):
    """Its register operands have one type, and its last operand is a mask."""

    mask: Operand[MaskType]
    pure = True

    def verify(self) -> None:
        registers = [each for each in self.operands if isinstance(each.type, VRegType)]
        require_same_type(self, *registers)
        self.require_supported(registers[0])
        for scalar in self.operands:
            if isinstance(scalar.type, ScalarType):
                self.require_scalar_for(scalar, registers[0].type)


class _Iterative(Instruction):
    """A function that takes several cycles, and twice as many for twice the lanes."""

    cycles = (4, 4)

    @classmethod
    def slots_for(cls, element: ScalarType | None = None) -> int:
        return super().slots_for(element) * (2 if element and element.size == 2 else 1)


class Unary(Lanewise):
    source = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    syntax = gives("source mask")
    elements = FLOATS


class Vabs(Unary, name="pto.vabs"):
    """`|source|`. The chip lacks it for bf16, where `pto.vand` with 0x7FFF serves."""

    elements = (*SIGNED, *FLOATS)
    cycles = (1, 2)


class Vneg(Unary, name="pto.vneg"):
    """`-source`"""

    elements = (*SIGNED, *FLOATS)
    cycles = (1, 2)


class Vexp(Unary, _Iterative, name="pto.vexp"):
    """`e ** source`"""


class Vln(Unary, _Iterative, name="pto.vln"):
    """The natural logarithm."""


class Vsqrt(Unary, _Iterative, name="pto.vsqrt"):
    """The square root."""


class Vrelu(Unary, name="pto.vrelu"):
    """`max(source, 0)`"""

    elements = (si32, *FLOATS)


class Vnot(Unary, name="pto.vnot"):
    """Flips every bit."""

    elements = ()


class Binary(Lanewise):
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="lhs")
    syntax = gives("lhs rhs mask")
    elements = NUMBERS


class Vadd(Binary, name="pto.vadd"):
    """`lhs + rhs`. Integers wrap."""

    cycles = (1, 2)


class Vsub(Binary, name="pto.vsub"):
    """`lhs - rhs`. Integers wrap."""

    cycles = (1, 2)


class Vmul(Binary, name="pto.vmul"):
    """`lhs * rhs`. Integers wrap. The chip lacks it for 8 bits."""

    elements = (*WIDE_INTEGERS, f16, bf16, f32)
    cycles = (1, 2)


class Vdiv(Binary, _Iterative, name="pto.vdiv"):
    """`lhs / rhs`. Integers round toward zero. The chip's floats may be off by one last place."""

    elements = (*WIDE_INTEGERS, *FLOATS)


class Vmax(Binary, name="pto.vmax"):
    """The larger one. NaN wins, and 0 is larger than -0."""


class Vmin(Binary, name="pto.vmin"):
    """The smaller one. NaN wins, and -0 is smaller than 0."""


class Vprelu(Binary, name="pto.vprelu"):
    """`lhs > 0 ? lhs : lhs * rhs`"""

    elements = FLOATS


class Bitwise(Binary):
    """It works on the bits of any element."""

    elements = ()


class Vand(Bitwise, name="pto.vand"):
    """`lhs & rhs`, on the bits of any element."""


class Vor(Bitwise, name="pto.vor"):
    """`lhs | rhs`, on the bits of any element."""


class Vxor(Bitwise, name="pto.vxor"):
    """`lhs ^ rhs`, on the bits of any element."""


class Shift(Binary):
    """The chip reads the counts in `rhs` as signed, whatever the sign of their type."""

    elements = INTEGERS

    def verify(self) -> None:
        self.require_supported(self.lhs)
        counts, width = self.rhs.type.element, self.lhs.type.element.width
        if not isinstance(counts, IntegerLike) or counts.width != width:
            raise self.error(f"needs counts of type si{width}, not {counts}")


class Vshl(Shift, name="pto.vshl"):
    """`lhs << rhs`. Counts are signed: one past the width gives 0, and a negative one an undefined
    lane."""


class Vshr(Shift, name="pto.vshr"):
    """`lhs >> rhs`, which keeps the sign unless the lanes are unsigned. Counts are signed: one past
    the width gives 0 or -1, and a negative one an undefined lane."""


class Vsel(Binary, name="pto.vsel"):
    """`mask ? lhs : rhs`"""

    elements = ()


class WithScalar(Lanewise):
    source = Operand(VRegType)
    scalar = Operand(ScalarType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    syntax = gives("source scalar mask")
    elements = NUMBERS


class Vadds(WithScalar, name="pto.vadds"):
    """`source + scalar`"""

    cycles = (1, 2)


class Vmuls(WithScalar, name="pto.vmuls"):
    """`source * scalar`. The chip lacks it for 8 bits and for bf16."""

    elements = (*WIDE_INTEGERS, *FLOATS)
    cycles = (1, 2)


class Vmaxs(WithScalar, name="pto.vmaxs"):
    """`pto.vmax` with a scalar."""


class Vmins(WithScalar, name="pto.vmins"):
    """`pto.vmin` with a scalar."""


class Vlrelu(WithScalar, name="pto.vlrelu"):
    """`source > 0 ? source : source * scalar`"""

    elements = FLOATS


class ScalarShift(WithScalar):
    elements = INTEGERS

    def verify(self) -> None:
        self.require_supported(self.source)
        if not isinstance(self.scalar.type, IntegerLike) or self.scalar.type.width != 16:
            raise self.error(f"needs a count of type {i16}, not {self.scalar.type}")


class Vshls(ScalarShift, name="pto.vshls"):
    """`pto.vshl` by an i16 count."""


class Vshrs(ScalarShift, name="pto.vshrs"):
    """`pto.vshr` by an i16 count."""


class Ternary(Lanewise):
    accumulator = Operand(VRegType)
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="accumulator")
    syntax = gives("accumulator lhs rhs mask")
    cycles = (1, 2)


class Vmula(Ternary, name="pto.vmula"):
    """`accumulator + lhs * rhs`, rounded once."""

    elements = Vmul.elements


class Vmadd(Ternary, name="pto.vmadd"):
    """`accumulator * lhs + rhs`, rounded once."""

    elements = (f16, bf16, f32)


class Vmulscvt(Lanewise, name="pto.vmulscvt"):
    """`source * scalar` as f16, in the `"EVEN"` or `"ODD"` lanes. Ties round away from zero."""

    source = Operand(VRegType(f32))
    scalar = Operand(f32)
    mask = Operand[MaskType](b32)
    rnd = Token("A", prefix="ROUND_")
    part = Token(("EVEN", "ODD"), prefix="PART_")
    result = Result(VRegType(f16))
    syntax = gives("source scalar mask", tokens="rnd part")


class Vaxpy(Lanewise, name="pto.vaxpy"):
    """`source * scalar + accumulator`, rounded once."""

    source = Operand(VRegType)
    accumulator = Operand(VRegType)
    scalar = Operand(ScalarType)
    mask = Operand(MaskType)
    result = Result(VRegType, like="source")
    syntax = gives("source accumulator scalar mask")
    elements = FLOATS


class Vexpdif(Lanewise, _Iterative, name="pto.vexpdif"):
    """`e ** (source - maximum)` in f32. Of f16 operands it takes the `"EVEN"` or `"ODD"` lanes."""

    source = Operand(VRegType)
    maximum = Operand(VRegType)
    mask = Operand(MaskType)
    part = Token(("EVEN", "ODD"), prefix="PART_")
    result = Result(VRegType(f32))
    syntax = gives("source maximum mask", tokens="part")
    elements = FLOATS

    def verify(self) -> None:
        super().verify()
        self.require_mask_for(self.mask, self.source.type)


class Vmull(Lanewise, name="pto.vmull"):
    """The low and the high 32 bits of `lhs * rhs`."""

    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    mask = Operand(MaskType)
    low = Result(VRegType, like="lhs")
    high = Result(VRegType, like="lhs")
    syntax = gives("lhs rhs mask", "low", "high")
    elements = (si32, ui32)
    cycles = (2, 2)
    dual_issue = False


class Carrying(Lanewise):
    """Arithmetic on the bits of 32-bit lanes, whose 33rd bit is a mask."""

    lhs: Operand[VRegType]
    rhs: Operand[VRegType]
    result = Result(VRegType, like="lhs")
    carry = Result(b32)
    elements = (si32, ui32)
    cycles = (2, 2)


class _CarryOut(Carrying):
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    mask = Operand(MaskType)
    syntax = gives("lhs rhs mask", "result", "carry")


class _CarryInOut(Carrying):
    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    carry_in = Operand(b32)
    mask = Operand(MaskType)
    syntax = gives("lhs rhs carry_in mask", "result", "carry")


class Vaddc(_CarryOut, name="pto.vaddc"):
    """`lhs + rhs`, and the lanes in which the unsigned sum overflows."""


class Vaddcs(_CarryInOut, name="pto.vaddcs"):
    """`lhs + rhs + carry_in`, and the lanes in which the unsigned sum overflows."""


class Vsubc(_CarryOut, name="pto.vsubc"):
    """`lhs - rhs`, and the lanes in which the unsigned difference needs no borrow."""


class Vsubcs(_CarryInOut, name="pto.vsubcs"):
    """`lhs - rhs - !carry_in`, and the lanes in which the unsigned difference needs no borrow."""


class Comparison(Lanewise):
    """A comparison with NaN holds only for `"ne"`."""

    cmp_mode = Token(COMPARISONS)
    result = Result(MaskType)
    elements = NUMBERS

    def infer_result_types(self) -> list[Type]:
        return [self.operands[0].type.mask]


class Vcmp(Comparison, name="pto.vcmp"):
    """The active lanes in which `lhs` and `rhs` compare so. With NaN only `"ne"` holds."""

    lhs = Operand(VRegType)
    rhs = Operand(VRegType)
    mask = Operand(MaskType)
    syntax = gives("lhs rhs mask", tokens="cmp_mode")


class Vcmps(Comparison, name="pto.vcmps"):
    """`pto.vcmp` with a scalar."""

    source = Operand(VRegType)
    scalar = Operand(ScalarType)
    mask = Operand(MaskType)
    syntax = gives("source scalar mask", tokens="cmp_mode")
