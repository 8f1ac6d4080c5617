"""Logical conversions between element types."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi.base import (
    VmiOp,
    is_integer,
    plain,
    pmode_attribute,
    resolve_sign,
    with_sign,
)
from tilec.dialects.pto.vmi.types import VectorType
from tilec.ir import Attribute, Operand, Result
from tilec.ir.types import ScalarType, i8

#: The bits of each number in an element that holds two.
PAIRS: dict[ScalarType, int] = {vpto.bf16x2: 16, vpto.f4E2M1x2: 4, vpto.f4E1M2x2: 4}

#: What an older cast is for, in words and as a test of the source and result elements.
_Purpose = tuple[str, Callable[[ScalarType, ScalarType], bool]]


def _between(source_is_integer: bool, result_is_integer: bool, *growth: int) -> _Purpose:
    """`growth` lists what the sign of the change in width may be."""

    def fits(source: ScalarType, result: ScalarType) -> bool:
        change = (result.width > source.width) - (result.width < source.width)
        kinds = is_integer(source), is_integer(result)
        return kinds == (source_is_integer, result_is_integer) and change in (growth or [change])

    nouns = ["integers" if each else "floats" for each in (source_is_integer, result_is_integer)]
    how = "" if not growth else "wider " if 1 in growth else "narrower "
    return f"{nouns[0]} to {how}{nouns[1]}", fits


def signed_elements(source: ScalarType, result: ScalarType) -> tuple[ScalarType, ScalarType]:
    """Gives signless integers their sign for a cast. They are unsigned, except to or from a float,
    where the chip's conversions are signed. The one that it has to an unsigned type is to 8 bits."""
    return (
        resolve_sign(source, not is_integer(result)),
        resolve_sign(result, not is_integer(source) and result is not i8),
    )


class Convert(VmiOp):
    """Converts each lane. It rounds to nearest even and saturates, unless it is told otherwise.

    `rounding` is R (nearest even), A (nearest, ties away), H (hybrid to HiF8, else as A),
    F (floor), C (ceiling), Z (toward zero) or O (to odd). SAT clamps overflow and infinity, and turns
    NaN into 0.
    """

    source = Operand(VectorType)
    result = Result(VectorType)
    syntax = plain("source")
    pure = lanewise = True
    purpose: ClassVar[_Purpose | None] = None
    #: Whether integers read as signed, where the op and not the type decides.
    signed: ClassVar[bool | None] = None

    @property
    def elements(self) -> tuple[ScalarType, ScalarType]:
        """The source and result elements, each integer with the sign that it reads as."""
        source, result = self.source.type.element, self.result.type.element
        if self.signed is None:
            return signed_elements(source, result)
        return with_sign(source, self.signed), with_sign(result, self.signed)

    @property
    def rounding_mode(self) -> str:
        mode: str | None = self.optional("rounding")
        if self.result.type.element is vpto.hif8:
            return mode or "A"
        return "A" if mode == "H" else mode or "R"

    @property
    def saturates(self) -> bool:
        """A float that widens never does. An integer that does not narrow must be told to."""
        (source, result), mode = self.elements, self.optional("saturate")
        if is_integer(source) and is_integer(result) and result.width >= source.width:
            return bool(mode == "SAT")
        widens = result.width > source.width
        return mode != "NOSAT" and (is_integer(source) or is_integer(result) or not widens)

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type.element, self.result.type.element
        if self.purpose and not self.purpose[1](source, result):
            raise self.error(f"converts {self.purpose[0]}, not {source} to {result}")
        if self.signed is not None and not is_integer(source):
            wanted = with_sign(result, self.signed)
            if resolve_sign(result, self.signed) is not wanted:
                raise self.error(f"gives {wanted}, not {result}")
        widths = {PAIRS.get(source), PAIRS.get(result)}
        if widths not in ({None}, {16, 4}):
            raise self.error(
                f"cannot convert {source} to {result}: FP4 pairs convert only to and from "
                "!pto.bf16x2, which 'pto.vmi.vinterpret_cast' makes of bf16"
            )


class _Saturating(Convert):
    saturate = Attribute(str, None, choices=("SAT", "NOSAT"))


class _Rounding(_Saturating):
    rounding = Attribute(str, None, choices=tuple("RAHFCZO"))


class VCvt(_Rounding, name="pto.vmi.vcvt"):
    """Converts each lane to the result's element type, by `rounding` and `saturate`."""

    pmode = pmode_attribute()


class ExtF(Convert, name="pto.vmi.extf"):
    """Widens floats, exactly"""

    purpose = _between(False, False, 1)


class TruncF(_Rounding, name="pto.vmi.truncf"):
    """Narrows floats, or converts between two of one width"""

    purpose = _between(False, False, -1, 0)


class FPToSI(_Rounding, name="pto.vmi.fptosi"):
    """Rounds floats to signed integers"""

    purpose, signed = _between(False, True), True


class FPToUI(_Rounding, name="pto.vmi.fptoui"):
    """Rounds floats to unsigned integers"""

    purpose, signed = _between(False, True), False


class SIToFP(Convert, name="pto.vmi.sitofp"):
    """The floats nearest to signed integers"""

    purpose, signed = _between(True, False), True


class ExtSI(Convert, name="pto.vmi.extsi"):
    """Widens integers with their sign"""

    purpose, signed = _between(True, True, 1), True


class ExtUI(Convert, name="pto.vmi.extui"):
    """Widens integers with zeros"""

    purpose, signed = _between(True, True, 1), False


class TruncI(_Saturating, name="pto.vmi.trunci"):
    """Narrows integers. SAT clamps them, and NOSAT keeps the low bits."""

    purpose = _between(True, True, -1)


class Bitcast(VmiOp, name="pto.vmi.bitcast"):
    """The same bytes, little-endian, as other lanes"""

    source = Operand(VectorType)
    result = Result(VectorType)
    syntax = plain("source")
    pure = True

    def verify(self) -> None:
        before, after = (each.type.lanes * each.type.size for each in (self.source, self.result))
        if before != after:
            raise self.error(f"cannot turn {before} bytes into {after}")


class VInterpretCast(Bitcast, name="pto.vmi.vinterpret_cast"):
    """The same bytes, little-endian, as other lanes"""
