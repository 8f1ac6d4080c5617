"""Lowers one phase as a function of its own, in which each view of a buffer is an argument.

So the tiling sees only whole buffers, with extents and strides that are arguments too. Afterwards the
tile code takes the phase's place, and its transfers are turned to the buffers behind the views.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import arith, array, tile
from tilec.dialects.func import Func, Return
from tilec.dialects.tile import Index
from tilec.ir import Block, Builder, Op, Value, erase_dead_ops
from tilec.ir.fields import mixed
from tilec.ir.types import FunctionType, MemRefType, Strided
from tilec.passes._tile_lowering import Indices
from tilec.passes._tile_lowering.windows import extent_of, strides_of
from tilec.passes.array_to_tile.elements import stored_type
from tilec.passes.array_to_tile.splitting import Phase, last_step

#: The most UB that it takes to move a row element by element.
_STRIDE_BYTES = 48 << 10


class OutlinedPhase:
    def __init__(self, phase: Phase, kernel: Func) -> None:
        self.phase, self.kernel = phase, kernel
        body = Block()
        self.function = Func(
            sym_name=kernel.sym_name, function_type=FunctionType((), ()), body=body, loc=kernel.loc
        )
        #: What each of the function's first arguments stands for.
        self.given: list[Value[Any]] = []
        builder, mapping = Builder.at_end(body), dict[Value, Value]()
        for op in phase.ops:
            inside = set(op.walk())
            for value in (each for nested in op.walk() for each in nested.operands):
                owner = value.owner if isinstance(value.owner, Op) else value.owner.parent
                if value not in mapping and owner not in inside:
                    mapping[value] = self._stand_in(value, builder)
            builder.insert(op.clone(mapping))
        builder.insert(Return([]))
        self.function.update_type()
        Builder.after(kernel).insert(self.function)

    def _stand_in(self, value: Value[Any], builder: Builder) -> Value[Any]:
        if isinstance(value.owner, arith.Constant):
            return builder.value(value.owner.clone())
        type = value.type
        if isinstance(value.owner, array.View):
            layout = Strided((None,) * type.rank)
            type = MemRefType(type.shape, stored_type(type.element), layout)
        self.given.append(value)
        argument = builder.block.add_argument(type)
        argument.name, argument.hint = value.name, value.hint
        return argument

    def put_back(self) -> None:
        """Replaces the phase's roots by the function's ops."""
        function, emit = self.function, Indices(self.kernel)
        erase_dead_ops(function.body)
        emit.before(self.phase.roots[-1])
        values = list(self.given)
        for number in range(len(values), len(function.args)):
            if held := function.stride_held_by(number):
                found = _strides(self.given[held[0]], emit)[1][held[1]]
            else:
                buffer, axis = function.extents_held_by(number)[0]
                found = _extent(self.given[buffer], axis, emit)
            values.append(emit.value(found))
        for argument, value in zip(function.args, values, strict=True):
            argument.replace_uses_with(value)
        ops = [emit.builder.insert(op) for op in list(function.body)[:-1]]
        for op in [each for top in ops for each in top.walk()]:
            emit.before(op)
            if isinstance(op, tile.Transfer) and isinstance(op.memref.owner, array.View):
                _redirect(op, op.memref.owner, emit)
            elif isinstance(op, tile.Matrix) and isinstance(op.source.owner, array.View):
                op.start = emit.value(emit.add(op.start, _strides(op.source, emit)[0]))
                op.source = array.whole(op.source)


def room_for_strides(given: Sequence[Value[Any]], budget: int) -> int:
    """What is left of a budget of UB, once `expand-tiles` has the buffers that these strides need."""
    memrefs = [each for each in given if isinstance(each.type, MemRefType)]
    strided = [each for each in memrefs if last_step(each) != 1]
    if any(
        each.type.layout and 1 in each.type.layout.strides for each in map(array.whole, strided)
    ):
        return budget // 4  # Whole tiles may be transposed.
    return max(budget - _STRIDE_BYTES, budget // 2) if strided else budget


def _extent(buffer: Value[Any], axis: int, emit: Indices) -> Index:
    if isinstance(view := buffer.owner, array.View):
        return emit.max(mixed(view, "sizes")[axis], 0)
    return extent_of(emit.function, buffer, axis)


def _strides(buffer: Value[Any], emit: Indices) -> tuple[Index, list[Index]]:
    """As `strides_of`, for a view too."""
    if not isinstance(view := buffer.owner, array.View):
        return strides_of(buffer, emit)
    start, strides = _strides(view.buffer, emit)
    for offset, stride in zip(mixed(view, "offsets"), strides, strict=True):
        start = emit.add(start, emit.mul(offset, stride))
    walks = zip(view.axes, mixed(view, "steps"), strict=True)
    return start, [emit.mul(step, strides[axis]) for axis, step in walks]


def _redirect(op: tile.Transfer, view: array.View, emit: Indices) -> None:
    """Makes a transfer move the same elements of the buffer behind a view. It is a window of that
    buffer where its axes allow, and else a matrix with the view's strides."""
    axes, steps = (op.rows_along if op.buffer.type.rank == 2 else None, -1), mixed(view, "steps")
    rows, cols = (
        emit.sub(_extent(view.result, axis, emit), op.offsets[axis])
        if axis is not None and op.offsets
        else 1
        for axis in axes
    )
    walks = [(view.axes[axis], steps[axis]) for axis in axes if axis is not None and op.offsets]
    is_window = (
        not isinstance(view.buffer.owner, array.View)
        and walks[-1:] == [(view.buffer.type.rank - 1, 1)]
        and all(step == 1 and axis < walks[-1][0] for axis, step in walks[:-1])
        and view.buffer.type.shape[-1] != 1
    )
    kept = (name for name in op.attribute_fields if name not in ("static_offsets", "row_axis"))
    fields = {name: getattr(op, name) for name in ("buffer", *kept)}
    if is_window:
        at = list(mixed(view, "offsets"))
        for axis, step, offset in zip(view.axes, steps, op.offsets, strict=True):
            at[axis] = emit.add(at[axis], emit.mul(offset, step))
        sizes = [emit.value(each) for each in (rows, cols)[-op.buffer.type.rank :]]
        fields["row_axis"] = walks[0][0] if len(walks) > 1 else None
        emit.builder.insert(type(op).at(at, sizes, memref=view.buffer, **fields))
    else:
        start, strides = _strides(view.result, emit)
        for offset, stride in zip(op.offsets, strides, strict=True):
            start = emit.add(start, emit.mul(offset, stride))
        steps = [strides[axis] if axis is not None and strides else 1 for axis in axes]
        matrix = tile.Matrix(
            array.whole(view.result), *map(emit.value, (start, rows, cols, *steps))
        )
        emit.builder.insert(
            type(op).at([0, 0], memref=emit.builder.value(matrix, "matrix"), **fields)
        )
    op.erase()
