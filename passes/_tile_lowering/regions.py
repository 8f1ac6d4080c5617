"""Names parts of buffers, and reads and writes single elements of them."""

from __future__ import annotations

from typing import Any

from tilec.dialects import tile
from tilec.dialects.tile import BufType, Index
from tilec.ir import Op, Value
from tilec.ir.types import IntegerType, ScalarType
from tilec.passes._tile_lowering.indices import Indices

Buffer = Value[BufType]


class Regions(Indices):
    """Builds the `tile` ops that name bytes, and those for one element."""

    def part(
        self,
        buffer: Buffer,
        rows: tuple[Index, int] | None = None,
        cols: tuple[Index, int] | None = None,
    ) -> Buffer:
        """The rows and the columns with that start and length, by default all."""
        type = buffer.type
        (row, height), (column, width) = rows or (0, type.rows), cols or (0, type.cols)
        if (height, width) == (type.rows, type.cols):
            return buffer
        result = BufType((height, width)[-type.rank :], type.element, type.space)
        region = tile.Slice.at([row, column][-type.rank :], source=buffer, result=result)
        return self._named(region, buffer, "part")

    def view(self, buffer: Buffer, element: ScalarType, *shape: int, offset: int = 0) -> Buffer:
        type = BufType(shape, element)
        if type is buffer.type and not offset:
            return buffer
        view = tile.View(buffer, result=type, byte_offset=offset or None)
        return self._named(view, buffer, "flat" if element is buffer.type.element else element)

    def _named(self, region: Op, buffer: Buffer, suffix: object) -> Buffer:
        stem = buffer.name or buffer.hint
        return self.builder.value(region, stem and f"{stem}_{suffix}")

    def flat(self, buffer: Buffer, count: int | None = None) -> Buffer:
        """The first elements of a dense buffer, by default all, as one row."""
        type = buffer.type
        if type.rows > 1:
            buffer = self.view(buffer, type.element, type.count)
        return self.part(buffer, cols=(0, count or type.count))

    def viewed(self, buffer: Buffer, element: ScalarType) -> Buffer:
        """The same bytes as elements that are no wider. A slice stays one, and so keeps its pitch."""
        given, owner = buffer.type, buffer.owner
        if element is given.element:
            return buffer
        factor = given.element.size // element.size
        type = BufType((*given.shape[:-1], given.cols * factor), element)
        if isinstance(owner, tile.Slice):
            *rows, column = owner.offsets
            source, offsets = self.viewed(owner.source, element), [*rows, self.mul(column, factor)]
            region: tile.Slice | tile.View = tile.Slice.at(offsets, source=source, result=type)
        else:
            region = tile.View(buffer, result=type)
            tile.WORKSPACE.set(region.attrs, tile.is_workspace(buffer))
        return self.builder.value(region, buffer.name or buffer.hint)

    def bits(self, buffer: Buffer) -> Buffer:
        """The same elements as signless integers."""
        return self.viewed(buffer, IntegerType(buffer.type.element.width))

    def unsliced(
        self, buffer: Buffer, row: Index = 0, col: Index = 0
    ) -> tuple[Buffer, Index, Index]:
        """The buffer that a chain of slices is cut from, and where an element of the last lies."""
        while isinstance(piece := buffer.owner, tile.Slice):
            row, col = self.add(row, piece.origin[0]), self.add(col, piece.origin[1])
            buffer = piece.source
        return buffer, row, col

    def read(self, buffer: Buffer, row: Index, col: Index) -> Value[Any]:
        load = tile.ElementLoad(buffer, self._position(buffer, row, col))
        return self.builder.value(load, "element")

    def write(self, buffer: Buffer, row: Index, col: Index, value: Value[Any]) -> None:
        self.builder.insert(tile.ElementStore(value, buffer, self._position(buffer, row, col)))

    def _position(self, buffer: Buffer, row: Index, col: Index) -> list[Value[Any]]:
        return [self.value(each) for each in (row, col)[-buffer.type.rank :]]
