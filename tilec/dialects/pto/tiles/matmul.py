"""Matrix products on the cube unit."""

from __future__ import annotations

from collections.abc import Iterator

from tilec.arch import Arch, Pipe
from tilec.dialects.pto.tiles.base import (
    Limit,
    Shapes,
    Tile,
    TileOp,
    destination,
    ins_outs,
    source,
    unit_flag,
)
from tilec.dialects.pto.tiles.elements import (
    FP8,
    Elements,
)
from tilec.dialects.pto.tiles.types import Loc, TileType
from tilec.ir import Operand
from tilec.ir.types import (
    bf16,
    f16,
    f32,
    i8,
    i32,
    signless,
)

_LONGEST_AXIS = 4095
_FACTORS = (i8, f16, bf16, f32)


class Product(TileOp):
    """M and K are the valid shape of `lhs`, and N is the valid columns of `rhs`. Products of i8 are
    summed in i32 and the others in f32, in no fixed order."""

    lhs: Operand[TileType]
    rhs: Operand[TileType]
    dst: Operand[TileType]
    phase = unit_flag("acc")
    pipe = Pipe.M
    elements = Elements(_FACTORS, _FACTORS + FP8)

    def verify_types(self, arch: Arch) -> None:
        for tile, loc in ((self.lhs, Loc.LEFT), (self.rhs, Loc.RIGHT), (self.dst, Loc.ACC)):
            self.require_loc(tile, loc)
        lhs, rhs, dst = self.lhs.type, self.rhs.type, self.dst.type
        self.require_elements(arch, self.lhs)
        factor = signless(lhs.element)
        self.require_element(self.rhs, FP8 if factor in FP8 else [factor], arch)
        self.require_element(self.dst, [i32 if factor is i8 else f32], arch)
        if lhs.cols != rhs.rows or lhs.rows > dst.rows or rhs.cols > dst.cols:
            raise self.error(
                f"cannot multiply {lhs.rows}x{lhs.cols} by {rhs.rows}x{rhs.cols} "
                f"into {dst.rows}x{dst.cols}"
            )

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        extents = *shapes(self.lhs), shapes(self.rhs)[1]
        for name, extent in zip("MKN", extents, strict=True):
            yield Limit(f"elements along {name}", extent, _LONGEST_AXIS)


class TMatmul(Product, name="pto.tmatmul"):
    """dst = lhs @ rhs, over the valid shape of `lhs` and the valid columns of `rhs`"""

    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")


class TMatmulAcc(Product, name="pto.tmatmul.acc"):
    """dst = acc + lhs @ rhs. The cube unit accumulates in place, so `acc` is the bytes of `dst`.
    `plan-memory` joins two tiles without addresses, if this op ends the one and begins the other."""

    acc = source()
    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("acc", "lhs", "rhs")

    def must_overwrite(self) -> Tile:
        return self.acc

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        acc, dst = self.acc.type, self.dst.type
        if (acc.loc, acc.shape, acc.element) != (dst.loc, dst.shape, dst.element):
            raise self.error(f"cannot accumulate {acc} into {dst}")


class TMatmulBias(Product, name="pto.tmatmul.bias"):
    """dst[i, j] = (lhs @ rhs)[i, j] + bias[0, j]"""

    lhs = source()
    rhs = source()
    bias = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs", "bias")

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        self.require_loc(self.bias, Loc.BIAS)
        self.require_element(self.bias, [signless(self.dst.type.element)], arch)
