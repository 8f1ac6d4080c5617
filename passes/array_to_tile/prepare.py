"""Rewrites an array function into the forms that tiling understands."""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import arith, array, scf
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.dialects.tile import Index
from tilec.ir import Builder, Op, Value
from tilec.ir.types import MemRefType, i1, i8
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.space import Space

#: A loop that cannot carry its tensors in UB is written out if it has at most this many trips.
_UNROLLED_TRIPS = 8


def require_supported(function: Func) -> None:
    for argument in filter(is_tensor, function.args):
        raise unsupported(function, f"{argument} is a tensor, but a kernel takes memrefs")
    if function.function_type.outputs:
        raise unsupported(function, "a kernel returns nothing; store its results to memrefs")
    for op in function.body.walk():
        if isinstance(op, array.Load | array.Sink):
            if op.buffer.owner is not function.body:
                raise unsupported(op, f"{op.buffer} must be an argument of the kernel")
        elif not (op.pure or op.terminator or isinstance(op, scf.For | scf.If)):
            raise unsupported(op, "it has effects, and is not a load or a store of a whole tensor")


def extent_value(function: Func, extent: Extent) -> Index:
    """A dynamic extent is an argument of the kernel."""
    if extent.size is not None:
        return extent.size
    number, axis = extent.sources[0]
    name = function.args[number].name or f"arg{number}"
    return function.extent_argument(extent.sources, f"{name}_dim{axis}")


def replace_dims(function: Func) -> None:
    shapes = Shapes(function)
    for extent in shapes.extents:
        extent_value(function, extent)
    for op in function.find(Dim):
        extent = extent_value(function, shapes.of(op.source)[op.axis])
        value = arith.constant(Builder.before(op), extent) if isinstance(extent, int) else extent
        op.result.replace_uses_with(value)
        op.erase()


def store_booleans_as_bytes(function: Func) -> None:
    """A buffer of i1 has a byte for each element, which is how tiles move it."""
    for argument in function.args:
        if isinstance(argument.type, MemRefType) and argument.type.element is i1:
            argument.type = MemRefType(argument.type.shape, i8)
    function.update_type()


def convert_branches(function: Func) -> None:
    """An `scf.if` with results becomes both its regions and a select, unless it has only scalars.

    A tile of a result can then be computed wherever it is needed, like any other.
    """
    for op in reversed(function.find(scf.If)):
        if op.results and (op.find(array.Sink) or any(map(is_tensor, op.results))):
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


def relieve(loop: scf.For, function: Func, space: Space) -> bool:
    """Rewrites a loop so that it no longer carries long tensors. Returns whether it could."""
    trips = loop.trip_count
    if trips is not None and trips <= _UNROLLED_TRIPS:
        _unroll(loop, trips)
        return True
    long = [
        result
        for result in loop.results
        if any(axis not in space.parallel for axis in space.of(result))
    ]
    return any(_keep_in_memory(loop, result, function, space) for result in long)


def _unroll(loop: scf.For, trips: int) -> None:
    builder, carried = Builder.before(loop), list(loop.inits)
    lower, step = (arith.constant_int(bound) or 0 for bound in (loop.lower, loop.step))
    for trip in range(trips):
        counter = arith.constant(builder, lower + trip * step, loop.induction.type)
        mapping = dict(zip(loop.body.args, [counter, *carried], strict=True))
        for op in list(loop.body)[:-1]:
            builder.insert(op.clone(mapping))
        carried = [mapping.get(value, value) for value in scf.yielded(loop.body)]
    loop.replace_with(*carried)


def _keep_in_memory(loop: scf.For, result: Value[Any], function: Func, space: Space) -> bool:
    """Carries a tensor in an output that a later store overwrites, and that nothing else uses."""
    outermost: Op = loop
    while outermost.parent_op is not function:
        assert outermost.parent_op is not None
        outermost = outermost.parent_op
    store = outermost.next
    while store is not None and not (
        isinstance(store, array.Store)
        and len(store.buffer.users) == 1
        and store.value.type is result.type
        and space.of(store.value) == space.of(result)
    ):
        store = store.next
    if store is None:
        return False
    buffer, number, end = store.operands[1], result.index, loop.body.last
    assert end is not None
    Builder.before(loop).insert(array.Store(loop.inits[number], buffer))
    Builder.before(end).insert(array.Store(end.operands[number], buffer))
    starts = Builder.at_start(loop.body), Builder.after(loop)
    for builder, value in zip(starts, (loop.carried[number], result), strict=True):
        value.replace_uses_with(builder.value(array.Load(buffer, result=result.type)))
    loop.inits = [each for place, each in enumerate(loop.inits) if place != number]
    end.set_operand_groups([end.operands[:number] + end.operands[number + 1 :]])
    del loop.body.args[number + 1]
    loop.results = tuple(each for each in loop.results if each is not result)
    return True
