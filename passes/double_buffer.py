"""Lets a loop load and store one tile while it computes another.

The body of each innermost loop that moves data is written out twice, and the second trip gets
buffers of its own for what it loads and stores. `plan-memory` then keeps the two sets apart while
there is room, and `insert-sync` finds nothing that makes one trip's transfers wait for the other.

    %b = tile.alloc                    %b = tile.alloc;  %b_next = tile.alloc
    scf.for %i = 0 to %n step 1 {      scf.for %i = 0 to %n step 2 {
      tile.load %x[%i], %b        ->     tile.load %x[%i], %b  ...
      ...                                scf.if %i + 1 < %n { tile.load %x[%i + 1], %b_next  ... }
    }                                  } {tile.double_buffered}

The ops run in the order that they did before, so the pass serves any loop of `tile`, `asc` or
`pto.t*` ops.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.analysis.liveness import Liveness, is_private
from tilec.dialects import arith, scf
from tilec.dialects.func import Func
from tilec.dialects.interfaces import PipeOp, root_of, users_of, views_of
from tilec.dialects.module import DOUBLE_BUFFERED
from tilec.ir import Block, Builder, Module, Op, Value, module_pass
from tilec.passes._kernels import for_each_kernel

Mapping = dict[Value[Any], Value[Any]]


@module_pass("double-buffer")
def double_buffer(module: Module) -> None:
    """Gives each innermost loop that loads or stores a second set of the buffers that it moves.

    A buffer stays single if it is pinned, or if it holds data from before a trip or for after it.
    A loop that is left with nothing to double stays as it is, with a warning. Calls of functions
    that use on-chip memory are inlined first.
    """
    for_each_kernel(module, _double_loops)


def _double_loops(function: Func) -> None:
    liveness = Liveness(function)
    plans = [
        (loop, buffers_to_double(loop, liveness))
        for loop in innermost_moving(function.find(scf.For))
        if not DOUBLE_BUFFERED.get(loop.attrs) and liveness.effects.arithmetic.trips(loop)[1] > 1
    ]
    seconds: Mapping = {}
    for loop, buffers in plans:
        if not buffers:
            loop.warn(
                "is not double-buffered: each buffer that it loads or stores is pinned, is passed "
                "on as a value, or holds data for longer than one trip"
            )
        elif may_wrap(loop, liveness):
            loop.warn(
                f"is not double-buffered: two steps may overflow its {loop.induction.type} "
                "counter; count in 'index'"
            )
        else:
            double_loop(loop, buffers, seconds)
    for second in reversed(seconds.values()):
        if not second.users and isinstance(second.owner, Op):
            second.owner.erase()


def double_loop(loop: scf.For, buffers: Sequence[Value[Any]], seconds: Mapping) -> None:
    mapping: Mapping = {}
    for buffer in buffers:
        names = [buffer, *(view.results[0] for view in views_of(buffer))]
        mapping |= _second_names(names, loop, seconds)
    write_out_two_trips(loop, mapping)


def _is_transfer(op: Op) -> bool:
    return isinstance(op, PipeOp) and op.is_transfer


def is_transferred(buffer: Value[Any]) -> bool:
    """Whether any op loads or stores the buffer, or a view of it."""
    return any(map(_is_transfer, users_of(buffer)))


def innermost_moving(loops: Sequence[scf.For]) -> list[scf.For]:
    """The loops that move data, and that hold no other of `loops` which does."""
    around: set[Op] = set()
    found = []
    for loop in loops:
        if loop not in around and any(map(_is_transfer, loop.body.walk())):
            found.append(loop)
            outer = loop.parent_op
            while outer is not None and outer not in around:
                around.add(outer)
                outer = outer.parent_op
    return [loop for loop in found if loop not in around]


def buffers_to_double(loop: scf.For, liveness: Liveness) -> list[Value[Any]]:
    """The buffers that the loop moves, and that are dead where one trip ends and the next starts."""
    first, last = loop.body.first, loop.body.last
    assert first is not None and last is not None
    borders = liveness.time[first] - 1, liveness.time[last]
    moved = [op for op in loop.body.walk() if _is_transfer(op)]
    roots = {root_of(value): None for op in moved for value, _ in op.effects()}
    return [
        buffer
        for buffer in roots
        if is_private(buffer) and not any(liveness.blocks_at(buffer, time) for time in borders)
    ]


def may_wrap(loop: scf.For, liveness: Liveness) -> bool:
    """Whether a counter that is narrower than an address could pass its largest value."""
    width = loop.induction.type.width
    upper, step = (liveness.effects.arithmetic.of(x).bounds.high for x in (loop.upper, loop.step))
    return width < 64 and max(upper, 0) + 2 * step >= 1 << width - 1


def _second_names(names: list[Value[Any]], loop: scf.For, seconds: Mapping) -> Mapping:
    """A twin of a buffer and of each view of it, where those are defined outside the loop.
    `seconds` keeps the twins, so that all the loops which use a buffer share one."""
    outside = [
        (x, x.owner) for x in names if isinstance(x.owner, Op) and not loop.contains(x.owner)
    ]
    for name, op in outside:
        if name not in seconds:
            (twin,) = Builder.after(op).insert(op.clone(seconds)).results
            twin.name, twin.hint = None, f"{name.name or name.hint or 'buffer'}_next"
    return {name: seconds[name] for name, _ in outside}


def write_out_two_trips(loop: scf.For, mapping: Mapping) -> Block:
    """Appends the following trip to a loop's body, and returns the block that holds it.

    That trip uses the values that `mapping` substitutes, and repeats the body's allocations.
    """
    (block,) = append_trips(loop, [mapping])
    DOUBLE_BUFFERED.set(loop.attrs, True)
    return block


def append_trips(loop: scf.For, mappings: Sequence[Mapping]) -> list[Block]:
    """Appends one more trip for each mapping, and returns the blocks that hold them."""
    *body, end = loop.body
    step, trips, yielded = loop.step, loop.trip_count, end.operands
    hint = f"next_{loop.induction.name or loop.induction.hint}"
    following: Value[Any] = loop.induction
    blocks = []
    for mapping in mappings:
        builder, carried = Builder.at_end(loop.body, loop.loc), end.operands
        following = builder.value(arith.AddI(following, step), hint)
        mapping = mapping | dict(zip(loop.body.args, (following, *carried), strict=True))
        if trips is None or trips % (len(mappings) + 1):
            exists = builder.value(arith.CmpI(following, loop.upper, predicate="slt"))
            branch = builder.insert(scf.If.build(exists, [each.type for each in carried]))
            if skip := branch.otherwise.last:
                skip.set_operand_groups([carried])
            end.set_operands(branch.results)
            builder = Builder.at_end(branch.then)
        for op in body:
            builder.insert(op.clone(mapping))
        assert builder.block.last is not None
        builder.block.last.set_operand_groups([[mapping.get(each, each) for each in yielded]])
        loop.step = Builder.before(loop).value(arith.AddI(loop.step, step))
        blocks.append(builder.block)
    return blocks
