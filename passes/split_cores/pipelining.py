"""Reorders a loop so that neither kind of core waits for the answer to what it has just sent.

The body is cut where the cube receives a tile. The late part is all that follows from that tile, and
it runs one trip behind the early part:

    for i { early(i); late(i) }    ->    early(0); for i from 1 { early(i); late(i - 1) }; late(last)

So the vector cores prepare the next tile while the cube multiplies this one. The program stays
sequential, and a loop for which no cut keeps its meaning stays as it is.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple

from tilec.arch import Space
from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of, users_of, views_of
from tilec.dialects.module import arch_of
from tilec.ir import READ, WRITE, Builder, Op, Value
from tilec.ir.types import index
from tilec.passes.split_cores.sides import (
    Buffer,
    allocate,
    is_constant_read,
    leaves_accumulator,
    names_are_distinct,
)

#: The copies that the late part needs of the early part's buffers may take this share of a UB.
_MOST_KEPT = 1 / 4


class _Uses(NamedTuple):
    """The buffers, memrefs, scalars and channels that a statement reads and writes."""

    reads: set[Hashable]
    writes: set[Hashable]

    def clash(self, other: _Uses) -> bool:
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


def pipeline_loops(function: Func) -> None:
    if not names_are_distinct(function):
        return
    crossing = list(filter(_crosses, function.find(scf.For)))
    for loop in [each for each in crossing if not any(map(_crosses, each.find(scf.For)[1:]))]:
        sends = [op for op in loop.body if isinstance(op, tile.Send)]
        is_plain = not loop.inits and loop.induction.type is index and loop.trip_count not in (0, 1)
        if sends and is_plain and any(map(leaves_accumulator, loop.walk())):
            _pipeline(loop, sends)


def _crosses(loop: scf.For) -> bool:
    return any(isinstance(op, tile.Send) or leaves_accumulator(op) for op in loop.walk())


def _pipeline(loop: scf.For, sends: list[tile.Send]) -> None:
    for op in loop.body:
        if isinstance(op, tile.Alloc):
            Builder.before(loop).insert(op)
    _separate_temporaries(loop)
    uses = {op: _uses_of(op) for op in loop.body if not op.terminator and not _is_repeatable(op)}
    for send in sends:
        late = _late_part(uses, send)
        early = [op for op in uses if op not in late]
        written = {each for op in early for each in uses[op].writes}
        read = (root_of(each) for op in uses if op in late for each in _operands_in(op))
        kept: list[Any] = list(dict.fromkeys(each for each in read if each in written))
        room = arch_of(loop).memories[Space.UB].safe_size * _MOST_KEPT
        if send not in late and sum(each.type.nbytes for each in kept) <= room:
            for op in late:
                if isinstance(op, tile.Receive) and op.channel in written:
                    op.depth = 2
            _skew(loop, set(early), late, kept)
            return


def _operands_in(op: Op) -> list[Value[Any]]:
    return [operand for each in op.walk() for operand in each.operands]


def _is_repeatable(op: Op) -> bool:
    """Whether both parts can work out its results for themselves."""

    @cache
    def holds(each: Op) -> bool:
        owners = (value.owner for value in _operands_in(each))
        siblings = [x for x in owners if isinstance(x, Op) and x.parent is op.parent]
        return all(
            x.pure or x.transparent or x.terminator or is_constant_read(x) for x in each.walk()
        ) and all(map(holds, siblings))

    return holds(op)


def _uses_of(statement: Op) -> _Uses:
    uses = _Uses(set(_operands_in(statement)), set(statement.results))
    for op in statement.walk():
        for value, effect in op.effects():
            (uses.writes if WRITE in effect else uses.reads).add(root_of(value))
        if isinstance(op, tile.ChannelOp):
            (uses.writes if isinstance(op, tile.Send) else uses.reads).add(op.channel)
    return uses


def _separate_temporaries(loop: scf.For) -> None:
    """Gives each use of a temporary a buffer of its own, so that sharing one ties no ops together."""
    current: dict[Value[Any], Value[Any]] = {}
    met: set[Value[Any]] = set()
    for statement in loop.body:
        effects = statement.effects()
        read = {value for value, effect in effects if READ in effect}
        for buffer in (value for value, _ in effects if value not in read):
            if buffer in current:
                current[buffer] = allocate(Builder.before(loop), buffer.type, buffer, "again")
            elif buffer not in met and _is_local(buffer, loop):
                current[buffer] = buffer
        met.update(_operands_in(statement))
        for op in statement.walk():
            op.set_operands([current.get(each, each) for each in op.operands])


def _is_local(buffer: Value[Any], loop: scf.For) -> bool:
    is_whole = isinstance(buffer.owner, tile.Alloc) and not views_of(buffer)
    return is_whole and all(map(loop.contains, users_of(buffer)))


def _late_part(uses: dict[Op, _Uses], send: tile.Send) -> set[Op]:
    """The statements that must run a trip later if the cube takes that tile a trip later.

    Those are the ones that follow a late statement and clash with it, and those whose next trip
    cannot go ahead of a late statement. The early part may overwrite what the late part has yet to
    read only if that is a channel, which is a queue, or a UB buffer, of which a copy is kept.
    """

    def can_wait(name: Hashable) -> bool:
        owner = getattr(name, "owner", None)
        is_in_ub = isinstance(owner, tile.Alloc) and owner.result.type.space is Space.UB
        return is_in_ub or isinstance(name, int)

    late: set[Op] = {
        op for op in uses if isinstance(op, tile.Receive) and op.channel == send.channel
    }
    size = 0
    while size < (size := len(late)):
        every, above = _union(uses[op] for op in late), _union([])
        every = _Uses({name for name in every.reads if not can_wait(name)}, every.writes)
        for op, own in uses.items():
            if op in late or own.clash(above) or own.clash(every):
                late.add(op)
                above = _union([above, own])
    return late


def _union(uses: Iterable[_Uses]) -> _Uses:
    total = _Uses(set(), set())
    for reads, writes in uses:
        total.reads.update(reads)
        total.writes.update(writes)
    return total


def _skew(loop: scf.For, early: set[Op], late: set[Op], kept: list[Buffer]) -> None:
    outside = Builder.before(loop)
    copies: dict[Value[Any], Value[Any]] = {}
    for buffer in kept:
        copies[buffer] = allocate(outside, buffer.type, buffer, "before")
        for view in views_of(buffer):
            if not loop.contains(view) and any(map(loop.contains, users_of(view.results[0]))):
                outside.insert(view.clone(copies))

    def run(builder: Builder, skipped: set[Op], mapping: dict[Value[Any], Value[Any]]) -> None:
        for op in loop.body:
            if not op.terminator and op not in skipped:
                builder.insert(op.clone(mapping))

    def keep(builder: Builder) -> None:
        for buffer in kept:
            builder.insert(tile.Copy(buffer, dst=copies[buffer]))

    runs = outside.value(arith.CmpI(loop.lower, loop.upper, predicate="slt"), "runs")
    builder = (
        outside if loop.trip_count else Builder.at_end(outside.insert(scf.If.build(runs)).then)
    )
    run(builder, late, {loop.induction: loop.lower})
    keep(builder)
    second = builder.value(arith.AddI(loop.lower, loop.step), "second")
    name = loop.induction.name or loop.induction.hint or "i"
    steady = builder.insert(scf.For.build(second, loop.upper, loop.step, [loop.lower], name))
    inside, (previous,) = Builder.at_end(steady.body), steady.carried
    previous.hint, steady.results[0].hint = f"{name}_before", f"{name}_last"
    run(inside, late, {loop.induction: steady.induction})
    run(inside, early, {**copies, loop.induction: previous})
    keep(inside)
    assert steady.body.last is not None
    steady.body.last.set_operands([steady.induction])
    run(builder, early, {**copies, loop.induction: steady.results[0]})
    loop.erase()
