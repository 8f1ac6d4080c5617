"""Loads and stores."""

from __future__ import annotations

from collections.abc import Iterator

from tilec.arch import BLOCK_BYTES
from tilec.dialects import asc, tile
from tilec.dialects.tile import BufType, Index, geometry
from tilec.ir.diagnostics import one_of
from tilec.ir.types import IntegerType, f16, signless
from tilec.passes._tile_lowering import Indices, Window, clip
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks


def _blocks(indices: Indices, nbytes: Index) -> Index:
    return indices.div(indices.add(nbytes, BLOCK_BYTES - 1), BLOCK_BYTES)


def _copies(calls: Calls, window: Window, buffer: Buffer) -> Iterator[Fields]:
    """The operands of each `DataCopyPad`, which is built where its part of the window is not empty."""
    indices, type = calls.indices, buffer.type
    for _ in indices.when(type.count > 0, *window.conditions):
        row_bytes = indices.mul(window.cols, type.element.size)
        gm_gap: Index = 0
        ub_gap: Index = 0
        if type.rows > 1:
            gm_gap = indices.mul(indices.sub(window.stride, window.cols), type.element.size)
            ub_gap = indices.sub(geometry(buffer).pitch // BLOCK_BYTES, _blocks(indices, row_bytes))
        for start, height in chunks(type.rows, asc.MAX_COPY_ROWS):
            for _ in indices.when(start == 0 or indices.less(start, window.rows)):
                rows = indices.min(indices.sub(window.rows, start), height) if height > 1 else 1
                offset = indices.add(window.offset(indices), indices.mul(start, window.stride))
                numbers = dict(
                    offset=offset, rows=rows, row_bytes=row_bytes, gm_gap=gm_gap, ub_gap=ub_gap
                )
                operands = {name: indices.value(number) for name, number in numbers.items()}
                yield operands | {"buffer": calls.part(buffer, rows=(start, height))}


@LOWERINGS
def store(op: tile.Write, calls: Calls) -> None:
    is_atomic, element = isinstance(op, tile.AtomicAdd), op.buffer.type.element
    if is_atomic and signless(element) not in asc.ATOMIC_DTYPES:
        known = one_of(map(str, asc.ATOMIC_DTYPES))
        raise op.error(f"is not supported by ascendc: it adds {known}, not {element}")
    for operands in _copies(calls, clip(op, calls.indices), op.buffer):
        calls.emit(asc.CopyOut(op.memref, atomic=is_atomic, **operands))


@LOWERINGS
def load(op: tile.Load, calls: Calls) -> None:
    if geometry(op.buffer).owns_padding:
        _load(op, calls, op.buffer)
        return
    # A copy overwrites the rest of each row's last block, and here other elements lie there.
    type, builder = op.buffer.type, calls.indices.builder
    landing = builder.value(tile.Alloc(result=type), "landing")
    if type.element.size == 1:
        if not isinstance(type.element, IntegerType):
            raise op.error(f"is not supported by ascendc: rows of {type.element} must end a block")
        calls.pieces["wide"] = builder.value(tile.Alloc(result=BufType(type.shape, f16)), "wide")
    _load(op, calls, landing)
    calls.copy(op.buffer, landing)


def _load(op: tile.Load, calls: Calls, buffer: Buffer) -> None:
    indices, type = calls.indices, buffer.type
    window = clip(op, indices)
    padding: Fields = {}
    if op.pad is not None and (window.rows, window.cols) != (type.rows, type.cols):
        if type.element.size == 8 and op.pad != 0:
            raise op.error(f"is not supported by ascendc: it pads {type.element} only with 0")
        pad = calls.constant(op.pad, type.element)
        for _ in indices.when(indices.less(indices.mul(window.rows, window.cols), type.count)):
            calls.fill(buffer, pad)
        # The copy can pad only its last block, and would spoil what was filled there.
        lanes = BLOCK_BYTES // type.element.size
        filled = indices.mul(_blocks(indices, indices.mul(window.cols, type.element.size)), lanes)
        padding = dict(pad_count=indices.value(indices.sub(filled, window.cols)), pad=pad)
    for operands in _copies(calls, window, buffer):
        calls.emit(asc.CopyIn(memref=op.memref, **operands, **padding))
