"""Matrix products on the cube unit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from tilec.arch import A2A3, Arch, Pipe
from tilec.dialects.interfaces import Binding
from tilec.dialects.pto.packed import FP4, hif8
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
from tilec.dialects.pto.tiles.elements import FP8, Elements
from tilec.dialects.pto.tiles.types import Loc, Major, TileType, Valid, spell_valid
from tilec.ir import Operand
from tilec.ir.types import bf16, f16, f32, i8, i32, signless

_LONGEST_AXIS = 4095
_FACTORS = (i8, f16, bf16, f32)
#: How many MX numbers along K share a scale.
MX_GROUP = 32
#: A factor's address is this many times that of its scales.
MX_ADDRESS_RATIO = 16


class Product(TileOp):
    """M and K are the valid shape of `lhs`, and N is the valid columns of `rhs`. Products of i8 are
    summed in i32 and the others in f32, in no fixed order."""

    lhs: Operand[TileType]
    rhs: Operand[TileType]
    dst: Operand[TileType]
    phase = unit_flag("acc")
    pipe = Pipe.M
    elements = Elements(_FACTORS, (*_FACTORS, *FP8, hif8))
    #: Whether `lhs` is one row.
    is_gemv: ClassVar[bool] = False

    def verify_types(self, arch: Arch) -> None:
        for tile, loc in ((self.lhs, Loc.LEFT), (self.rhs, Loc.RIGHT), (self.dst, Loc.ACC)):
            self.require_loc(tile, loc)
        lhs, rhs, dst = self.lhs.type, self.rhs.type, self.dst.type
        self.require_elements(arch, self.lhs)
        factor = signless(lhs.element)
        partners = next((family for family in (FP8, FP4) if factor in family), (factor,))
        self.require_element(self.rhs, partners, arch)
        self.require_element(self.dst, [i32 if factor is i8 else f32], arch)
        shapes = [each.shape for each in (lhs, rhs, dst)]
        if self.is_gemv:  # One row is padded in other ways, so only the valid parts must fit.
            self._require_one_row()
        elif lhs.cols != rhs.rows or lhs.rows > dst.rows or rhs.cols > dst.cols:
            raise self.error("cannot multiply {} by {} into {}".format(*map(spell_valid, shapes)))

    def _require_one_row(self) -> None:
        (m, k), (depth, n), (rows, cols) = (x.type.valid for x in (self.lhs, self.rhs, self.dst))
        if any(
            None not in pair and len(set(pair)) > 1
            for pair in ((m, 1), (rows, 1), (k, depth), (n, cols))
        ):
            shapes = map(spell_valid, ((m, k), (depth, n), (rows, cols)))
            raise self.error(
                "needs the valid shapes 1xK, KxN and 1xN, not {}, {} and {}".format(*shapes)
            )

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        if arch is not A2A3:
            self.require_layout(self.lhs, self.lhs.type.blayout, Major.ROW)
            self.require_layout(self.rhs, Major.ROW, Major.COL)
            self.require_layout(self.dst, Major.COL, Major.ROW)

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        if self.is_gemv and not isinstance(self, Scaled) and self.lhs.type.element not in _FACTORS:
            raise self.error(f"takes no {self.lhs.type.element} in ptoas")

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        extents = *shapes(self.lhs), shapes(self.rhs)[1]
        for name, extent in zip("MKN", extents, strict=True):
            yield Limit(f"elements along {name}", extent, _LONGEST_AXIS)


class Accumulating(Product):
    """The cube unit accumulates in place, so `acc` is the bytes of `dst`."""

    acc: Operand[TileType]

    def must_overwrite(self) -> Tile:
        return self.acc

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        acc, dst = self.acc.type, self.dst.type
        if (acc.loc, acc.shape, acc.element) != (dst.loc, dst.shape, dst.element):
            raise self.error(f"cannot accumulate {acc} into {dst}")


class Biased(Product):
    bias: Operand[TileType]

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        self.require_loc(self.bias, Loc.BIAS)
        self.require_element(self.bias, [signless(self.dst.type.element)], arch)
        self.require_none({f"{self.bias} to be one row": self.bias.type.rows != 1})


def _require_scales(op: TileOp, scales: Tile, factor: Tile) -> None:
    """There is one for each row of a left factor, or column of a right one, and group along K."""
    op.require_loc(scales, Loc.SCALING)
    (rows, cols), is_left = factor.type.valid, factor.type.loc is Loc.LEFT
    depth = cols if is_left else rows
    groups = depth and -(-depth // MX_GROUP)
    wanted: Valid = (rows, groups) if is_left else (groups, cols)
    if any(
        None not in pair and len(set(pair)) > 1
        for pair in zip(wanted, scales.type.valid, strict=True)
    ):
        raise op.error(
            f"needs {scales} to have the valid shape {spell_valid(wanted)}, "
            f"a scale for each {MX_GROUP} numbers of {factor}"
        )
    major = Major.ROW if is_left else Major.COL
    op.require_layout(scales, major, major)
    op.require_none({f"{scales} to have fractal=32": not scales.type.holds_mx_scales})


def misplaced_scales(factor: Tile, scales: Tile, address: int) -> str:
    return (
        f"reads the scales of {factor} at address {address}, where {scales} is not; "
        "'pto.tget_scale_addr' puts it there"
    )


class Scaled(Product):
    """An MX product: each 32 numbers along K are first multiplied by their scale, whose byte is
    read as `!pto.f8E8M0`. The chip looks for a factor's scales at a sixteenth of its address, where
    `pto.tget_scale_addr` puts them."""

    lhs_scales: Operand[TileType]
    rhs_scales: Operand[TileType]
    elements = Elements(a5=(*FP8, *FP4))

    @property
    def scaled_factors(self) -> list[tuple[Tile, Tile]]:
        return [(self.lhs, self.lhs_scales), (self.rhs, self.rhs_scales)]

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        self.require_none({"a multiple of 64 columns in its left tile": self.lhs.type.cols % 64})
        for factor, scales in self.scaled_factors:
            _require_scales(self, scales, factor)


class TMatmul(Product, name="pto.tmatmul"):
    """dst = lhs @ rhs, over the valid shape of `lhs` and the valid columns of `rhs`"""

    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")


class TMatmulAcc(Accumulating, name="pto.tmatmul.acc"):
    """dst = acc + lhs @ rhs. The cube unit accumulates in place, so `acc` is the bytes of `dst`.
    `plan-memory` joins two tiles without addresses, if this op ends the one and begins the other."""

    acc, lhs, rhs, dst = source(), source(), source(), destination()
    syntax = ins_outs("acc", "lhs", "rhs")


class TMatmulBias(Biased, name="pto.tmatmul.bias"):
    """dst[i, j] = (lhs @ rhs)[i, j] + bias[0, j]"""

    lhs, rhs, bias, dst = source(), source(), source(), destination()
    syntax = ins_outs("lhs", "rhs", "bias")


class TMatmulMx(Scaled, name="pto.tmatmul.mx"):
    """`pto.tmatmul` of FP8 or FP4 numbers, each 32 of which along K share a scale."""

    lhs, lhs_scales, rhs, rhs_scales = source(), source(), source(), source()
    dst = destination()
    syntax = ins_outs("lhs", "lhs_scales", "rhs", "rhs_scales")


class TMatmulMxAcc(Scaled, Accumulating, name="pto.tmatmul.mx.acc"):
    """`pto.tmatmul.acc` with scales."""

    acc, lhs, lhs_scales, rhs, rhs_scales = source(), source(), source(), source(), source()
    dst = destination()
    syntax = ins_outs("acc", "lhs", "lhs_scales", "rhs", "rhs_scales")
    library_call = "TMATMUL_MX"


class TMatmulMxBias(Scaled, Biased, name="pto.tmatmul.mx.bias"):
    """`pto.tmatmul.bias` with scales."""

    lhs, lhs_scales, rhs, rhs_scales, bias = source(), source(), source(), source(), source()
    dst = destination()
    syntax = ins_outs("lhs", "lhs_scales", "rhs", "rhs_scales", "bias")
    library_call = "TMATMUL_MX"


class TGemv(TMatmul, name="pto.tgemv"):
    """`pto.tmatmul` of one row."""

    is_gemv = True


class TGemvAcc(TMatmulAcc, name="pto.tgemv.acc"):
    """`pto.tmatmul.acc` of one row."""

    is_gemv = True


class TGemvBias(TMatmulBias, name="pto.tgemv.bias"):
    """`pto.tmatmul.bias` of one row."""

    is_gemv = True


class TGemvMx(TMatmulMx, name="pto.tgemv.mx"):
    """`pto.tmatmul.mx` of one row."""

    is_gemv = True


class TGemvMxAcc(TMatmulMxAcc, name="pto.tgemv.mx.acc"):
    """`pto.tmatmul.mx.acc` of one row."""

    is_gemv = True
    library_call = "TGEMV_MX"


class TGemvMxBias(TMatmulMxBias, name="pto.tgemv.mx.bias"):
    """`pto.tmatmul.mx.bias` of one row."""

    is_gemv = True
    library_call = "TGEMV_MX"


class TGetScaleAddr(TileOp, Binding, name="pto.tget_scale_addr"):
    """Moves the tile `dst` to where the cube unit looks for the scales of the factor `src`."""

    src, dst = Operand(TileType), Operand(TileType)
    syntax = ins_outs("src")
    pipe = Pipe.S
    elements = Scaled.elements

    @property
    def bound(self) -> Tile:
        return self.dst

    def starts(self) -> None:
        return None

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.LEFT, Loc.RIGHT)
        self.require_elements(arch, self.src)
        _require_scales(self, self.dst, self.src)
