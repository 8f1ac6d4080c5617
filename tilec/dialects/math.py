"""MLIR's `math` dialect. Every op applies to scalars, and elementwise to tensors of one shape."""

from __future__ import annotations

from tilec.dialects.arith import FLOATS, INTEGERS, Elementwise, FloatBinary, FloatOp, FloatUnary
from tilec.ir import Operand, Result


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
