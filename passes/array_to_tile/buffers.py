"""Turns tile code with a fresh buffer for each result into code that uses few.

In order: ops whose result nothing reads go; results overwrite a source that dies with them; the
innermost tile loops get a second set of the buffers that they load and store; and buffers of one
type whose lifetimes do not meet become one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tilec.dialects import arith, scf, tile
from tilec.dialects.interfaces import View, root_of
from tilec.ir import Block, Builder, Op, Value, erase_dead_ops
from tilec.ir.rewriter import is_dead


def _accesses(buffer: Value[Any]) -> Iterator[Op]:
    for user in buffer.users:
        yield from _accesses(user.results[0]) if isinstance(user, View) else (user,)


def _is_transferred(buffer: Value[Any]) -> bool:
    return any(isinstance(op, tile.Transfer) for op in _accesses(buffer))


def _result_of(op: Op) -> Value[Any] | None:
    if isinstance(op, tile.Compute | tile.Load):
        return root_of(op.buffer if isinstance(op, tile.Load) else op.dst)
    return None


def erase_unread(block: Block) -> None:
    for op in reversed(block):
        for region in op.regions:
            erase_unread(region)
        result = _result_of(op)
        if is_dead(op) or (
            result and all(_result_of(each) is result for each in _accesses(result))
        ):
            op.erase()


class _Lifetimes:
    """For each buffer of one block: the first and the last op there that uses it, at any depth."""

    def __init__(self, block: Block) -> None:
        self.ops = list(block)
        numbers = {op: number for number, op in enumerate(self.ops)}
        self.of: dict[Value[Any], tuple[int, int]] = {}
        for op in self.ops:
            if isinstance(op, tile.Alloc):
                uses = [_outermost(each, numbers) for each in _accesses(op.result)]
                self.of[op.result] = min(uses, default=0), max(uses, default=0)


def _outermost(op: Op | None, numbers: dict[Op, int]) -> int:
    while op not in numbers:
        assert op is not None
        op = op.parent_op
    return numbers[op]


def compute_in_place(block: Block, *, keep_transfers_apart: bool) -> None:
    """A buffer that is being loaded or stored holds up another pipe, so by default none is merged."""
    lifetimes = _Lifetimes(block)
    lives = lifetimes.of
    if keep_transfers_apart:
        lives = {buffer: life for buffer, life in lives.items() if not _is_transferred(buffer)}
    for number, op in enumerate(lifetimes.ops):
        for region in op.regions:
            compute_in_place(region, keep_transfers_apart=keep_transfers_apart)
        if not (isinstance(op, tile.Compute) and op.in_place and op.dst in lives):
            continue
        dst = op.dst
        dying = (
            source
            for source in op.sources
            if source in lives and lives[source][1] == number and source.type is dst.type
        )
        if lives[dst][0] == number and (source := next(dying, dst)) is not dst:
            lives[source] = lives[source][0], lives.pop(dst)[1]
            dst.replace_uses_with(source)
            if isinstance(op, tile.Copy):
                op.erase()


def double_buffer(loops: Iterable[scf.For]) -> set[Block]:
    """Writes out two trips of each innermost loop that moves data, each with buffers of its own.
    One tile is then loaded and stored while the other is computed. Returns the trips' blocks."""
    moving = [loop for loop in loops if loop.parent and loop.find(tile.Transfer)]
    among = set(moving)
    innermost = [loop for loop in moving if among.isdisjoint(loop.body.walk())]
    blocks = set()
    for loop in innermost:
        body, step, trips = list(loop.body)[:-1], loop.step, loop.trip_count
        builder = Builder.at_end(loop.body, loop.loc)
        following = builder.value(arith.AddI(loop.induction, step), f"next_{loop.induction.hint}")
        if trips is None or trips % 2:
            exists = builder.value(arith.CmpI(following, loop.upper, predicate="slt"))
            builder = Builder.at_end(builder.insert(scf.If.build(exists)).then)
        mapping: dict[Value[Any], Value[Any]] = {loop.induction: following}
        for op in body:
            builder.insert(op.clone(mapping))
        blocks |= {loop.body, builder.block}
        loop.step = Builder.before(loop).value(arith.AddI(step, step))
    return blocks


class _Kind(NamedTuple):
    """What buffers must have in common to be merged."""

    type: tile.BufType
    is_transferred: bool


class Pool:
    """Merges the buffers of a block, and moves the allocations that are left to its start."""

    def __init__(self, block: Block, doubled: set[Block]) -> None:
        self.buffers: list[Value[tile.BufType]] = []
        self._doubled = doubled
        self._free: dict[_Kind, list[Value[Any]]] = {}
        self._share(block)
        for buffer in reversed(self.buffers):
            assert isinstance(buffer.owner, Op)
            if buffer.owner is not block.first:
                block.insert(buffer.owner, block.first)
        erase_dead_ops(block)

    def _share(self, block: Block) -> None:
        lifetimes = _Lifetimes(block)
        starting: dict[int, list[tuple[Value[Any], _Kind, int]]] = {}
        for buffer, (first, last) in lifetimes.of.items():
            kind = _Kind(buffer.type, _is_transferred(buffer))
            if kind.is_transferred and block in self._doubled:
                last = len(lifetimes.ops) - 1  # Another pipe has it for the rest of the trip.
            if buffer.users:
                starting.setdefault(first, []).append((buffer, kind, last))
        ending: dict[int, list[tuple[Value[Any], _Kind]]] = {}
        for number, op in enumerate(lifetimes.ops):
            for buffer, kind, last in starting.get(number, ()):
                ending.setdefault(last, []).append((self._take(buffer, kind), kind))
            for region in op.regions:
                self._share(region)
            for buffer, kind in ending.get(number, ()):
                self._free.setdefault(kind, []).append(buffer)

    def _take(self, buffer: Value[Any], kind: _Kind) -> Value[Any]:
        if self._free.get(kind):
            buffer.replace_uses_with(free := self._free[kind].pop())
            return free
        self.buffers.append(buffer)
        return buffer
