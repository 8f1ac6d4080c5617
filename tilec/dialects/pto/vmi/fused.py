"""Logical arithmetic that fuses two steps or gives two results."""

from __future__ import annotations

from typing import Any

from tilec.dialects.pto.vmi.arithmetic import Arithmetic, MaskedBinary
from tilec.dialects.pto.vmi.base import FLOATS, WORDS, VmiOp, plain, pmode_attribute, with_sign
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import Attribute, Operand, OptionalOperand, Result, Value
from tilec.ir.types import FloatType, ScalarType, f32, ui32


class VMulA(Arithmetic, name="pto.vmi.vmula"):
    """acc + lhs * rhs, rounded once"""

    acc = Operand(VectorType)
    lhs = Operand(VectorType)
    rhs = Operand(VectorType)
    mask = OptionalOperand(MaskType)
    pmode = pmode_attribute()
    result = Result(VectorType)
    syntax = plain("acc", "lhs", "rhs", "mask?")
    instruction = "vmula"


class Fma(Arithmetic, name="pto.vmi.fma"):
    """lhs * rhs + acc, rounded once"""

    lhs = Operand(VectorType)
    rhs = Operand(VectorType)
    acc = Operand(VectorType)
    result = Result(VectorType)
    syntax = plain("lhs", "rhs", "acc")
    instruction, accepts = "vmula", FLOATS

    @property
    def inputs(self) -> list[Value[Any]]:
        return [self.acc, self.lhs, self.rhs]


class VAxpy(Arithmetic, name="pto.vmi.vaxpy"):
    """alpha * source + acc, rounded once"""

    source = Operand(VectorType)
    acc = Operand(VectorType)
    alpha = Operand(FloatType)
    mask = Operand(MaskType)
    pmode = pmode_attribute()
    result = Result(VectorType)
    syntax = plain("source", "acc", "alpha", "mask")
    instruction, accepts = "vaxpy", FLOATS


class VExpDif(MaskedBinary, name="pto.vmi.vexpdif"):
    """exp(lhs - rhs), computed and given in f32"""

    instruction = "vexpdif"

    def verify_elements(self) -> None:
        self.require_same_elements([self.lhs, self.rhs])
        if self.result.type.element is not f32:
            raise self.error(f"gives f32, not {self.result.type.element}")
        if self.kept and self.lhs.type.element is not f32:
            raise self.error("can merge only into an operand of f32")


class VMulL(VmiOp, name="pto.vmi.vmull"):
    """The low and high words of lhs * rhs, which are signed unless the type is ui32. Lanes that
    the mask leaves out are 0."""

    lhs = Operand(WORDS)
    rhs = Operand(WORDS)
    mask = Operand(MaskType)
    pmode = Attribute(str, "zero", choices=["zero"])
    low = Result(VectorType)
    high = Result(VectorType)
    syntax = plain("lhs", "rhs", "mask", results="low high")
    pure = lanewise = True

    @property
    def reads_as(self) -> ScalarType:
        element = self.results[0].type.element
        return with_sign(element, element is not ui32)

    def verify(self) -> None:
        super().verify()
        self.require_same_elements(self.logical_values())


class AddWithCarry(VmiOp):
    """Lanes that the mask leaves out are 0 and carry nothing."""

    lhs = Operand(WORDS)
    rhs = Operand(WORDS)
    result = Result(VectorType)
    carry = Result(MaskType)
    pure = lanewise = True

    def verify(self) -> None:
        super().verify()
        self.require_same_elements(self.logical_values())


class VAddC(AddWithCarry, name="pto.vmi.vaddc"):
    """lhs + rhs, and the lanes whose unsigned sum overflows"""

    mask = Operand(MaskType)
    syntax = plain("lhs", "rhs", "mask", results="result carry")


class VAddCS(AddWithCarry, name="pto.vmi.vaddcs"):
    """lhs + rhs + carry_in, and the lanes whose unsigned sum overflows"""

    carry_in = Operand(MaskType)
    mask = Operand(MaskType)
    syntax = plain("lhs", "rhs", "carry_in", "mask", results="result carry")
