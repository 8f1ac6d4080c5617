"""Which elements of a memref a load or a store moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.shape import MemRefDim
from tilec.dialects.tile import Index
from tilec.ir import Block, Op, Value
from tilec.ir.types import MemRefType
from tilec.passes._tile_lowering.indices import Indices
from tilec.passes._tile_lowering.names import name_of, named


class TransferWindow(NamedTuple):
    """A rectangle of the matrix that a transfer's two axes span. Everything counts elements."""

    #: Where the matrix starts in the memref.
    base: Index
    shape: tuple[Index, Index]
    #: From one row of the matrix to the next.
    stride: Index
    origin: tuple[Index, Index]
    #: What is left after clipping. Either may be 0.
    rows: Index
    cols: Index
    #: The conditions, for `Indices.when`, under which clipping leaves any element.
    conditions: Sequence[bool | Value[Any]]
    #: Whether the stride is sure to be no less than a row. With a layout, rows may overlap.
    is_ascending: bool = True

    def offset(self, indices: Indices) -> Index:
        """Where the rectangle starts in the memref."""
        row, column = self.origin
        return indices.add(self.base, indices.add(indices.mul(row, self.stride), column))


def lower_extents(function: Func) -> None:
    """Replaces each dynamic extent that the function uses by an argument. The arguments come in the
    order of the memrefs and their axes."""
    used: set[tuple[int, int]] = set()
    queries = function.find(MemRefDim)
    for query in queries:
        if not isinstance(query.source.owner, tile.Matrix):
            used.add((_argument_number(function, query, query.source), query.axis))
    for op in function.walk():
        if isinstance(op, tile.Transfer | tile.ElementAccess):
            for memref in (each for each in op.operands if isinstance(each.type, MemRefType)):
                if isinstance(memref.owner, tile.Matrix):
                    _argument_number(function, memref.owner, memref.owner.source)
                    continue
                number = _argument_number(function, op, memref)
                used.update((number, axis) for axis in range(memref.type.rank))
    for number, axis in sorted(used):
        extent_of(function, function.args[number], axis)
    indices = Indices(function)
    for number in sorted({number for number, _ in used}):
        if function.args[number].type.layout:
            strides_of(function.args[number], indices)
    for query in queries:
        query.result.replace_uses_with(indices.value(extent_of(function, query.source, query.axis)))
        query.erase()


def _argument_number(function: Func, user: Op, memref: Value[Any]) -> int:
    if memref.owner is not function.body:
        error = user.error(f"needs a memref that is an argument of the kernel, but {memref} is not")
        raise error.note(memref.loc, "it is defined here")
    return memref.index


def _folded(number: Value[Any]) -> Index:
    constant = tile.known(number)
    return number if constant is None else constant


def extent_of(function: Func, memref: Value[MemRefType], axis: int) -> Index:
    if isinstance(matrix := memref.owner, tile.Matrix):
        return _folded((matrix.rows, matrix.cols)[axis])
    size = memref.type.shape[axis]
    if size is not None:
        return size
    return function.extent_argument([(memref.index, axis)], f"{memref.name or 'arg'}_dim{axis}")


def strides_of(memref: Value[MemRefType], indices: Indices) -> tuple[Index, list[Index]]:
    """Where a memref's first element is stored, and the step along each axis, both in elements.

    A kernel is given the address of an argument's first element, so the offset of its layout is 0.
    """
    if isinstance(matrix := memref.owner, tile.Matrix):
        return _folded(matrix.start), [_folded(matrix.row_stride), _folded(matrix.col_stride)]
    if layout := memref.type.layout:
        name, held = memref.name or "arg", indices.function.stride_argument
        steps = enumerate(layout.strides)
        return 0, [
            held(memref.index, axis, f"{name}_stride{axis}") if n is None else n
            for axis, n in steps
        ]
    strides: list[Index] = [1] * min(memref.type.rank, 1)
    for axis in reversed(range(1, memref.type.rank)):
        strides.insert(0, indices.mul(extent_of(indices.function, memref, axis), strides[0]))
    return 0, strides


