"""What all instructions of the vector unit share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from tilec.dialects.module import Level
from tilec.dialects.pto.vpto.types import MaskType, VRegType, kind_of
from tilec.ir import Attr, Attribute, Constraint, Op, Type, Value, dialect_attribute
from tilec.ir.attributes import spell_attribute
from tilec.ir.diagnostics import did_you_mean, one_of
from tilec.ir.fields import _REQUIRED, AttributeField
from tilec.ir.types import (
    IntegerLike,
    ScalarType,
    bf16,
    f16,
    f32,
    i64,
    si8,
    si16,
    si32,
    ui8,
    ui16,
    ui32,
)

Elements = tuple[ScalarType, ...]

SIGNED: Elements = (si8, si16, si32)
WIDE_INTEGERS: Elements = (si16, ui16, si32, ui32)
INTEGERS: Elements = (si8, ui8, *WIDE_INTEGERS)
FLOATS: Elements = (f16, f32)
NUMBERS: Elements = (*INTEGERS, f16, bf16, f32)

#: On the instruction that ends a grouped broadcast load: the plan that was chosen, and why.
PLAN = dialect_attribute("tile.plan", Attribute(dict, None))
#: On a vector scope that `tile-to-vmi` made: a dictionary for each of its loops.
FUSED = dialect_attribute("tile.fused", Attribute(tuple, ()))

HALVES = ("LOWER", "HIGHER")


class Token(AttributeField[str]):
    """A string from a fixed set. It may also be written with `prefix`, or as one of `aliases`.

    An optional one with no default reads as the empty string.
    """

    def __init__(
        self,
        choices: Iterable[str],
        default: str = _REQUIRED,
        *,
        prefix: str = "",
        aliases: dict[str, str] | None = None,
    ) -> None:
        super().__init__(default)
        self.choices = tuple(choices)
        self.noun = one_of(map(spell_attribute, self.choices))
        self._meanings = {start + each: each for each in self.choices for start in ("", prefix)}
        self._meanings |= aliases or {}

    def decode(self, stored: Attr) -> str:
        if not isinstance(stored, str):
            raise self.mismatch(stored)
        if stored not in self._meanings:
            raise self.mismatch(stored, did_you_mean(stored, self.choices))
        return self._meanings[stored]

    def encode(self, value: str) -> Attr:
        return value or None


def _without_64_bits(wider: Constraint) -> Constraint:
    def accepts(type: Type) -> bool:
        return wider.accepts(type) and not (isinstance(type, VRegType) and type.element.width == 64)

    return Constraint(f"{wider.noun} with lanes of up to 32 bits", accepts)


class Instruction(Op):
    """An op of the vector unit. Lanes that its mask leaves out are 0 in the result."""

    level = Level.VPTO
    #: The elements that the chip has this instruction for. Empty means all.
    elements: ClassVar[Elements] = ()
    #: Cycles between two such instructions, on floats and on integers.
    cycles: ClassVar[tuple[int, int]] = (1, 1)
    #: Whether the chip can issue it together with another instruction.
    dual_issue: ClassVar[bool] = True
    #: Whether its registers may have lanes of 64 bits, which the chip only moves and converts.
    takes_64_bits: ClassVar[bool] = False

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        for field in (*cls.operand_fields, *cls.result_fields):
            if name and not cls.takes_64_bits and field.constraint.accepts(VRegType(i64)):
                field.constraint, field.verified = _without_64_bits(field.constraint), set()

    @classmethod
    def supports(cls, element: ScalarType) -> bool:
        return not cls.elements or kind_of(element) in cls.elements

    @classmethod
    def slots_for(cls, element: ScalarType | None = None) -> int:
        """Its cost in issue slots: its cycles, doubled if nothing can issue beside it."""
        return cls.cycles[isinstance(element, IntegerLike)] * (1 if cls.dual_issue else 2)

    @property
    def slots(self) -> int:
        types = (value.type for value in (*self.results, *self.operands))
        return self.slots_for(next((t.element for t in types if isinstance(t, VRegType)), None))

    def require_supported(self, register: Value[VRegType]) -> None:
        element = register.type.element
        if not self.supports(element):
            known = one_of(map(str, self.elements))
            raise self.error(f"does not exist for {element} on the chip, only for {known}")

    def require_mask_for(self, mask: Value[MaskType], register: VRegType) -> None:
        if mask.type is not register.mask:
            raise self.error(f"needs a {register.mask} for {register}, not {mask.type}")

    def require_scalar_for(self, scalar: Value[Any], register: VRegType) -> None:
        """An integer scalar may differ from the lanes in its sign."""
        given, element = scalar.type, register.element
        both_integers = isinstance(given, IntegerLike) and isinstance(element, IntegerLike)
        if given is not element and not (both_integers and given.width == element.width):
            raise self.error(f"needs a scalar of type {element}, not {given}")

    def require_result(self, result: Value, wanted: VRegType) -> None:
        given = result.type
        if not isinstance(given, VRegType) or kind_of(given.element) is not kind_of(wanted.element):
            raise self.error(f"must give {wanted}, not {given}")


def gives(operands: str, *results: str, tokens: str = "") -> str:
    """The syntax `$a, $b, $token attr-dict : type($a), type($b) -> type($result)`."""
    names = operands.split()
    items = ", ".join(f"${name}" for name in names + tokens.split())
    inputs, outputs = (", ".join(f"type(${n})" for n in each) for each in (names, results))
    return f"{items} attr-dict : {inputs} -> {outputs or 'type($result)'}"
