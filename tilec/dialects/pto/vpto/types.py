"""The types of the vector unit's registers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tilec.arch import REPEAT_BYTES, Space
from tilec.dialects.pto.common import SPACE_NAMES, SPACE_ROLES, OpaqueType, PtrType
from tilec.dialects.pto.packed import PackedType as PackedType
from tilec.dialects.pto.packed import bf16x2 as bf16x2
from tilec.dialects.pto.packed import f4E1M2x2 as f4E1M2x2
from tilec.dialects.pto.packed import f4E2M1x2 as f4E2M1x2
from tilec.dialects.pto.packed import hif8 as hif8
from tilec.ir import Constraint, Malformed, Type
from tilec.ir.parameters import Parameter
from tilec.ir.types import FloatType, IntegerType, ScalarType, shape_of

REGISTER_BYTES = REPEAT_BYTES


def is_lane_type(element: Type) -> bool:
    if isinstance(element, IntegerType) and element.width == 64:
        return True
    return isinstance(element, IntegerType | FloatType | PackedType) and element.width in (
        8,
        16,
        32,
    )


@dataclass(frozen=True, eq=False)
class VRegType(Type, name="!pto.vreg"):
    """`!pto.vreg<128xbf16>`: one register of 256 bytes. Signless integer lanes are signed."""

    element: ScalarType

    def __post_init__(self) -> None:
        if not is_lane_type(self.element):
            raise Malformed(
                f"a register has lanes of 8, 16 or 32 bits, or of i64, not {self.element}"
            )

    @property
    def lanes(self) -> int:
        return REGISTER_BYTES // self.element.size

    @property
    def mask(self) -> MaskType:
        """The type of a mask with one lane for each of this register's, or two for 64 bits."""
        return MaskType(min(self.element.width, 32))

    def spell(self) -> str:
        return f"!pto.vreg<{self.lanes}x{self.element}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if len(parameters) != 1:
            raise Malformed("expected a register type such as !pto.vreg<64xf32>")
        shape, element = shape_of(parameters[0])
        type = cls(element)
        if shape != (type.lanes,):
            raise Malformed(f"a register has {REGISTER_BYTES} bytes, so this one is {type}")
        return type


@dataclass(frozen=True, eq=False)
class MaskType(Type, name="!pto.mask"):
    """`!pto.mask<b16>`: one bit for each byte of a register. A lane obeys its first byte's bit."""

    width: int

    @property
    def lanes(self) -> int:
        return REGISTER_BYTES * 8 // self.width

    def spell(self) -> str:
        return f"!pto.mask<b{self.width}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if (body := ", ".join(map(str, parameters))) not in ("b8", "b16", "b32"):
            raise Malformed(f"a mask is b8, b16 or b32, not '{body}'")
        return cls(int(body[1:]))


class AlignType(OpaqueType, name="!pto.align"):
    """The state of a stream of unaligned loads or stores."""


align = AlignType()
b8, b16, b32 = MaskType(8), MaskType(16), MaskType(32)


def pointer_into(space: Space) -> Constraint:
    noun = f"a pointer into {SPACE_NAMES[space]}"
    if space not in (Space.GM, Space.UB):
        noun += f" (the address space {SPACE_ROLES[space]})"
    return Constraint(noun, lambda type: isinstance(type, PtrType) and type.space is space)


UB_POINTER, GM_POINTER = pointer_into(Space.UB), pointer_into(Space.GM)


def kind_of(element: ScalarType) -> ScalarType:
    """What the chip takes an element for: a signless integer is a signed one."""
    if isinstance(element, IntegerType) and not element.sign:
        return IntegerType(element.width, "s")
    return element


def bits_of(element: ScalarType) -> IntegerType:
    """The unsigned integer that is as wide as `element`."""
    return IntegerType(element.width, "u")


#: What only a vector scope can hold.
REGISTER_TYPES = (VRegType, MaskType, AlignType)
