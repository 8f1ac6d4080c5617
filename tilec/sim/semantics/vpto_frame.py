"""Pointers, copies between GM and UB, vector scopes and buffer ids."""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.arch import Pipe, Space
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.manual import AddressCast
from tilec.ir import Op
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Memory, Pointer
from tilec.sim.transfers import Padding, Settings, Step, copy_rows
from tilec.sim.units import Signal
from tilec.sim.vector_order import VectorOrder

#: An argument whose address is taken gets a range of addresses this large to itself.
_ARGUMENT_SPAN = 1 << 40


@executes
def cast_pointer(op: vpto.CastPtr | AddressCast, run: Run) -> Any:
    source, result = run[op.source], op.results[0].type
    arguments: list[Memory] = run.state.setdefault(vpto.CastPtr, [])
    if not isinstance(result, PtrType):
        if source.memory.space is not Space.GM:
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
    return Pointer(run.machine.memory(result.space).tenant_at(source), source)


@executes
def tile_address(op: vpto.TileBufAddr, run: Run) -> Pointer:
    return Pointer(run[op.tile].memory, run[op.tile].address)


@executes
def copy(op: vpto.Copy, run: Run) -> None:
    if fault := op.overflow(lambda operand: max(run[operand], 0)):
        raise run.machine.trap(fault)
    padding = None
    if isinstance(op, vpto.MteGmUb) and op.pad_value is not None:
        fill = np.array([run[op.pad_value]]).astype(dtype_of(op.pad_value.type)).view(np.uint8)
        padding = Padding(fill, *(run[x] if x else 0 for x in (op.left_padding, op.right_padding)))
        Settings.of(run)["set_mov_pad_val"] = int.from_bytes(fill.tobytes(), "little")
    steps = [Step(*(run[each] for each in repeat)) for repeat in op.repeats]
    sides, route = (run[op.source], run[op.destination]), op.destination.type.space
    copy_rows(run, *sides, run[op.length], steps, padding, route)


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
    released: dict[int, Signal] = run.state.setdefault(vpto.RlsBuf, {})
    if not op.acquires:
        if holders.pop(number, [None])[0] is not pipe:
            raise machine.trap(f"releases the buffer id {number}, which {pipe} does not hold")
        released[number] = machine.signal(pipe)
    elif number in holders:
        holder, taker = holders[number]
        trap = machine.trap(f"takes the buffer id {number}, which {holder} has not released")
        raise trap.note(taker.loc, "it was taken here")
    else:
        holders[number] = pipe, op
        if number in released:
            machine.receive(pipe, released[number])
