"""MLIR's `arith` dialect. Every op applies to scalars, and elementwise to tensors of one shape."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tilec.ir import (
    Attr,
    Builder,
    Constraint,
    FloatAttr,
    KeywordAttribute,
    Op,
    Operand,
    Parser,
    Printer,
    Result,
    Type,
    Value,
    Verbatim,
    require_same_type,
)
from tilec.ir.attributes import number_attr, spell_attribute, type_of_number
from tilec.ir.dense import Dense, is_dense
from tilec.ir.fields import AttributeField
from tilec.ir.tokens import Cursor
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    IntegerType,
    ScalarType,
    TensorType,
    VectorType,
    element_of,
    i1,
    i64,
    index,
    with_element,
)


def _elements(noun: str, *kinds: type) -> Constraint:
    return Constraint(f"{noun}, or a tensor of such", lambda t: isinstance(element_of(t), kinds))


INTEGERS = _elements("an integer or index", IntegerLike)
SIZED_INTEGERS = _elements("an integer", IntegerType)
FLOATS = _elements("a float", FloatType)
NUMBERS = _elements("an integer or float", IntegerType, FloatType)
BOOLEANS = Constraint("i1, or a tensor of i1", lambda type: element_of(type) is i1)


class FlagsAttribute(AttributeField[str]):
    """`fastmath<...>` or `overflow<...>`. They permit optimisations, and tilec takes none."""

    drops_default = True

    def __init__(self, mnemonic: str, key: str) -> None:
        super().__init__("none", key)
        self.mnemonic = mnemonic
        self.noun = f"#arith.{mnemonic}<...>"

    def decode(self, stored: Attr) -> str:
        pattern = rf"#arith\.{self.mnemonic}<([\w, ]+)>"
        if not (isinstance(stored, Verbatim) and (match := re.fullmatch(pattern, stored.text))):
            raise self.mismatch(stored)
        return match[1]

    def encode(self, value: str) -> Attr:
        return Verbatim(f"#arith.{self.mnemonic}<{value}>")

    def starts(self, token: str) -> bool:
        return token.startswith(f"{self.mnemonic}<")

    def parse_inline(self, parser: Cursor) -> Attr:
        return Verbatim("#arith." + parser.take("TYPE", self.noun))

    def spell_inline(self, stored: Attr) -> str:
        return f"{self.mnemonic}<{self.decode(stored)}>"


def _type_of_constant(value: Attr) -> Type:
    type: Type = value.type if is_dense(value) else type_of_number(value)
    return type


class _ConstantAttribute(AttributeField[Any]):
    noun = "a number or dense<...>"

    def decode(self, stored: Attr) -> Any:
        if not is_dense(stored):
            if not isinstance(stored, int | float):
                raise self.mismatch(stored)
            return stored
        return Dense.read(stored)

    def encode(self, value: Any) -> Attr:
        return value.attribute() if isinstance(value, Dense) else value


class Constant(Op, name="arith.constant"):
    """A number, a tensor such as `dense<[1.0, 2.0]> : tensor<2xf32>`, or such a vector."""

    #: A `Dense` for a tensor.
    value = _ConstantAttribute()
    result = Result((ScalarType, TensorType, VectorType))
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        return [_type_of_constant(self.attrs["value"])]

    def verify(self) -> None:
        if (type := _type_of_constant(self.attrs["value"])) is not self.result.type:
            raise self.error(f"has a value of type {type}, but gives {self.result.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs, start = parser.optional_dictionary(), parser.position
        attrs["value"] = value = parser.attribute()
        if not (isinstance(value, int | float) or (is_dense(value) and value.type)):
            raise parser.error("expected a number, or dense<...> and its type", start)
        if isinstance(value, bool) and parser.accept(":"):
            parser.expect("i1")
        return cls.create((), [_type_of_constant(value)], attrs, (), parser.loc)

    def print(self, printer: Printer) -> str:
        attrs = printer.dictionary(self, ["value"]) if len(self.attrs) > 1 else ""
        suffix = " : i64" if self.result.type is i64 else ""
        return f"{attrs} {spell_attribute(self.attrs['value'])}{suffix}"


def constant(builder: Builder, number: float, type: ScalarType = index) -> Value[Any]:
    value = number_attr(number, type)
    hint = "cst" if isinstance(value, float) else f"c{int(value)}"
    return builder.value(Constant(value=value), hint if type is index else f"{hint}_{type}")


def constant_value(value: Value) -> float | None:
    """The number that `value` is, if a constant defines it."""
    owner = value.owner
    number = owner.attrs["value"] if isinstance(owner, Constant) else None
    return number if isinstance(number, int | float) else None


def constant_int(value: Value) -> int | None:
    number = constant_value(value)
    return int(number) if isinstance(number, int) else None


class Elementwise(Op):
    """Each element of the result depends only on the same element of each operand."""

    pure = True
    commutative: ClassVar[bool] = False


class IntBinary(Elementwise):
    """Arithmetic that wraps. The op, and not the type, decides whether bits read as unsigned."""

    lhs = Operand(INTEGERS)
    rhs = Operand(INTEGERS)
    result = Result(INTEGERS, like="lhs")
    syntax = "$lhs, $rhs attr-dict : type($result)"
    unsigned: ClassVar[bool] = False
    #: The right operand that gives the left one back.
    identity: ClassVar[int | None] = None
    #: The op on two Python ints, before it wraps.
    function: ClassVar[Any]

    def verify(self) -> None:
        require_same_type(self, *self.operands)

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        """The result for two scalars, or None where it is undefined."""
        kind: IntegerLike = self.results[0].type
        read = kind.unsigned if self.unsigned else kind.signed
        return kind.wrap(type(self).function(read(lhs), read(rhs)))

    def fold(self) -> Value | float | None:
        lhs, rhs = constant_int(self.lhs), constant_int(self.rhs)
        if lhs is not None and rhs is not None:
            return self.evaluate(lhs, rhs)
        return self.lhs if rhs is not None and rhs == self.identity else None


class _MayOverflow(IntBinary):
    overflow = FlagsAttribute("overflow", key="overflowFlags")
    syntax = "$lhs, $rhs{ $overflow} attr-dict : type($result)"


class Division(IntBinary):
    """Undefined for a divisor of zero."""

    may_trap = True

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        return super().evaluate(lhs, rhs) if rhs else None


class Shift(IntBinary):
    """Undefined for a count outside the width."""

    may_trap, identity = True, 0

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        return super().evaluate(lhs, rhs) if 0 <= rhs < self.results[0].type.width else None


def _quotient(lhs: int, rhs: int) -> int:
    return lhs // rhs if (lhs < 0) == (rhs < 0) else -(-lhs // rhs)


def _remainder(lhs: int, rhs: int) -> int:
    return lhs - rhs * _quotient(lhs, rhs)


def _ceiling(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


class AddI(_MayOverflow, name="arith.addi"):
    """lhs + rhs"""

    function, identity, commutative = operator.add, 0, True


class SubI(_MayOverflow, name="arith.subi"):
    """lhs - rhs"""

    function, identity = operator.sub, 0


class MulI(_MayOverflow, name="arith.muli"):
    """lhs * rhs"""

    function, identity, commutative = operator.mul, 1, True


class DivSI(Division, name="arith.divsi"):
    """lhs / rhs, rounded toward zero"""

    function, identity = _quotient, 1


class DivUI(Division, name="arith.divui"):
    """lhs / rhs, unsigned"""

    function, identity, unsigned = operator.floordiv, 1, True


class CeilDivSI(Division, name="arith.ceildivsi"):
    """lhs / rhs, rounded up"""

    function, identity = _ceiling, 1


class CeilDivUI(Division, name="arith.ceildivui"):
    """lhs / rhs, unsigned, rounded up"""

    function, identity, unsigned = _ceiling, 1, True


class FloorDivSI(Division, name="arith.floordivsi"):
    """lhs / rhs, rounded down"""

    function, identity = operator.floordiv, 1


class RemSI(Division, name="arith.remsi"):
    """The remainder, with the sign of lhs"""

    function = _remainder


class RemUI(Division, name="arith.remui"):
    """The remainder, unsigned"""

    function, unsigned = operator.mod, True


class MaxSI(IntBinary, name="arith.maxsi"):
    """The larger operand"""

    function, commutative = max, True


class MinSI(IntBinary, name="arith.minsi"):
    """The smaller operand"""

    function, commutative = min, True


class MaxUI(IntBinary, name="arith.maxui"):
    """The larger operand, unsigned"""

    function, commutative, unsigned = max, True, True


class MinUI(IntBinary, name="arith.minui"):
    """The smaller operand, unsigned"""

    function, commutative, unsigned = min, True, True


class AndI(IntBinary, name="arith.andi"):
    """lhs & rhs"""

    function, identity, commutative = operator.and_, -1, True


class OrI(IntBinary, name="arith.ori"):
    """lhs | rhs"""

    function, identity, commutative = operator.or_, 0, True


class XOrI(IntBinary, name="arith.xori"):
    """lhs ^ rhs"""

    function, identity, commutative = operator.xor, 0, True


class ShLI(Shift, _MayOverflow, name="arith.shli"):
    """lhs << rhs"""

    function = operator.lshift


class ShRSI(Shift, name="arith.shrsi"):
    """lhs >> rhs, filled with the sign"""

    function = operator.rshift


class ShRUI(Shift, name="arith.shrui"):
    """lhs >> rhs, filled with zeros"""

    function, unsigned = operator.rshift, True


class FloatOp(Elementwise):
    """Float arithmetic in one type, rounded to nearest even."""

    fastmath = FlagsAttribute("fastmath", key="fastmath")

    def verify(self) -> None:
        require_same_type(self, *self.operands)


class FloatUnary(FloatOp):
    source = Operand(FLOATS)
    result = Result(FLOATS, like="source")
    syntax = "$source{ $fastmath} attr-dict : type($result)"


class FloatBinary(FloatOp):
    lhs = Operand(FLOATS)
    rhs = Operand(FLOATS)
    result = Result(FLOATS, like="lhs")
    syntax = "$lhs, $rhs{ $fastmath} attr-dict : type($result)"


class NegF(FloatUnary, name="arith.negf"):
    """-source"""


class AddF(FloatBinary, name="arith.addf"):
    """lhs + rhs"""

    commutative = True


class SubF(FloatBinary, name="arith.subf"):
    """lhs - rhs"""


class MulF(FloatBinary, name="arith.mulf"):
    """lhs * rhs"""

    commutative = True


class DivF(FloatBinary, name="arith.divf"):
    """lhs / rhs"""


class RemF(FloatBinary, name="arith.remf"):
    """The remainder, with the sign of lhs"""


class MaximumF(FloatBinary, name="arith.maximumf"):
    """The larger operand, with -0.0 below 0.0; NaN if either is NaN"""

    commutative = True


class MinimumF(FloatBinary, name="arith.minimumf"):
    """The smaller operand, with -0.0 below 0.0; NaN if either is NaN"""

    commutative = True


class MaxNumF(FloatBinary, name="arith.maxnumf"):
    """The larger operand, ignoring a NaN"""

    commutative = True


class MinNumF(FloatBinary, name="arith.minnumf"):
    """The smaller operand, ignoring a NaN"""

    commutative = True


#: Each relation by the last two letters of its predicates.
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


class Compare(Elementwise):
    lhs = Operand()
    rhs = Operand()
    result = Result(BOOLEANS)

    def infer_result_types(self) -> Sequence[Type]:
        return [with_element(self.lhs.type, i1)]

    def verify(self) -> None:
        require_same_type(self, *self.operands)
        if self.result.type is not with_element(self.lhs.type, i1):
            raise self.error(f"must give {with_element(self.lhs.type, i1)}")


class CmpI(Compare, name="arith.cmpi"):
    """Compares integers. The predicate says whether they read as signed or unsigned."""

    predicate = KeywordAttribute("eq ne slt sle sgt sge ult ule ugt uge".split())
    lhs = Operand(INTEGERS)
    syntax = "$predicate, $lhs, $rhs attr-dict : type($lhs)"

    def evaluate(self, lhs: int, rhs: int) -> int:
        kind: IntegerLike = self.operands[0].type
        predicate = self.predicate
        read = kind.unsigned if predicate[0] == "u" else kind.signed
        return int(RELATIONS[predicate[-2:]](read(lhs), read(rhs)))

    def fold(self) -> float | None:
        lhs, rhs = constant_int(self.lhs), constant_int(self.rhs)
        if self.lhs is self.rhs and self.result.type is i1:
            lhs = rhs = 0
        return None if lhs is None or rhs is None else self.evaluate(lhs, rhs)


class CmpF(Compare, name="arith.cmpf"):
    """Compares floats. With a NaN, the `o` predicates are false and the `u` predicates true."""

    predicate = KeywordAttribute(
        "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()
    )
    lhs = Operand(FLOATS)
    fastmath = FlagsAttribute("fastmath", key="fastmath")
    syntax = "$predicate, $lhs, $rhs{ $fastmath} attr-dict : type($lhs)"


class Select(Elementwise, name="arith.select"):
    """`if_true` where the condition holds, else `if_false`. A scalar condition picks a whole value."""

    condition = Operand(BOOLEANS)
    if_true = Operand()
    if_false = Operand()
    result = Result(like="if_true")

    def verify(self) -> None:
        require_same_type(self, self.if_true, self.if_false)
        if self.condition.type not in (i1, with_element(self.result.type, i1)):
            raise self.error(f"needs a condition of the shape of {self.result.type}")

    def fold(self) -> Value | None:
        if (condition := constant_int(self.condition)) is not None:
            return self.if_true if condition else self.if_false
        return self.if_true if self.if_true is self.if_false else None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        operands, attrs = parser.separated(parser.operand), parser.optional_dictionary()
        parser.expect(":")
        if parser.peek(1) == ",":
            parser.types_of(operands[:1])
            parser.expect(",")
        return cls.create(operands, [parser.type()], attrs, (), parser.loc)

    def print(self, printer: Printer) -> str:
        condition = "" if self.condition.type is i1 else f"{self.condition.type}, "
        operands = printer.values(self.operands)
        return f" {operands}{printer.dictionary(self)} : {condition}{self.result.type}"


class Cast(Elementwise):
    source = Operand()
    result = Result()
    syntax = "$source attr-dict : type($source) to type($result)"
    #: Whether the integer side reads as unsigned.
    unsigned: ClassVar[bool] = False
    #: How the result's width must compare with the source's, in words and as a function.
    widths: ClassVar[tuple[str, Callable[[int, int], bool]] | None] = None

    @property
    def elements(self) -> tuple[Any, Any]:
        """The element types of the source and of the result."""
        return element_of(self.source.type), element_of(self.result.type)

    def verify(self) -> None:
        source, result = self.elements
        if with_element(self.source.type, result) is not self.result.type:
            raise self.error(f"cannot change the shape of {self.source.type} to {self.result.type}")
        if self.widths and not self.widths[1](result.width, source.width):
            raise self.error(f"needs a result {self.widths[0]} {source}, not {result}")

    def evaluate(self, number: int) -> int:
        """The result of a cast between integer types, for a scalar."""
        source, result = self.elements
        value: int = result.wrap(
            source.unsigned(number) if self.unsigned else source.signed(number)
        )
        return value

    def fold(self) -> float | None:
        number, (source, result) = constant_value(self.source), self.elements
        if isinstance(number, int) and isinstance(result, IntegerLike):
            return self.evaluate(number)
        if number is None or not isinstance(result, FloatType) or isinstance(self, Bitcast):
            return None
        if isinstance(number, int):
            number = source.unsigned(number) if self.unsigned else source.signed(number)
        # A wider integer would round twice on its way through a Python float.
        return FloatAttr(number, result) if float(number) == number else None


_WIDER, _NARROWER = ("wider than", operator.gt), ("narrower than", operator.lt)


class _FloatCast(Cast):
    source = Operand(FLOATS)
    result = Result(FLOATS)
    fastmath = FlagsAttribute("fastmath", key="fastmath")
    syntax = "$source{ $fastmath} attr-dict : type($source) to type($result)"


class _IntCast(Cast):
    source = Operand(SIZED_INTEGERS)
    result = Result(SIZED_INTEGERS)


class IntToFloat(Cast):
    source = Operand(SIZED_INTEGERS)
    result = Result(FLOATS)


class FloatToInt(Cast):
    source = Operand(FLOATS)
    result = Result(SIZED_INTEGERS)


class _IndexCast(Cast):
    source = Operand(INTEGERS)
    result = Result(INTEGERS)

    def verify(self) -> None:
        super().verify()
        if self.elements.count(index) != 1:
            raise self.error("must convert between index and an integer type")


class ExtF(_FloatCast, name="arith.extf"):
    """Widens a float, exactly"""

    widths = _WIDER


class TruncF(_FloatCast, name="arith.truncf"):
    """Narrows a float, to nearest even"""

    widths = _NARROWER


class ExtSI(_IntCast, name="arith.extsi"):
    """Widens an integer with its sign"""

    widths = _WIDER


class ExtUI(_IntCast, name="arith.extui"):
    """Widens an integer with zeros"""

    widths, unsigned = _WIDER, True


class TruncI(_IntCast, name="arith.trunci"):
    """Keeps the low bits"""

    widths = _NARROWER


class SIToFP(IntToFloat, name="arith.sitofp"):
    """The float nearest to a signed integer"""


class UIToFP(IntToFloat, name="arith.uitofp"):
    """The float nearest to an unsigned integer"""

    unsigned = True


class FPToSI(FloatToInt, name="arith.fptosi"):
    """Rounds toward zero, to a signed integer. Undefined out of range"""


class FPToUI(FloatToInt, name="arith.fptoui"):
    """Rounds toward zero, to an unsigned integer. Undefined out of range"""

    unsigned = True


class IndexCast(_IndexCast, name="arith.index_cast"):
    """Converts between index and a signed integer"""


class IndexCastUI(_IndexCast, name="arith.index_castui"):
    """Converts between index and an unsigned integer"""

    unsigned = True


class Bitcast(Cast, name="arith.bitcast"):
    """The same bits under another type"""

    source = Operand(NUMBERS)
    result = Result(NUMBERS)
    widths = "as wide as", operator.eq
