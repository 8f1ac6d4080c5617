"""The ops that are calls of intrinsics, and those intrinsics that set, copy, fill and sort."""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, Space
from tilec.dialects.pto import vpto
from tilec.dialects.pto.tiles import RECORD_BYTES, SORT_GROUP
from tilec.ir.types import bf16, f16, i16, i64, ui64
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Memory, Pointer, Window
from tilec.sim.semantics.pto_indexing import sorted_records
from tilec.sim.transfers import (
    BYTE,
    MODELS,
    Arguments,
    Padding,
    Settings,
    Step,
    bits,
    copy_rows,
    dense_at,
    models,
    rows_at,
)

#: The slopes of a copy out of L0C have a buffer of their own, which starts at this address.
SLOPES_START, _SLOPES_BYTES = 1 << 16, 2048


@executes
def issue(op: vpto.UnitOp, run: Run) -> None:
    def read(operand: vpto.Read) -> int:
        if not isinstance(value := run[operand.value], Pointer):
            return operand.of(value)
        if value.memory is not run.machine.memory(value.memory.space):
            raise run.machine.trap(f"needs the address of {operand.value}, whose tile has none yet")
        return value.address

    if fault := op.fault(read):
        raise run.machine.trap(fault)
    settings = Settings.of(run)
    for call in op.intrinsics():
        if call.name not in MODELS:
            (word,) = call.arguments
            settings[call.name] = ui64.wrap(word.number.evaluate(read))
            continue
        saved = settings["set_ctrl"]
        settings.change_control(dict(call.control))
        loops = [Step(*(run[each] for each in loop)) for loop in reversed(call.loops)]
        if (trips := math.prod(max(loop.times, 1) for loop in loops)) > run.steps_left:
            raise run.machine.trap(
                f"repeats its copy {trips} times, which is past the limit on steps"
            )
        for counters in product(*(range(loop.times) for loop in loops)):
            given = Arguments(op, call.name)
            for each in call.arguments:
                if isinstance(each, vpto.Field):
                    given[each.name] = each.number.evaluate(read)
                    continue
                memory, address = run[each.pointer]
                address += each.offset.evaluate(read) or 0
                address += sum(
                    n * getattr(x, each.name) for n, x in zip(counters, loops, strict=True)
                )
                run.machine.require_aligned(address, each.alignment, f"its {each.name}")
                given[each.name] = Pointer(memory, address)
            MODELS[call.name](run, given)
        if call.control:
            settings["set_ctrl"] = saved
    if op.drains and isinstance(op, vpto.UnitWork):
        run.machine.barrier(op.runs_on())


# Special registers.


@models(*(f"set_atomic_{each}" for each in (*vpto.ATOMIC_TYPES, *vpto.ATOMIC_OPS)))
def _set_atomic(run: Run, given: Arguments) -> None:
    word = given.intrinsic.removeprefix("set_atomic_")
    if word in vpto.ATOMIC_OPS:
        changes = vpto.control_field(vpto.ATOMIC_OP_BIT, 2, vpto.ATOMIC_OPS.index(word))
    else:
        changes = vpto.control_field(vpto.ATOMIC_TYPE_BIT, 3, vpto.ATOMIC_TYPES.index(word))
    Settings.of(run).change_control(changes)


@executes
def control_register(op: vpto.GetCtrl, run: Run) -> int:
    return i64.wrap(Settings.of(run)["set_ctrl"])


@executes
def set_bit(op: vpto.BitSet, run: Run) -> int:
    bit = 1 << run[op.bit] % 64
    return i64.wrap(run[op.word] | bit if isinstance(op, vpto.Sbitset1) else run[op.word] & ~bit)


@executes
def uncached(op: vpto.Uncached, run: Run) -> Any:
    (memory, address), type = run[op.pointer], op.pointer.type.element
    cell = Window.dense(memory, address + run[op.offset] * type.size, dtype_of(type), (1,))
    if isinstance(op, vpto.StDev):
        return run.machine.write(cell, run[op.value])
    return int(run.machine.read(cell).values[0])


# Copies.


@models("copy_gm_to_ubuf_align_v2", "copy_ubuf_to_gm_align_v2", "copy_gm_to_cbuf_align_v2")
def _copy_bytes(run: Run, given: Arguments) -> None:
    padding = None
    if given.get("pads"):
        word = np.array([Settings.of(run)["set_mov_pad_val"]], np.uint64)
        padding = Padding(
            word.view(BYTE)[: vpto.unit_of(given.op.source).size], given.left, given.right
        )
    elif given.get("left") or given.get("right"):
        raise run.machine.trap("pads its rows with no value, which the simulator lacks")
    rows = [Step(given.n_burst, given.src_stride, given.dst_stride)]
    route = given.op.destination.type.space
    copy_rows(run, given.source, given.destination, given.len_burst, rows, padding, route)


