"""On-chip buffers at run time, whichever dialect their type is from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, align_up
from tilec.dialects.interfaces import BufferType
from tilec.dialects.pto.cores import core_of
from tilec.dialects.tile import BufType
from tilec.ir import Op, Value
from tilec.sim.dtypes import dtype_of, is_float
from tilec.sim.interpreter import UNDEFINED, Run
from tilec.sim.memory import Data, Memory, Pointer, Window


def allocate(run: Run, buffer: Value[Any], address: int | None) -> Pointer:
    """Where a buffer starts. One with no address yet gets a memory of its own."""
    type: BufferType = buffer.type
    space, size = type.space, run.machine.arch.memories[type.space].size
    if (address or 0) + type.nbytes > size:
        at = "" if address is None else f" at address {address}"
        raise run.machine.trap(f"needs {type.nbytes} bytes{at}, but {space.name} has {size}")
    if address is None:
        memory = Memory.on_chip(str(buffer), space, type.nbytes)
        if run.machine.seat.kind and isinstance(buffer.owner, Op) and not core_of(buffer.owner):
            memory = run.machine.home_of(space).shared_buffers.setdefault(buffer, memory)
        return Pointer(memory, 0)
    return Pointer(run.machine.memory(space), address)


def tile_window(start: Pointer, type: BufType) -> Window:
    """The value of a `!tile.buf`: rows x columns, whatever its rank."""
    strides = align_up(type.row_bytes), type.element.size
    return Window(*start, dtype_of(type.element), (type.rows, type.cols), strides)


#: For each class of buffer type, what makes the run-time value of a whole buffer at some address.
#: Every such value has a `memory` and an `address`, so that it can be viewed in turn.
BUFFER_VALUES: dict[type[BufferType], Callable[[Pointer, Any], Any]] = {BufType: tile_window}


def operand_window(run: Run, buffer: Value[Any]) -> Window:
    """The elements of a `!tile.buf` that an instruction uses, which must start on a block."""
    window: Window = run[buffer]
    run.machine.require_aligned(window.address, BLOCK_BYTES, str(buffer))
    return window


def read_operand(run: Run, operand: Value[Any]) -> Data:
    """A `!tile.buf` as rows x columns, or a scalar as an array of rank 0."""
    if isinstance(operand.type, BufType):
        return run.machine.read(operand_window(run, operand))
    return Data(np.asarray(run[operand]).astype(dtype_of(operand.type)), np.asarray(True))


def scalar_for(run: Run, scalar: Value[Any], tile: Value[Any]) -> Data:
    """A scalar as an element of the tile. An undefined one spreads like any other element."""
    dtype = dtype_of(tile.type.element)
    if run.values[scalar] is UNDEFINED:
        return Data(np.zeros((), dtype), np.asarray(False))
    return Data(np.asarray(run[scalar]).astype(dtype), np.asarray(True))


def as_scalar(data: Data) -> Any:
    """One element as the value of a scalar."""
    if not data.defined:
        return UNDEFINED
    return data.values[()] if is_float(data.values.dtype) else int(data.values)
