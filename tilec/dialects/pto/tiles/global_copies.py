"""Loads and stores, and how far apart the rows that they copy may lie."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from tilec.arch import A2A3, BLOCK_BYTES, Arch, Pipe
from tilec.dialects.arith import constant_int
from tilec.dialects.pto.packed import f8E8M0
from tilec.dialects.pto.tiles.base import (
    MAX_BURSTS,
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
    ANY,
    MOVABLE,
    PACKED,
    SUMS,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.fixpipe import Copy, column_scales, common_scale, require_same_size
from tilec.dialects.pto.tiles.types import Loc, Major, PartitionType, TileType, Valid, spell_valid
from tilec.dialects.pto.tiles.views import (
    MakeTensorView,
    PartitionView,
    layout_attribute,
    library_type,
)
from tilec.ir import READ, SCRATCH, WRITE, EnumAttribute, Operand, Value
from tilec.ir.types import (
    ScalarType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
)

#: An axis of a window: its size, and its stride in elements. None is not known.
WindowAxis = tuple[int | None, int | None]

_ADDABLE = (f16, bf16, f32, i8, i16, i32)
_MAX_16_BITS, _MAX_32_BITS, _MAX_INT = 2**16 - 1, 2**32 - 1, 2**31 - 1


def tensor_of(window: Value[Any]) -> MakeTensorView | None:
    """The op that gives a window its strides, if it is in the same function."""
    tensor = window.owner
    while isinstance(tensor, PartitionView):
        tensor = tensor.source.owner
    return tensor if isinstance(tensor, MakeTensorView) else None


def known_axes(window: Value[Any]) -> list[WindowAxis]:
    """The axes of a window, as far as its type and constants tell."""
    part, tensor = window.owner, tensor_of(window)
    if not (isinstance(part, PartitionView) and tensor):
        return [(size, None) for size in window.type.shape]
    return list(zip(map(constant_int, part.sizes), map(constant_int, tensor.strides), strict=True))


class GlobalCopy(TileOp):
    """A copy between a window of global memory and a tile."""

    src: Operand[Any]
    dst: Operand[Any]
    layout = layout_attribute()
    elements = ANY.with_a5(*PACKED)

    @property
    def window(self) -> Value[Any]:
        return self.src if isinstance(self, TLoad) else self.dst

    @property
    def tile(self) -> Tile:
        return self.dst if isinstance(self, TLoad) else self.src

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        self.require_within(self.window_limits(arch, known_axes(self.window)), arch)

    @property
    def has_boxed_window(self) -> bool:
        """Whether global memory holds the tile's boxes: the window's axes are then two over the
        columns of boxes, one over their rows, and the rows and columns of one box."""
        type, tensor = self.tile.type, tensor_of(self.window)
        sizes = [size for size, _ in known_axes(self.window)]
        if (type.blayout, type.slayout) != (Major.COL, Major.ROW) or len(sizes) != 5:
            return False
        widths = type.box[1], BLOCK_BYTES // self.window.type.element.size
        is_stated = "nz" in (self.layout, tensor and tensor.layout) or type.loc is Loc.VEC
        return sizes[3] == 16 and sizes[4] in widths and (is_stated or sizes[:3] != [1, 1, 1])

    @property
    def copies_scales(self) -> bool:
        """Whether it loads MX scales, which global memory holds in the order of the tile's bytes."""
        return self.tile.type.holds_mx_scales and self.tile.type.element is f8E8M0

    def boxes_fault(self, sizes: Sequence[int], valid: Valid) -> str | None:
        """Why a window of boxes, or of scales, with these sizes does not fit that valid shape."""
        type = self.tile.type
        if self.copies_scales:
            # Whole lines of boxes, from the first on.
            along = int(not type.is_transposed)
            lines, groups = valid[1 - along] or 0, type.shape[along]
            fits = valid[along] == groups and lines * groups == math.prod(sizes)
        else:
            held = math.prod(sizes[2:4]), math.prod((*sizes[:2], *sizes[4:]))
            pairs = zip(type.in_elements(valid), held, strict=True)
            fits = all(ours in (None, theirs) for ours, theirs in pairs)
        window, shape = spell_valid(tuple(sizes)), spell_valid(valid)
        return (
            None
            if fits
            else f"has a window of {window}, which is not the {shape} of {self.tile} in boxes"
        )

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        type = library_type(self.tile)
        if type.loc is Loc.ACC:
            yield Limit("rows in its tile", type.rows, 8192)
            yield Limit("columns in its tile", type.cols, 4095)
        elif arch is A2A3 and isinstance(self, TLoad) and type.loc is Loc.VEC and type.is_row_major:
            yield Limit("rows in its tile", type.rows, MAX_BURSTS)

    def window_limits(self, arch: Arch, axes: Sequence[WindowAxis]) -> Iterator[Limit]:
        """One instruction copies the contiguous axis and the next one, and the library loops over
        the others. An axis of one element takes no step, so its stride does not matter."""
        type, outer = self.tile.type, list(axes)
        size, noun = type.element.size, "columns" if type.is_transposed else "rows"
        if self.has_boxed_window or self.copies_scales:
            return
        width, step = outer.pop(-2 if type.is_transposed and len(outer) > 1 else -1)
        if width != 1 and step not in (None, 1):
            return  # No copy takes such a window, which is another error.
        outer = [axis for axis in outer if axis[0] != 1]
        for position, (count, stride) in enumerate(reversed(outer)):
            if arch is A2A3 and position == 0 and not type.is_boxed:
                yield Limit(f"{noun} in one copy", count, MAX_BURSTS)
            if stride is None or count == 0 or width == 0:
                continue
            yield Limit(f"elements between the starts of {noun}", stride, _MAX_INT)
            if position and count:
                yield Limit("elements along an outer axis", (count - 1) * stride, _MAX_32_BITS)
            if type.loc is Loc.ACC:
                continue
            if arch is not A2A3:
                yield Limit(f"bytes between the starts of {noun}", stride * size, _MAX_32_BITS)
            elif position == 0 and type.is_boxed:
                yield Limit(f"elements between the starts of {noun}", stride, _MAX_16_BITS, 1)
            elif position == 0:
                most = _MAX_32_BITS if type.loc is Loc.VEC else _MAX_16_BITS * BLOCK_BYTES
                # The rows may overlap if their number, which is not known, turns out to be 1.
                gap = (stride - (width or min(stride, type.shape[not type.is_transposed]))) * size
                yield Limit(f"bytes between {noun}", gap if count else max(gap, 0), most)


