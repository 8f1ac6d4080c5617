"""Comparisons, which pack one bit per element into a mask, and selections by such a mask."""

from __future__ import annotations

from tilec.arch import A2A3, BLOCK_BYTES, Arch, align_up
from tilec.dialects.module import arch_of
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    Shape,
    Tile,
    TileOp,
    block_of,
    destination,
    ins_outs,
    parse_group,
    scratch,
    source,
    spell_group,
)
from tilec.dialects.pto.tiles.elements import (
    ARITHMETIC,
    FP8,
    FP8_ON_A5,
    MOVABLE_WORDS,
    Elements,
)
from tilec.dialects.pto.tiles.types import TileType
from tilec.ir import EnumAttribute, Op, Operand, Parser, Printer
from tilec.ir.types import (
    IntegerLike,
    ScalarType,
    bf16,
    f16,
    f32,
    i16,
    i32,
    ui16,
    ui32,
)


def _require_mask(op: TileOp, mask: Tile, data: Tile) -> None:
    op.require_row_major(mask)
    if not isinstance(mask.type.element, IntegerLike):
        raise op.error(f"needs integers for the mask {mask}, not {mask.type.element}")
    bits = mask.type.cols * mask.type.element.width
    if bits < (data.type.valid[1] or 0):
        raise op.error(f"needs a bit per column of {data}, but a row of {mask} has {bits}")


class Comparison(TileOp):
    """Each row of `dst` gets one bit per valid column of the source, lowest bit first."""

    mode = EnumAttribute("#pto<cmp {}>", ("eq", "ne", "lt", "le", "gt", "ge"), "eq", key="cmpMode")
    cost = "vcmp"

    def verify(self) -> None:
        super().verify()
        # The library would test for equality instead, and say nothing.
        is_integer = isinstance(self.operands[0].type.element, IntegerLike)
        if is_integer and self.mode not in ("eq", "ne") and arch_of(self) is A2A3:
            raise self.error(f"compares integers only with eq or ne on a2a3, not {self.mode}")


class TCmp(Comparison, name="pto.tcmp"):
    """Bit j of row i of dst = lhs[i, j] `cmpMode` rhs[i, j], lowest bit first."""

    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs", attributes_inside=True)
    elements = ARITHMETIC.unprinted(bf16)._replace(a2a3=(f16, f32, i32))

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.rhs, self.lhs)
        _require_mask(self, self.dst, self.lhs)

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        if arch is not A2A3 and len({tile.type.shape for tile in self.operands}) > 1:
            raise self.error(f"needs its sources and {self.dst} to have one shape in ptoas on a5")


class TCmpS(Comparison, name="pto.tcmps"):
    """Bit j of row i of dst = src[i, j] `cmpMode` scalar, lowest bit first."""

    src = source()
    scalar = Operand(ScalarType)
    dst = destination()
    syntax = ins_outs("src", "scalar", attributes_inside=True)
    elements = TCmp.elements._replace(a2a3=(f16, f32, i16, ui16, i32))

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.src)
        self.require_scalar(self.scalar, self.src)
        _require_mask(self, self.dst, self.src)


class TSel(HasTmp, name="pto.tsel"):
    """dst[i, j] = lhs[i, j] where bit j of row i of the mask is set, and rhs[i, j] elsewhere."""

    mask = source()
    lhs = source()
    rhs = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("mask", "lhs", "rhs", "tmp?")
    elements = MOVABLE_WORDS
    ptoas_lacks = FP8_ON_A5
    cost = "vsel"

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst, self.lhs, self.rhs)
        _require_mask(self, self.mask, self.dst)

    @property
    def tmp_element(self) -> ScalarType:
        return ui32

    def written_tmp(self, rows: int, cols: int) -> Shape:
        """It keeps the address of a row's mask there."""
        return self._row_of(BLOCK_BYTES)


class TSelS(HasTmp, name="pto.tsels"):
    """dst[i, j] = src[i, j] where bit j of row i of the mask is set, and the scalar elsewhere.
    It is written `ins(%mask, %src[, %tmp], %scalar : ...) outs(%dst : D)`."""

    mask = source()
    src = source()
    tmp = scratch()
    scalar = Operand(ScalarType)
    dst = destination()
    elements = MOVABLE_WORDS.unprinted(bf16, *FP8)
    ptoas_lacks = Elements((bf16,))
    cost = "vsel"

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst, self.src)
        self.require_scalar(self.scalar, self.dst)
        _require_mask(self, self.mask, self.dst)

    def written_tmp(self, rows: int, cols: int) -> Shape:
        return self._row_of(BLOCK_BYTES)

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        cols = align_up(self.src.type.cols, block_of(self.src))
        return TileType.of(1, cols, self.tmp_element) if arch is A2A3 else None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        operands = [*parse_group(parser, "ins"), *parse_group(parser, "outs")]
        return cls.create(operands, attrs=parser.optional_dictionary(), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        ins = spell_group(printer, "ins", self.operands[:-1])
        return ins + spell_group(printer, "outs", [self.dst]) + printer.dictionary(self)
