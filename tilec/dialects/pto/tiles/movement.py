"""Ops that copy elements: between memories, between layouts, and within a tile."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, Arch, Pipe
from tilec.dialects.module import arch_of
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    TileOp,
    destination,
    ins_outs,
    scratch,
    source,
    unit_flag,
)
from tilec.dialects.pto.tiles.elements import (
    ANY,
    FP8,
    FP8_ON_A5,
    LONGS,
    MOVABLE,
    WORDS,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.types import Loc, Major, Pad, PartitionType, TileType
from tilec.dialects.pto.tiles.views import library_type, require_whole_rows
from tilec.ir import READ, UPDATE, WRITE, EnumAttribute, Operand, Value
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
_SUMS = Elements((f32, i32), (f32, i32))
#: What a5 copies a part of, or puts into boxes.
_PARTS = MOVABLE.unprinted(ui8, i16, ui16, ui32)
_ADDABLE = (f16, bf16, f32, i8, i16, i32)


def _relu() -> EnumAttribute:
    choices = ("no_relu", "normal_relu")
    return EnumAttribute("#pto<relu_pre_mode {}>", choices, "no_relu", key="reluPreMode")


def _verify_relu(op: TStore | Transfer) -> None:
    if op.relu != "no_relu":
        op.require_loc(op.src, Loc.ACC)


def _require_same_size(op: TileOp, src: Value[Any], dst: Value[Any]) -> None:
    """A copy moves bits, but the way out of an accumulator can narrow f32."""
    given, wanted = src.type.element, dst.type.element
    narrows = getattr(src.type, "loc", None) is Loc.ACC and given is f32 and wanted in (f16, bf16)
    if given.size != wanted.size and not narrows:
        raise op.error(f"cannot copy {given} elements to {wanted} elements; 'pto.tcvt' converts")


class TLoad(TileOp, name="pto.tload"):
    """dst[i, j] = src[i, j], where all dimensions of the window but the last fold into rows.

    In a vec tile the rest of each row's last 32-byte block gets the tile's pad value, or becomes
    undefined if it has none.
    """

    src = Operand(PartitionType, READ)
    dst = destination()
    syntax = ins_outs("src")
    pipe = Pipe.MTE2
    elements = ANY

    def allowed(self) -> Elements:
        return MOVABLE if self.dst.type.is_boxed else self.elements

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        _require_same_size(self, self.src, self.dst)


class TStore(TileOp, name="pto.tstore"):
    """dst[i, j] = src[i, j] on the valid shape of `src`, or `+=` with `atomic_add`. From an
    accumulator it can apply a ReLU, and narrow f32 to f16 or bf16."""

    src = source()
    dst = Operand(PartitionType, WRITE)
    atomic = EnumAttribute(
        "#pto<atomic_type {}>", ("atomic_none", "atomic_add"), "atomic_none", key="atomicType"
    )
    relu = _relu()
    phase = unit_flag("st")
    syntax = ins_outs("src")
    elements = ANY

    def allowed(self) -> Elements:
        if self.src.type.loc is Loc.ACC:
            return _SUMS
        return Elements(_ADDABLE, _ADDABLE) if self.atomic == "atomic_add" else self.elements

    def runs_on(self) -> Pipe:
        return Pipe.FIX if self.src.type.loc is Loc.ACC else Pipe.MTE3

    def verify(self) -> None:
        super().verify()
        _verify_relu(self)

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.VEC, *[Loc.MAT] * (arch is A2A3), Loc.ACC)
        _require_same_size(self, self.src, self.dst)
        if self.src.type.loc is Loc.ACC:
            self.require_elements(arch, self.src)
            self.require_element(self.dst, (f16, bf16, f32, i32), arch)


class Transfer(TileOp):
    """A copy between tiles, on the pipe that joins their memories. From an accumulator it can apply
    a ReLU, and narrow f32 to f16 or bf16."""

    src: Operand[TileType]
    dst: Operand[TileType]
    relu = _relu()

    def runs_on(self) -> Pipe:
        return _PATHS.get((self.src.type.loc, self.dst.type.loc), Pipe.V)

    def verify(self) -> None:
        super().verify()
        _verify_relu(self)

    def verify_types(self, arch: Arch) -> None:
        path = self.src.type.loc, self.dst.type.loc
        if path not in _PATHS or (arch is A2A3 and path in _A5_PATHS):
            ours, theirs = (f"{'an' if loc is Loc.ACC else 'a'} {loc}" for loc in path)
            raise self.error(f"has no path from {ours} to {theirs} tile on {arch.name}")
        if path[0] is Loc.ACC or path[1] in (Loc.BIAS, Loc.SCALING):
            self.require_elements(arch, self.src)
            if path[1] is not Loc.BIAS:
                _require_same_size(self, self.src, self.dst)
            self.require_element(self.dst, self._results(arch), arch)
        else:
            self.require_elements(arch, self.src, self.dst)

    def allowed(self) -> Elements:
        src, dst = self.src.type, self.dst.type
        if src.loc is Loc.ACC:
            return _SUMS._replace(a2a3=(f32,))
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


class TTrans(HasTmp, name="pto.ttrans"):
    """dst[j, i] = src[i, j] on the valid shape of `src`"""

    ptoas_lacks = FP8_ON_A5
    src = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("src", "tmp?")
    in_place = False

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_elements(arch, self.src, self.dst)
        rows, cols = self.src.type.valid
        _require_room(self, self.dst.type, cols or 0, rows or 0)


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
