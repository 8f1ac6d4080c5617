"""The ops that name memory, and move no data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tilec.arch import BLOCK_BYTES, Space, align_up
from tilec.dialects.arith import constant, constant_int
from tilec.dialects.interfaces import Allocation, Box, Footprint, Offset, View
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.tiles.base import Tile
from tilec.dialects.pto.tiles.types import (
    Loc,
    Major,
    PartitionType,
    TensorViewType,
    TileType,
    Valid,
    spell_valid,
)
from tilec.ir import (
    Builder,
    EnumAttribute,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Type,
    Value,
)
from tilec.ir.diagnostics import count
from tilec.ir.types import i64, index

MAX_VIEW_RANK = 5


def _offset(terms: Sequence[tuple[Value, int]]) -> Offset:
    """A sum of values times factors, with its constants folded."""
    numbers = [constant_int(value) for value, _ in terms]
    pairs = list(zip(numbers, terms, strict=True))
    total = sum(number * factor for number, (_, factor) in pairs if number is not None)
    return Offset(total, [term for number, term in pairs if number is None])


def layout_attribute() -> EnumAttribute:
    """`dn` marks data whose columns are contiguous, and the last three data that lies in boxes."""
    return EnumAttribute("#pto.layout<{}>", ("nd", "dn", "nz", "mx_a_zz", "mx_b_nn"), "")


class MakeTensorView(View, name="pto.make_tensor_view"):
    """A tensor at a pointer. Shape and strides count elements."""

    pointer = Operand(PtrType)
    shape = Operands(index)
    strides = Operands(index)
    layout = layout_attribute()
    result = Result(TensorViewType)
    syntax = "$pointer, shape = [$shape], strides = [$strides] attr-dict : type($result)"
    level = Level.PTO
    pure = True

    def verify(self) -> None:
        type = self.result.type
        if self.pointer.type.space is not Space.GM:
            raise self.error("needs a pointer into global memory")
        if self.pointer.type.element is not type.element:
            raise self.error(f"cannot view {self.pointer.type} as {type.element}")
        if not 1 <= type.rank <= MAX_VIEW_RANK:
            raise self.error(f"needs a rank from 1 to {MAX_VIEW_RANK}, not {type.rank}")
        _verify_sizes(self, type.shape, self.shape, strides=self.strides)
        if any((constant_int(stride) or 0) < 0 for stride in self.strides):
            raise self.error("cannot have a negative stride")

    def offset(self) -> Offset:
        return Offset()

    def axes(self) -> list[tuple[Value[Any], Value[Any]]]:
        return list(zip(self.shape, self.strides, strict=True))


class PartitionView(View, name="pto.partition_view"):
    """The window of `sizes` that starts at `offsets`. It keeps the tensor's strides."""

    source = Operand((TensorViewType, PartitionType))
    offsets = Operands(index)
    sizes = Operands(index)
    result = Result(PartitionType)
    syntax = (
        "$source, offsets = [$offsets], sizes = [$sizes] attr-dict : type($source)"
        "{ -> type($result)}"
    )
    level = Level.PTO
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        sizes = tuple(None if n is None or n < 0 else n for n in map(constant_int, self.sizes))
        return [PartitionType(sizes, getattr(self.source.type, "element", index))]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        if source.element is not result.element or source.rank != result.rank:
            raise self.error(f"must keep the rank and element type of {source}, not give {result}")
        _verify_sizes(self, result.shape, self.sizes, offsets=self.offsets)

    def box(self) -> Box:
        return Box(self.offsets, self.sizes)


def _verify_sizes(
    op: Op, shape: Sequence[int | None], sizes: Sequence[Value], **others: Sequence[Value]
) -> None:
    for noun, values in {"sizes": sizes, **others}.items():
        if len(values) != len(shape):
            raise op.error(f"needs {count(len(shape), noun[:-1])}, not {len(values)}")
    for extent, number in zip(shape, map(constant_int, sizes), strict=True):
        if number is not None and (number < 0 or extent not in (None, number)):
            raise op.error(f"has a size of {number}, but gives {op.results[0].type}")


def _verify_valid(op: Op, type: TileType, extents: Sequence[Value | None]) -> None:
    for noun, limit, value in zip(("rows", "columns"), type.shape, extents, strict=True):
        number = constant_int(value) if value else None
        if number is not None and not 0 <= number <= limit:
            raise op.error(f"asks for {number} valid {noun}, but the tile has {limit}")


class TensorViewAddr(View, name="pto.tensor_view_addr"):
    """A pointer to the first element of a tensor view, or of a window of one."""

    view = Operand((TensorViewType, PartitionType))
    result = Result(PtrType)
    syntax = "$view attr-dict : type($view) -> type($result)"
    level = Level.PTO
    pure = True

    def verify(self) -> None:
        if self.result.type != (wanted := PtrType(self.view.type.element, Space.GM)):
            raise self.error(f"must give {wanted}, not {self.result.type}")


