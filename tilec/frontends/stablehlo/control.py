"""Calls, branches and loops, and the import of a whole function."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from tilec.dialects import cf, scf
from tilec.dialects.array.builder import Array, Extent
from tilec.dialects.func import Call, Func, Return
from tilec.frontends.stablehlo import elementwise, ops, reductions
from tilec.frontends.stablehlo.extents import ExtentBuilder
from tilec.frontends.stablehlo.importer import Importer, rule
from tilec.frontends.stablehlo.sharding import ShardingConstraint
from tilec.ir import Block, Op, Value, erase_dead_ops
from tilec.ir.registry import OPS
from tilec.ir.types import TensorType, i1, i32, i64

#: A loop of up to this many trips is unrolled, so that its trips can fuse.
MAX_UNROLLED = 8


def import_function(function: Func) -> None:
    """Replaces a kernel's body, and inlines all that it calls."""
    old, body = function.body, Block(each.type for each in function.args)
    builder = ExtentBuilder(body, loc=function.loc)
    for source, argument in zip(old.args, body.args, strict=True):
        if not isinstance(source.type, TensorType):
            raise function.error(f"has StableHLO ops, so {source} must be a tensor")
        argument.name, body.argument_locs[argument] = source.name, source.loc
    results = Importer(builder).block(function, old, [builder.wrap(each) for each in body.args])
    builder.loc = old.last.loc if old.last else function.loc
    builder.insert(Return([each.tensor() for each in results]))
    function.regions, body.parent = (body,), function
    erase_dead_ops(body)
    function.update_type()


@rule
def call(op: Call, importer: Importer, *arguments: Array) -> Sequence[Array]:
    return importer.block(op, importer.function(op, op.callee).body, arguments)


@rule
def composite(op: ops.Composite, importer: Importer, *operands: Array) -> Array | Sequence[Array]:
    """An exported CHLO function of one operand is imported as the op that it names."""
    dialect, _, name = op.composite_name.partition(".")
    is_unary = dialect == "chlo" and issubclass(OPS.find(op.composite_name) or Op, ops.Unary)
    if (
        is_unary
        and len(operands) == 1
        and (found := elementwise.named_function(name, operands[0].element))
    ):
        return found(*operands)
    return importer.block(op, importer.function(op, op.decomposition).body, operands)


@rule
def unchanged(
    op: ops.OptimizationBarrier | ShardingConstraint, importer: Importer, *operands: Array
) -> Sequence[Array]:
    return operands


@rule
def custom_call(op: ops.CustomCall, importer: Importer, *operands: Array) -> Sequence[Array]:
    match op.call_target_name, operands:
        case "shape_assertion", [condition, *_]:
            _require(op, importer, condition)
            return ()
        case "Sharding" | "annotate_device_placement" | "LayoutConstraint", [_]:
            return operands
        case "stablehlo.dynamic_reduce_window", _:
            return reductions.dynamic_window(op, importer, operands)
        case "mhlo.erf" | "mhlo.tan", [x] if x.is_float:
            found = elementwise.named_function(op.call_target_name[5:], x.element)
            return [found(x)] if found else []
    raise op.error(f"calls @{op.call_target_name}: library calls are outside tilec's scope")


def _require(op: ops.CustomCall, importer: Importer, holds: Array) -> None:
    """Keeps JAX's check of the shapes, and learns from it which extents are equal."""
    builder = importer.builder
    if holds.element is not i1 or holds.rank or not builder.is_known(holds):
        raise op.error("needs a condition on the arguments' shapes")
    # JAX's second sentence says what is wrong. It has places for numbers, which cf.assert lacks.
    message = ". ".join(re.sub(r" (\(= \{\d+\}\)|\{\d+\})", "", op.error_message).split(". ")[:2])
    if holds.number is not None:
        if not holds.number:
            raise op.error(f"can never hold: {message}")
        return
    builder.insert(cf.Assert(holds.value, msg=message))
    builder.assume(holds.value)
    for value, each in importer.values.items():
        importer.values[value] = replace(each, shape=tuple(map(builder.extent, each.shape)))


