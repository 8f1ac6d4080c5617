"""Ops that copy elements: between on-chip memories, between layouts, and within a tile."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import A2A3, Arch, Pipe, align_up
from tilec.dialects.module import arch_of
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
    scratch,
    source,
)
from tilec.dialects.pto.tiles.elements import (
    ANY,
    FP8,
    FP8_ON_A5,
    LONGS,
    MOVABLE,
    SUMS,
    WORDS,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.types import Loc, Major, Pad, TileType, Valid
from tilec.dialects.pto.tiles.views import library_type, require_whole_rows
from tilec.ir import UPDATE, EnumAttribute, Operand, Value
from tilec.ir.types import (
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    index,
    signless,
    ui8,
    ui16,
    ui32,
)

#: The pipe that copies from one kind of tile to another.
_PATHS = {
    (Loc.VEC, Loc.VEC): Pipe.V,
    (Loc.MAT, Loc.LEFT): Pipe.MTE1,
    (Loc.MAT, Loc.RIGHT): Pipe.MTE1,
    (Loc.MAT, Loc.BIAS): Pipe.MTE1,
    (Loc.MAT, Loc.SCALING): Pipe.FIX,
    (Loc.ACC, Loc.MAT): Pipe.FIX,
    (Loc.VEC, Loc.MAT): Pipe.MTE3,
    (Loc.ACC, Loc.VEC): Pipe.FIX,
}
_A5_PATHS = ((Loc.VEC, Loc.MAT), (Loc.ACC, Loc.VEC))
#: What the cube unit multiplies, and so what the ways to it carry.
_FACTORS = Elements((f16, bf16, f32, i8), (f16, bf16, f32, *FP8, i8))
#: What a5 copies a part of, or puts into boxes.
_PARTS = MOVABLE.unprinted(ui8, i16, ui16, ui32)


def relu_mode() -> EnumAttribute:
    choices = ("no_relu", "normal_relu")
    return EnumAttribute("#pto<relu_pre_mode {}>", choices, "no_relu", key="reluPreMode")


def verify_relu(op: Any) -> None:
    if op.relu != "no_relu":
        op.require_loc(op.src, Loc.ACC)


def require_same_size(op: TileOp, src: Value[Any], dst: Value[Any]) -> None:
    """A copy moves bits, but the way out of an accumulator can narrow f32."""
    given, wanted = src.type.element, dst.type.element
    narrows = getattr(src.type, "loc", None) is Loc.ACC and given is f32 and wanted in (f16, bf16)
    if given.size != wanted.size and not narrows:
        raise op.error(f"cannot copy {given} elements to {wanted} elements; 'pto.tcvt' converts")


class Transfer(TileOp):
    """A copy between tiles, on the pipe that joins their memories. From an accumulator it can apply
    a ReLU, and narrow f32 to f16 or bf16."""

    src: Operand[TileType]
    dst: Operand[TileType]
    relu = relu_mode()

    def runs_on(self) -> Pipe:
        return _PATHS.get((self.src.type.loc, self.dst.type.loc), Pipe.V)

    def verify(self) -> None:
        super().verify()
        verify_relu(self)

    def verify_types(self, arch: Arch) -> None:
        path = self.src.type.loc, self.dst.type.loc
        if path not in _PATHS or (arch is A2A3 and path in _A5_PATHS):
            ours, theirs = (f"{'an' if loc is Loc.ACC else 'a'} {loc}" for loc in path)
            raise self.error(f"has no path from {ours} to {theirs} tile on {arch.name}")
        if path[0] is Loc.ACC or path[1] in (Loc.BIAS, Loc.SCALING):
            self.require_elements(arch, self.src)
            if path[1] is not Loc.BIAS:
                require_same_size(self, self.src, self.dst)
            self.require_element(self.dst, self._results(arch), arch)
        else:
            self.require_elements(arch, self.src, self.dst)

    def allowed(self) -> Elements:
        src, dst = self.src.type, self.dst.type
        if src.loc is Loc.ACC:
            return SUMS._replace(a2a3=(f32,))
        if dst.loc is Loc.BIAS:
            return Elements((f16, f32, i32), (f16, bf16, f32, i32))
        if dst.loc is Loc.SCALING:
            return Elements(LONGS, LONGS, MOVABLE.a5)
        if dst.loc is Loc.VEC:
            return _PARTS if dst.is_boxed else self.elements
        return _FACTORS

    def _results(self, arch: Arch) -> Types:
        """What `dst` may hold, on a path that can convert."""
        given = signless(self.src.type.element)
        if self.dst.type.loc is Loc.SCALING:
            return ANY.on(arch)
        if given is i32 or self.dst.type.loc is Loc.BIAS:
            return (i32 if given is i32 else f32,)
        return (f16, bf16) if arch is A2A3 else (f16, bf16, f32)

    def _part_limits(self, arch: Arch, part: Valid) -> Iterator[Limit]:
        """One a2a3 copy takes all the rows of a part of a vec tile, unless they are contiguous."""
        rows, cols = part
        pitches = {library_type(tile).cols for tile in (self.src, self.dst)}
        if arch is A2A3 and self.src.type.loc is Loc.VEC and cols and pitches != {cols}:
            yield Limit("valid rows", rows, MAX_BURSTS)


class TMov(Transfer, name="pto.tmov"):
    """dst = src, in the memory and layout of `dst`."""

    src = source()
    dst = destination()
    syntax = ins_outs("src")

    def allowed(self) -> Elements:
        is_whole_operand = self.dst.type.loc in (Loc.LEFT, Loc.RIGHT)
        return _FACTORS._replace(a2a3=MOVABLE.a2a3) if is_whole_operand else super().allowed()

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        src, dst = self.src.type, self.dst.type
        if src.loc is Loc.MAT and src.shape != dst.shape:
            raise self.error(
                f"copies all of {self.src}, so needs equal shapes; 'pto.textract' takes a part"
            )
        if (
            arch is A2A3
            and src.loc is Loc.VEC
            and (src.blayout, src.slayout) != (dst.blayout, dst.slayout)
        ):
            raise self.error("cannot change the layout of a vec tile on a2a3")


class TExtract(Transfer, name="pto.textract"):
    """dst[i, j] = src[row + i, col + j]"""

    src = source()
    row = Operand(index)
    col = Operand(index)
    dst = destination()
    syntax = ins_outs("src", "row", "col")
    elements = _PARTS
    ptoas_lacks = Elements(WORDS.a2a3, (i32,))

    def allowed(self) -> Elements:
        return Elements((f32,), (f32,)) if self.src.type.loc is Loc.ACC else super().allowed()

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT, Loc.LEFT, Loc.RIGHT)
        super().verify_types(arch)
        src, dst = self.src.type, self.dst.type
        if src.loc is dst.loc and (src.blayout, src.slayout) != (dst.blayout, dst.slayout):
            raise self.error(f"cannot change the layout of a vec tile, from {src} to {dst}")

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        return self._part_limits(arch, shapes(self.dst))


class TInsert(Transfer, name="pto.tinsert"):
    """dst[row + i, col + j] = src[i, j] on the valid shape of `src`. The rest of `dst` is kept,
    but an accumulator brings all its rows, and whole boxes of columns."""

    src = source()
    row = Operand(index)
    col = Operand(index)
    dst = Operand(TileType, UPDATE)
    syntax = ins_outs("src", "row", "col")
    elements = _PARTS
    ptoas_lacks = Elements(WORDS.a2a3)
    in_place = False

    def allowed(self) -> Elements:
        return self.elements if self.src.type.loc is Loc.VEC else super().allowed()

    def verify(self) -> None:
        super().verify()
        if arch_of(self) is A2A3:
            _require_room(self, library_type(self.dst), *library_type(self.src).shape)

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.VEC, Loc.ACC)
        super().verify_types(arch)
        src, dst = self.src.type, self.dst.type
        if src.loc is dst.loc:
            self.require_row_major(self.src, self.dst)
        elif src.loc is Loc.VEC and (src.blayout, src.slayout) != (dst.blayout, dst.slayout):
            raise self.error(
                f"copies bytes as they lie, so needs {self.src} in the layout of {dst}"
            )
        _require_room(self, dst, src.valid[0] or 0, src.valid[1] or 0)

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        return self._part_limits(arch, shapes(self.src))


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
        _require_room(self, self.dst.type, cols or 0, rows or 0)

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


def _require_room(op: TileOp, dst: TileType, rows: int, cols: int) -> None:
    if rows > dst.rows or cols > dst.cols:
        raise op.error(f"writes {rows}x{cols} elements, which {dst} cannot hold")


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
        _require_room(self, self.dst.type, self.lhs.type.valid[0] or 0, cols)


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
        _require_room(self, dst, *self.src.type.shape)
        if self.dst.type.pad is Pad.NULL:
            raise self.error(f"needs the type of {self.dst} to have a pad value")

    def verify(self) -> None:
        super().verify()
        require_whole_rows(self, self.dst)
        if self.pad_value and self.dst.type.loc is not Loc.MAT:
            raise self.error("takes 'padValue' only for a mat tile; a vec tile has it in its type")

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        rows, cols = shapes(self.src)
        if arch is A2A3 and self.dst.type.loc is Loc.VEC and cols and cols % block_of(self.src):
            yield Limit("valid rows that end inside a 32-byte block", rows, 2 * MAX_REPEATS)
