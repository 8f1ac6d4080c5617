"""The `pto.t*` ops that copy between tiles, and to and from global memory."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tilec.arch import A2A3, BLOCK_BYTES, Pipe, Space, align_up
from tilec.dialects.pto import tiles as pto
from tilec.sim.dtypes import dtype_of
from tilec.sim.fixpipe import convert_out
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Window
from tilec.sim.semantics.pto_quantisation import write_boxed_exponents
from tilec.sim.tiles import (
    Extents,
    Tile,
    check_limits,
    check_overlap,
    flat,
    pad_blocks,
    read,
    spell,
    window_inside,
    write,
)


def _global_rows(op: pto.GlobalCopy, run: Run) -> Window:
    """The elements of a window in the order of the tile's rows, or its columns if transposed."""
    tile, elements = op.tile, window_inside(run, op.window)
    shape, strides, valid = elements.shape, elements.strides, run[tile].valid
    steps = (each // elements.dtype.itemsize for each in strides)
    check_limits(op, run, op.window_limits(run.machine.arch, list(zip(shape, steps, strict=True))))
    if op.has_boxed_window or op.copies_scales:
        if fault := op.boxes_fault(
            shape, tile.type.valid if tile.type.packing != (1, 1) else valid
        ):
            raise run.machine.trap(fault)
        if op.copies_scales:
            start = window_inside(run, op.window)
            return Window.dense(start.memory, start.address, start.dtype, (math.prod(shape),))
        shape, strides = ((*each[2:4], *each[:2], each[4]) for each in (shape, strides))
        return replace(window_inside(run, op.window), shape=shape, strides=strides)
    if tile.type.is_transposed:
        valid = valid[::-1]
        if len(shape) > 1:
            shape, strides = ((*each[:-2], each[-1], each[-2]) for each in (shape, strides))
    if (math.prod(shape[:-1]), shape[-1]) != valid and not (0 in shape and 0 in valid):
        raise run.machine.trap(
            f"has a window of {spell(elements.shape)}, "
            f"but the valid shape of {tile} is {spell(run[tile].valid)}"
        )
    if shape[-1] > 1 and strides[-1] != elements.dtype.itemsize:
        noun = "columns" if tile.type.is_transposed else "rows"
        raise run.machine.trap(f"needs a window with contiguous {noun}, as {tile} has")
    return replace(elements, shape=shape, strides=strides)


@executes
def load(op: pto.TLoad, run: Run) -> None:
    tile: Tile = run[op.dst]
    values = run.machine.read(_global_rows(op, run)).values.view(tile.dtype)
    if op.copies_scales:
        run.machine.write(flat(run, op.dst, values.size), values)
        return
    is_transposed = op.dst.type.is_transposed
    values = values.reshape(tile.valid[::-1]).T if is_transposed else values.reshape(tile.valid)
    write(run, op.dst, tile.valid, values)
    pad_blocks(run, op.dst, tile.valid, op.dst.type.pad)


@executes
def prefetch(op: pto.TPrefetch, run: Run) -> None:
    run.machine.read(window_inside(run, op.src))
    write(run, op.dst, run[op.dst].shape, 0, False)


def _copied(op: pto.Copy, run: Run, shape: Extents, origin: Extents = (0, 0)) -> Data:
    """The bits of the source, or what the way out of an accumulator makes of them."""
    values, defined = read(run, op.src, shape, origin)
    if not op.is_from_accumulator:
        return Data(values.view(dtype_of(op.dst.type.element)), defined)
    scales = np.asarray(run[op.pre_quant] % 2**64, np.uint64) if op.pre_quant else None
    if op.fp:
        scales, known = run.machine.read(flat(run, op.fp, shape[1], np.uint64))
        defined = defined & known
    return Data(convert_out(values, op.dst.type.element, op.relu != "no_relu", scales), defined)


def _deliver(op: pto.Transfer, run: Run, data: Data, origin: Extents = (0, 0)) -> None:
    """Writes to `dst`, in the UB of the vector cores that the op names."""
    lanes, mode = run.machine.lanes, op.vector_cores
    if mode.startswith("dual"):
        axis = int(mode.endswith("n"))
        if data.values.shape[axis] % 2:
            raise run.machine.trap(f"cannot halve {spell(data.values.shape)} sums")
        parts = dict(enumerate(zip(*(np.split(each, 2, axis) for each in data), strict=True)))
    else:
        parts = {int(mode.endswith("1")): data}
    dst: Tile = run[op.dst]
    own = dst.memory
    for lane, (values, defined) in parts.items():
        if lane and not lanes[1:]:
            continue  # A kernel that runs alone cannot see the second core's UB.
        dst.memory = lanes[lane].memory(Space.UB) if lane else own
        write(run, op.dst, values.shape, values, defined, origin)
    dst.memory = own


@executes
def store(op: pto.TStore, run: Run) -> None:
    window = _global_rows(op, run)
    if op.phase != "unspecified" and op.is_from_accumulator:
        # The flag in L0C holds the store until the product is done.
        run.machine.wait_for(Pipe.FIX, run.machine.progress(Pipe.M))
    values, defined = _copied(op, run, run[op.src].valid)
    if op.src.type.is_transposed:
        values, defined = values.T, defined.T
    put = run.machine.accumulate if op.atomic == "atomic_add" else run.machine.write
    put(window, values.reshape(window.shape), defined.reshape(window.shape))
    if op.phase == "final" and op.is_from_accumulator:
        run.machine.wait_for(Pipe.M, run.machine.progress(Pipe.FIX))


@executes
def move(op: pto.TMov, run: Run) -> None:
    src, dst = run[op.src], run[op.dst]
    if op.fp and op.boxes_exponents:
        is_transposed, exponents = op.group_axis == "axis0", read(run, op.src, src.valid)
        parts = (each.T if is_transposed else each.reshape(dst.valid) for each in exponents)
        write(run, op.fp, run[op.fp].shape, 0, False)
        write_boxed_exponents(run, op.dst, Data(*parts))
        return
    if op.vector_cores:
        _deliver(op, run, _copied(op, run, src.valid))
        return
    # The cube unit's operands are copied whole.
    ours, theirs = (
        (src.shape, dst.shape) if op.src.type.loc is pto.Loc.MAT else (src.valid, dst.valid)
    )
    shape = min(ours[0], theirs[0]), min(ours[1], theirs[1])
    write(run, op.dst, shape, *_copied(op, run, shape))
    if (src.memory, src.address) != (dst.memory, dst.address):
        check_overlap(op, run, shape)
        pad_blocks(run, op.dst, shape)


def _origin(op: pto.TExtract | pto.TInsert, run: Run, whole: pto.Tile, part: pto.Tile) -> Extents:
    """Where the part lies in the whole. On a2a3 that is at a box or a block, but for one element."""
    check_limits(op, run)
    type = whole.type
    origin: Extents = type.in_elements((run[op.row], run[op.col]))
    if run.machine.arch is not A2A3:
        return origin
    is_inside = any(start % step for start, step in zip(origin, type.box, strict=True))
    if is_inside and type.loc is pto.Loc.MAT:
        raise run.machine.trap(f"starts at {list(origin)}, inside a {spell(type.box)} box")
    if type.loc is pto.Loc.VEC and part.type.valid != (1, 1):
        start = run[whole].address + origin[1] * type.element.size
        run.machine.require_aligned(start, BLOCK_BYTES, "the start of a row")
    return origin


@executes
def extract(op: pto.TExtract, run: Run) -> None:
    shape = run[op.dst].valid
    if op.vector_cores.startswith("dual"):
        shape = run[op.src].valid
    _deliver(op, run, _copied(op, run, shape, _origin(op, run, op.src, op.dst)))


@executes
def insert(op: pto.TInsert, run: Run) -> None:
    origin, shape = _origin(op, run, op.dst, op.src), run[op.src].valid
    if op.is_from_accumulator and op.dst.type.is_boxed and not op.vector_cores:
        brought = op.src.type.rows, align_up(shape[1], op.dst.type.box[1])
        write(run, op.dst, brought, 0, False, origin)
    _deliver(op, run, _copied(op, run, shape), origin)
    if not op.is_from_accumulator:
        check_overlap(op, run, shape, origin)