class TLoad(GlobalCopy, name="pto.tload"):
    """dst[i, j] = src[i, j], where all dimensions of the window but the last fold into rows.

    In a vec tile the rest of each row's last 32-byte block gets the tile's pad value, or becomes
    undefined if it has none.
    """

    src = Operand(PartitionType, READ)
    dst = destination()
    syntax = ins_outs("src")
    pipe = Pipe.MTE2

    def allowed(self) -> Elements:
        return MOVABLE.with_a5(*PACKED) if self.dst.type.is_boxed else self.elements

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        require_same_size(self, self.src, self.dst)


class TStore(GlobalCopy, Copy, name="pto.tstore"):
    """dst[i, j] = src[i, j] on the valid shape of `src`, or `+=` with `atomic_add`. From an
    accumulator it can convert as `pto.tmov` does."""

    src = source()
    dst = Operand(PartitionType, WRITE)
    fp = column_scales()
    pre_quant = common_scale()
    atomic = EnumAttribute(
        "#pto<atomic_type {}>", ("atomic_none", "atomic_add"), "atomic_none", key="atomicType"
    )
    phase = unit_flag("st")
    syntax = (
        "ins($src : type($src){ fp $fp : type($fp)}{, $pre_quant : type($pre_quant)}) "
        "outs($dst : type($dst))"
    )

    def allowed(self) -> Elements:
        if self.src.type.loc is Loc.ACC:
            return SUMS
        if self.src.type.is_boxed and self.atomic == "atomic_none":
            return MOVABLE.with_a5(*PACKED)
        return Elements(_ADDABLE, _ADDABLE) if self.atomic == "atomic_add" else self.elements

    def runs_on(self) -> Pipe:
        return Pipe.FIX if self.src.type.loc is Loc.ACC else Pipe.MTE3

    def results_of(self, sums: ScalarType, arch: Arch) -> Types:
        return tuple(each for each in super().results_of(sums, arch) if each is not i16)

    def verify(self) -> None:
        super().verify()
        if self.phase != "unspecified" and self.fp:
            raise self.error("takes no 'stPhase' with 'fp'")

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.VEC, *[Loc.MAT] * (arch is A2A3), Loc.ACC)
        if self.is_from_accumulator and self.scale:
            self.require_conversion(arch)
        elif self.is_from_accumulator:
            self.require_elements(arch, self.src)
            narrower = (f16, bf16) if self.src.type.element is f32 else ()
            self.require_element(self.dst, (*narrower, f32, i32), arch)
        else:
            require_same_size(self, self.src, self.dst)


class TPrefetch(TileOp, name="pto.tprefetch"):
    """Brings a window of any size into the cache, by loading it in pieces. `dst` is left undefined."""

    src = Operand(PartitionType, READ)
    dst = Operand(TileType, SCRATCH)
    syntax = ins_outs("src")
    pipe = Pipe.MTE2
    elements = ANY.with_a5(*PACKED)

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        self.require_elements(arch, self.dst)
        require_same_size(self, self.src, self.dst)
