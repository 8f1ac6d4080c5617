"""Rewrites an array function into the forms that tiling understands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import arith, array, scf
from tilec.dialects.func import Func
from tilec.dialects.module import SCRATCH_SHAPE
from tilec.dialects.shape import Dim
from tilec.dialects.tile import Index
from tilec.ir import Builder, Op, Value
from tilec.ir.types import MemRefType, ScalarType, i1, i8, i64, index
from tilec.passes.array_to_tile.elements import unsupported


def has_tensors(op: Op) -> bool:
    """Whether it, or any op inside it, uses or gives a tensor."""
    return any(is_tensor(value) for each in op.walk() for value in (*each.operands, *each.results))


def require_supported(function: Func) -> None:
    for argument in filter(is_tensor, function.args):
        raise unsupported(function, f"{argument} is a tensor, but a kernel takes memrefs")
    if function.function_type.outputs:
        raise unsupported(function, "a kernel returns nothing; store its results to memrefs")
    for op in function.body.walk():
        if isinstance(op, array.Load | array.Sink):
            if not array.is_fixed(op.buffer):
                raise unsupported(op, f"{op.buffer} is chosen at run time; branch around its uses")
        elif not (op.pure or op.terminator or isinstance(op, scf.For | scf.If | array.Alloc)):
            raise unsupported(op, "it has effects, and is not a load or a store of a whole tensor")


def extent_value(function: Func, extent: Extent) -> Index:
    """A dynamic extent is an argument of the kernel."""
    if extent.size is not None:
        return extent.size
    number, axis = extent.sources[0]
    name = function.args[number].name or f"arg{number}"
    return function.extent_argument(extent.sources, f"{name}_dim{axis}")


def add_arguments(function: Func) -> None:
    """Turns dynamic extents and temporary buffers into arguments of the kernel."""
    shapes = Shapes(function)
    for extent in shapes.extents:
        extent_value(function, extent)
    queries = [(op, shapes.of(op.source)[op.axis]) for op in function.find(Dim)]
    for temporary in function.find(array.Alloc):
        extents = shapes.of(temporary.result)
        if any(extent.size is None and not extent.sources for extent in extents):
            raise unsupported(temporary, "each dynamic extent must be that of an argument")
        temporary.replace_with(add_scratch(function, extents, temporary.result.type.element))
    for op, asked in queries:
        size = extent_value(function, asked)
        value = arith.constant(Builder.before(op), size) if isinstance(size, int) else size
        op.result.replace_uses_with(value)
        op.erase()


def _stored(element: ScalarType) -> ScalarType:
    """What a tile moves an element as: an i1 has a byte to itself, and an index has 64 bits."""
    return i8 if element is i1 else i64 if element is index else element


def use_storage_types(function: Func) -> None:
    for argument in function.args:
        if isinstance(argument.type, MemRefType):
            argument.type = MemRefType(argument.type.shape, _stored(argument.type.element))
    function.update_type()


def add_scratch(function: Func, extents: Sequence[Extent], element: ScalarType) -> Value[Any]:
    """Appends an argument for a temporary buffer, which the caller of the kernel provides."""
    shape = tuple(extent.size for extent in extents)
    sizes = tuple(-1 if size is None else size for size in shape)
    buffer = function.add_argument(
        MemRefType(shape, _stored(element)), "scratch", {SCRATCH_SHAPE.key: sizes}
    )
    for axis, extent in enumerate(extents):
        if extent.size is None:
            function.extent_argument([*extent.sources, (buffer.index, axis)], "extent")
    return buffer


def is_scratch(buffer: Value[Any]) -> bool:
    function = buffer.block and buffer.block.parent
    return isinstance(function, Func) and function.scratch_shape(buffer.index) is not None


def move_casts_before_broadcasts(function: Func) -> None:
    """cast(broadcast(scalar))  ->  broadcast(cast(scalar)), where a tile cannot hold the scalar."""
    for op in function.find(arith.Cast):
        repeat = op.source.owner
        if isinstance(repeat, array.Broadcast) and not is_tensor(repeat.source):
            source, result = op.elements
            if source.width > 32:
                builder = Builder.before(op)
                scalar = builder.value(type(op)(repeat.source, result=result))
                op.replace_with(builder.value(array.Broadcast(scalar, repeat.like)))


def convert_branches(function: Func) -> None:
    """An `scf.if` with results becomes both its regions and a select, unless it has only scalars.

    A tile of a result can then be computed wherever it is needed, like any other.
    """
    for op in reversed(function.find(scf.If)):
        if op.results and has_tensors(op):
            builder = Builder.before(op)
            negated = builder.value(arith.XOrI(op.condition, arith.constant(builder, 1, i1)))
            for region, is_taken in zip(op.regions, (op.condition, negated), strict=True):
                for nested in list(region)[:-1]:
                    _disarm(builder.insert(nested), is_taken)
            pairs = zip(*map(scf.yielded, op.regions), strict=True)
            op.replace_with(*[builder.value(arith.Select(op.condition, *pair)) for pair in pairs])


def _disarm(op: Op, is_taken: Value[Any]) -> None:
    """Makes an op do no harm where its branch is not taken."""
    builder = Builder.before(op)

    def unless_taken(value: Value[Any], harmless: Value[Any] | int) -> Value[Any]:
        other = (
            arith.constant(builder, harmless, value.type) if isinstance(harmless, int) else harmless
        )
        return builder.value(arith.Select(is_taken, value, other))

    match op:
        case array.Sink():
            Builder.at_end(builder.insert(scf.If.build(is_taken)).then).insert(op)
        case scf.For():
            op.upper, op.step = unless_taken(op.upper, op.lower), unless_taken(op.step, 1)
        case scf.If():
            # What is left has only scalars, or only effects.
            op.condition = unless_taken(op.condition, 0)
            for nested in list(op.otherwise)[:-1]:
                _disarm(nested, is_taken)
        case arith.IntBinary() if op.may_trap and not is_tensor(op.result):
            op.rhs = unless_taken(op.rhs, 1)
