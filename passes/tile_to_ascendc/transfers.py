"""Loads and stores."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import A5, BLOCK_BYTES
from tilec.dialects import asc, tile
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of
from tilec.dialects.pto.common import PtrType
from tilec.dialects.tile import BufType, Index, geometry
from tilec.ir import Builder, Value
from tilec.ir.diagnostics import one_of
from tilec.ir.types import FloatType, MemRefType, f32, i32, signless
from tilec.passes._tile_lowering import TransferWindow, clip, locate, reachable_rows
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Buffer, Calls, Fields, chunks


def _copies(calls: Calls, window: TransferWindow, buffer: Buffer) -> Iterator[Fields]:
    """The operands of each `DataCopyPad`, which is built where its part of the window is not empty."""
    type = buffer.type
    # No memory holds rows as far apart as a5 can step, so there a dynamic stride needs no test.
    needs_test = calls.arch is not A5 or isinstance(window.stride, int) or not window.is_ascending
    longest = asc.gap_limit(calls.arch) // type.element.size
    for _ in calls.when(type.count > 0, *window.conditions):
        parts = (
            reachable_rows(window, type.rows, longest, calls) if needs_test else [(None, window)]
        )
        for row, part in parts:
            if row is None:
                yield from _bands(calls, part, buffer)
            else:
                line = BufType((1, type.cols), type.element)
                yield from _bands(
                    calls, part, calls.scalar(tile.Slice.at([row, 0], source=buffer, result=line))
                )


def _bands(calls: Calls, window: TransferWindow, buffer: Buffer) -> Iterator[Fields]:
    """As `_copies`, for a window whose row stride one copy can take.

    A copy moves a limited number of rows, so a taller window is cut into bands.
    """
    type = buffer.type
    row_bytes = calls.mul(window.cols, type.element.size)
    gm_gap: Index = 0
    ub_gap: Index = 0
    if type.rows > 1:
        gm_gap = calls.mul(calls.sub(window.stride, window.cols), type.element.size)
        blocks = calls.ceil_div(row_bytes, BLOCK_BYTES)
        ub_gap = calls.sub(geometry(buffer).pitch // BLOCK_BYTES, blocks)
    for start, height in chunks(type.rows, asc.MAX_COPY_ROWS):
        for _ in calls.when(start == 0 or calls.less(start, window.rows)):
            rows = calls.min(calls.sub(window.rows, start), height) if height > 1 else 1
            offset = calls.add(window.offset(calls), calls.mul(start, window.stride))
            numbers = dict(
                offset=offset, rows=rows, row_bytes=row_bytes, gm_gap=gm_gap, ub_gap=ub_gap
            )
            operands = {name: _named(calls, number, name) for name, number in numbers.items()}
            yield operands | {"buffer": calls.part(buffer, rows=(start, height))}


def _named(calls: Calls, number: Index, hint: str) -> Value[Any]:
    """The number as a value, which is called after its role unless it has a name already."""
    if isinstance(number, Value) and not (number.name or number.hint):
        number.hint = hint
    return calls.value(number)


@LOWERINGS
def store(op: tile.Write, calls: Calls) -> None:
    is_atomic, element = isinstance(op, tile.AtomicAdd), op.buffer.type.element
    if is_atomic and signless(element) not in asc.ATOMIC_DTYPES:
        known = one_of(map(str, asc.ATOMIC_DTYPES))
        raise calls.unsupported(op, f"it adds {known}, not {element}")
    for operands in _copies(calls, clip(op, calls), op.buffer):
        calls.emit(asc.CopyOut(root_of(op.memref), atomic=is_atomic, **operands))


@LOWERINGS
def load(op: tile.Load, calls: Calls) -> None:
    if geometry(op.buffer).owns_padding:
        _load(op, calls, op.buffer)
        return
    # A copy overwrites the rest of each row's last block, and here other elements lie there.
    landing = calls.like("landing", op.buffer)
    _load(op, calls, landing)
    calls.compute(tile.Copy(landing, dst=op.buffer))


def _load(op: tile.Load, calls: Calls, buffer: Buffer) -> None:
    """Copies a window of global memory to a buffer, with `pad` wherever it is clipped.

    A clipped load first fills the buffer with `pad`. The copy would spoil that in the last block of
    each row, so it is told to pad that block as well.
    """
    type, window = buffer.type, clip(op, calls)
    if op.pad is None or (window.rows, window.cols) == (type.rows, type.cols):
        for operands in _copies(calls, window, buffer):
            calls.emit(asc.CopyIn(memref=root_of(op.memref), **operands))
        return
    pad = calls.constant(op.pad, type.element)
    is_clipped = calls.less(calls.mul(window.rows, window.cols), type.count)
    for _ in calls.when(is_clipped):
        calls.compute(tile.Fill(pad, dst=buffer))
    lanes = BLOCK_BYTES // type.element.size
    spare = calls.sub(calls.mul(calls.ceil_div(window.cols, lanes), lanes), window.cols)
    if isinstance(type.element, FloatType) and type.element not in asc.WORDS:
        pad = bits_of(pad, calls)  # C++ has no literals of this type.
    is_taken = type.element.size < 8 or constant_int(pad) == 0
    padding: Fields = dict(
        pad_count=_named(calls, spare, "pad_count"),
        pad=pad if is_taken else calls.constant(0, pad.type),
    )
    for operands in _copies(calls, window, buffer):
        calls.emit(asc.CopyIn(memref=root_of(op.memref), **operands, **padding))
    for _ in calls.when(not is_taken and spare != 0, is_clipped):
        _pad_columns(calls, buffer, window.cols, pad)


def _pad_columns(calls: Calls, buffer: Buffer, start: Index, pad: Value[Any]) -> None:
    """Writes `pad` from a column on, for 64-bit elements, which the copy pads only with 0."""
    words = calls.piece("words", i32, 2 * buffer.type.cols)
    is_loaded = calls.scratch("is_loaded", tile.mask_type(words.type))
    row = calls.piece("pad", pad.type, buffer.type.cols)
    calls.compute(tile.Fill(pad, dst=row))
    calls.compute(tile.Iota(calls.constant(0, i32), dst=words))
    end = calls.as_i32(calls.mul(start, 2))
    calls.compute(tile.Compare(words, end, dst=is_loaded, predicate="lt"))
    calls.lanewise(asc.Select, buffer, is_loaded, buffer, row, viewed_as=f32)


def take_pointers_as_memrefs(kernel: Func) -> None:
    """Turns each `!pto.ptr` argument that is only read as scalars into a memref.

    A tile kernel may have such an argument, and the AscendC route has no pointer type.
    """
    for pointer in (each for each in kernel.args if isinstance(each.type, PtrType)):
        loads: list[Any] = list(pointer.users)
        if all(op.name == "pto.load_scalar" for op in loads):
            pointer.type = MemRefType((None,), pointer.type.element)
            kernel.update_type()
            for op in loads:
                value = asc.GetValue(pointer, op.offset, result=pointer.type.element)
                op.replace_with(Builder.before(op).value(value))


@LOWERINGS
def element(op: tile.ElementAccess, calls: Calls) -> None:
    memory, offset = locate(op, calls)
    if isinstance(op, tile.ElementStore):
        calls.emit(asc.SetValue(memory, calls.value(offset), op.value))
    else:
        (result,) = op.results
        value = asc.GetValue(memory, calls.value(offset), result=result.type)
        result.replace_uses_with(calls.builder.value(value, result.name or result.hint))
