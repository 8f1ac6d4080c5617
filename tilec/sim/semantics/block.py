"""The `block` ops. A block is a NumPy array of rank 2.

A launch runs the first of its kernels that suits the sizes. It plans small tiles of its own, so that
a little data takes several programs and loop trips, and so that no rule of the real launcher is
taken on trust. Programs run in turn, and may not race.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects import block, cf
from tilec.dialects.array.schedule import Variant
from tilec.ir import Block
from tilec.ir.types import bf16
from tilec.sim.blocks import BlockLog
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Memory, Scatter, Window
from tilec.sim.rounding import convert
from tilec.sim.semantics.array import mark_written

#: Rows and columns are each cut into about this many pieces.
_PIECES = 3
_PEEL = 4
_GRID = object()


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _ceiling(a: int, b: int) -> int:
    return -(-a // b)


def _layout(op: block.Launch, run: Run) -> tuple[dict[str, int], int]:
    """The sizes and strides of a launch, and how many positions its outer loops have."""
    sizes = [run[extent] for extent in op.extents]
    steps: list[dict[int | None, int]] = []
    indexed: dict[str, int] = {}
    for stream, buffer in zip(op.streams, op.buffers, strict=False):
        window: Window = run[buffer]
        wanted = [1 if loop is None else sizes[loop] for loop in stream.placement]
        for axis in stream.indexed:
            wanted[axis], pitch = window.shape[axis], window.strides[axis] // window.dtype.itemsize
            indexed |= {f"{len(steps)}.size{axis}": wanted[axis], f"{len(steps)}.axis{axis}": pitch}
        if window.shape != tuple(wanted):
            raise run.machine.trap(f"has loops of other lengths than the axes of {buffer}")
        strides = (stride // window.dtype.itemsize for stride in window.strides)
        steps.append(dict(zip(stream.placement, strides, strict=True)) | {None: 0})
    steps += [{loop: 1} for loop in op.indices]
    loops, others = op.loops, {*op.loops.values()} - {None, *op.columns}
    values = {f"n_{kind}s": 1 if loop is None else sizes[loop] for kind, loop in loops.items()}
    values["n_cols"] = math.prod(sizes[loop] for loop in op.columns)
    values |= {name: size or 1 for name, size in values.items() if name.startswith("n_minor")}
    values["RUN"] = math.gcd(values.get("n_minor0s", 1), 2)
    for number, step in enumerate(steps):
        values |= {f"{number}.{kind}": step.get(loop, 0) for kind, loop in loops.items()}
        values[f"{number}.head"] = values[f"{number}.col"]
    full = [
        (step[loops["col"]], *(step.get(loop, 0) % _PEEL for loop in others))
        for step, stream in zip(steps[: len(op.buffers)], op.streams, strict=False)
        if not stream.indexed
        and loops["col"] in step
        and (not others or not step.keys().isdisjoint(others))
    ]
    can_peel = len(set(full)) == 1 and full[0][0] == 1 and values["n_cols"] >= _PEEL
    values["PEEL"] = _PEEL if can_peel and len(op.columns) < 2 else 1
    return values | indexed, math.prod(
        values[f"n_{kind}s"] for kind in loops if kind.startswith("outer")
    )


def _tile(variant: str, values: dict[str, int]) -> dict[str, int] | None:
    """The parameters that a variant runs with, or None if the rows are too short for it."""
    cols, peel = values["n_cols"], values["PEEL"]
    whole, piece = _power_of_two(cols), _power_of_two(_ceiling(cols, _PIECES))
    rows = _power_of_two(_ceiling(values["n_rows"], _PIECES))
    tile = {"ROWS": rows, "BLOCK": piece, "PEEL": 1, "n_parts": 1, "DEPTH": 1, "OVERLAP": 0}
    tile |= {"AHEAD": rows, "WRAP": 0, "FULL": 0}
    match variant:
        case Variant.RESIDENT | Variant.PERSISTENT:
            tile["BLOCK"] = whole
        case Variant.ROW_VECTOR:
            tile |= {"ROWS": 1, "BLOCK": whole}
        case Variant.LOOPED:
            tile |= {"REST": 2 * peel, "PEEL": peel}
        case Variant.TWO_PIECES | Variant.SPLIT if cols < 2:
            return None
        case Variant.TWO_PIECES:
            tile |= {"BLOCK": whole // 2, "REST": max(whole, 2 * peel), "PEEL": peel}
        case Variant.SPLIT:
            tile |= {"BLOCK": max(piece // 4, 1), "chunk": piece, "n_parts": _ceiling(cols, piece)}
        case Variant.PRODUCT:
            inner = _power_of_two(_ceiling(values.get("n_inners", 0), _PIECES))
            tile |= {"n_parts": _ceiling(cols, piece), "INNER": inner, "LHS_TMA": 1, "RHS_TMA": 1}
        case Variant.ELEMENTWISE:
            tile["n_parts"] = _ceiling(cols, piece)
    tiles = _ceiling(values["n_rows"], tile["ROWS"] * tile["PEEL"]) * tile["PEEL"]
    tile["RUN"] = min(values["RUN"], tile["BLOCK"])
    return values | tile | {"n_tiles": tiles, "PARTS": _power_of_two(tile["n_parts"])}


@executes
def launch(op: block.Launch, run: Run) -> None:
    layout, outer = _layout(op, run)
    plans = ((kernel, _tile(kernel.variant, layout)) for kernel in op.kernels)
    kernel, values = next(((each, tile) for each, tile in plans if tile), (op.kernels[0], None))
    if values is None:
        raise run.machine.trap(f"has no kernel for rows of {layout['n_cols']}")
    buffers, tiles = [run[buffer] for buffer in op.buffers], outer * values["n_tiles"]
    values |= {"all_tiles": tiles, "all_rows": outer * values["n_rows"]}
    if "WRAP" in kernel.parameters and values["n_rows"] % values["ROWS"]:
        values["WRAP"], tiles = values["n_rows"], _ceiling(values["all_rows"], values["ROWS"])
    values["n_groups"] = groups = min(tiles, 2) if op.column_reductions else tiles
    grids, count = [groups * values["n_parts"]], op.column_reductions * groups * values["n_cols"]
    if kernel.variant == Variant.PRODUCT:
        grids = [min(grids[0], 2)]
    if kernel.variant == Variant.SPLIT:
        count += tiles * values["n_parts"] * values["ROWS"] * op.partials
        strips = _ceiling(values["n_cols"], values["BLOCK"])
        last = strips if op.column_reductions else values["n_parts"] if op.rereads else 1
        grids = [tiles * values["n_parts"]] * op.sweeps + [groups * last]
    if kernel.variant == Variant.SPLIT or op.column_reductions:
        dtype = dtype_of(kernel.body.args[len(buffers)].type.element)
        slots = Memory("partial results", Space.GM, np.zeros(count * dtype.itemsize, np.uint8))
        buffers.append(Window.dense(slots, 0, dtype, (count,)))
    stages = [(programs, {"STAGE": stage}) for stage, programs in enumerate(grids)]
    if "MERGE" in kernel.parameters and values["n_parts"] > 2:
        stages[1:] = [(groups, {"STAGE": 1, "MERGE": 1}), (grids[1], {"STAGE": 1, "PARTS": 1})]
    if op.column_reductions:
        width = _power_of_two(_ceiling(values["n_cols"], _PIECES))
        stages.append(
            (
                _ceiling(values["n_cols"], width),
                {"STAGE": len(grids), "ROWS": 2, "BLOCK": width, "RUN": 1},
            )
        )
    for programs, own in stages:
        values |= {"MERGE": 0} | own
        if missing := [name for name in kernel.parameters if name not in values]:
            raise run.machine.trap(f"has no {missing[0]} for a kernel that is {kernel.variant}")
        given = [run[each] for each in op.scalars] + [values[name] for name in kernel.parameters]
        run.machine.blocks = log = BlockLog()
        for program in range(programs):
            run.state[_GRID] = program, programs
            run.region(kernel.body, buffers + given)
            log.next_block()
        run.machine.blocks = None
    for number in op.written:
        mark_written(buffers[number], run)


@executes
def grid(op: block.ProgramId | block.ProgramCount, run: Run) -> Any:
    return run.state[_GRID][isinstance(op, block.ProgramCount)]


@executes
def arange(op: block.Arange, run: Run) -> Array:
    if (count := run[op.count]) < 1 or count.bit_count() != 1:
        raise run.machine.trap(f"needs a power of two, not {count}")
    return np.arange(count).reshape((-1, 1) if op.axis == 0 else (1, -1))


@executes
def splat(op: block.Splat, run: Run) -> Array:
    return np.full((1, 1), run[op.source], dtype_of(op.source.type))


def _broadcast(run: Run, values: Any, shape: tuple[int, ...]) -> Array:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise run.machine.trap(f"cannot repeat a block of {np.shape(values)} to {shape}") from None


@executes
def broadcast(op: block.Broadcast, run: Run) -> Array:
    return _broadcast(run, run[op.source], (1, 1, *(run[each] for each in op.shape))[-2:])


@executes
def repeat(op: block.Repeat, run: Run) -> Array:
    return np.repeat(run[op.source], run[op.count], axis=1)


@executes
def round_as_bf16(op: block.RoundAsBF16, run: Run) -> Array:
    values: Array = np.asarray(run[op.source])
    return convert(values, dtype_of(bf16)).astype(values.dtype)


def _lanes(op: block.Access, run: Run) -> tuple[Scatter, Array]:
    """The elements that an op touches, and which lanes do."""
    window: Window = run[op.buffer]
    offsets = np.atleast_2d(sum(run[each] for each in op.offsets))
    mask = _broadcast(run, np.asarray(op.mask is None or run[op.mask], np.bool_), offsets.shape)
    starts = window.address + offsets[mask] * window.dtype.itemsize
    return Scatter(window.memory, starts, window.dtype), mask


@executes
def load(op: block.Load, run: Run) -> Any:
    """The masked lanes get values that spoil any result which uses them."""
    place, mask = _lanes(op, run)
    spoiler = np.nan if is_float(place.dtype) else 85
    values = np.full(mask.shape, 0 if op.zeros else spoiler, place.dtype)
    values[mask] = run.machine.read(place).values
    return values if isinstance(op.result.type, block.BlockType) else _scalar(values)


@executes
def load_tile(op: block.LoadTile, run: Run) -> Array:
    window: Window = run[op.buffer]
    rows, cols = np.ix_(
        *(run[n] + np.arange(run[size]) for n, size in zip(op.start, op.shape, strict=True))
    )
    mask = (rows < run[op.extents[0]]) & (cols < run[op.extents[1]])
    offsets = run[op.offset] + rows * run[op.strides[0]] + cols * run[op.strides[1]]
    starts = window.address + offsets[mask] * window.dtype.itemsize
    values = np.zeros(mask.shape, window.dtype)
    values[mask] = run.machine.read(Scatter(window.memory, starts, window.dtype)).values
    return values


def _scalar(values: Array) -> Any:
    return values[0, 0] if is_float(values.dtype) else int(values[0, 0])


@executes
def write(op: block.Write, run: Run) -> None:
    place, mask = _lanes(op, run)
    values = _broadcast(run, np.asarray(run[op.value], place.dtype), mask.shape)[mask]
    if isinstance(op, block.Store):
        return run.machine.write(place, values)
    starts, lanes = np.unique(place.starts, return_inverse=True)  # Several may add to one element.
    sums = np.zeros(len(starts), place.dtype)
    np.add.at(sums, lanes, values)
    return run.machine.accumulate(Scatter(place.memory, starts, place.dtype), sums)


@executes
def reduce(op: block.Reduce, run: Run) -> Any:
    """Combines the two halves of each row until one column is left, as a GPU's threads do."""
    values = run[op.source].T if op.down else run[op.source]
    while values.shape[1] > 1:
        values = _combined(op, run, *np.hsplit(values, 2))
    if op.down:
        return values.T
    return values if isinstance(op.result.type, block.BlockType) else _scalar(values)


