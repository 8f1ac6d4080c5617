"""Gives each matrix product factors in buffers, and the elementwise work that follows it.

    %p = array.matmul (mem.load %x), %e          mem.store %e, %e_buffer
    %r = math.exp %p                      ->     array.fused_matmul %x, %e_buffer, %sums {
    mem.store %r, %y                               mem.store (math.exp (mem.load %sums)), %y
                                                 }

Whatever else needs a value of that work loads it from a temporary buffer, and so does the work load
each value that is too costly to compute again for every tile, such as the result of a reduction.
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import Use, is_tensor
from tilec.analysis.shapes import Shapes
from tilec.dialects import arith, array, scf
from tilec.dialects.array.indexing import indexing_of
from tilec.dialects.array.matmul import FusedMatmul, Matmul, Product
from tilec.dialects.func import Func
from tilec.dialects.interfaces import SUM_OF
from tilec.dialects.module import target_of
from tilec.dialects.shape import Dim
from tilec.ir import Builder, Op, Value, erase_dead_ops, function_pass
from tilec.ir.types import FloatType, TensorType
from tilec.passes._extents import Extents
from tilec.passes.form_nests.spilling import Spiller


@function_pass("fuse-products")
def fuse_products(function: Func) -> None:
    """Replaces each `array.matmul` by an `array.fused_matmul` around its elementwise epilogue."""
    if not function.find(Matmul):
        return
    erase_dead_ops(function.body)
    for product in function.find(Matmul):
        _widen(product)
        _fold_transposes(product)
    queries, extents = function.find(Dim), Extents(function, Shapes(function))
    extents.answer_queries(queries)
    for product in function.find(Matmul):
        _fuse(product, extents)
    erase_dead_ops(function.body)


def _widen(product: Matmul) -> None:
    """Makes the rounding of a narrow result an op of the epilogue."""
    result, total = product.result, SUM_OF[product.lhs.type.element]
    if result.type.element is not total:
        kind = arith.TruncF if isinstance(total, FloatType) else arith.TruncI
        narrow = Builder.after(product).insert(kind(result, result=result.type))
        result.replace_uses_with(narrow.result)
        narrow.source, narrow.result.name = result, result.name
        result.type, result.name, result.hint = TensorType(result.type.shape, total), None, "sums"


def _fold_transposes(product: Matmul) -> None:
    for name, flag in ("lhs", "transpose_a"), ("rhs", "transpose_b"):
        while isinstance(move := getattr(product, name).owner, array.Move):
            *batch, rows, cols = range(move.result.type.rank)
            if move.indexing().sources() != (*batch, cols, rows) or move.indexing().extents:
                break
            setattr(product, name, move.source)
            setattr(product, flag, not getattr(product, flag))


def _fuse(product: Matmul, extents: Extents) -> None:
    spiller, members = Spiller(extents), _epilogue(product)
    last, inside = members[-1], set(members)
    values = [op.results[0] for op in members if op.results]
    for value in values:
        _detach_shape(value, extents)
    seen = set(values)
    for op in members[1:]:
        _simplify_operands(op, spiller, seen)
    lhs, rhs = (_buffer_of(Use(product, position), last, spiller) for position in (0, 1))
    sums = extents.allocate(product.result, "sums")
    flags = dict(transpose_a=product.transpose_a, transpose_b=product.transpose_b)
    fused = Builder.after(last).insert(FusedMatmul(lhs, rhs, sums, loc=product.loc, **flags))
    body, after = Builder(fused.body), Builder.after(fused)
    loaded = body.value(array.Load(sums))
    extents.shapes.include(loaded.owner)  # type: ignore[arg-type]
    for op in members[1:]:
        body.insert(op)
    for value in values:
        if users := [user for user in value.users if user not in inside]:
            buffer = extents.allocate(value, f"{value.name or value.hint or 'value'}_buffer")
            body.insert(array.Store(value, buffer))
            again = after.value(array.Load(buffer), value.name and f"{value.name}_again")
            extents.shapes.equate(again, value)
            for user in users:
                user.set_operands([again if each is value else each for each in user.operands])
    product.replace_with(loaded)


def _reads(op: Op) -> list[Value[Any]]:
    """The operands in an op whose elements are read."""
    found = []
    for each in op.walk():
        unread = indexing.shape_only if (indexing := indexing_of(each)) else ()
        found += [value for number, value in enumerate(each.operands) if number not in unread]
    return found


def _epilogue(product: Matmul) -> list[Op]:
    """The product, and the ops after it that can run with it, where the last of them stands."""
    members: list[Op] = [product]
    values, written, op = {product.result}, set(), product.next
    while op is not None and not op.terminator:
        follows = not values.isdisjoint(_reads(op))
        if follows and isinstance(op, arith.Elementwise):
            values.add(op.results[0])
        elif follows and isinstance(op, array.Sink) and array.whole(op.buffer) not in written:
            written.add(array.whole(op.buffer))
        elif follows or any(
            isinstance(each, array.Sink | Product)
            or (isinstance(each, array.Read) and array.whole(each.buffer) in written)
            for each in op.walk()
        ):
            break
        members += [op] * follows
        op = op.next
    return members


def _detach_shape(value: Value[Any], extents: Extents) -> None:
    """Gives the ops that need only the shape of `value` another tensor of that shape.

    `value` is about to move down into the epilogue, and those ops may stand before its new place.
    """
    for user in list(value.users):
        unread = indexing.shape_only if (indexing := indexing_of(user)) else ()
        if numbers := [n for n in unread if user.operands[n] is value]:
            shape = extents.shape_of(value)
            user.set_operands([shape if n in numbers else x for n, x in enumerate(user.operands)])


def _simplify_operands(op: Op, spiller: Spiller, seen: set[Value[Any]]) -> None:
    """Leaves only loads, counters, broadcasts and elementwise ops among what an op needs."""
    pending = [op]
    while pending:
        user = pending.pop()
        read = _reads(user)
        for position, value in enumerate(user.operands):
            if not is_tensor(value) or value not in read or value in seen:
                continue
            if isinstance(value.owner, arith.Elementwise | array.Broadcast):
                seen.add(value)
                pending.append(value.owner)
            elif not isinstance(value.owner, array.Load | array.Iota):
                spiller.cut(Use(user, position))


def _buffer_of(factor: Use, last: Op, spiller: Spiller) -> Value[Any]:
    """A buffer that holds a factor from now until `last` has run. The cube copies only runs."""
    load = factor.user.operands[factor.position].owner
    if isinstance(load, array.Load) and array.is_fixed(load.buffer):
        is_usable = load.buffer.type.has_runs or target_of(last) == "triton"
        if is_usable and _is_current(load, last):
            return load.buffer
    again = spiller.cut_all(factor.user.operands[factor.position]).owner
    assert isinstance(again, array.Load)
    return again.buffer


def _is_current(load: array.Load, last: Op) -> bool:
    """Whether nothing stores to a buffer between a load of it and the end of `last`."""
    assert load.parent is not None
    end, around = last, last.parent_op
    while around is not None and not around.contains(load):
        end, around = around.walk()[-1] if isinstance(around, scf.For) else end, around.parent_op
    ops = load.parent.walk()
    between = ops[ops.index(load) : ops.index(end) + 1]
    written = (array.whole(op.buffer) for op in between if isinstance(op, array.Sink))
    return array.whole(load.buffer) not in written
