"""What an op asks of the chip: calls of intrinsics, whose arguments are formulas over its operands.

An op states its calls once. The verifier checks the constant arguments against the widths of their
fields, the simulator executes the calls, and the printer prints them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from tilec.arch import BLOCK_BYTES
from tilec.dialects.arith import constant_value
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level
from tilec.dialects.pto.vpto.frame import Repeat
from tilec.ir import Op, Value
from tilec.ir.types import FloatType, IntegerLike, ScalarType, f32

#: The bits of the control register. The first two start fields of 3 and 2 bits.
ATOMIC_TYPE_BIT, ATOMIC_OP_BIT = 6, 9
HIF8_BIT, TF32_BIT, TF32_AWAY_BIT, NO_SATURATION_BIT, KEEP_NAN_BIT = 45, 46, 47, 48, 50
BY_COLUMNS_BIT = 51
#: It makes vector conversions ignore their own saturation mode, and is set when a kernel starts.
GLOBAL_SATURATION_BIT = 60

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.floordiv,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
}


class Formula:
    """A whole number that follows from the operands of an op."""

    def __add__(self, other: Number) -> Formula:
        return Combined("+", self, formula(other))

    def __mul__(self, other: int) -> Formula:
        return self if other == 1 else Combined("*", self, Fixed(other))

    def __floordiv__(self, other: int) -> Formula:
        return self if other == 1 else Combined("/", self, Fixed(other))

    def __lshift__(self, other: int) -> Formula:
        return Combined("<<", self, Fixed(other)) if other else self

    def __or__(self, other: Number) -> Formula:
        return Combined("|", self, formula(other))

    def bits(self, lowest: int, count: int) -> Formula:
        shifted = Combined(">>", self, Fixed(lowest)) if lowest else self
        return Combined("&", shifted, Fixed((1 << count) - 1))

    def in_units(self, unit: int) -> Formula:
        """How many of that unit it takes to hold so many."""
        return (self + (unit - 1)) // unit

    def evaluate(self, read: Callable[[Read], int | None]) -> int | None:
        """None if it depends on an operand that `read` does not know."""
        raise NotImplementedError

    @property
    def constant(self) -> int | None:
        return self.evaluate(lambda each: each.known)


@dataclass(frozen=True)
class Fixed(Formula):
    number: int

    def evaluate(self, read: Callable[[Read], int | None]) -> int:
        return self.number


@dataclass(frozen=True)
class Read(Formula):
    """An integer operand, the address in a pointer, or the bits of a float once it has `type`."""

    value: Value[Any]
    type: FloatType | None = None

    def evaluate(self, read: Callable[[Read], int | None]) -> int | None:
        return read(self)

    def of(self, number: Any) -> int:
        """What it is if the operand is that scalar."""
        own = self.value.type
        if isinstance(own, FloatType):
            return (self.type or own).to_bits(float(number))
        return int(number) & 1 if own.width == 1 else int(number)

    @property
    def known(self) -> int | None:
        number = constant_value(self.value)
        return None if number is None else self.of(number)


@dataclass(frozen=True)
class Combined(Formula):
    #: As C++ spells it.
    operator: str
    lhs: Formula
    rhs: Formula

    def evaluate(self, read: Callable[[Read], int | None]) -> int | None:
        lhs, rhs = self.lhs.evaluate(read), self.rhs.evaluate(read)
        return None if lhs is None or rhs is None else _OPERATORS[self.operator](lhs, rhs)


Number = Formula | Value[Any] | int | None


def formula(number: Number) -> Formula:
    """An operand that is left out counts as 0."""
    if isinstance(number, Formula):
        return number
    return Read(number) if isinstance(number, Value) else Fixed(int(number or 0))


def own_bits(scalar: Value[Any]) -> Formula:
    is_integer = isinstance(scalar.type, IntegerLike)
    return Read(scalar).bits(0, scalar.type.width) if is_integer else Read(scalar)


def f32_bits(scalar: Value[Any]) -> Formula:
    return Read(scalar, f32)


class Field(NamedTuple):
    """An argument that the instruction holds in `width` bits. A word of 64 may be any number."""

    name: str
    number: Formula
    width: int
    least: int = 0

    def fault(self, number: int) -> str | None:
        """The chip would drop the high bits of a number that is too large."""
        if self.width == 64 or self.least <= number < 1 << self.width:
            return None
        rule = f"at most {(1 << self.width) - 1} to fit its field of the instruction"
        if number < self.least:
            rule = "greater than zero" if self.least else "non-negative"
        return f"has {self.name} = {number}, which must be {rule}"


def field(name: str, number: Number, width: int = 64, least: int = 0) -> Field:
    return Field(name, formula(number), width, least)


def zeros(count: int) -> list[Field]:
    """The arguments for features that no op uses."""
    return [field("", 0)] * count


class Address(NamedTuple):
    """A pointer argument."""

    name: str
    pointer: Value[Any]
    #: What the intrinsic takes it to point at. None if it takes a number, in `unit` bytes.
    element: ScalarType | None
    alignment: int = BLOCK_BYTES
    #: In bytes.
    offset: Formula = Fixed(0)
    unit: int = 1
    #: A second pointer, which travels in the high 32 bits.
    partner: Value[Any] | None = None


class Intrinsic(NamedTuple):
    name: str
    #: Each a `Field` or an `Address`.
    arguments: Sequence[Any]
    #: The bits of the control register that differ for this call alone, each with its value.
    control: Mapping[int, bool] = {}
    #: Loops around the call, from the innermost out, which move `source` and `destination`.
    loops: Sequence[Repeat] = ()


def setting(name: str, word: Number) -> Intrinsic:
    return Intrinsic(name, [field("word", word)])


def packed(*parts: tuple[Number, int]) -> Formula:
    """One word from numbers, each with its lowest bit."""
    word, *rest = (formula(number) << lowest for number, lowest in parts)
    for part in rest:
        word |= part
    return word


def control_field(lowest: int, count: int, number: int) -> dict[int, bool]:
    return {lowest + bit: bool(number >> bit & 1) for bit in range(count)}


class UnitOp(Op):
    """An op that is some calls of intrinsics, outside any vector scope."""

    level = Level.VPTO
    #: Whether a barrier on its pipe follows its calls.
    drains: ClassVar[bool] = False

    def optional(self, name: str) -> Any:
        """A field that only some members of a family have, or None."""
        return getattr(self, name, None)

    def intrinsics(self) -> list[Intrinsic]:
        raise NotImplementedError

    def limits(self) -> list[Field]:
        """The numbers that have a range, besides the arguments of its calls."""
        return []

    def fault(self, read: Callable[[Read], int | None]) -> str | None:
        """Says what is wrong with the numbers that `read` knows."""
        arguments = (each for call in self.intrinsics() for each in call.arguments)
        for each in (*self.limits(), *arguments):
            number = each.number.evaluate(read) if isinstance(each, Field) else None
            if isinstance(each, Field) and number is not None and (fault := each.fault(number)):
                return fault
        return None

    def verify_form(self) -> None:
        """Checks the types and the clauses, on which `intrinsics` may rely."""

    def verify(self) -> None:
        self.verify_form()
        if fault := self.fault(lambda each: each.known):
            raise self.error(fault)


class UnitWork(UnitOp, PipeOp):
    """One that reads or writes memory."""
