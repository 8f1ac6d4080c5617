"""Copies of a tile, or of a part of one, to another tile in any memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import A2A3, Arch, Pipe, Space, align_up
from tilec.dialects.arith import constant_int
from tilec.dialects.module import arch_of
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.packed import f8E8M0, hif8
from tilec.dialects.pto.tiles.base import (
    MAX_BURSTS,
    Limit,
    Shapes,
    Tile,
    destination,
    group_axis,
    require_room,
    source,
    static_valid,
)
from tilec.dialects.pto.tiles.elements import (
    ANY,
    FP8,
    LONGS,
    MOVABLE,
    PACKED,
    SUMS,
    WORDS,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.fixpipe import Copy, column_scales, common_scale, require_same_size
from tilec.dialects.pto.tiles.types import Loc, Major, TileType, Valid
from tilec.dialects.pto.tiles.views import library_type
from tilec.ir import (
    SCRATCH,
    UPDATE,
    WRITE,
    Effect,
    EnumAttribute,
    Op,
    Operand,
    Parser,
    Value,
    typed,
)
from tilec.ir.types import (
    ScalarType,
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
_FACTORS = Elements((f16, bf16, f32, i8), (f16, bf16, f32, *FP8, i8, *PACKED))
#: What a5 copies a part of, or puts into boxes.
_PARTS = MOVABLE.unprinted(ui8, i16, ui16, ui32).with_a5(*PACKED)
_VECTOR_CORES = ("single_mode_vec0", "single_mode_vec1", "dual_mode_split_m", "dual_mode_split_n")


class Transfer(Copy):
    """A copy between tiles, on the pipe that joins their memories.

    On a5 `accToVecMode` sends an accumulator to the UB of the first or the second vector core, or
    a half of its rows or of its columns to each.
    """

    src: Operand[TileType]
    dst: Operand[TileType]
    vector_cores = EnumAttribute("#pto.acc_to_vec_mode<{}>", _VECTOR_CORES, "", key="accToVecMode")

    def runs_on(self) -> Pipe:
        if self.dst.type.space in (Space.L0A_MX, Space.L0B_MX):
            return Pipe.MTE1
        return _PATHS.get((self.src.type.loc, self.dst.type.loc), Pipe.V)

    def verify(self) -> None:
        super().verify()
        if self.vector_cores:
            self.require_loc(self.src, Loc.ACC)
            self.require_loc(self.dst, Loc.VEC)
        if self.vector_cores.startswith("dual") and (
            self.scale or self.src.type.element.size != self.dst.type.element.size
        ):
            raise self.error("cannot convert the sums that it splits between two cores")
        dst = self.dst.type
        has_narrow_boxes = self.is_from_accumulator and dst.element is f32 and dst.box == (16, 8)
        if has_narrow_boxes and any(
            isinstance(x.type, PtrType) for user in self.dst.users for x in user.results
        ):
            raise self.error(
                f"leaves boxes of 16x8 in {self.dst} with pto-isa, but of 16x16 on the other route of "
                "ptoas, and a pointer reads its bytes; with fractal=1024 both give 16x16"
            )

    def verify_types(self, arch: Arch) -> None:
        src, dst = self.src.type, self.dst.type
        path = src.loc, dst.loc
        if path not in _PATHS or (arch is A2A3 and path in _A5_PATHS):
            ours, theirs = (f"{'an' if loc is Loc.ACC else 'a'} {loc}" for loc in path)
            raise self.error(f"has no path from {ours} to {theirs} tile on {arch.name}")
        if src.loc is Loc.ACC:
            self.require_conversion(arch)
        elif dst.loc is Loc.BIAS:
            self.require_elements(arch, self.src)
            self.require_element(self.dst, [i32 if signless(src.element) is i32 else f32], arch)
        elif dst.space is Space.SCALING:
            self.require_elements(arch, self.src)
            require_same_size(self, self.src, self.dst)
            self.require_element(self.dst, ANY.on(arch), arch)
        else:
            self.require_elements(arch, self.src, self.dst)
            if dst.loc is Loc.SCALING:
                self.require_layout(self.src, dst.blayout, dst.slayout)
            if src.packing != dst.packing:
                raise self.error(f"cannot repack the pairs of FP4 numbers, from {src} to {dst}")

    def allowed(self) -> Elements:
        src, dst = self.src.type, self.dst.type
        if src.loc is Loc.ACC:
            return SUMS if self.scale else SUMS._replace(a2a3=(f32,))
        if dst.loc is Loc.BIAS:
            return Elements((f16, f32, i32), (f16, bf16, f32, i32))
        if dst.space is Space.SCALING:
            return Elements(LONGS, LONGS, MOVABLE.a5)
        if dst.loc is Loc.SCALING:
            return Elements(a5=(f8E8M0, *FP8))
        if dst.loc is Loc.VEC:
            return _PARTS if dst.is_boxed else self.elements
        return _FACTORS

    def results_of(self, sums: ScalarType, arch: Arch) -> Types:
        results = super().results_of(sums, arch)
        return tuple(each for each in results if each is not f32 or arch is not A2A3)

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        dst, is_whole = self.dst.type, isinstance(self, TMov)
        if self.pre_quant and (is_whole or dst.element is i16):
            raise self.error("needs an 'fp' tile for its scale in ptoas")
        if not is_whole and (dst.element is f8E8M0 or dst.holds_mx_scales):
            raise self.error("cannot copy MX scales in ptoas; 'pto.tmov' can")
        if isinstance(self, TExtract) and self.scale and dst.element is hif8:
            raise self.error("cannot quantise to HiFloat8 in ptoas; 'pto.tinsert' can")
        if isinstance(self, TInsert) and dst.loc is Loc.MAT and not dst.is_boxed:
            raise self.error("needs a boxed mat tile in ptoas")

    def require_inside(self, whole: Tile, part: Tile, row: Value, col: Value) -> None:
        """The part that starts there lies in the whole, as far as constants tell."""
        for axis, start in enumerate(map(constant_int, (row, col))):
            end, noun = (start or 0) + (part.type.valid[axis] or 0), ("rows", "columns")[axis]
            if start is not None and (start < 0 or end > whole.type.shape[axis]):
                raise self.error(f"uses {noun} {start}..{end} of {whole}, which is {whole.type}")

    def _part_limits(self, arch: Arch, part: Valid) -> Iterator[Limit]:
        """One a2a3 copy takes all the rows of a part of a vec tile, unless they are contiguous."""
        rows, cols = part
        pitches = {library_type(tile).cols for tile in (self.src, self.dst)}
        if arch is A2A3 and self.src.type.loc is Loc.VEC and cols and pitches != {cols}:
            yield Limit("valid rows", rows, MAX_BURSTS)


class TMov(Transfer, name="pto.tmov"):
    """dst = src, in the memory and layout of `dst`. It is written `ins(%src : S[, %fp : F])`, or
    with `%pre_quant : i64` in that place.

    If `fp` is a vec tile, it is workspace, and the op puts the exponents of `pto.tquant.mx`
    into the boxes of 16 by 2 that an MX product reads. With `grpAxis = axis0` it transposes them.
    """

    src = source()
    dst = destination()
    fp = column_scales()
    pre_quant = common_scale()
    group_axis = group_axis("")
    syntax = (
        "ins($src : type($src){, $fp : type($fp)}{, $pre_quant : type($pre_quant)}) "
        "outs($dst : type($dst))"
    )
    elements = MOVABLE.with_a5(hif8)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        op = super().parse(parser)
        src, dst, third, fourth = op.operand_groups()
        if third and not fourth and not isinstance(third[0].type, TileType):
            op.set_operand_groups([src, dst, (), third])
        return op

    @property
    def boxes_exponents(self) -> bool:
        return self.fp is not None and self.fp.type.loc is Loc.VEC

    @property
    def scale(self) -> Value[Any] | None:
        return self.pre_quant if self.boxes_exponents else super().scale

    def effects(self) -> list[tuple[Value, Effect]]:
        if self.fp and self.boxes_exponents:  # It zeroes the source's rows up to a whole box.
            return [(self.src, UPDATE), (self.dst, WRITE), (self.fp, SCRATCH)]
        return super().effects()

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return not self.boxes_exponents

    def allowed(self) -> Elements:
        if self.boxes_exponents:
            return Elements(a5=(ui8, hif8, f8E8M0))
        if self.dst.type.loc is Loc.VEC and self.dst.type.is_boxed and not self.is_from_accumulator:
            return _PARTS.unprinted(f8E8M0)
        is_whole_operand = self.dst.type.loc in (Loc.LEFT, Loc.RIGHT)
        return _FACTORS._replace(a2a3=MOVABLE.a2a3) if is_whole_operand else super().allowed()

    def verify(self) -> None:
        super().verify()
        if self.fp and self.boxes_exponents:
            self._verify_exponents(self.fp)
        elif self.group_axis:
            raise self.error("takes 'grpAxis' only with a vec tile for workspace")

    def _verify_exponents(self, tmp: Tile) -> None:
        self.require_row_major(self.src)
        self.require_layout(self.dst, Major.ROW, Major.ROW)
        self.require_elements(arch_of(self), self.src, tmp)
        if len({self.src, self.dst, tmp}) < 3:
            raise self.error("needs three tiles to put exponents into boxes")
        src, dst = self.src.type, self.dst.type
        (height, width), (rows, cols) = (static_valid(self, each) for each in (self.src, self.dst))
        is_transposed = self.group_axis == "axis0"
        padded = height * width if is_transposed else align_up(rows, 16) * cols
        workspace = 0 if is_transposed else 64 + -(-rows // 16) * cols
        faults = {
            "equally many exponents in both tiles": height * width != rows * cols,
            "an even number of groups": (height if is_transposed else cols) % 2,
            "a multiple of 16 valid columns": is_transposed and width % 16,
            f"no gaps between the rows of {self.src}": height > 1 and width != src.cols,
            f"{padded} bytes in both tiles": min(src.nbytes, dst.nbytes) < padded,
            f"{workspace} bytes in {tmp}": tmp.type.nbytes < workspace,
        }
        self.require_none(faults)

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
    fp = column_scales()
    pre_quant = common_scale()
    syntax = (
        f"ins({typed('src', 'row', 'col', 'pre_quant?')}{{ fp $fp : type($fp)}}) "
        "outs($dst : type($dst))"
    )
    elements = _PARTS
    ptoas_lacks = Elements(WORDS.a2a3, (i32,))

    def allowed(self) -> Elements:
        is_plain = self.is_from_accumulator and not self.scale
        return Elements((f32,), (f32,)) if is_plain else super().allowed()

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        self.require_inside(self.src, self.dst, self.row, self.col)

    def verify_types(self, arch: Arch) -> None:
        if not self.dst.type.holds_mx_scales:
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
    fp = column_scales()
    pre_quant = common_scale()
    #: In how many parts a5 copies a boxed vec tile to a mat tile.
    split = EnumAttribute("#pto.tinsert_mode<{}>", ("split2", "split4"), "", key="tinsertMode")
    syntax = (
        f"ins({typed('src', 'row', 'col')}{{ fp $fp : type($fp)}}"
        "{ pre_quant $pre_quant : type($pre_quant)}) outs($dst : type($dst))"
    )
    elements = _PARTS
    ptoas_lacks = Elements(WORDS.a2a3)
    in_place = False

    def allowed(self) -> Elements:
        return self.elements if self.src.type.loc is Loc.VEC else super().allowed()

    def verify(self) -> None:
        super().verify()
        if arch_of(self) is A2A3:
            require_room(self, library_type(self.dst), *library_type(self.src).shape)
        if self.split:
            self.require_loc(self.src, Loc.VEC)
            self.require_loc(self.dst, Loc.MAT)
            self.require_layout(self.src, Major.COL, Major.ROW)

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        self.require_inside(self.dst, self.src, self.row, self.col)

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.VEC, Loc.ACC)
        super().verify_types(arch)
        src, dst = self.src.type, self.dst.type
        if src.loc is dst.loc and (arch is A2A3 or not src.is_boxed):
            self.require_row_major(self.src, self.dst)
        elif src.loc is Loc.VEC and (src.blayout, src.slayout) != (dst.blayout, dst.slayout):
            raise self.error(
                f"copies bytes as they lie, so needs {self.src} in the layout of {dst}"
            )
        require_room(self, dst, src.valid[0] or 0, src.valid[1] or 0)

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        return self._part_limits(arch, shapes(self.src))