@executes
def dot(op: block.Dot, run: Run) -> Array:
    lhs, rhs, start = (run[each] for each in op.operands)
    if (lhs.shape[0], rhs.shape[1], lhs.shape[1]) != (*start.shape, rhs.shape[0]):
        raise run.machine.trap(f"cannot add {lhs.shape} times {rhs.shape} to {start.shape}")
    sums: Array = lhs.astype(np.float64) @ rhs.astype(np.float64) + start
    return (sums if is_float(start.dtype) else sums.astype(np.int64)).astype(start.dtype)


@executes
def scan(op: block.Scan, run: Run) -> Array:
    """Doubles the distance that it combines over in each step."""
    values = np.array(run[op.source])
    ordered, distance = values[:, ::-1] if op.reverse else values, 1
    while distance < values.shape[1]:
        ordered[:, distance:] = _combined(op, run, ordered[:, :-distance], ordered[:, distance:])
        distance *= 2
    return values


def _combined(op: block.Reduce, run: Run, *halves: Array) -> Array:
    pair = Block([op.source.type] * 2)
    step = op.combining_op(*pair.args)
    meaning = executes.find(step)
    assert meaning is not None
    run.values.update(zip(pair.args, halves, strict=True))
    result: Array = meaning(step, run)
    for each in pair.args:
        del run.values[each]
    return result


@executes
def synchronise(op: block.Wait | block.Barrier | block.Prefetch, run: Run) -> None:
    """Nothing runs at the same time here, so there is nothing to wait for or to start early."""


@executes
def require(op: cf.Assert, run: Run) -> None:
    if not run[op.condition]:
        raise run.machine.trap(f"fails: {op.msg}")
