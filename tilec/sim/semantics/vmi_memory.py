"""Logical loads and stores. They touch the elements of their active lanes, in program order."""

from __future__ import annotations

import numpy as np

from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import casts, memory
from tilec.dialects.pto.vmi.memory import Mode
from tilec.ir.types import i16
from tilec.sim import numerics
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Scatter
from tilec.sim.semantics.vmi_lanes import choose, count_earlier, read, read_optional

#: Far outside any memory, and far from overflowing.
_FAR = 1 << 40


def _scalar(op: memory.Access, run: Run, name: str) -> int:
    operand = op.optional(name)
    number: int = run[operand] if operand else 0
    return max(-_FAR, min(number, _FAR))


def _elements(op: memory.Access, run: Run, mask: Data) -> Data:
    """The element of each lane of the first vector, counted from the offset."""
    type = op.vectors[0].type
    lane = np.arange(type.lanes)
    match op.mode:
        case Mode.DENSE:
            elements = lane
        case Mode.PAIRS:
            elements = 2 * lane
        case Mode.ROWS | Mode.BROADCAST:
            group, within = np.divmod(lane, type.lanes // op.groups)
            elements = group * _scalar(op, run, "stride") + within * (op.mode is Mode.ROWS)
        case Mode.BLOCKS:
            step, first = (
                i16.unsigned(_scalar(op, run, f"{n}_stride")) for n in ("block", "repeat")
            )
            block, within = np.divmod(lane, BLOCK_BYTES // type.size)
            elements = (first + block * step) * (BLOCK_BYTES // type.size) + within
        case Mode.COMPACT:
            return count_earlier(mask)
        case Mode.INDEXED:
            given = op.optional("indices")
            indices, defined = read(run, given, vpto.bits_of(given.type.element))
            return Data(indices.astype(np.int64) // (type.size if op.counts_bytes else 1), defined)
    return Data(elements, np.ones(type.lanes, np.bool_))


def _mask(op: memory.Access, run: Run) -> Data:
    mask, every = op.optional("mask"), np.ones(op.vectors[0].type.lanes, np.bool_)
    return read(run, mask) if mask else Data(every, every)


def _place(op: memory.Access, run: Run, elements: Array) -> Scatter:
    (space, address), dtype = run[op.base], dtype_of(op.base.type.element)
    run.machine.require_aligned(address, dtype.itemsize, "a pointer")
    return Scatter(space, address + (elements + _scalar(op, run, "offset")) * dtype.itemsize, dtype)


@executes
def load(op: memory.Read, run: Run) -> list[Data]:
    mask, passthru = _mask(op, run), op.optional("passthru")
    elements = _elements(op, run, mask)
    active = mask.values & mask.defined & elements.defined
    stored, wanted = op.base.type.element, op.vectors[0].type.element
    results = []
    for first in range(len(op.results)):
        values, defined = np.zeros(active.size, dtype_of(stored)), np.zeros_like(active)
        place = _place(op, run, elements.values[active] + first)
        values[active], defined[active] = run.machine.read(place)
        if stored is not wanted:
            source, result = casts.signed_elements(stored, wanted)
            values = numerics.convert(values.view(dtype_of(source)), source, result, sat="NOSAT")
        loaded = Data(values.view(dtype_of(wanted)), defined)
        results.append(choose(mask, loaded, read_optional(run, passthru)))
    return results


@executes
def store(op: memory.Write, run: Run) -> None:
    """A lane that may or may not be active leaves its element undefined."""
    mask = _mask(op, run)
    elements, known = _elements(op, run, mask)
    active = mask.values | ~mask.defined
    if not known[active].all():
        raise run.machine.trap("stores to an address that is undefined")
    for first, vector in enumerate(op.vectors):
        values, defined = (each[active] for each in run[vector])
        if op.mode in (Mode.INDEXED, Mode.BLOCKS):
            defined &= _agree(elements[active], values)
        place = _place(op, run, elements[active] + first)
        run.machine.write(place, values, defined & mask.defined[active])


def _agree(elements: Array, values: Array) -> Array:
    """For each lane, whether all the lanes that name its element have the same bits."""
    bits = values.view(f"u{values.itemsize}")
    _, firsts, groups = np.unique(elements, return_index=True, return_inverse=True)
    return np.isin(groups, groups[bits != bits[firsts][groups]], invert=True)
