"""The `pto.t*` ops that make, follow, count or sort indices."""

from __future__ import annotations

import math

import numpy as np

from tilec.arch import A2A3, BLOCK_BYTES, MASK_PATTERNS, align_up
from tilec.dialects.pto import tiles as pto
from tilec.sim.buffers import scalar_for
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Scatter
from tilec.sim.semantics.pto_compute import finish
from tilec.sim.tiles import (
    Tile,
    check_overlap,
    read,
    tile_of,
    write,
)


@executes
def count_up(op: pto.TCi, run: Run) -> None:
    start, cols = scalar_for(run, op.start, op.dst), run[op.dst].valid[1]
    steps = np.arange(cols) * (-1 if op.descending else 1)
    finish(op, run, (1, cols), start.values + steps, start.defined)


@executes
def gather(op: pto.TGather, run: Run) -> None:
    dst: Tile = run[op.dst]
    if op.indices is None:
        values, defined = (each[_picked(op)] for each in read(run, op.src, run[op.src].valid))
        if op.axis == "row" and len(values) > 1 and values.shape[1] != dst.storage.cols:
            raise run.machine.trap(
                f"packs rows of {values.shape[1]} elements, so {op.dst} must be exactly that wide"
            )
        finish(op, run, values.shape, values.view(dst.dtype), defined)
        return
    indices, known = read(run, op.indices, dst.valid)
    src = tile_of(run, op.src, run[op.src].valid)
    known &= (indices >= 0) & (indices < src.capacity)
    _take(op, run, indices.astype(np.int64) * src.dtype.itemsize, known)


def _picked(op: pto.Patterned) -> tuple[slice, slice]:
    first, step = MASK_PATTERNS[op.pattern]
    return np.s_[:, first::step] if op.axis == "row" else np.s_[first::step, :]


def _take(op: pto.TGather | pto.TGatherB, run: Run, offsets: Array, known: Array) -> None:
    """Fills `dst` from those byte offsets in `src`. The elements that are not known are undefined."""
    src, dst = run[op.src], run[op.dst]
    values, defined = np.zeros(dst.valid, dst.dtype), np.zeros(dst.valid, np.bool_)
    place = Scatter(src.memory, src.address + offsets[known], src.dtype)
    values[known], defined[known] = run.machine.read(place)
    finish(op, run, dst.valid, values, defined)


@executes
def scatter(op: pto.TScatter, run: Run) -> None:
    """a5 scatters many elements at once, so one that is named twice is undefined."""
    dst, shape = run[op.dst], run[op.indices or op.src].valid
    src = read(run, op.src, shape)
    if op.indices:
        indices, known = read(run, op.indices, shape)
    else:
        places = np.arange(math.prod(dst.shape)).reshape(dst.shape)[_picked(op)]
        indices, known = places[: shape[0], : shape[1]], np.asarray(True)
        if indices.shape != shape:
            raise run.machine.trap(f"spreads {op.src} over more than {op.dst} holds")
    if not known.all():
        raise run.machine.trap(f"would write anywhere, because {op.indices} is partly undefined")
    values, defined = np.zeros(dst.shape, dst.dtype), np.ones(dst.shape, np.bool_)
    if (outside := indices[(indices < 0) | (indices >= values.size)]).size:
        raise run.machine.trap(f"writes element {outside[0]} of {op.dst}, which has {values.size}")
    values.put(indices, src.values)
    defined.put(indices, src.defined)
    if run.machine.arch is not A2A3:
        named, counts = np.unique(indices, return_counts=True)
        defined.put(named[counts > 1], False)
    finish(op, run, dst.shape, values, defined)


