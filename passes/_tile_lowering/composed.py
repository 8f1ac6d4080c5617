"""The tile ops that no library has a call for, built from those that it has.

Like a detour, each rule knows nothing of targets, and its steps may take detours of their own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tilec.arch import BLOCK_BYTES, align_up
from tilec.dialects import tile
from tilec.dialects.tile import BufType
from tilec.dialects.workspace.overlap import clashes
from tilec.ir import OpTable
from tilec.ir.types import FloatType, ScalarType, f32, i32
from tilec.passes._tile_lowering.regions import Buffer

if TYPE_CHECKING:
    from tilec.passes._tile_lowering.lowering import Lowering

#: `@COMPOSED` registers `def f(op: SomeOp, emit: Lowering)`, which every target then uses.
COMPOSED: OpTable[Callable[[Any, Lowering], None]] = OpTable()


def halves(count: int) -> list[tuple[int, int]]:
    """The steps that fold `count` things into the first. Each combines the first so many with as
    many from a start."""
    steps = []
    while half := count // 2:
        count -= half
        steps.append((half, count))
    return steps


def _accumulator(element: ScalarType) -> ScalarType:
    return f32 if isinstance(element, FloatType) and element.size < f32.size else element


def _combine(op: tile.AlongAxis, emit: Lowering, dst: Buffer, other: Buffer) -> None:
    emit.compute(op.combine(dst, other, dst=dst))


def _padded_copy(op: tile.AlongAxis, emit: Lowering, width: int, start: int = 0) -> Buffer:
    """A piece with rows of `width`, which has the source from column `start` on, and the identity
    around it."""
    source, element = op.src.type, _accumulator(op.element)
    work = emit.scratch("work", BufType((source.rows, width), element))
    if width > source.cols:
        identity = op.combine.identity(element)
        # Adding -0.0 changes no float, whereas 0.0 would change -0.0.
        identity = -0.0 if identity == 0 and isinstance(element, FloatType) else identity
        emit.compute(tile.Fill(emit.constant(identity, element), dst=work))
    emit.compute(tile.Cast(op.src, dst=emit.part(work, cols=(start, source.cols))))
    return work


@COMPOSED
def product(op: tile.ReduceProd, emit: Lowering) -> None:
    """Folds the halves of the axis onto each other. A row is folded to one block, and the blocks
    are transposed, because an operand cannot start inside one."""
    lanes = BLOCK_BYTES // _accumulator(op.element).size
    work = _padded_copy(op, emit, align_up(op.src.type.cols, lanes if op.is_last_axis else 1))
    if op.is_last_axis:
        for width, start in halves(work.type.cols // lanes):
            left, right = (emit.part(work, cols=(at * lanes, width * lanes)) for at in (0, start))
            _combine(op, emit, left, right)
        turned = emit.scratch("turned", BufType((lanes, work.type.rows), work.type.element))
        emit.compute(tile.Transpose(emit.part(work, cols=(0, lanes)), dst=turned))
        work = turned
    for height, start in halves(work.type.rows):
        _combine(op, emit, *(emit.part(work, rows=(at, height)) for at in (0, start)))
    total = emit.part(work, rows=(0, 1))
    if op.clear:
        emit.compute(tile.Cast(total, dst=op.dst))
    else:
        emit.compute(tile.Cast(total, dst=(rounded := emit.scratch("rounded", op.dst.type))))
        _combine(op, emit, op.dst, rounded)


@COMPOSED
def scan(op: tile.Scan, emit: Lowering) -> None:
    if op.is_last_axis:
        emit.compute(tile.Cast(_scanned_rows(op, emit), dst=op.dst))
        return
    work, last = _padded_copy(op, emit, op.src.type.cols), op.src.type.rows - 1
    for step in emit.each(0, last, "row"):
        done = emit.sub(last, step) if op.reverse else step
        row = emit.add(done, -1 if op.reverse else 1)
        _combine(op, emit, emit.part(work, rows=(row, 1)), emit.part(work, rows=(done, 1)))
    emit.compute(tile.Cast(work, dst=op.dst))


def _scanned_rows(op: tile.Scan, emit: Lowering) -> Buffer:
    """Combines each element with the one 1, 2, 4, ... places before it.

    A step under a block long takes a gather. For those, each row has a block of the identity ahead
    of it, so that nothing comes over from the row before.
    """
    (rows, cols), element = (op.src.type.rows, op.src.type.cols), _accumulator(op.element)
    lanes = BLOCK_BYTES // element.size
    width, start = align_up(cols, lanes) + lanes, 0 if op.reverse else lanes
    work = _padded_copy(op, emit, width, start)
    moved = emit.scratch("moved", work.type)
    for step in (1 << power for power in range((cols - 1).bit_length())):
        if step < lanes:
            indices = emit.scratch("indices", BufType((rows * width,), i32))
            emit.compute(tile.Iota(emit.constant(step if op.reverse else -step, i32), dst=indices))
            bound, end = (tile.Min, rows * width - 1) if op.reverse else (tile.Max, 0)
            emit.compute(bound(indices, emit.constant(end, i32), dst=indices))
            emit.compute(tile.GatherMask(emit.flat(work), indices, dst=emit.flat(moved)))
            changed = start, cols
        else:
            count = cols - step
            origin, changed = (step, (0, count)) if op.reverse else (start, (start + step, count))
            source = emit.part(work, cols=(origin, align_up(count, lanes)))
            emit.compute(
                tile.Copy(source, dst=emit.part(moved, cols=(changed[0], source.type.cols)))
            )
        _combine(op, emit, emit.part(work, cols=changed), emit.part(moved, cols=changed))
    return emit.part(work, cols=(start, cols))


@COMPOSED
def search(op: tile.Search, emit: Lowering) -> None:
    """The least position at which an element is the extreme, or NaN. Positions are f32, which every
    target reduces, and which holds any that fits in UB."""
    source, axis = op.src.type, int(op.is_last_axis)
    shape, length = (source.rows, source.cols), (source.rows, source.cols)[axis]
    extreme = emit.scratch("extreme", BufType(op.dst.type.shape, source.element))
    reduce = tile.ReduceMax if op.combine is tile.Max else tile.ReduceMin
    emit.compute(reduce(op.src, dst=extreme, axis=op.axis))
    spread = emit.scratch("spread", BufType(shape, source.element))
    found = emit.scratch("found", tile.mask_type(spread.type))
    emit.compute(tile.Broadcast(extreme, dst=spread, axis=axis))
    emit.compute(tile.Compare(op.src, spread, dst=found, predicate="eq"))
    if isinstance(source.element, FloatType):
        is_nan = emit.scratch("is_nan", found.type)
        emit.compute(tile.Compare(op.src, op.src, dst=is_nan, predicate="ne"))
        emit.compute(tile.BitwiseOr(found, is_nan, dst=found))
    numbers, floats = (emit.scratch("numbers", BufType((length,), each)) for each in (i32, f32))
    emit.compute(tile.Iota(emit.constant(0, i32), dst=numbers))
    emit.compute(tile.Cast(numbers, dst=floats))
    positions = emit.scratch("spread", BufType(shape, f32))
    emit.compute(tile.Broadcast(floats, dst=positions, axis=1 - axis))
    emit.compute(tile.Select(found, positions, emit.constant(length, f32), dst=positions))
    first = emit.scratch("extreme", BufType(op.dst.type.shape, f32))
    emit.compute(tile.ReduceMin(positions, dst=first, axis=axis))
    emit.compute(tile.Cast(first, dst=op.dst))


def sort_each_row(op: tile.SortValues, emit: Lowering) -> None:
    source = op.src
    if clashes(op):
        emit.compute(tile.Copy(source, dst=(source := emit.scratch("src", source.type))))
    for row in emit.each(0, source.type.rows, "row", unroll=False):
        step = op.clone()
        step.set_operand_groups(
            [[emit.part(each, rows=(row, 1))] for each in (source, op.dst)] + [[]]
        )
        emit.compute(step)


def shift_bit_by_bit(op: tile.Shift, emit: Lowering) -> None:
    """Shifts by 1, 2, 4, ... where that bit of the count is set. The bit is tested as a sign."""
    value, moved = (emit.scratch(name, op.dst.type) for name in ("value", "moved"))
    counts, signs, width = emit.bits(op.rhs), emit.bits(moved), op.element.width
    is_set, bits = emit.scratch("is_set", tile.mask_type(value.type)), signs.type.element
    current = op.lhs
    for bit in range(width.bit_length() - 1):
        emit.compute(tile.ShiftLeft(counts, emit.constant(width - 1 - bit, bits), dst=signs))
        emit.compute(tile.Compare(signs, emit.constant(0, bits), dst=is_set, predicate="lt"))
        emit.compute(type(op)(current, emit.constant(1 << bit, op.element), dst=moved))
        emit.compute(tile.Select(is_set, moved, current, dst=value))
        current = value
    emit.compute(tile.Copy(value, dst=op.dst))
