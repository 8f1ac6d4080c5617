"""MLIR's `math` dialect. Every op applies to scalars, and elementwise to tensors of one shape."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.dialects.arith import (
    BOOLEANS,
    FLOATS,
    INTEGERS,
    SIZED_INTEGERS,
    Elementwise,
    FloatBinary,
    FloatOp,
    FloatUnary,
)
from tilec.ir import Operand, Result, Type, require_same_type
from tilec.ir.types import i1, with_element


class AbsI(Elementwise, name="math.absi"):
    """The magnitude of a signed integer"""

    source = Operand(INTEGERS)
    result = Result(INTEGERS, like="source")
    syntax = "$source attr-dict : type($result)"


class AbsF(FloatUnary, name="math.absf"):
    """The magnitude"""


class Exp(FloatUnary, name="math.exp"):
    """e to the power of source"""


class Exp2(FloatUnary, name="math.exp2"):
    """2 to the power of source"""


class ExpM1(FloatUnary, name="math.expm1"):
    """exp(source) - 1"""


class Log(FloatUnary, name="math.log"):
    """The natural logarithm"""


class Log2(FloatUnary, name="math.log2"):
    """The logarithm to base 2"""


class Log10(FloatUnary, name="math.log10"):
    """The logarithm to base 10"""


class Log1p(FloatUnary, name="math.log1p"):
    """log(1 + source)"""


class Sqrt(FloatUnary, name="math.sqrt"):
    """The square root"""


class Rsqrt(FloatUnary, name="math.rsqrt"):
    """1 / sqrt(source)"""


class Sin(FloatUnary, name="math.sin"):
    """The sine"""


class Cos(FloatUnary, name="math.cos"):
    """The cosine"""


class Tanh(FloatUnary, name="math.tanh"):
    """The hyperbolic tangent"""


class Tan(FloatUnary, name="math.tan"):
    """The tangent"""


class Asin(FloatUnary, name="math.asin"):
    """The angle whose sine is source"""


class Acos(FloatUnary, name="math.acos"):
    """The angle whose cosine is source"""


class Atan(FloatUnary, name="math.atan"):
    """The angle whose tangent is source"""


class Atan2(FloatBinary, name="math.atan2"):
    """The angle of the point whose y is lhs and whose x is rhs"""


class Sinh(FloatUnary, name="math.sinh"):
    """The hyperbolic sine"""


class Cosh(FloatUnary, name="math.cosh"):
    """The hyperbolic cosine"""


class Asinh(FloatUnary, name="math.asinh"):
    """The inverse of the hyperbolic sine"""


class Acosh(FloatUnary, name="math.acosh"):
    """The inverse of the hyperbolic cosine"""


class Atanh(FloatUnary, name="math.atanh"):
    """The inverse of the hyperbolic tangent"""


class Cbrt(FloatUnary, name="math.cbrt"):
    """The cube root"""


class Erfc(FloatUnary, name="math.erfc"):
    """1 - erf(source), without the loss of digits"""


class Erf(FloatUnary, name="math.erf"):
    """The error function"""


class Floor(FloatUnary, name="math.floor"):
    """Rounds down"""


class Ceil(FloatUnary, name="math.ceil"):
    """Rounds up"""


class Trunc(FloatUnary, name="math.trunc"):
    """Rounds toward zero"""


class Round(FloatUnary, name="math.round"):
    """Rounds to the nearest integer, ties away from zero"""


class RoundEven(FloatUnary, name="math.roundeven"):
    """Rounds to the nearest integer, ties to even"""


class PowF(FloatBinary, name="math.powf"):
    """lhs to the power of rhs"""


class CopySign(FloatBinary, name="math.copysign"):
    """The magnitude of lhs with the sign of rhs"""


class Fma(FloatOp, name="math.fma"):
    """lhs * rhs + addend, rounded once"""

    lhs = Operand(FLOATS)
    rhs = Operand(FLOATS)
    addend = Operand(FLOATS)
    result = Result(FLOATS, like="lhs")
    syntax = "$lhs, $rhs, $addend{ $fastmath} attr-dict : type($result)"


class Derived(Elementwise):
    """An op that no target has. `expand-ops` makes it of others."""

    syntax = "$source attr-dict : type($source)"


class Classify(Derived):
    source = Operand(FLOATS)
    result = Result(BOOLEANS)

    def infer_result_types(self) -> Sequence[Type]:
        return [with_element(self.source.type, i1)]

    def verify(self) -> None:
        if [self.result.type] != self.infer_result_types():
            raise self.error(f"cannot give {self.result.type} of {self.source.type}")


class IsNaN(Classify, name="math.isnan"):
    """Whether source is NaN"""


class IsInf(Classify, name="math.isinf"):
    """Whether source is an infinity"""


class IsFinite(Classify, name="math.isfinite"):
    """Whether source is neither an infinity nor NaN"""


class IsNormal(Classify, name="math.isnormal"):
    """Whether source is finite, and neither zero nor subnormal"""


class CountBits(Derived):
    source = Operand(SIZED_INTEGERS)
    result = Result(SIZED_INTEGERS, like="source")


class CtPop(CountBits, name="math.ctpop"):
    """How many bits are set"""


class CtLz(CountBits, name="math.ctlz"):
    """How many zero bits stand above the highest one that is set"""


class CtTz(CountBits, name="math.cttz"):
    """How many zero bits stand below the lowest one that is set"""


class IPowI(Derived, name="math.ipowi"):
    """lhs to the power of rhs. It wraps. A negative power gives 0, unless lhs is 1 or -1"""

    lhs = Operand(SIZED_INTEGERS)
    rhs = Operand(SIZED_INTEGERS)
    result = Result(SIZED_INTEGERS, like="lhs")
    syntax = "$lhs, $rhs attr-dict : type($result)"

    def verify(self) -> None:
        require_same_type(self, *self.operands)


class FPowI(Derived, name="math.fpowi"):
    """A float to the power of an integer"""

    lhs = Operand(FLOATS)
    rhs = Operand(SIZED_INTEGERS)
    result = Result(FLOATS, like="lhs")
    syntax = "$lhs, $rhs attr-dict : type($lhs), type($rhs)"

    def verify(self) -> None:
        if with_element(self.rhs.type, i1) is not with_element(self.lhs.type, i1):
            raise self.error(
                f"needs operands of one shape, not {self.lhs.type} and {self.rhs.type}"
            )
