"""What all logical vector ops share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from tilec.dialects.module import Level
from tilec.dialects.pto.vmi.types import LogicalType, VectorType
from tilec.ir import Attr, Attribute, Constraint, Malformed, Op, Value, typed
from tilec.ir.dense import is_dense, literals_of, read_hex
from tilec.ir.diagnostics import count
from tilec.ir.fields import AttributeField
from tilec.ir.types import IntegerType, ScalarType, ShapedType, bf16, f16, f32


def vectors_of(noun: str, accepts: Callable[[ScalarType], bool]) -> Constraint:
    return Constraint(
        f"a vector of {noun}", lambda type: isinstance(type, VectorType) and accepts(type.element)
    )


def is_integer(element: ScalarType) -> bool:
    return isinstance(element, IntegerType)


def is_arithmetic_float(element: ScalarType) -> bool:
    return element in (f16, bf16, f32)


INTEGERS = vectors_of("integers", is_integer)
FLOATS = vectors_of("f16, bf16 or f32", is_arithmetic_float)
NUMBERS = vectors_of(
    "integers, f16, bf16 or f32", lambda each: is_integer(each) or is_arithmetic_float(each)
)
WORDS = vectors_of("32-bit integers", lambda each: is_integer(each) and each.width == 32)


def with_sign(element: ScalarType, signed: bool) -> ScalarType:
    """An integer type with that sign. Other types are returned as they are."""
    return IntegerType(element.width, "s" if signed else "u") if is_integer(element) else element


def resolve_sign(element: ScalarType, signed: bool = False) -> ScalarType:
    """Gives a signless integer type that sign."""
    is_signless = isinstance(element, IntegerType) and not element.sign
    return with_sign(element, signed) if is_signless else element


def plain(*operands: str, results: str = "result") -> str:
    """The syntax `$a, $b attr-dict : type($a), type($b) -> type($result)`.

    An operand written `a[b]` has the offset `b`, whose type is not listed.
    """
    values, types = typed(*[name.replace("[", "[$") for name in operands]).split(" : ")
    types = re.sub(r"\[\$\w+\]", "", types)
    outputs = ", ".join(f"type(${name})" for name in results.split())
    return f"{values} attr-dict : {types}" + (outputs and f" -> {outputs}")


def pmode_attribute() -> Attribute[str]:
    return Attribute(str, "zero", choices=("zero", "merge"))


class LanesAttribute(AttributeField[tuple[str, ...]]):
    """`dense<1.0> : tensor<64xf32>` or `dense<[1, 2]> : tensor<2xi32>`, as its literals. The op's
    own type says what numbers they are, and a string of hex bytes gives one for each element."""

    noun = "a dense<...> of numbers"

    def decode(self, stored: Attr) -> tuple[str, ...]:
        literals = literals_of(stored)[1] if is_dense(stored) else []
        if not literals:
            raise self.mismatch(stored)
        if not literals[0].startswith('"'):
            return tuple(literals)
        if not isinstance(stored.type, ShapedType) or stored.type.element.width < 8:
            raise Malformed("needs a tensor type of 8 bits or more for its bytes in hex")
        raw, size = read_hex(literals[0], stored.type.element), stored.type.element.size
        return tuple([f"0x{raw[n : n + size][::-1].hex()}" for n in range(0, len(raw), size)])


class VmiOp(Op):
    """An op on logical vectors. They run in program order."""

    level = Level.VMI
    #: Lane i of each result follows from lane i of each operand.
    lanewise: ClassVar[bool] = False

    def optional(self, name: str) -> Any:
        """A field that only some members of a family have, or None."""
        return getattr(self, name, None)

    @property
    def groups(self) -> int:
        """How many equal groups it cuts the lanes into."""
        found: int | None = self.optional("group")
        return 1 if found is None else found

    def logical_values(self) -> list[Value[LogicalType]]:
        """The operands and results that are vectors or masks."""
        every = (*self.operands, *self.results)
        return [value for value in every if isinstance(value.type, LogicalType)]

    def verify(self) -> None:
        if self.lanewise:
            self.require_same_lanes(self.logical_values())

    def require_same_lanes(self, values: Iterable[Value[LogicalType] | None]) -> None:
        first, *others = (value for value in values if value is not None)
        for other in others:
            if other.type.lanes != first.type.lanes:
                raise self.error(
                    f"needs one number of lanes, but {self._called(first)} has {first.type.lanes} "
                    f"and {self._called(other)} has {other.type.lanes}"
                )

    def require_same_elements(self, values: Iterable[Value[Any] | None]) -> None:
        """Of vectors and pointers. Masks have no elements, and are passed over."""
        found = [value for value in values if value and hasattr(value.type, "element")]
        for other in found[1:]:
            if other.type.element is not found[0].type.element:
                raise self.error(
                    f"needs one element type, but {self._called(found[0])} has "
                    f"{found[0].type.element} and {self._called(other)} has {other.type.element}"
                )

    def require_scalar(self, scalar: Value, element: ScalarType) -> None:
        """An integer scalar may have another sign, because `arith` makes only signless ones."""
        given = scalar.type
        if not isinstance(given, ScalarType) or with_sign(given, True) != with_sign(element, True):
            raise self.error(f"needs a scalar of type {element}, but {scalar} is {given}")

    def require_groups(self, groups: int, value: Value[LogicalType]) -> None:
        lanes = value.type.lanes
        if groups < 1 or lanes % groups:
            raise self.error(f"cannot cut {count(lanes, 'lane')} into {groups} equal groups")

    def require_lanes(self, value: Value[LogicalType], lanes: int) -> None:
        if value.type.lanes != lanes:
            raise self.error(
                f"needs {count(lanes, 'lane')} in {self._called(value)}, not {value.type.lanes}"
            )

    def _called(self, value: Value) -> str:
        return "the result" if value.owner is self else str(value)
