"""Products, and the transfers of the cube's buffers. The library knows the layouts by tile types."""

from __future__ import annotations

from typing import Any

from tilec.arch import Arch, Space
from tilec.dialects import tile
from tilec.dialects.interfaces import root_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.tiles import Loc, Major, TileType
from tilec.dialects.tile import Index
from tilec.ir import Value
from tilec.passes._tile_lowering import Indices, TransferWindow
from tilec.passes._tile_lowering.cube import CubeLowering, Part
from tilec.passes._tile_lowering.names import name_of
from tilec.passes._tile_lowering.regions import Buffer
from tilec.passes.tile_to_pto.transfers import partition

#: Boxes of rows, one column of boxes after the other; and the same bytes seen as the transpose.
NZ: dict[str, Any] = {"blayout": Major.COL, "slayout": Major.ROW}
_ZN: dict[str, Any] = {"blayout": Major.ROW, "slayout": Major.COL}
_LAYOUTS: dict[Space, dict[str, Any]] = {
    Space.L1: {"loc": Loc.MAT, "pad": pto.Pad.ZERO, **NZ},
    Space.L0A: {"loc": Loc.LEFT, **NZ},
    Space.L0B: {"loc": Loc.RIGHT, **_ZN},
    Space.L0C: {"loc": Loc.ACC, "fractal": 1024, **NZ},
    Space.BIAS: {"loc": Loc.BIAS},
}


def boxed_type(buffer: tile.BufType, arch: Arch) -> TileType:
    """The tile for a buffer of the cube. All of its boxes are valid."""
    return TileType.of(*buffer.padded, buffer.element, **_LAYOUTS[buffer.space]).on(arch)


def part_of(
    indices: Indices,
    whole: Value[Any],
    type: TileType,
    origin: tuple[Index, Index],
    shape: tuple[int, int],
    valid: tuple[Index, Index] | None = None,
) -> Value[Any]:
    """A window of a tile of that type. It may be valid only in part."""
    valid = valid or shape
    if (origin, shape, valid) == ((0, 0), type.shape, type.shape):
        return whole
    # pto-isa takes a valid extent of 0 only at run time.
    known = tile.known(valid[0]) or None, tile.known(valid[1]) or None
    numbers = map(indices.value, (*origin, *(valid if None in known else ())))
    result = type.but(rows=shape[0], cols=shape[1], valid=known)
    view = pto.Subview(whole, *numbers, sizes=shape, result=result)
    return indices.builder.value(view, f"{name_of(whole) or 'tile'}_part")


class PtoCube(CubeLowering):
    def _type(self, buffer: Buffer) -> TileType:
        return boxed_type(buffer.type, self.emit.arch)

    def _top_left(self, buffer: Buffer, row: Index | None, rows: Index, cols: Index) -> Value[Any]:
        type = self._type(buffer)
        shape = type.shape if row is None else (1, type.cols)
        return part_of(self.emit, buffer, type, (row or 0, 0), shape, (rows, cols))

    def load(self, op: tile.Transfer, row: Index | None, window: TransferWindow) -> None:
        dst = self._top_left(op.buffer, row, window.rows, window.cols)
        self.emit.builder.insert(
            pto.TLoad(partition(self.emit, root_of(op.memref), window), dst=dst)
        )

    def fill(self, buffer: Buffer, rows: Index, cols: Index) -> None:
        loaded = self._top_left(buffer, None, rows, cols)
        self.emit.builder.insert(pto.TFillPad(loaded, dst=loaded))

    def store(self, op: tile.Write, row: Index | None, window: TransferWindow) -> None:
        store = pto.TStore(
            self._top_left(op.buffer, row, window.rows, window.cols),
            dst=partition(self.emit, root_of(op.memref), window),
            atomic="atomic_add" if isinstance(op, tile.AtomicAdd) else None,
            relu="normal_relu" if op.relu else None,
        )
        self.emit.builder.insert(store)

    def extract(self, part: Part, dst: Buffer) -> None:
        source, is_left = part.source, dst.type.space is Space.L0A
        if part.is_deep != is_left:
            type = self._type(source)
            turned = TileType.of(type.cols, type.rows, type.element, loc=Loc.MAT, **_ZN)
            view = pto.TReshape(source, result=turned)
            source = self.emit.builder.value(view, f"{name_of(source) or 'tile'}_transposed")
        origin = (part.across.start, part.depth.start)[:: 1 if is_left else -1]
        self.emit.builder.insert(pto.TExtract(source, *map(self.emit.value, origin), dst=dst))

    def take_bias(self, source: Buffer, columns: range, dst: Buffer) -> None:
        type = TileType.of(*source.type.padded, source.type.element, loc=Loc.MAT)
        row = self.emit.builder.value(tile.View(source, result=type), name_of(source))
        part = part_of(self.emit, row, type, (0, columns.start), (1, len(columns)))
        self.emit.builder.insert(pto.TMov(part, dst=dst))

    def multiply(
        self, lhs: Buffer, rhs: Buffer, start: Buffer | None, dst: Buffer, columns: range
    ) -> None:
        type = self._type(dst)
        part = part_of(self.emit, dst, type, (0, columns.start), (type.rows, len(columns)))
        if start is dst:
            self.emit.builder.insert(pto.TMatmulAcc(part, lhs, rhs, dst=part))
        elif start is None:
            self.emit.builder.insert(pto.TMatmul(lhs, rhs, dst=part))
        else:
            self.emit.builder.insert(pto.TMatmulBias(lhs, rhs, start, dst=part))
