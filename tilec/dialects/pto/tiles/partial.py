"""Ops on two tiles of which one may be valid only in a part of the result."""

from __future__ import annotations

from tilec.arch import Arch
from tilec.dialects.pto.tiles.base import Tile, TileOp, destination, ins_outs, source
from tilec.dialects.pto.tiles.elements import (
    ARITHMETIC,
    FLOATS,
)
from tilec.dialects.pto.tiles.types import TileType, Valid, spell_valid
from tilec.dialects.pto.tiles.views import KnownShapes, require_whole_rows
from tilec.ir import Operand
from tilec.ir.types import f16, i16, i32, signless, ui16, ui32


class Partial(TileOp):
    """One source has the valid shape of `dst`, and the other no more than that. Where only one is
    valid, `dst` is a copy of it."""

    lhs: Operand[TileType]
    rhs: Operand[TileType]
    dst: Operand[TileType]

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        """The wider source is copied to `dst` before the narrower one is read."""
        shapes = KnownShapes()
        return not _is_less(shapes[source][1], shapes[self.dst][1])

    def shape_fault(self, lhs: Valid, rhs: Valid, dst: Valid) -> str | None:
        """Why the library cannot work on these valid shapes, as far as they are known."""
        is_smaller = [any(map(_is_less, each, dst)) for each in (lhs, rhs)]
        if all(is_smaller) or any(map(_is_less, dst * 2, lhs + rhs)):
            return (
                f"needs one source with the valid shape {spell_valid(dst)} and one with no more, "
                f"not {spell_valid(lhs)} and {spell_valid(rhs)}"
            )
        return None

    def verify(self) -> None:
        super().verify()
        shapes = KnownShapes()
        if fault := self.shape_fault(shapes[self.lhs], shapes[self.rhs], shapes[self.dst]):
            raise self.error(fault)
        require_whole_rows(self, self.dst)

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.lhs, self.rhs, self.dst)
        self.require_elements(arch, self.lhs, self.rhs, self.dst)


def _is_less(first: int | None, second: int | None) -> bool:
    return first is not None and second is not None and first < second


class PartialArithmetic(Partial):
    lhs, rhs, dst = source(), source(), destination()
    syntax = ins_outs("lhs", "rhs")
    elements = ARITHMETIC


class TPartAdd(PartialArithmetic, name="pto.tpartadd"):
    """dst = lhs + rhs where both are valid"""

    cost = "vadd"


class TPartMul(PartialArithmetic, name="pto.tpartmul"):
    """dst = lhs * rhs where both are valid"""

    cost = "vmul"


class TPartMax(PartialArithmetic, name="pto.tpartmax"):
    """dst = max(lhs, rhs) where both are valid"""

    cost = "vmax"


class TPartMin(PartialArithmetic, name="pto.tpartmin"):
    """dst = min(lhs, rhs) where both are valid"""

    cost = "vmin"


class PartialSearch(Partial):
    """Each value has an index, which goes with it. Of equal values it takes that of `lhs`."""

    lhs, rhs, lhs_indices, rhs_indices = source(), source(), source(), source()
    dst, dst_indices = destination(), destination()
    syntax = ins_outs("lhs", "rhs", "lhs_indices", "rhs_indices", outs="dst dst_indices")
    call_order = "dst lhs rhs dst_indices lhs_indices rhs_indices"
    elements = FLOATS
    in_place = False
    cost = "vcmp vsel vsel"

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        short = (i16, ui16) if self.dst.type.element is f16 else ()
        self.require_element(self.dst_indices, (*short, i32, ui32), arch)
        for name in ("lhs", "rhs", "dst"):
            values, indices = getattr(self, name), getattr(self, f"{name}_indices")
            self.require_row_major(indices)
            self.require_element(indices, [signless(self.dst_indices.type.element)], arch)
            self.require_same_valid(values, indices)

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        self.require_none({"32-bit indices in ptoas": self.dst_indices.type.element.size != 4})


class TPartArgMax(PartialSearch, name="pto.tpartargmax"):
    """dst = max(lhs, rhs) where both are valid, and `dst_indices` the index of that one"""


class TPartArgMin(PartialSearch, name="pto.tpartargmin"):
    """dst = min(lhs, rhs) where both are valid, and `dst_indices` the index of that one"""
