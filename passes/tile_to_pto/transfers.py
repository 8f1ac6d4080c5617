"""Loads and stores. A clipped window becomes a tile with a smaller valid shape."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from tilec.dialects import tile
from tilec.dialects.interfaces import root_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.dialects.tile import Index
from tilec.ir import Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import (
    FloatType,
    IntegerType,
    MemRefType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    signless,
)
from tilec.passes._tile_lowering import Indices, TransferWindow, clip, locate, reachable_rows
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.tile_to_pto.builder import PtoBuilder
from tilec.passes.tile_to_pto.subtiles import Subtile

#: The most rows in one DMA on a2a3.
_MAX_ROWS = 4095
#: On a2a3, TFILLPAD pads the last block of each row with at most two instructions of 255 repeats.
_MAX_PADDED_ROWS = 510
_ATOMIC_ELEMENTS = (f16, bf16, f32, i8, i16, i32)


def lower_transfer(op: tile.Transfer, emit: PtoBuilder) -> None:
    emit.before(op)
    if op.buffer.type.count and isinstance(op, tile.Load):
        _load(op, emit)
    elif op.buffer.type.count:
        _store(op, emit)
    op.erase()


def lower_element(op: tile.ElementAccess, emit: PtoBuilder) -> None:
    """Lowers a load or a store of one element. An integer goes as its bits: PTOAS's are signless."""
    memory, offset = locate(op, emit)
    element = memory.type.element
    if isinstance(memory.type, tile.BufType):
        subtile = emit.subtile(memory)
        memory = (subtile.bits() if isinstance(element, IntegerType) else subtile).tile()
    if isinstance(op, tile.ElementStore):
        value = bits_of(op.value, emit) if isinstance(element, IntegerType) else op.value
        emit.set_element(memory, offset, value)
        op.erase()
        return
    if isinstance(memory.type, MemRefType):
        value = emit.builder.value(pto.LoadScalar(memory, emit.value(offset), result=element))
    else:
        value = emit.get_element(memory, offset)
    if value.type is not element:
        value = emit.builder.value(UnrealizedCast([value], outputs=[element]))
    op.replace_with(value)


def _store(op: tile.Transfer, emit: PtoBuilder) -> None:
    element, is_atomic = op.buffer.type.element, isinstance(op, tile.AtomicAdd)
    if is_atomic and signless(element) not in _ATOMIC_ELEMENTS:
        raise emit.unsupported(op, f"it cannot add {element} there")
    for band, window in _bands(emit, emit.subtile(op.buffer), clip(op, emit), _MAX_ROWS):
        for _ in emit.when(*window.conditions):
            for source, part in _copies(emit, root_of(op.memref), band, window):
                emit.call(pto.TStore, source, dst=part, atomic="atomic_add" if is_atomic else None)


def _load(op: tile.Load, emit: PtoBuilder) -> None:
    """A DMA writes whole blocks, so a buffer that shares its last block is loaded through another.
    TFILLPAD writes the gaps between rows too, so such rows are loaded and padded one by one."""
    buffer = staged = emit.subtile(op.buffer)
    if not buffer.owns_padding:
        staged = emit.subtile(emit.builder.value(tile.Alloc(result=op.buffer.type), "staged"))
    whole = clip(op, emit)
    is_padded = op.pad is not None and (whole.rows, whole.cols) != (buffer.rows, buffer.cols)
    height = _MAX_ROWS if not is_padded else _MAX_PADDED_ROWS if staged.is_packed else 1
    for band, window in _bands(emit, staged, whole, height):
        moved = emit.mul(window.rows, window.cols) if op.pad is not None else 0
        for _ in emit.when(*window.conditions):
            for loaded, part in _copies(emit, root_of(op.memref), band, window):
                emit.call(pto.TLoad, part, dst=loaded)
            if op.pad is not None:
                for _ in emit.when(emit.less(moved, band.rows * band.cols)):
                    _pad(emit, band, (window.rows, window.cols), op.pad)
        if op.pad is not None and any(each is not True for each in window.conditions):
            for _ in emit.when(emit.less(moved, 1)):
                _pad(emit, band, (0, 0), op.pad)
    if staged is not buffer:
        emit.copy(buffer, staged)


