"""Folding and local simplification.

Afterwards no op folds, no pattern below applies and no op is dead. Each constant stands once, at
the top of its function. Float arithmetic is left alone, because rounding breaks its identities.

    %one = arith.constant 1                  %c3 = arith.constant 3
    %two = arith.constant 2           ->     %b = arith.addi %x, %c3
    %a = arith.addi %one, %x
    %b = arith.addi %a, %two
"""

from __future__ import annotations

from tilec.dialects import arith, scf
from tilec.dialects.arith import constant, constant_int
from tilec.dialects.func import Func
from tilec.ir import Block, Builder, Op, OpTable, Pattern, Value, function_pass, rewrite
from tilec.ir.attributes import spell_attribute
from tilec.ir.types import IntegerLike, index

#: `@canonicalization` adds a pattern.
canonicalization: OpTable[Pattern] = OpTable()


@function_pass("canonicalize")
def canonicalize(function: Func, *, max_iterations: int = 0) -> None:
    """Folds constants, simplifies integer arithmetic and control flow, and erases dead ops.

    It always reaches a fixed point; `max-iterations` is accepted for pipelines written for MLIR.
    """
    rewrite(function, canonicalization)
    while _pool_constants(function.body):
        rewrite(function, canonicalization)


def _pool_constants(body: Block) -> bool:
    """Returns whether any were merged, which may let more ops fold."""
    pool: dict[str, Op] = {}
    merged = False
    for op in list(_constants(body)):
        first = pool.setdefault(spell_attribute(op.attrs), op)
        if first is not op:
            op.replace_with(*first.results)
            merged = True
    for op in reversed(pool.values()):
        if op is not body.first:
            body.insert(op, body.first)
    return merged


def _constants(block: Block) -> list[Op]:
    found: list[Op] = []
    for op in block:
        if isinstance(op, arith.Constant):
            found.append(op)
        elif op.regions and not op.isolated:
            found += [each for region in op.regions for each in _constants(region)]
    return found


@canonicalization
def fold(op: Op) -> Value | None:
    """Replaces an op by the value or the constant that its `fold` method gives."""
    folded = op.fold()
    if folded is None or isinstance(folded, Value):
        return folded
    return constant(Builder.before(op), folded, op.results[0].type)


@canonicalization
def constant_to_the_right(op: arith.IntBinary) -> bool:
    """c + x  ->  x + c"""
    if op.commutative and constant_int(op.lhs) is not None and constant_int(op.rhs) is None:
        op.set_operands([op.rhs, op.lhs])
        return True
    return False


@canonicalization
def merge_constants(op: arith.AddI | arith.MulI) -> bool:
    """(x + a) + b  ->  x + (a + b), and the same for products

    Holds on overflow too, because integer arithmetic wraps.
    """
    inner = op.lhs.owner
    if not isinstance(inner, type(op)) or op.attrs:
        return False
    first, second = constant_int(inner.rhs), constant_int(op.rhs)
    if first is None or second is None or (merged := op.evaluate(first, second)) is None:
        return False
    op.set_operands([inner.lhs, constant(Builder.before(op), merged, op.results[0].type)])
    return True


@canonicalization
def absorb_into_zero(op: arith.MulI | arith.AndI) -> Value | None:
    """x * 0  ->  0"""
    return op.rhs if constant_int(op.rhs) == 0 else None


@canonicalization
def cancel_equal_operands(op: arith.SubI | arith.XOrI) -> Value | None:
    """x - x  ->  0"""
    if op.lhs is op.rhs and isinstance(op.lhs.type, IntegerLike):
        return constant(Builder.before(op), 0, op.lhs.type)
    return None


@canonicalization
def keep_equal_operands(op: arith.MaxSI | arith.MinSI | arith.AndI | arith.OrI) -> Value | None:
    """max(x, x)  ->  x"""
    return op.lhs if op.lhs is op.rhs else None


@canonicalization
def subtract_what_was_added(op: arith.SubI) -> Value | None:
    """(a + b) - b  ->  a"""
    total = op.lhs.owner
    if isinstance(total, arith.AddI) and op.rhs in total.operands:
        return total.lhs if total.rhs is op.rhs else total.rhs
    return None


@canonicalization
def narrow_what_was_widened(op: arith.TruncF | arith.TruncI | arith.IndexCast) -> Value | None:
    """trunc(ext(x))  ->  x"""
    inner = op.source.owner
    if isinstance(inner, arith.ExtF | arith.ExtSI | arith.ExtUI | arith.IndexCast):
        # A round trip from index through a narrower integer loses bits.
        is_exact = inner.elements[0] is not index or inner.elements[1].width == index.width
        if is_exact and inner.source.type is op.result.type:
            return inner.source
    return None


def _inline(op: Op, block: Block) -> list[Value]:
    """Moves the ops of `block` in front of `op`, and returns what the block yields."""
    builder = Builder.before(op)
    for each in block:
        if not each.terminator:
            builder.insert(each)
    return list(scf.yielded(block))


@canonicalization
def take_known_branch(op: scf.If) -> list[Value] | None:
    """if true {a} else {b}  ->  a"""
    condition = constant_int(op.condition)
    return None if condition is None else _inline(op, op.then if condition else op.otherwise)


@canonicalization
def unroll_short_loop(op: scf.For) -> list[Value] | None:
    """A loop that never runs gives its initial values, and one that runs once is its body."""
    if op.trip_count == 0 or op.lower is op.upper:
        return list(op.inits)
    if op.trip_count != 1:
        return None
    for argument, value in zip(op.body.args, [op.lower, *op.inits], strict=True):
        argument.replace_uses_with(value)
    return _inline(op, op.body)