@executes
def gather_blocks(op: pto.TGatherB, run: Run) -> None:
    (rows, cols), block, src = run[op.dst].valid, pto.block_of(op.dst), run[op.src]
    offsets, known = read(run, op.offsets, (rows, -(-cols // block)))
    offsets = offsets.view(np.uint32).astype(np.int64)
    if (odd := offsets[known & (offsets % BLOCK_BYTES != 0)]).size:
        raise run.machine.trap(f"needs offsets that are multiples of {BLOCK_BYTES}, not {odd[0]}")
    known = (known & (offsets < src.capacity * src.dtype.itemsize)).repeat(block, 1)[:, :cols]
    starts = offsets.repeat(block, 1)[:, :cols] + np.arange(cols) % block * src.dtype.itemsize
    _take(op, run, starts, known)


@executes
def concatenate_ragged(op: pto.TConcatIdx, run: Run) -> None:
    rows, cols = shape = run[op.dst].valid
    check_overlap(op, run, shape)
    ends = np.zeros(rows, np.int64)
    for data, counts in ((op.lhs, op.lhs_counts), (op.rhs, op.rhs_counts)):
        numbers, known = read(run, counts, (rows, 1))
        if not known.all() or (numbers < 0).any():
            raise run.machine.trap(f"has an undefined or negative count in {counts}")
        lengths = np.minimum(numbers[:, 0] // numbers.itemsize, cols - ends)
        for row, (start, length) in enumerate(zip(ends.tolist(), lengths.tolist(), strict=True)):
            write(run, op.dst, (1, length), *read(run, data, (1, length), (row, 0)), (row, start))
        ends += lengths


@executes
def triangle(op: pto.TTri, run: Run) -> None:
    row, col = np.indices(shape := run[op.dst].valid)
    edge = row + run[op.diagonal]
    finish(op, run, shape, col >= edge if op.is_upper else col <= edge, True)


@executes
def random_bits(op: pto.TRandom, run: Run) -> None:
    """Each 256 columns take 64 values of the counter. The last of a row move it on by less."""
    rows, cols = shape = run[op.dst].valid
    key0, key1, *words = (run[each] % 2**32 for each in op.operands[:-1])
    per_row = (cols - 1) // 256 * 64 + (cols - 1) % 64 + 1
    carry = np.add.outer(np.arange(rows) * per_row, np.arange(-(-cols // 4))).astype(np.uint64)
    state = []
    for word in words:
        carry, low = np.divmod(carry + np.uint64(word), np.uint64(2**32))
        state.append(low)
    for _ in range(op.rounds):
        high0, low0 = np.divmod(state[0] * np.uint64(0xD2511F53), np.uint64(2**32))
        high1, low1 = np.divmod(state[2] * np.uint64(0xCD9E8D57), np.uint64(2**32))
        state = [high1 ^ state[1] ^ np.uint64(key0), low1, high0 ^ state[3] ^ np.uint64(key1), low0]
        key0, key1 = (key0 + 0x9E3779B9) % 2**32, (key1 + 0xBB67AE85) % 2**32
    bits = np.stack(state, -1).reshape(rows, 4 * carry.shape[1])
    finish(op, run, shape, bits[:, :cols], True)


@executes
def histogram(op: pto.THistogram, run: Run) -> None:
    rows, _ = shape = run[op.src].valid
    values, defined = read(run, op.src, shape)
    digits, known = values[..., None].view(np.uint8), defined.all(1, keepdims=True)
    counted = np.ones(shape, np.bool_)
    for depth in range(op.higher_bytes):
        line, origin = ((rows, 1), (0, 0)) if values.itemsize == 2 else ((1, 1), (depth, 0))
        wanted = read(run, op.filter, line, origin)
        counted &= digits[..., -1 - depth] == wanted.values.view(np.uint8)
        known = known & wanted.defined
    counts = np.zeros((rows, pto.HISTOGRAM_BINS), np.int64)
    np.add.at(counts, (np.indices(shape)[0], digits[..., op.byte]), counted)
    finish(op, run, (rows, pto.HISTOGRAM_BINS), counts.cumsum(1), known)


def sorted_records(records: Data) -> Data:
    """Sorts along the last axis but one. The last holds a record's elements, the value first."""
    values, defined = records
    order = np.argsort(-values[..., 0].astype(np.float32), axis=-1, kind="stable")[..., None]
    # One unknown value could take any place.
    known = defined[..., :1].all(axis=-2, keepdims=True)
    moved = [np.take_along_axis(each, order, -2) for each in records]
    return Data(moved[0], moved[1] & known)


@executes
def sort_groups(op: pto.TSort32, run: Run) -> None:
    dst: Tile = run[op.dst]
    rows, cols = dst.valid[0], run[op.src].valid[1]
    if cols % pto.SORT_GROUP and op.tmp is None:
        raise run.machine.trap(f"needs tmp for {cols} valid columns, which is no multiple of 32")
    width, padded = pto.RECORD_BYTES // dst.dtype.itemsize, align_up(cols, pto.SORT_GROUP)
    index_rows = 1 if run[op.indices].valid[0] == 1 else rows
    keys, indices = read(run, op.src, (rows, cols)), read(run, op.indices, (index_rows, cols))
    values = np.zeros((rows, padded, width), dst.dtype)
    defined = np.zeros(values.shape, np.bool_)
    values[..., 0], defined[..., : width // 2] = -np.inf, True
    values[:, :cols, 0], defined[:, :cols, 0] = keys
    values[:, :cols, width // 2 :] = indices.values[..., None].view(dst.dtype)
    defined[:, :cols, width // 2 :] = indices.defined[..., None]
    groups = (rows, padded // pto.SORT_GROUP, pto.SORT_GROUP, width)
    result = sorted_records(Data(values.reshape(groups), defined.reshape(groups)))
    shape = rows, padded * width
    finish(op, run, shape, *(each.reshape(shape) for each in result))


def _until_a_list_ends(lists: list[Data], width: int) -> int:
    """How many records a merge takes until it has taken the last of some list."""
    keys = [each.values[0, ::width].astype(np.float32) for each in lists]
    ranks = np.argsort(np.argsort(-np.concatenate(keys), kind="stable"))
    return int(min(ranks[end - 1] for end in np.cumsum([len(each) for each in keys]))) + 1


@executes
def merge(op: pto.TMrgSort, run: Run) -> None:
    width = pto.RECORD_BYTES // op.dst.type.element.size
    lists = [read(run, each, (1, run[each].valid[1] // width * width)) for each in op.srcs]
    values, defined = map(np.hstack, zip(*lists, strict=True))
    merged = kept = values.size
    if op.block_len is None:
        kept = min(kept, run[op.dst].valid[1])
    else:
        merged = 4 * run[op.block_len]
        if merged <= 0 or merged % 256 or kept % merged or not 0 < kept // merged < 256:
            raise run.machine.trap(
                f"needs 1 to 255 groups of four lists, each a multiple of 64 elements, "
                f"but has {kept} elements in lists of {merged // 4}"
            )
    if kept:
        groups = (-1, merged // width, width)
        result = sorted_records(Data(values.reshape(groups), defined.reshape(groups)))
        if op.exhausted:
            result.defined[:, _until_a_list_ends(lists, width) :] = False
        finish(op, run, (1, kept), *(each.reshape(1, -1)[:, :kept] for each in result))
