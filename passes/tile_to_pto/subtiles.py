"""Rectangles of UB elements, and the `pto` tiles that name them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

from tilec.arch import BLOCK_BYTES, align_up
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import Index
from tilec.dialects.workspace.pto_calls import tile_type
from tilec.ir import Op, Value
from tilec.ir.types import IntegerType, ScalarType
from tilec.passes._tile_lowering import Indices


@dataclass(frozen=True)
class Subtile:
    """`rows` x `cols` elements at (`row`, `col`) of a grid, which starts `origin` bytes into `root`
    and has `stride` elements in a row. Its methods build their ops with `indices`."""

    indices: Indices
    root: Value[tile.BufType]
    element: ScalarType
    rows: int
    cols: int
    stride: int
    #: Whether the rest of each row's last 32-byte block may be overwritten.
    owns_padding: bool = True
    origin: int = 0
    row: Index = 0
    col: Index = 0
    name: str | None = None
    is_workspace: bool = False

    @classmethod
    def of(cls, value: Value[tile.BufType], indices: Indices) -> Self:
        type, layout = value.type, tile.geometry(value)
        row: Index = 0
        col: Index = 0
        grid: Value[Any] = value
        while isinstance(piece := grid.owner, tile.Slice):
            row, col = indices.add(row, piece.origin[0]), indices.add(col, piece.origin[1])
            grid = piece.source
        root, start = tile.start_of(grid)
        subtile = cls(
            indices, root, type.element, type.rows, type.cols, layout.stride, layout.owns_padding,
            start.constant, row, col, value.name or value.hint, tile.is_workspace(value),
        )  # fmt: skip
        for offset, step in start.terms:
            if step % layout.pitch == 0 and subtile.stride == layout.stride:
                moved = indices.mul(offset, step // layout.pitch)
                subtile = replace(subtile, row=indices.add(subtile.row, moved))
            elif type.rows == 1:
                subtile = subtile.flat()
                moved = indices.div(indices.mul(offset, step), type.element.size)
                subtile = replace(subtile, col=indices.add(subtile.col, moved))
            else:
                assert isinstance(grid.owner, Op)
                raise grid.owner.error(
                    "cannot be compiled for pto: it has several rows, and starts at a dynamic "
                    "offset that is no whole number of them; take the view first, then the slice"
                )
        return subtile

    @property
    def lanes(self) -> int:
        """The elements in a 32-byte block."""
        return BLOCK_BYTES // self.element.size

    @property
    def width(self) -> int:
        """The number of columns, rounded up to a whole block."""
        return align_up(self.cols, self.lanes)

    @property
    def is_packed(self) -> bool:
        """Whether no whole block lies between its rows."""
        return self.rows == 1 or self.stride == self.width

    @property
    def is_dense(self) -> bool:
        return self.rows == 1 or self.stride == self.cols

    # Other subtiles.

    def part(self, row: Index, col: Index, rows: int, cols: int) -> Self:
        ends_row = self.owns_padding and isinstance(col, int) and col + cols == self.cols
        return replace(
            self,
            row=self.indices.add(self.row, row),
            col=self.indices.add(self.col, col),
            rows=rows,
            cols=cols,
            owns_padding=ends_row or cols % self.lanes == 0,
        )

    def line(self, row: Index) -> Self:
        return self.part(row, 0, 1, self.cols)

    def span(self, start: int, cols: int) -> Self:
        """Some of its columns."""
        return self.part(0, start, self.rows, cols)

    def prefix(self, count: int) -> list[Self]:
        """Its first `count` elements, in row-major order."""
        rows, rest = divmod(count, self.cols)
        whole = [self.part(0, 0, rows, self.cols)] if rows else []
        return [*whole, self.part(rows, 0, 1, rest)] if rest else whole

    def widened(self) -> Self:
        """The same subtile, with each row extended to a whole block."""
        return replace(self, cols=self.width)

    def flat(self) -> Self:
        """The elements of a dense subtile as one row."""
        assert self.is_dense
        col = self.indices.add(self.indices.mul(self.row, self.stride), self.col)
        stride = (self.root.type.nbytes - self.origin) // self.element.size
        return replace(self, rows=1, cols=self.rows * self.cols, stride=stride, row=0, col=col)

    def viewed(self, element: ScalarType) -> Self:
        """The same bytes as other elements, of which the last may reach into the padding."""
        old, new = self.element.size, element.size
        col = self.indices.div(self.indices.mul(self.col, max(old // new, 1)), max(new // old, 1))
        cols, stride = -(-self.cols * old // new), self.stride * old // new
        return replace(self, element=element, cols=cols, stride=stride, col=col)

    def words(self) -> Self:
        """The same bytes as the integers that vector ops add exactly: 32 bits wide, or else 16."""
        return self.viewed(IntegerType(32 if self.element.size >= 4 else 16))

    def bits(self) -> Self:
        """The same elements as signless integers."""
        return self.viewed(IntegerType(self.element.width))

    # Tiles.

    def tile(
        self, valid: tuple[Index, Index] | None = None, pad: pto.Pad = pto.Pad.NULL
    ) -> pto.Tile:
        """A row-major tile, with a smaller valid shape if one is given."""
        valid = valid or (self.rows, self.cols)
        rows, cols = map(tile.known, valid)
        type = pto.TileType.of(self.rows, self.width, self.element, (rows, cols), pad=pad)
        start, row, col = self.origin, self.row, self.col
        pitch = self.stride * self.element.size
        if isinstance(row, int):
            start, row, height = start + row * pitch, 0, self.rows
        else:
            height = (self.root.type.nbytes - start) // pitch
        if not (self.is_packed and row == 0 and isinstance(col, int)):
            grid = self._view(start, pto.TileType.of(height, self.stride, self.element, pad=pad))
            return self._subview(grid, row, col, type, valid)
        start += col * self.element.size
        if rows is not None and cols is not None:
            return self._view(start, type)
        whole = type.but(valid=(self.rows, self.cols))
        return self._subview(self._view(start, whole), 0, 0, type, valid)

    def column(self) -> pto.Tile:
        """Its one row as a column-major column."""
        flat = self.flat()

        def column_type(rows: int, valid: int) -> pto.TileType:
            return pto.TileType.of(rows, 1, self.element, (valid, 1), blayout=pto.Major.COL)

        type = column_type(self.width, self.cols)
        if isinstance(flat.col, int):
            return self._view(self.origin + flat.col * self.element.size, type)
        grid = self._view(self.origin, column_type(flat.stride, flat.stride))
        return self._subview(grid, flat.col, 0, type, (self.cols, 1))

    def _view(self, offset: int, type: pto.TileType) -> pto.Tile:
        root: Value[Any] = self.root
        if offset == 0 and isinstance(root.type, tile.BufType) and type is tile_type(root.type):
            return root
        view = tile.View(root, result=type, byte_offset=offset)
        tile.WORKSPACE.set(view.attrs, self.is_workspace)
        return self.indices.builder.value(view, self.name)

    def _subview(
        self, grid: pto.Tile, row: Index, col: Index, type: pto.TileType, valid: tuple[Index, Index]
    ) -> pto.Tile:
        numbers = (row, col) if type.valid == type.shape else (row, col, *valid)
        view = pto.Subview(grid, *map(self.indices.value, numbers), sizes=type.shape, result=type)
        return self.indices.builder.value(view, self.name)