def clip(op: tile.Transfer, indices: Indices, *, any_step: bool = False) -> TransferWindow:
    """Builds the arithmetic at `indices.builder`. `lower_extents` must have run. A copy engine needs
    columns that follow each other, and unless `any_step` is set, so does this."""
    rank, row_axis = op.memref.type.rank, op.rows_along
    extents = [extent_of(indices.function, op.memref, axis) for axis in range(rank)] or [1]
    offsets = op.offsets or [0]
    base, strides = strides_of(op.memref, indices)
    strides = strides or [1]
    tile.require_static(op, op.buffer)
    if strides[-1] != 1 and op.buffer.type.cols > 1 and not any_step:
        raise op.error(
            f"needs columns that follow each other in {op.memref}; run 'expand-tiles' first"
        )
    if strides[-1] != 1:
        # The window starts at the column of its offset, and has the strides' steps from there.
        base = indices.add(base, indices.mul(offsets[-1], indices.sub(strides[-1], 1)))

    conditions = [indices.less(*pair) for pair in zip(offsets, extents, strict=True)]

    def clipped(axis: int, size: int) -> Index:
        if size == 1 and isinstance(conditions[axis], bool):
            return int(conditions[axis] is True)
        left = indices.min(indices.sub(extents[axis], offsets[axis]), size)
        return left if conditions[axis] is True else indices.max(left, 0)

    cols = clipped(-1, op.buffer.type.cols)
    rows = 1 if row_axis is None else clipped(row_axis, op.buffer.type.rows)
    if op.sizes:
        height, width = tile.row_and_column(op.sizes, 1)
        conditions += [indices.less(0, height), indices.less(0, width)]
        rows, cols = (
            indices.max(indices.min(*pair), 0) for pair in ((rows, height), (cols, width))
        )
    for axis in range(rank - 1):
        if axis != row_axis:
            base = indices.add(base, indices.mul(offsets[axis], strides[axis]))
            rows = indices.mul(rows, clipped(axis, 1))
    name = name_of(op.memref)
    for value, role in (rows, "rows"), (cols, "cols"), (base, "start"), (strides[0], "stride"):
        named(value, name, role)
    for axis, condition in enumerate(conditions):
        named(condition, name, f"has{axis}")
    if row_axis is None:
        return TransferWindow(
            base, (1, extents[-1]), extents[-1], (0, offsets[-1]), rows, cols, conditions
        )
    shape, origin = (extents[row_axis], extents[-1]), (offsets[row_axis], offsets[-1])
    is_ascending = not op.memref.type.layout or indices.is_at_most(cols, strides[row_axis])
    return TransferWindow(
        base, shape, strides[row_axis], origin, rows, cols, conditions, is_ascending
    )


def reachable_rows(
    window: TransferWindow, height: int, longest_stride: int, indices: Indices
) -> Iterator[tuple[Index | None, TransferWindow]]:
    """The transfers that move a window of up to `height` rows, where a copy engine can step at most
    `longest_stride` elements from row to row. The caller builds each where it is yielded.

    That is `(None, window)` if the stride is short enough and no less than a row, and else
    `(row, that row's window)` in a loop. A stride that is known only at run time gets both, in the
    two arms of a branch.
    """

    def one_row(row: Index) -> TransferWindow:
        """It keeps its columns, so that `insert-sync` can still tell windows apart by them."""
        (first, column), width = window.origin, window.shape[1]
        start = indices.add(window.base, indices.mul(indices.add(first, row), window.stride))
        named(start, "row_start")
        return TransferWindow(start, (1, width), window.cols, (0, column), 1, window.cols, ())

    def row_by_row() -> Iterator[tuple[Index, TransferWindow]]:
        bounds = indices.value(0), indices.value(window.rows), indices.value(1)
        loop = indices.builder.insert(scf.For.build(*bounds, (), "row"))
        with indices.inside(loop.body):
            yield loop.induction, one_row(loop.induction)

    if height == 1:
        is_long = isinstance(window.stride, int) and window.stride > longest_stride
        yield None, one_row(0) if is_long or not window.is_ascending else window
        return
    is_bounded = _is_guarded(window.stride, longest_stride, indices.builder.block)
    is_short = is_bounded or indices.less(window.stride, longest_stride + 1)
    if is_short is not False and not window.is_ascending:
        is_apart = indices.less(window.cols, indices.add(window.stride, 1))
        if isinstance(is_short, Value) and isinstance(is_apart, Value):
            is_short = indices.builder.value(arith.AndI(is_short, is_apart))
        elif is_apart is not True:
            is_short = is_apart
    if is_short is True:
        yield None, window
    elif is_short is False:
        yield from row_by_row()
    else:
        is_short.hint = "rows_are_near"
        branch = indices.builder.insert(scf.If.build(is_short, with_else=True))
        with indices.inside(branch.then):
            yield None, window
        with indices.inside(branch.otherwise):
            yield from row_by_row()


def _is_guarded(number: Index, most: int, block: Block | None) -> bool:
    """Whether `block` runs only after a test that `number` is no more than `most`."""
    while block is not None and (around := block.parent) is not None:
        tests = [around.condition] if isinstance(around, scf.If) and block is around.then else []
        for test in tests:
            if isinstance(op := test.owner, arith.AndI):
                tests += op.operands
            elif isinstance(op, arith.CmpI) and op.predicate in ("sle", "slt") and op.lhs is number:
                bound = tile.known(op.rhs)
                if bound is not None and bound <= most:
                    return True
        block = around.parent
    return False
