"""Ops that rearrange or pad the elements of vec tiles."""

from __future__ import annotations

from collections.abc import Iterator

from tilec.arch import A2A3, Arch, Pipe, align_up
from tilec.dialects.pto.tiles.base import (
    MAX_BURSTS,
    MAX_REPEATS,
    HasTmp,
    Limit,
    Shape,
    Shapes,
    TileOp,
    block_of,
    destination,
    ins_outs,
    require_room,
    scratch,
    source,
)
from tilec.dialects.pto.tiles.elements import (
    FP8,
    FP8_ON_A5,
    MOVABLE,
)
from tilec.dialects.pto.tiles.types import Loc, Major, Pad, TileType
from tilec.dialects.pto.tiles.views import library_type, require_whole_rows
from tilec.ir import (
    EnumAttribute,
)


class TTrans(HasTmp, name="pto.ttrans"):
    """dst[j, i] = src[i, j] on the valid shape of `src`"""

    ptoas_lacks = FP8_ON_A5
    src = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("src", "tmp?")
    in_place = False
    shaped_like = "src"
    cost = "vnchwconv"

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_elements(arch, self.src, self.dst)
        rows, cols = self.src.type.valid
        require_room(self, self.dst.type, cols or 0, rows or 0)

    @property
    def _height(self) -> int | None:
        """The rows of the squares that a2a3 transposes, or None if it falls back on a scalar loop."""
        height = 32 if self.src.type.element.size == 1 else 16
        return None if library_type(self.dst).cols % height else height

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        if self._height is None:
            return None
        return 1, align_up(cols, block_of(self.src)) * align_up(rows, self._height)

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        return TileType.of(1, block_of(self.src), self.tmp_element) if arch is A2A3 else None

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        if arch is A2A3 and (height := self._height):
            rows, cols = shapes(self.src)
            yield Limit("valid rows", rows, (MAX_REPEATS + 1) * height - 1)
            yield Limit("valid columns", cols, MAX_BURSTS)
            if rows and rows % height:
                what = f"valid columns, if its rows are no multiple of {height},"
                yield Limit(what, cols, MAX_REPEATS * block_of(self.src))


class TConcat(TileOp, name="pto.tconcat"):
    """Each row of `dst` is the valid columns of `lhs`, then those of `rhs`."""

    elements = MOVABLE.unprinted(*FP8)
    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")
    in_place = False

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.lhs, self.rhs, self.dst)
        self.require_elements(arch, self.lhs, self.rhs, self.dst)
        self.require_same_valid(self.lhs, self.rhs, (0,))
        cols = sum(tile.type.valid[1] or 0 for tile in (self.lhs, self.rhs))
        require_room(self, self.dst.type, self.lhs.type.valid[0] or 0, cols)


class TFillPad(TileOp, name="pto.tfillpad"):
    """dst = src on the valid shape of `src`, and the pad value of `dst` in all the rest of it.
    A mat tile is padded in place, and with zeros."""

    src = source()
    dst = destination()
    pad_value = EnumAttribute("#pto.pad_value<{}>", ["zero"], "", key="padValue")
    syntax = ins_outs("src")
    cost = "vector_dup"

    def runs_on(self) -> Pipe:
        return Pipe.MTE2 if self.dst.type.loc is Loc.MAT else Pipe.V

    def verify_types(self, arch: Arch) -> None:
        self.require_elements(arch, self.src, self.dst)
        if (dst := self.dst.type).loc is Loc.MAT:
            if self.src.type is not dst:
                raise self.error(f"pads a mat tile in place, so needs {self.src} to be {dst}")
            if (dst.blayout, dst.slayout) != (Major.COL, Major.ROW) or dst.pad > Pad.ZERO:
                raise self.error(
                    "pads a mat tile only with zeros, and in blayout=col_major, slayout=row_major"
                )
            return
        self.require_row_major(self.src, self.dst)
        require_room(self, dst, *self.src.type.shape)
        if self.dst.type.pad is Pad.NULL:
            raise self.error(f"needs the type of {self.dst} to have a pad value")

    def verify(self) -> None:
        super().verify()
        require_whole_rows(self, self.dst)
        if self.pad_value and self.dst.type.loc is not Loc.MAT:
            raise self.error("takes 'padValue' only for a mat tile; a vec tile has it in its type")

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        self.require_none({f"{self.dst} to have a pad value in ptoas": not self.dst.type.pad})

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        rows, cols = shapes(self.src)
        if arch is A2A3 and self.dst.type.loc is Loc.VEC and cols and cols % block_of(self.src):
            yield Limit("valid rows that end inside a 32-byte block", rows, 2 * MAX_REPEATS)
