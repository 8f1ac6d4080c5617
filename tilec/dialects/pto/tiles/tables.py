"""Copies between a tile and the rows or elements of global memory that indices name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tilec.arch import A2A3, Arch, Pipe
from tilec.dialects.module import arch_of
from tilec.dialects.pto.packed import hif8
from tilec.dialects.pto.tiles.base import Shapes, Tile, TileOp, destination, ins_outs, source
from tilec.dialects.pto.tiles.elements import MOVABLE, Elements
from tilec.dialects.pto.tiles.global_copies import WindowAxis, known_axes
from tilec.dialects.pto.tiles.types import Loc, Major, PartitionType, TileType, Valid, spell_valid
from tilec.ir import READ, UPDATE, EnumAttribute, Operand, OptionalOperand, Value
from tilec.ir.types import bf16, f16, f32, i8, i16, i32, signless, ui32

_WAYS = ("row", "elem")
#: The element types of each atomic update.
_ATOMIC = {
    "add": Elements((f16, bf16, f32, i8, i16, i32), (f16, bf16, f32, i32, ui32)),
    "max": Elements(a5=(f32, i32, ui32)),
    "min": Elements(a5=(f32, i32, ui32)),
}


def _choice(name: str, key: str, *choices: str) -> EnumAttribute:
    """The first choice is the default."""
    return EnumAttribute(f"#pto<{name} {{}}>", choices, choices[0], key=key)


def _differ(ours: Valid, theirs: Valid) -> bool:
    return any(None not in pair and pair[0] != pair[1] for pair in zip(ours, theirs, strict=True))


class TableCopy(TileOp):
    """With `coalesce = row` there is an index for each row of the tile, which names a row of the
    table. With `elem` there is one for each element, which names an element of a contiguous table.
    Indices are read as unsigned. One past the table is an error, unless the op says what it means."""

    src: Operand[Any]
    dst: Operand[Any]
    indices: Operand[Any]
    coalesce: EnumAttribute
    elements = MOVABLE.with_a5(hif8)
    in_place = False
    cost = "vgather"

    @property
    def table(self) -> Value[Any]:
        return self.src if isinstance(self, MGather) else self.dst

    @property
    def tile(self) -> Tile:
        return self.dst if isinstance(self, MGather) else self.src

    @property
    def by_row(self) -> bool:
        """With no `coalesce`, the shape of the indices tells."""
        if self.coalesce:
            return self.coalesce == "row"
        return _differ(self.indices.type.valid, self.tile.type.valid)

    def runs_on(self) -> Pipe:
        """a5 has threads for it. Elsewhere the scalar unit follows the indices, and starts copies."""
        if arch_of(self) is not A2A3 and self.tile.type.loc is Loc.VEC:
            return Pipe.V
        return Pipe.MTE2 if isinstance(self, MGather) else Pipe.MTE3

    def verify(self) -> None:
        super().verify()
        if self.tile.type.loc is not Loc.VEC:
            return
        given, (rows, cols) = self.indices.type, self.tile.type.valid
        is_column = given.is_col_major and arch_of(self) is not A2A3
        wanted = (rows, cols) if not self.by_row else (rows, 1) if is_column else (1, rows)
        if _differ(given.valid, wanted) and 0 not in given.valid:
            raise self.error(f"needs {self.indices} to have the valid shape {spell_valid(wanted)}")
        if not is_column:
            self.require_row_major(self.indices)

    def verify_types(self, arch: Arch) -> None:
        self.require_elements(arch, self.tile, self.table)
        self.require_element(self.indices, (i32, ui32), arch)

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        super().verify_call(arch, shapes)
        if fault := self.table_fault(known_axes(self.table), shapes(self.tile)[1]):
            raise self.error(fault)

    def table_fault(self, axes: Sequence[WindowAxis], cols: int | None) -> str | None:
        """Why the library would misread a table with these axes, for so many valid columns."""
        *outer, (width, step) = axes
        outer = [axis for axis in outer if axis[0] != 1]
        has_pitch = self.by_row and self.runs_on() is not Pipe.V
        if self.by_row and width and cols and (width < cols if has_pitch else width != cols):
            return f"copies rows of {cols} elements, but those of {self.table} have {width}"
        if self.by_row and not has_pitch and len(outer) > 1:
            return f"needs {self.table} to have one axis of rows on a5"
        if math.prod(size or 1 for size, _ in axes[: -1 if has_pitch else None]) >= 2**32:
            return f"counts in 32 bits, which is too few for {self.table}"
        # Only the distance between rows is free, and only where rows are copied.
        expected = outer[-1][1] if has_pitch and outer else width
        for size, stride in reversed(outer):
            if None not in (stride, expected) and stride != expected:
                return f"needs the rows of {self.table} to follow each other with no gaps"
            expected = size and stride and size * stride
        is_spread = width != 1 and step not in (None, 1)
        return f"needs {self.table} to have contiguous rows" if is_spread else None


class MGather(TableCopy, name="pto.mgather"):
    """dst[i, j] = src[indices[i], j] by row, or else element indices[i, j] of `src`.

    For a mat tile the indices are a window too, and by element it fills the window `staging` with
    the tile's bytes first.
    """

    src, indices = Operand(PartitionType, READ), Operand((TileType, PartitionType), READ)
    dst, staging = destination(), OptionalOperand(PartitionType, UPDATE)
    coalesce = EnumAttribute("#pto<coalesce {}>", _WAYS)
    outside = _choice("gather_oob", "gatherOob", "undefined", "clamp", "wrap", "zero")
    syntax = ins_outs("src", "indices", "staging?")

    def verify(self) -> None:
        is_mat, is_tile = self.dst.type.loc is Loc.MAT, isinstance(self.indices.type, TileType)
        is_staged = is_mat and not self.by_row
        faults = {
            "its indices in a window for a mat tile, and in a tile otherwise": is_mat == is_tile,
            "a staging window for a mat tile by element, and only then": is_staged
            != bool(self.staging),
        }
        self.require_none(faults)
        super().verify()

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        if self.dst.type.loc is not Loc.MAT:
            self.require_row_major(self.dst)
            return
        self.require_layout(self.dst, Major.COL, Major.ROW)
        if self.staging:
            self.require_element(self.staging, [signless(self.dst.type.element)], arch)


class MScatter(TableCopy, name="pto.mscatter"):
    """dst[indices[i], j] = src[i, j] by row, or else element indices[i, j] of `dst`, or an atomic
    sum, maximum or minimum. Of two writes to one place the last stays, but with
    `scatterConflict = default` it is an error."""

    src, indices, dst = source(), source(), Operand(PartitionType, UPDATE)
    coalesce = EnumAttribute("#pto<coalesce {}>", _WAYS, "")
    atomic = _choice("scatter_atomic_op", "scatterAtomicOp", "none", *_ATOMIC)
    outside = _choice("scatter_oob", "scatterOob", "undefined", "skip", "clamp", "wrap")
    conflict = _choice("scatter_conflict", "scatterConflict", "last", "default")
    syntax = ins_outs("src", "indices")

    def allowed(self) -> Elements:
        return _ATOMIC.get(self.atomic, self.elements)

    def verify(self) -> None:
        self.require_row_major(self.src)
        super().verify()
        if "scatterConflict" in self.attrs and arch_of(self) is A2A3:
            raise self.error("takes 'scatterConflict' only on a5")

    def verify_for_ptoas(self, arch: Arch) -> None:
        known = (f32, i32, *(f16, ui32) * (self.atomic == "add"))
        if self.atomic != "none" and self.src.type.element not in known:
            raise self.error(f"has no atomic {self.atomic} of {self.src.type.element} in ptoas")
