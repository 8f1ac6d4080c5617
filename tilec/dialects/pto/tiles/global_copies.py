"""Loads and stores, and how far apart the rows that they copy may lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tilec.arch import A2A3, BLOCK_BYTES, Arch, Pipe
from tilec.dialects.arith import constant_int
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
    SUMS,
    Elements,
)
from tilec.dialects.pto.tiles.movement import relu_mode, require_same_size, verify_relu
from tilec.dialects.pto.tiles.types import Loc, PartitionType
from tilec.dialects.pto.tiles.views import MakeTensorView, PartitionView, library_type
from tilec.ir import READ, WRITE, EnumAttribute, Operand, Value
from tilec.ir.types import (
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


class GlobalCopy(TileOp):
    """A copy between a window of global memory and a tile."""

    src: Operand[Any]
    dst: Operand[Any]
    elements = ANY

    @property
    def window(self) -> Value[Any]:
        return self.src if isinstance(self, TLoad) else self.dst

    @property
    def tile(self) -> Tile:
        return self.dst if isinstance(self, TLoad) else self.src

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        window = tensor = self.window.owner
        while isinstance(tensor, PartitionView):
            tensor = tensor.source.owner
        if isinstance(window, PartitionView) and isinstance(tensor, MakeTensorView):
            axes = zip(
                map(constant_int, window.sizes), map(constant_int, tensor.strides), strict=True
            )
            self.require_within(self.window_limits(arch, list(axes)), arch)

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
        return MOVABLE if self.dst.type.is_boxed else self.elements

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        require_same_size(self, self.src, self.dst)


class TStore(GlobalCopy, name="pto.tstore"):
    """dst[i, j] = src[i, j] on the valid shape of `src`, or `+=` with `atomic_add`. From an
    accumulator it can apply a ReLU, and narrow f32 to f16 or bf16."""

    src = source()
    dst = Operand(PartitionType, WRITE)
    atomic = EnumAttribute(
        "#pto<atomic_type {}>", ("atomic_none", "atomic_add"), "atomic_none", key="atomicType"
    )
    relu = relu_mode()
    phase = unit_flag("st")
    syntax = ins_outs("src")

    def allowed(self) -> Elements:
        if self.src.type.loc is Loc.ACC:
            return SUMS
        return Elements(_ADDABLE, _ADDABLE) if self.atomic == "atomic_add" else self.elements

    def runs_on(self) -> Pipe:
        return Pipe.FIX if self.src.type.loc is Loc.ACC else Pipe.MTE3

    def verify(self) -> None:
        super().verify()
        verify_relu(self)

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.src, Loc.VEC, *[Loc.MAT] * (arch is A2A3), Loc.ACC)
        require_same_size(self, self.src, self.dst)
        if self.src.type.loc is Loc.ACC:
            self.require_elements(arch, self.src)
            self.require_element(self.dst, (f16, bf16, f32, i32), arch)
