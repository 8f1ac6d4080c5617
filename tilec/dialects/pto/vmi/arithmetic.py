"""Logical arithmetic, lane by lane: the unified ops, and the older ones that take no mask."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.dialects.pto.vmi.base import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    VmiOp,
    is_integer,
    plain,
    pmode_attribute,
    resolve_sign,
    with_sign,
)
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import Constraint, Operand, OptionalOperand, Result, Value
from tilec.ir.types import ScalarType

_BITS = Constraint(
    "a vector of integers, or a mask",
    lambda type: isinstance(type, MaskType) or INTEGERS.accepts(type),
)
_MASKS = Constraint("a mask", lambda type: isinstance(type, MaskType))


class Arithmetic(VmiOp):
    """A function of each lane. A lane that the mask leaves out is 0, or with `pmode = "merge"`
    that of the accumulator, or else of the first operand. Signless integers read as unsigned."""

    pure = lanewise = True
    #: The register instruction of the same meaning.
    instruction: ClassVar[str]
    accepts: ClassVar[Constraint] = NUMBERS
    #: Whether signless integers read as signed, because the op has no use otherwise.
    signed: ClassVar[bool] = False

    @property
    def governor(self) -> Value[MaskType] | None:
        mask: Value[MaskType] | None = self.optional("mask")
        return mask

    @property
    def inputs(self) -> list[Value[Any]]:
        """The operands but the mask, in the order that `instruction` takes them."""
        return list(self.operands[:-1] if self.governor else self.operands)

    @property
    def kept(self) -> Value[VectorType] | None:
        """What the lanes that the mask leaves out are taken from, if they are not 0."""
        merges = self.governor and self.optional("pmode") == "merge"
        return (self.optional("acc") or self.operands[0]) if merges else None

    @property
    def reads_as(self) -> ScalarType:
        """The element type that it computes in."""
        return resolve_sign(self.results[0].type.element, self.signed)

    def verify(self) -> None:
        super().verify()
        first = self.operands[0]
        if not self.accepts.accepts(first.type):
            raise self.error(f"needs {self.accepts.noun}, but {first} is {first.type}")
        self.verify_elements()

    def verify_elements(self) -> None:
        first, *others = (*self.inputs, self.results[0])
        for other in others:
            if isinstance(other.type, ScalarType):
                self.require_scalar(other, first.type.element)
            elif type(other.type) is not type(first.type):
                raise self.error(f"cannot mix {first.type} with {other.type}")
        self.require_same_elements([first, *others])


class _OlderUnary(Arithmetic):
    source = Operand((VectorType, MaskType))
    result = Result((VectorType, MaskType))
    syntax = plain("source")


class _OlderBinary(Arithmetic):
    lhs = Operand((VectorType, MaskType))
    rhs = Operand((VectorType, MaskType))
    result = Result((VectorType, MaskType))
    syntax = plain("lhs", "rhs")


class _Unary(_OlderUnary):
    mask = OptionalOperand(MaskType)
    pmode = pmode_attribute()
    syntax = plain("source", "mask?")


class _Binary(_OlderBinary):
    mask = OptionalOperand(MaskType)
    pmode = pmode_attribute()
    syntax = plain("lhs", "rhs", "mask?")


class WithScalar(Arithmetic):
    source = Operand(VectorType)
    scalar = Operand(ScalarType)
    mask = Operand(MaskType)
    pmode = pmode_attribute()
    result = Result(VectorType)
    syntax = plain("source", "scalar", "mask")


class _ShiftByScalar(WithScalar):
    accepts = INTEGERS

    def verify_elements(self) -> None:
        if not is_integer(self.scalar.type):
            raise self.error(f"needs an integer count, but {self.scalar} is {self.scalar.type}")
        self.require_same_elements([self.source, self.result])


class MaskedBinary(Arithmetic):
    lhs = Operand(VectorType)
    rhs = Operand(VectorType)
    mask = Operand(MaskType)
    pmode = pmode_attribute()
    result = Result(VectorType)
    syntax = plain("lhs", "rhs", "mask")
    accepts = FLOATS


class VAdd(_Binary, name="pto.vmi.vadd"):
    """lhs + rhs"""

    instruction = "vadd"


class VSub(_Binary, name="pto.vmi.vsub"):
    """lhs - rhs"""

    instruction = "vsub"


class VMul(_Binary, name="pto.vmi.vmul"):
    """lhs * rhs"""

    instruction = "vmul"


class VDiv(_Binary, name="pto.vmi.vdiv"):
    """lhs / rhs"""

    instruction, accepts = "vdiv", FLOATS


class VMin(_Binary, name="pto.vmi.vmin"):
    """The smaller operand"""

    instruction = "vmin"


class VMax(_Binary, name="pto.vmi.vmax"):
    """The larger operand"""

    instruction = "vmax"


class VAnd(_Binary, name="pto.vmi.vand"):
    """lhs & rhs"""

    instruction, accepts = "vand", _BITS


class VOr(_Binary, name="pto.vmi.vor"):
    """lhs | rhs"""

    instruction, accepts = "vor", _BITS


class VXor(_Binary, name="pto.vmi.vxor"):
    """lhs ^ rhs"""

    instruction, accepts = "vxor", _BITS


class VShl(_Binary, name="pto.vmi.vshl"):
    """lhs << rhs"""

    instruction, accepts = "vshl", INTEGERS


class VShr(_Binary, name="pto.vmi.vshr"):
    """lhs >> rhs, filled with the sign if the type is signed"""

    instruction, accepts = "vshr", INTEGERS


class VAbs(_Unary, name="pto.vmi.vabs"):
    """The magnitude"""

    instruction, signed = "vabs", True


class VNeg(_Unary, name="pto.vmi.vneg"):
    """-source"""

    instruction, signed = "vneg", True


class VRelu(_Unary, name="pto.vmi.vrelu"):
    """max(source, 0)"""

    instruction, signed = "vrelu", True


class VExp(_Unary, name="pto.vmi.vexp"):
    """e to the power of source"""

    instruction, accepts = "vexp", FLOATS


class VLn(_Unary, name="pto.vmi.vln"):
    """The natural logarithm"""

    instruction, accepts = "vln", FLOATS


class VSqrt(_Unary, name="pto.vmi.vsqrt"):
    """The square root"""

    instruction, accepts = "vsqrt", FLOATS


class VNot(_Unary, name="pto.vmi.vnot"):
    """~source"""

    instruction, accepts = "vnot", _BITS


class VAddS(WithScalar, name="pto.vmi.vadds"):
    """source + scalar"""

    instruction = "vadds"


class VMulS(WithScalar, name="pto.vmi.vmuls"):
    """source * scalar"""

    instruction = "vmuls"


class VMaxS(WithScalar, name="pto.vmi.vmaxs"):
    """max(source, scalar)"""

    instruction = "vmaxs"


class VMinS(WithScalar, name="pto.vmi.vmins"):
    """min(source, scalar)"""

    instruction = "vmins"


class VShlS(_ShiftByScalar, name="pto.vmi.vshls"):
    """source << scalar"""

    instruction = "vshls"


class VShrS(_ShiftByScalar, name="pto.vmi.vshrs"):
    """source >> scalar, filled with the sign if the type is signed"""

    instruction = "vshrs"


class VLeakyRelu(WithScalar, name="pto.vmi.vlrelu"):
    """source where it is positive, else scalar * source"""

    instruction, accepts = "vlrelu", FLOATS


class VParametricRelu(MaskedBinary, name="pto.vmi.vprelu"):
    """lhs where it is positive, else rhs * lhs"""

    instruction = "vprelu"


class AddF(_OlderBinary, name="pto.vmi.addf"):
    """lhs + rhs"""

    instruction, accepts = "vadd", FLOATS


class AddI(_OlderBinary, name="pto.vmi.addi"):
    """lhs + rhs"""

    instruction, accepts = "vadd", INTEGERS


class SubF(_OlderBinary, name="pto.vmi.subf"):
    """lhs - rhs"""

    instruction, accepts = "vsub", FLOATS


class SubI(_OlderBinary, name="pto.vmi.subi"):
    """lhs - rhs"""

    instruction, accepts = "vsub", INTEGERS


class MulF(_OlderBinary, name="pto.vmi.mulf"):
    """lhs * rhs"""

    instruction, accepts = "vmul", FLOATS


class MulI(_OlderBinary, name="pto.vmi.muli"):
    """lhs * rhs"""

    instruction, accepts = "vmul", INTEGERS


class DivF(_OlderBinary, name="pto.vmi.divf"):
    """lhs / rhs"""

    instruction, accepts = "vdiv", FLOATS


class MinF(_OlderBinary, name="pto.vmi.minf"):
    """The smaller operand"""

    instruction, accepts = "vmin", FLOATS


class MinI(_OlderBinary, name="pto.vmi.mini"):
    """The smaller operand"""

    instruction, accepts = "vmin", INTEGERS


class MaxF(_OlderBinary, name="pto.vmi.maxf"):
    """The larger operand"""

    instruction, accepts = "vmax", FLOATS


class MaxI(_OlderBinary, name="pto.vmi.maxi"):
    """The larger operand"""

    instruction, accepts = "vmax", INTEGERS


class AndI(_OlderBinary, name="pto.vmi.andi"):
    """lhs & rhs"""

    instruction, accepts = "vand", INTEGERS


class OrI(_OlderBinary, name="pto.vmi.ori"):
    """lhs | rhs"""

    instruction, accepts = "vor", INTEGERS


class XOrI(_OlderBinary, name="pto.vmi.xori"):
    """lhs ^ rhs"""

    instruction, accepts = "vxor", INTEGERS


class ShLI(_OlderBinary, name="pto.vmi.shli"):
    """lhs << rhs"""

    instruction, accepts = "vshl", INTEGERS


class ShRUI(_OlderBinary, name="pto.vmi.shrui"):
    """lhs >> rhs, filled with zeros"""

    instruction, accepts = "vshr", INTEGERS

    @property
    def reads_as(self) -> ScalarType:
        return with_sign(super().reads_as, self.signed)


class ShRSI(_OlderBinary, name="pto.vmi.shrsi"):
    """lhs >> rhs, filled with the sign"""

    instruction, accepts, signed = "vshr", INTEGERS, True

    @property
    def reads_as(self) -> ScalarType:
        return with_sign(super().reads_as, self.signed)


class AbsF(_OlderUnary, name="pto.vmi.absf"):
    """The magnitude"""

    instruction, accepts = "vabs", FLOATS


class AbsI(_OlderUnary, name="pto.vmi.absi"):
    """The magnitude"""

    instruction, accepts, signed = "vabs", INTEGERS, True


class NegF(_OlderUnary, name="pto.vmi.negf"):
    """-source"""

    instruction, accepts = "vneg", FLOATS


class NegI(_OlderUnary, name="pto.vmi.negi"):
    """-source"""

    instruction, accepts, signed = "vneg", INTEGERS, True


class Relu(_OlderUnary, name="pto.vmi.relu"):
    """max(source, 0)"""

    instruction, signed = "vrelu", True


class Exp(_OlderUnary, name="pto.vmi.exp"):
    """e to the power of source"""

    instruction, accepts = "vexp", FLOATS


class Ln(_OlderUnary, name="pto.vmi.ln"):
    """The natural logarithm"""

    instruction, accepts = "vln", FLOATS


class Sqrt(_OlderUnary, name="pto.vmi.sqrt"):
    """The square root"""

    instruction, accepts = "vsqrt", FLOATS


class Not(_OlderUnary, name="pto.vmi.not"):
    """~source"""

    instruction, accepts = "vnot", INTEGERS


class MaskAnd(_OlderBinary, name="pto.vmi.mask_and"):
    """The lanes of both masks"""

    instruction, accepts = "vand", _MASKS


class MaskOr(_OlderBinary, name="pto.vmi.mask_or"):
    """The lanes of either mask"""

    instruction, accepts = "vor", _MASKS


class MaskXor(_OlderBinary, name="pto.vmi.mask_xor"):
    """The lanes of just one of the masks"""

    instruction, accepts = "vxor", _MASKS


class MaskNot(_OlderUnary, name="pto.vmi.mask_not"):
    """The lanes that the mask leaves out"""

    instruction, accepts = "vnot", _MASKS
