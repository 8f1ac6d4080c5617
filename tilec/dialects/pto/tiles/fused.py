"""Elementwise ops that take more than one step."""

from __future__ import annotations

from typing import ClassVar

from tilec.arch import A2A3, Arch, align_up
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    Shape,
    Tile,
    TileOp,
    destination,
    ins_outs,
    lanes_of,
    scratch,
    source,
)
from tilec.dialects.pto.tiles.elements import ARITHMETIC, FLOATS, Elements
from tilec.dialects.pto.tiles.elementwise import (
    Binary,
    Elementwise,
    TAdd,
    TAddS,
    TMaxS,
    TSub,
    TSubS,
)
from tilec.dialects.pto.tiles.types import TileType
from tilec.ir import UPDATE, Operand
from tilec.ir.types import ScalarType, f16, f32, i16, ui8


class TwoSteps(Elementwise):
    """pto-isa has no such call for a chip, so it is two. The first takes the first two operands.
    The second takes that result and the third operand, or else 0."""

    steps_of: ClassVar[tuple[type[TileOp], type[TileOp]]]
    elements = ARITHMETIC

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        if name:
            cls.cost = " ".join(step.cost for step in cls.steps_of)

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return source not in self.operands[2:-1]


class ThreeTiles(TwoSteps):
    lhs, rhs, addend, dst = source(), source(), source(), destination()
    syntax = ins_outs("lhs", "rhs", "addend")


class TAddC(ThreeTiles, name="pto.taddc"):
    """dst = lhs + rhs + addend"""

    steps_of = TAdd, TAdd


class TSubC(ThreeTiles, name="pto.tsubc"):
    """dst = lhs - rhs + addend"""

    steps_of = TSub, TAdd


class TwoTilesAndScalar(TwoSteps):
    src, scalar, addend, dst = source(), Operand(ScalarType), source(), destination()
    syntax = ins_outs("src", "scalar", "addend")


class TAddSC(TwoTilesAndScalar, name="pto.taddsc"):
    """dst = src + scalar + addend"""

    steps_of = TAddS, TAdd


class TSubSC(TwoTilesAndScalar, name="pto.tsubsc"):
    """dst = src - scalar + addend"""

    steps_of = TSubS, TAdd


class TAddRelu(TwoSteps, name="pto.taddrelu"):
    """dst = max(lhs + rhs, 0)"""

    lhs, rhs, dst = source(), source(), destination()
    syntax = ins_outs("lhs", "rhs")
    elements = Elements((f16, f32, i16))
    steps_of = TAdd, TMaxS


class TAxpy(TileOp, name="pto.taxpy"):
    """dst += src * scalar. `src` may be f16 where `dst` is f32."""

    src, scalar, dst = source(), Operand(ScalarType), Operand(TileType, UPDATE)
    syntax = ins_outs("src", "scalar")
    elements = FLOATS
    cost = "vaxpy"

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return source.type.element is self.dst.type.element

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_elements(arch, self.src)
        self.require_element(self.dst, {self.src.type.element, f32}, arch)
        self.require_scalar(self.scalar, self.src)
        self.require_same_valid(self.src, self.dst)


class TPRelu(HasTmp, Binary, name="pto.tprelu"):
    """dst = lhs where that is positive, and lhs * rhs elsewhere"""

    tmp = scratch()
    syntax = ins_outs("lhs", "rhs", "tmp?")
    elements = FLOATS
    cost = "vmul vcmp vsel"

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3 or source is not self.lhs

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        if self.tmp and arch is A2A3:
            self.require_row_major(self.tmp)
            self.require_none({f"bytes in {self.tmp}": self.tmp.type.element.size != 1})

    @property
    def tmp_element(self) -> ScalarType:
        return ui8

    def written_tmp(self, rows: int, cols: int) -> Shape:
        """A mask, and below it the workspace of the selection."""
        return rows + 1, align_up(align_up(cols, lanes_of(self.dst)) // 8)