def slopes_at(run: Run, address: int) -> Pointer:
    memory = Memory.on_chip("the buffer of slopes", Space.SCALING, _SLOPES_BYTES)
    return Pointer(run.state.setdefault(slopes_at, memory), address)


@models("copy_ubuf_to_ubuf", "copy_ubuf_to_cbuf", "copy_cbuf_to_ubuf", "copy_cbuf_to_fbuf")
def _copy_blocks(run: Run, given: Arguments) -> None:
    destination, unit = given.destination, BLOCK_BYTES
    if given.intrinsic.endswith("fbuf"):
        unit *= 2
        if destination.address >= SLOPES_START:
            destination = slopes_at(run, destination.address - SLOPES_START)
    length = given.len_burst * unit
    rows = Step(given.n_burst, length + given.src_gap * BLOCK_BYTES, length + given.dst_gap * unit)
    copy_rows(run, given.source, destination, length, [rows])


@models("copy_cbuf_to_bt")
def _load_bias(run: Run, given: Arguments) -> None:
    length, element = given.len_burst * BLOCK_BYTES, given.op.source.type.element
    rows = [(given.n_burst, length + given.src_gap * BLOCK_BYTES)]
    values, defined = run.machine.read(rows_at(run, given.source, length, rows))
    if element in (f16, bf16):
        is_number = element is bf16 or given.converts
        wide = values.view(dtype_of(element) if is_number else np.uint16)
        values = wide.astype(np.float32 if is_number else np.uint32).view(BYTE)
        defined, length = defined.repeat(2, axis=-1), 2 * length
    rows = [(given.n_burst, length + given.dst_gap * BLOCK_BYTES)]
    run.machine.write(rows_at(run, given.destination, length, rows), values, defined)


@models("create_cbuf_matrix")
def _fill(run: Run, given: Arguments) -> None:
    times, length, gap = (bits(given.shape, lowest, 15) for lowest in (0, 16, 32))
    rows = rows_at(
        run, given.destination, length * BLOCK_BYTES, [(times, (length + gap) * BLOCK_BYTES)]
    )
    word = np.array([given.value], f"u{given.op.fill_word_bits // 8}").view(BYTE)
    run.machine.write(rows, np.resize(word, rows.shape[-1]))


# Sorting.


def _records(start: Pointer, op: vpto.Sorting, *shape: int) -> Window:
    dtype = dtype_of(op.source.type.element)
    return dense_at(start, dtype, (*shape, RECORD_BYTES // dtype.itemsize))


@models("vbitsort")
def _sort_groups(run: Run, given: Arguments) -> None:
    target = _records(given.destination, given.op, given.repeat_times, SORT_GROUP)
    half, shape = target.shape[-1] // 2, target.shape[:2]
    scores = run.machine.read(dense_at(given.source, target.dtype, shape))
    indices = run.machine.read(dense_at(given.indices, target.dtype, (*shape, half)))
    records = Data(np.zeros(target.shape, target.dtype), np.ones(target.shape, np.bool_))
    for whole, score, index in zip(records, scores, indices, strict=True):
        whole[..., 0], whole[..., half:] = score, index
    run.machine.write(target, *sorted_records(records))


@models("vmrgsort4")
def _merge(run: Run, given: Arguments) -> None:
    starts = given.source, given.second, given.third, given.fourth
    lengths = [bits(given.counts, 16 * n, 16) * bits(given.config, 8 + n) for n in range(4)]
    stops_early, total = bits(given.config, 12), sum(lengths)
    for repeat in range(bits(given.config, 0, 8) if total else 0):
        moved = repeat * total * RECORD_BYTES
        lists = [
            run.machine.read(_records(Pointer(memory, address + moved), given.op, length))
            for (memory, address), length in zip(starts, lengths, strict=True)
        ]
        records = Data(*map(np.concatenate, zip(*lists, strict=True)))
        order = np.argsort(-records.values[:, 0].astype(np.float32), kind="stable")
        ends = np.cumsum(lengths)
        taken = (
            int(np.argsort(order)[ends[np.array(lengths) > 0] - 1].min()) + 1
            if stops_early
            else total
        )
        owners = np.searchsorted(ends, order[:taken], side="right")
        run.state[vpto.GetVms4Sr] = np.bincount(owners, minlength=4).tolist()
        memory, address = given.destination
        target = _records(Pointer(memory, address + moved), given.op, taken)
        run.machine.write(target, *(each[:taken] for each in sorted_records(records)))


@executes
def merged_counts(op: vpto.GetVms4Sr, run: Run) -> list[int]:
    if vpto.GetVms4Sr not in run.state:
        raise run.machine.trap("has no 'pto.vmrgsort4' before it")
    return [i16.wrap(each) for each in run.state[vpto.GetVms4Sr]]