class TileAllocation(Allocation):
    addr = OptionalOperand(i64)
    valid_row = OptionalOperand(index)
    valid_col = OptionalOperand(index)
    result: Result[Any]
    syntax = "{ addr = $addr}{ valid_row = $valid_row}{ valid_col = $valid_col} attr-dict : type($result)"
    level = Level.PTO

    @property
    def tile_type(self) -> TileType:
        type: TileType = self.result.type
        return type

    @property
    def address_operand(self) -> Value[Any] | None:
        return self.addr

    @property
    def address(self) -> int | None:
        return constant_int(self.addr) if self.addr else None

    def place(self, address: int) -> None:
        self.addr = constant(Builder.before(self), address, i64)

    def verify(self) -> None:
        type, given = self.tile_type, (self.valid_row, self.valid_col)
        if type.shape_fault:
            raise self.error(f"cannot allocate {type}: {type.shape_fault}")
        if type.space not in arch_of(self).memories:
            raise self.error(f"cannot allocate MX scales on {arch_of(self).name}")
        if type.packing != (1, 1) and None in type.valid:
            raise self.error("needs a static valid shape for a boxed FP4 tile")
        for key, extent, value in zip(("valid_row", "valid_col"), type.valid, given, strict=True):
            if (extent is None) != (value is not None):
                verb = "cannot take" if value else "needs"
                shape = spell_valid(type.valid)
                raise self.error(f"{verb} '{key}', because the type's valid shape is {shape}")
        _verify_valid(self, type, given)


class AllocTile(TileAllocation, name="pto.alloc_tile"):
    """Names the bytes at `addr` as a tile, without clearing them: a second tile over the same bytes
    sees what the first wrote. `plan-memory` chooses a missing address. `valid_row` and `valid_col`
    give each valid extent that the type leaves as `?`."""

    result = Result(TileType)

    def is_full(self) -> bool:
        return KnownShapes()[self.result] == self.result.type.shape


class Subview(View, name="pto.subview"):
    """The window of `sizes` that starts at element [row, col] of a tile. It keeps that tile's
    strides, whatever its own type says. Its valid shape is `valid`, clipped to `sizes`, or else
    that of its type."""

    source = Operand(TileType)
    row = Operand(index)
    col = Operand(index)
    valid_row = OptionalOperand(index)
    valid_col = OptionalOperand(index)
    sizes = IntegersAttribute()
    result = Result(TileType)
    syntax = (
        "$source[$row, $col] sizes $sizes{ valid [$valid_row, $valid_col]} attr-dict"
        " : type($source) -> type($result)"
    )
    level = Level.PTO

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        if (self.valid_row is None) != (self.valid_col is None):
            raise self.error("takes both valid extents, or neither")
        if self.sizes != result.shape:
            raise self.error(f"has sizes {list(self.sizes)}, but gives {result}")
        kept = ("loc", "element", "blayout", "slayout", "fractal")
        if any(getattr(source, key) != getattr(result, key) for key in kept):
            raise self.error(f"must keep the memory, element type and layout of {source}")
        if source.packing != (1, 1):
            raise self.error("cannot take a part of a boxed FP4 tile; 'pto.textract' copies one")
        given = self.valid_row, self.valid_col
        for stated, size, value in zip(result.valid, self.sizes, given, strict=True):
            number = constant_int(value) if value else None
            if number is not None and stated not in (None, min(number, size)):
                raise self.error(f"asks for a valid extent of {number}, but gives {result}")
        for axis, start in enumerate(map(constant_int, (self.row, self.col))):
            end, limit = (start or 0) + self.sizes[axis], source.shape[axis]
            if end > limit or (start or 0) < 0:
                noun = ("rows", "columns")[axis]
                raise self.error(f"takes {noun} {start or 0}..{end} of a tile that has {limit}")
            if (start or 0) % storage_of(self.source).granule[axis]:
                raise self.error(f"starts inside one of the {spell_valid(source.box)} boxes")

    def offset(self) -> Offset:
        parent = storage_of(self.source)
        down, across = (stride * parent.element.size for stride in parent.strides)
        return _offset([(self.row, down), (self.col, across)])

    def footprint(self) -> Footprint:
        return storage_of(self.source).footprint(*self.result.type.shape)


class Reinterpretation(View):
    source = Operand(TileType)
    result = Result(TileType)
    syntax = "$source attr-dict : type($source) -> type($result)"
    level = Level.PTO

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        if result.shape_fault:
            raise self.error(f"cannot give {result}: {result.shape_fault}")
        if source.loc is not result.loc:
            raise self.error(f"cannot view a {source.loc} tile as a {result.loc} tile")
        if result.nbytes > source.nbytes:
            raise self.error(f"views {result.nbytes} bytes of a tile that has {source.nbytes}")
        if is_strided(self.source):
            raise self.error(f"needs contiguous bytes, but {self.source} is a strided subview")

    def offset(self) -> Offset:
        return Offset()

    def footprint(self) -> Footprint:
        return Footprint(1, self.result.type.nbytes, self.result.type.nbytes)


class TReshape(Reinterpretation, name="pto.treshape"):
    """The same bytes as a tile of another shape or layout. A `?` extent of the result is whole."""