def _bands(
    emit: PtoBuilder, buffer: Subtile, window: TransferWindow, height: int
) -> Iterator[tuple[Subtile, TransferWindow]]:
    """Cuts a transfer into transfers of at most `height` rows."""
    if buffer.rows <= height or (False in window.conditions and height > 1):
        yield buffer, window
        return
    starts = emit.each(0, buffer.rows, "row") if height == 1 else range(0, buffer.rows, height)
    for start in starts:
        rows = min(height, buffer.rows - start) if isinstance(start, int) else height
        exists = emit.less(start, window.rows)
        left = rows if exists is True and rows == 1 else emit.sub(window.rows, start)
        part = window._replace(
            origin=(emit.add(window.origin[0], start), window.origin[1]),
            rows=emit.max(emit.min(left, rows), 0),
            conditions=[*window.conditions, exists],
        )
        yield buffer.part(start, 0, rows, buffer.cols), part


def _copies(
    emit: PtoBuilder, memref: Value[Any], band: Subtile, window: TransferWindow
) -> Iterator[tuple[pto.Tile, Value[Any]]]:
    """The tile and the part of the memref for each DMA. pto-isa keeps a row stride in an `int`, and
    the bytes from row to row in 32 bits."""
    longest = min((1 << 31) - 1, ((1 << 32) - 1) // band.element.size)
    for row, part in reachable_rows(window, band.rows, longest, emit):
        rows = band if row is None else band.line(row)
        yield rows.tile((part.rows, part.cols)), partition(emit, memref, part)


def partition(emit: Indices, memref: Value[Any], window: TransferWindow) -> Value[Any]:
    def values(*numbers: Index) -> list[Value[Any]]:
        return [emit.value(number) for number in numbers]

    element, name, pointer = memref.type.element, memref.name, memref
    if window.base != 0:
        moved = AddPtr(pointer, emit.value(window.base), result=PtrType(element))
        pointer = emit.builder.value(moved, name)
    type = pto.TensorViewType((None, None), element)
    tensor = pto.MakeTensorView(
        pointer, values(*window.shape), values(window.stride, 1), result=type
    )
    matrix = emit.builder.value(tensor, name and f"{name}_view")
    part = pto.PartitionView(matrix, values(*window.origin), values(window.rows, window.cols))
    return emit.builder.value(part, name and f"{name}_window")


def _pad(emit: PtoBuilder, buffer: Subtile, valid: tuple[Index, Index], number: float) -> None:
    """Sets the elements outside the valid shape. TFILLPAD knows only a few values, so for the
    others it pads with zero bits, the value's bits are added everywhere, and the data takes them off
    again."""
    element, kind = buffer.element, pto.Pad.ZERO
    bits = element.to_bits(number) if isinstance(element, FloatType) else int(number)
    if element.size == 8 and bits == 0:
        buffer, valid = buffer.words(), (valid[0], emit.mul(valid[1], 2))
    elif element is f32 and math.isinf(number) and valid != (0, 0):
        # The CPU simulator may not know the infinity of a 16-bit type.
        kind, bits = pto.Pad.MAX if number > 0 else pto.Pad.MIN, 0
    else:
        buffer = buffer.bits()
    size = buffer.element.size
    if valid == (0, 0) and size < 8:
        emit.fill(buffer, bits)
    elif bits and size in (1, 8):
        _pad_one_by_one(emit, buffer, valid, bits)
    else:
        emit.call(pto.TFillPad, buffer.tile(valid), dst=buffer.widened().tile(pad=kind))
        if bits:
            emit.map(pto.TAddS, buffer, buffer, bits)
            data = buffer.tile(valid)
            emit.call(pto.TAddS, data, emit.scalar(-bits, buffer.element), dst=data)


def _pad_one_by_one(
    emit: PtoBuilder, buffer: Subtile, valid: tuple[Index, Index], number: float
) -> None:
    result, scalar = buffer.tile(), emit.scalar(number, buffer.element)
    for first_row, end_row, first_col in (0, valid[0], valid[1]), (valid[0], buffer.rows, 0):
        for row in emit.each(first_row, end_row, "row"):
            for col in emit.each(first_col, buffer.cols, "col"):
                emit.set_element(result, emit.element_at(buffer, row, col), scalar)
