"""Pointers, copies between GM and UB, vector scopes and buffer ids."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, Pipe, Space, align_up
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.manual import AddressCast
from tilec.ir import Op, Value
from tilec.ir.types import MAX_RANK
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Memory, Pointer, Window
from tilec.sim.units import Clock
from tilec.sim.vector_order import VectorOrder

_BYTE = np.dtype(np.uint8)
#: An argument whose address is taken gets a range of addresses this large to itself.
_ARGUMENT_SPAN = 1 << 40
_MAX_COPIED_BYTES = 1 << 24


@executes
def cast_pointer(op: vpto.CastPtr | AddressCast, run: Run) -> Any:
    source, result = run[op.source], op.results[0].type
    arguments: list[Memory] = run.state.setdefault(vpto.CastPtr, [])
    if not isinstance(result, PtrType):
        if source.memory.space is Space.UB:
            return result.wrap(source.address)
        if source.memory not in arguments:
            arguments.append(source.memory)
        return result.wrap((arguments.index(source.memory) + 1) * _ARGUMENT_SPAN + source.address)
    if isinstance(source, Pointer):
        return source
    number, address = divmod(source, _ARGUMENT_SPAN)
    if 0 < number <= len(arguments):
        return Pointer(arguments[number - 1], address)
    if result.space is Space.GM:
        raise run.machine.trap(f"makes a pointer to address {source} of GM, where no argument lies")
    return Pointer(run.machine.memory(Space.UB), source)


@executes
def tile_address(op: vpto.TileBufAddr, run: Run) -> Pointer:
    return Pointer(run[op.tile].memory, run[op.tile].address)


def _rows(op: vpto.Copy, run: Run, side: Value[Any], length: int) -> Window:
    """The bytes on one side of a copy, with the outermost loop first."""
    memory, address = run[side]
    repeats = op.repeats[::-1]
    shape = [run[each.times] for each in repeats]
    strides = [
        run[each.source_stride if side is op.source else each.destination_stride]
        for each in repeats
    ]
    if min(length, *shape, *strides) < 0:
        raise run.machine.trap("has a negative length, count or stride")
    if len(shape) > MAX_RANK // 2:
        raise run.machine.trap(f"nests more than {MAX_RANK // 2} levels of rows and loops")
    if math.prod(max(count, 1) for count in (length, *shape)) > _MAX_COPIED_BYTES:
        raise run.machine.trap(f"copies more than {_MAX_COPIED_BYTES} bytes")
    strides = [stride if times > 1 else 0 for times, stride in zip(shape, strides, strict=True)]
    if side.type.space is Space.UB:
        run.machine.require_aligned(address, BLOCK_BYTES, "a row")
        # Rows that follow each other without a gap are one stream of bytes to the chip.
        for stride in strides[: -1 if strides[-1] == length else None]:
            run.machine.require_aligned(address + stride, BLOCK_BYTES, "a row")
    return Window(memory, address, _BYTE, (*shape, length), (*strides, 1))


@executes
def copy(op: vpto.Copy, run: Run) -> None:
    if fault := op.overflow(lambda operand: max(run[operand], 0)):
        raise run.machine.trap(fault)
    length = run[op.length]
    values, defined = run.machine.read(_rows(op, run, op.source, length))
    if isinstance(op, vpto.MteGmUb) and op.pad_value is not None:
        fill = np.array([run[op.pad_value]]).astype(dtype_of(op.pad_value.type)).view(np.uint8)
        counts = (op.left_padding, op.right_padding)
        left, right = (run[count] * fill.size if count else 0 for count in counts)
        if not (0 <= left <= BLOCK_BYTES and 0 <= right <= BLOCK_BYTES):
            raise run.machine.trap(f"can pad a row with 0 to {BLOCK_BYTES} bytes on each side")
        padded = np.resize(fill, (*values.shape[:-1], align_up(left + length + right)))
        padded[..., left : left + length] = values
        values, defined, length = padded, np.array(True), padded.shape[-1]
    run.machine.write(_rows(op, run, op.destination, length), values, defined)


@executes
def scope(op: vpto.Scope, run: Run) -> None:
    run.region(op.body, [run.values[capture] for capture in op.operands])


@executes
def memory_barrier(op: vpto.MemBar, run: Run) -> None:
    for hazard in op.hazards:
        VectorOrder.of(run).barrier(hazard)


@executes
def buffer_sync(op: vpto.BufferSync, run: Run) -> None:
    machine, pipe = run.machine, Pipe(op.op_type)
    number = run[op.operands[0]] if op.operands else op.attrs["buf_id"]
    if not 0 <= number < vpto.BUFFER_IDS:
        raise machine.trap(f"has the id {number}, but ids are 0 to {vpto.BUFFER_IDS - 1}")
    holders: dict[int, tuple[Pipe, Op]] = run.state.setdefault(vpto.GetBuf, {})
    released: dict[int, Clock] = run.state.setdefault(vpto.RlsBuf, {})
    if not op.acquires:
        if holders.pop(number, [None])[0] is not pipe:
            raise machine.trap(f"releases the buffer id {number}, which {pipe} does not hold")
        released[number] = machine.progress(pipe)
    elif number in holders:
        holder, taker = holders[number]
        trap = machine.trap(f"takes the buffer id {number}, which {holder} has not released")
        raise trap.note(taker.loc, "it was taken here")
    else:
        holders[number] = pipe, op
        if number in released:
            machine.wait_for(pipe, released[number])