class Bitcast(Reinterpretation, name="pto.bitcast"):
    """The same bytes as a tile of another element type, with the source's valid shape."""

    def verify(self) -> None:
        super().verify()
        source = self.source.type
        if source.but(element=self.result.type.element) is not self.result.type:
            raise self.error("changes only the element type; 'pto.treshape' changes the shape")


class SetValidShape(Op, name="pto.set_validshape"):
    """Changes the valid shape of a tile value, for the ops that run after it."""

    tile = Operand(TileType)
    valid_row = Operand(index)
    valid_col = Operand(index)
    syntax = "$tile, $valid_row, $valid_col attr-dict : type($tile)"
    level = Level.PTO

    def verify(self) -> None:
        if self.tile.type.valid != (None, None):
            shape = spell_valid(self.tile.type.valid)
            raise self.error(f"needs a tile whose valid shape is ?x?, not {shape}")
        _verify_valid(self, self.tile.type, (self.valid_row, self.valid_col))


class ValidExtents(Op):
    """Reads the valid shape that a tile has now."""

    tile = Operand(TileType)
    #: The axis of each result.
    axes: ClassVar[tuple[int, ...]]
    level = Level.PTO
    removable = True


class GetValidShape(ValidExtents, name="pto.get_validshape"):
    """The valid rows and columns that a tile has now."""

    rows, cols = Result(index), Result(index)
    syntax = "$tile attr-dict : type($tile)"
    axes = 0, 1


class TileValidRows(ValidExtents, name="pto.tile_valid_rows"):
    """The valid rows that a tile has now."""

    result = Result(index)
    syntax = "$tile attr-dict : type($tile) -> type($result)"
    axes: ClassVar[tuple[int, ...]] = (0,)


class TileValidCols(TileValidRows, name="pto.tile_valid_cols"):
    """The valid columns that a tile has now."""

    axes = (1,)


class ViewAxis(Op):
    view = Operand((TensorViewType, PartitionType))
    axis = Operand(index)
    result = Result(index)
    syntax = "$view, $axis : type($view) -> type($result) attr-dict"
    level = Level.PTO
    pure = True

    def verify(self) -> None:
        if not 0 <= (axis := constant_int(self.axis) or 0) < self.view.type.rank:
            raise self.error(f"asks for axis {axis} of {self.view.type}")


class GetTensorViewDim(ViewAxis, name="pto.get_tensor_view_dim"):
    """The size of a tensor view or a window along an axis."""


class GetTensorViewStride(ViewAxis, name="pto.get_tensor_view_stride"):
    """The stride of a tensor view or a window along an axis, in elements."""


def storage_of(tile: Tile) -> TileType:
    """The type whose strides a tile has: its own, or for a subview that of the tile it is from."""
    while isinstance(tile.owner, Subview):
        tile = tile.owner.source
    if tile.type.loc is Loc.LEFT and isinstance(tile.owner, Op):
        return tile.type.on(arch_of(tile.owner)).stored
    return tile.type.stored


def library_type(tile: Tile) -> TileType:
    """The tile's type in C++, where strides follow from the shape. So a subview has its parent's
    width, or height if it is column-major, and shows its own shape only as its valid shape."""
    type = tile.type
    if not isinstance(tile.owner, Subview):
        return type
    parent = storage_of(tile)
    key = type, parent
    if key not in _library_types:
        rows, cols = map(align_up, type.shape, parent.box)
        block = BLOCK_BYTES // type.element.size
        if parent.blayout is Major.ROW:
            cols = align_up(cols, block) if type.is_row_major and rows == 1 else parent.cols
        else:
            rows = align_up(rows, block) if type.is_col_major and cols == 1 else parent.rows
        _library_types[key] = type.but(rows=rows, cols=cols)
    return _library_types[key]


_library_types: dict[tuple[TileType, TileType], TileType] = {}


def is_strided(tile: Tile) -> bool:
    """Whether it is a subview with other elements of its parent between its own."""
    rows, run, pitch = storage_of(tile).footprint(*tile.type.shape)
    return rows > 1 and run < pitch


def require_whole_rows(op: Op, dst: Tile) -> None:
    """For a call that writes on past the valid columns."""
    if is_strided(dst):
        raise op.error(f"would write whole rows of the tile that {dst} is a part of")


class KnownShapes(dict[Value[Any], Valid]):
    """The valid shape of each tile that is looked up, as far as types and constants fix it."""

    def __missing__(self, tile: Tile) -> Valid:
        type, owner = tile.type, tile.owner
        valid = list(type.valid)
        if isinstance(owner, AllocTile | Subview) and not is_reshaped(tile):
            for axis, given in enumerate((owner.valid_row, owner.valid_col)):
                number = constant_int(given) if given else type.shape[axis]
                if valid[axis] is None and number is not None:
                    valid[axis] = max(0, min(number, type.shape[axis]))
        self[tile] = known = valid[0], valid[1]
        return known


def is_reshaped(tile: Tile) -> bool:
    """Whether `pto.set_validshape` may reach this value, itself or through a call or a yield."""
    return tile.type.valid == (None, None) and any(
        isinstance(user, SetValidShape) or user.level is None for user in tile.users
    )