@rule
def branch(op: ops.Branches, importer: Importer, selector: Array) -> Sequence[Array]:
    """No op has an effect or can trap, so every branch is computed and one result is selected."""
    is_if = isinstance(op, ops.If)
    if selector.rank or selector.element is not (i1 if is_if else i32):
        raise op.error(f"needs a tensor<{i1 if is_if else i32}> to choose by")
    if not op.regions or (is_if and len(op.regions) != 2):
        raise op.error("needs a region for each branch")
    results = importer.block(op, op.regions[-1], ())
    for number, region in enumerate(op.regions[:-1]):
        taken, own = selector if is_if else selector.eq(number), importer.block(op, region, ())
        if len(own) != len(results):
            raise op.error("has branches that return different numbers of values")
        for pair in zip(own, results, strict=True):
            importer.require_alike(op, *pair)
        results = [taken.where(a, b) for a, b in zip(own, results, strict=True)]
    return results


def _counter(op: ops.While) -> tuple[int, Value] | None:
    """If the loop is `while (i < limit) { ...; i += 1 }`: the place of i, and the limit."""
    returned = op.cond.last.operands if op.cond.last else ()
    test = returned[0].owner if len(returned) == 1 else None
    if not isinstance(test, ops.Compare) or test.comparison_direction != "LT":
        return None
    if test.lhs not in op.cond.args or test.lhs.type.element not in (i32, i64):
        return None
    place, following = test.lhs.index, op.body.last.operands if op.body.last else ()
    if [each.type for each in following] != [each.type for each in op.body.args]:
        return None
    step = following[place].owner
    if not (
        isinstance(step, Op)
        and step.name == "stablehlo.add"
        and op.body.args[place] in step.operands
    ):
        return None
    one = step.operands[step.operands[0] is op.body.args[place]].owner
    if not isinstance(one, ops.Constant) or one.value.numbers() != [1]:
        return None
    changing = {op.cond.args[n] for n, each in enumerate(following) if each is not op.body.args[n]}
    for each in op.cond:
        if changing.intersection(v for nested in each.walk() for v in nested.operands):
            changing.update(each.results)
    return None if test.rhs in changing else (place, test.rhs)


@rule
def loop(op: ops.While, importer: Importer, *carried: Array) -> Sequence[Array]:
    builder, counter = importer.builder, _counter(op)
    importer.block(op, op.cond, carried)
    bounds = [carried[counter[0]], importer.values[counter[1]]] if counter else []
    if not counter or not all(builder.is_known(each) and not each.rank for each in bounds):
        raise op.error(
            "must count by 1 to a limit that the shapes give, as lax.scan and lax.fori_loop do: "
            "a loop that ends by its data is outside tilec's scope"
        )
    first, limit = map(builder.extent, bounds)
    if isinstance(first, int) and isinstance(limit, int) and limit - first <= MAX_UNROLLED:
        values = list(carried)
        for _ in range(first, limit):
            values = importer.block(op, op.body, values)
        return values
    values = _rolled(op, importer, carried, counter[0], first, limit)
    values[counter[0]] = bounds[0].max(bounds[1])
    return values


def _rolled(
    op: ops.While,
    importer: Importer,
    inits: Sequence[Array],
    counter: int,
    first: Extent,
    limit: Extent,
) -> list[Array]:
    """An `scf.for` that carries those values which the body changes."""
    builder, values, end = importer.builder, list(inits), op.body.last
    assert end is not None
    places = [
        n for n, each in enumerate(end.operands) if each is not op.body.args[n] and n != counter
    ]

    def long_axes(array: Array) -> tuple[int, ...]:
        return tuple(axis for axis, extent in enumerate(array.shape) if extent != 1)

    def receive(tensors: Sequence[Value]) -> None:
        for n, tensor in zip(places, tensors, strict=True):
            values[n] = replace(inits[n], value=tensor, axes=long_axes(inits[n]))

    bounds = [builder.scalar(each).value for each in (first, limit, 1)]
    starts = [inits[n].tensor(long_axes(inits[n])) for n in places]
    loop = builder.insert(scf.For.build(bounds[0], bounds[1], bounds[2], starts))
    assert loop.body.last is not None
    with builder.inside(loop.body):
        receive(loop.carried)
        values[counter] = Array(builder, loop.induction).to(inits[counter].element)
        results = importer.block(op, op.body, values)
        loop.body.last.set_operands([results[n].tensor(long_axes(inits[n])) for n in places])
    receive(loop.results)
    return values
