"""Walks a function from the inside out. Each block is ordered alone, and then is one node of the
block around it, so a set and its wait always stand in one block, and balance on every path."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache

from tilec.analysis.effects import Effects, Memory
from tilec.analysis.windows import Window, may_meet, window_of
from tilec.arch import Pipe, event_ids
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import target_of
from tilec.dialects.pto.common import Barrier, Flag, FlagOp, SetFlag, WaitFlag
from tilec.dialects.pto.cores import Section
from tilec.dialects.scf import For, If, While
from tilec.ir import READ, Attr, Block, Op
from tilec.passes.insert_sync.nodes import (
    ALL_PIPES,
    NUMBERS,
    PIPES,
    AccessGroup,
    Node,
    Touch,
    agent_of,
    either,
    sequence,
)
from tilec.passes.insert_sync.sweep import Sweep
from tilec.passes.insert_sync.written import WrittenSync


def order_pipes(effects: Effects, written: WrittenSync, *, drain: bool) -> None:
    """Inserts the flags and barriers that a function needs beyond those that are `written`.

    With `drain`, the scalar pipe waits for every access before the function ends.
    """
    _Ordering(effects, written).order(effects.function.body, None, repeats=False, drain=drain)


class _Ordering:
    def __init__(self, effects: Effects, written: WrittenSync) -> None:
        self._effects = effects
        self._written = written
        self._target = target_of(effects.function)
        self._visible = ALL_PIPES | _agents(written.flags)
        self._touches: dict[Hashable, Touch] = {}
        self._pipes = {op: op.runs_on() for op in effects.accesses}
        self._contested = self._contested_memories()

    def _contested_memories(self) -> set[Memory]:
        """The memories that can have a race: those that are written, unless their only user is one
        pipe that orders its own ops."""
        written: set[Memory] = set()
        users: dict[Memory, set[Pipe]] = {}
        for op, accesses in self._effects.accesses.items():
            for access in accesses:
                users.setdefault(access.extent.memory, set()).add(self._pipes[op])
                if access.effect is not READ:
                    written.add(access.extent.memory)
        ordered = self._effects.arch.ordered_pipes
        return {each for each in written if len(users[each]) > 1 or not users[each] <= ordered}

    def order(
        self, block: Block, loop: For | None, *, repeats: bool, drain: bool = False
    ) -> tuple[list[Node], list[Flag]]:
        """Adds a block's sync. Gives its nodes, and the flags that run to its next iteration."""
        nodes = [node for op in list(block) if (node := self._node(op, loop))]
        if drain and block.last:
            extents = {each.extent: None for ops in self._effects.accesses.values() for each in ops}
            everything = AccessGroup(NUMBERS[Pipe.S], 0, [Touch(each, True) for each in extents])
            nodes.append(Node(block.last, block.last, [everything]))
        if len(nodes) < 2 - repeats:
            return nodes, []
        sweep = Sweep(nodes, self._ids, lambda a, b, carried: self._meet(a, b, loop, carried))
        sweep.run(repeats=repeats)
        ordered = []
        for step in sweep.steps:
            first, last = step.node.first, step.node.last
            following = last.next
            ordered += [_flag_node(kind, flag, first, first) for kind, flag in step.flags_before]
            ordered += [_barrier_node(PIPES[pipe], first) for pipe in step.barriers]
            ordered.append(step.node)
            ordered += [_flag_node(SetFlag, flag, last, following) for flag in step.sets_after]
        return ordered, sweep.carried_flags

    def _node(self, op: Op, loop: For | None) -> Node | None:
        if isinstance(op, PipeOp):
            return self._access_node(op)
        if isinstance(op, FlagOp):
            flag = op.flag
            is_trusted = flag not in self._written.unproven
            return (
                Node(op, op, messages=_message(flag, isinstance(op, SetFlag)))
                if is_trusted
                else None
            )
        if isinstance(op, Barrier):
            pipes = NUMBERS.values() if op.pipe == Pipe.ALL else [NUMBERS[Pipe(op.pipe)]]
            return Node(op, op, messages=[(to, by) for to in pipes for by in pipes])
        if isinstance(op, If):
            sides = [self.order(region, loop, repeats=False)[0] for region in op.regions]
            if any(sides):
                return either(*(sequence(op, op, side, self._visible) for side in sides))
        elif isinstance(op, For):
            return self._loop_node(op)
        elif isinstance(op, Section | While):
            for region in op.regions:
                self.order(region, loop, repeats=False)
        elif op.regions and any(isinstance(each, PipeOp) for each in op.walk()):
            raise op.error(
                "has regions whose order of execution is unknown, so sync cannot be added"
            )
        return None

    def _access_node(self, op: PipeOp) -> Node | None:
        touches = []
        for extent, effect, operand, exact in self._effects.accesses[op]:
            if extent.memory not in self._contested:
                continue
            writes = effect is not READ
            if exact or operand is None:
                touch = self._touches.get((extent, writes))
                if touch is None:
                    touch = self._touches[extent, writes] = Touch(extent, writes)
                touches.append(touch)
            else:
                touches.append(Touch(extent, writes, (op, operand)))
        if not touches:
            return None
        pipe = self._pipes[op]
        number = NUMBERS[pipe]
        entries = exits = (AccessGroup(number, 0, touches),)
        if pipe in self._effects.arch.ordered_pipes:
            exits = (AccessGroup(number, 1 << number, touches),)
        return Node(op, op, entries, exits)

    def _loop_node(self, loop: For) -> Node | None:
        least, most = self._effects.arithmetic.trips(loop)
        nodes, carried = self.order(loop.body, loop, repeats=most > 1)
        if not nodes:
            return None
        body = sequence(loop, loop, nodes, self._visible | _agents(carried))
        if not least:
            body = body._replace(messages=())
        if not carried:
            return body
        following = loop.next
        whole = [
            *(_flag_node(SetFlag, flag, loop, loop) for flag in carried),
            body,
            *(_flag_node(WaitFlag, flag, loop, following) for flag in carried),
        ]
        return sequence(whole[0].first, whole[-1].last, whole, self._visible)

    def _ids(self, source: int, destination: int) -> list[Flag]:
        flags = _flags(self._target, PIPES[source], PIPES[destination])
        taken = self._written.flags
        return [flag for flag in flags if flag not in taken] if taken else flags

    def _meet(self, earlier: Touch, later: Touch, loop: For | None, carried: bool) -> bool:
        first = self._window(earlier)
        second = first and self._window(later)
        return not first or not second or may_meet(first, second, loop, carried=carried)

    def _window(self, touch: Touch) -> Window | None:
        if touch.window is None and touch.source is not None:
            touch.window = window_of(self._effects, *touch.source)
            if touch.window is None:
                touch.source = None
        return touch.window


@cache
def _flags(target: str, source: Pipe, destination: Pipe) -> list[Flag]:
    return [(source, destination, event) for event in event_ids(target, source, destination)]


def _agents(flags: Iterable[Flag]) -> int:
    return sum(1 << agent_of(flag) for flag in flags)


@cache
def _message(flag: Flag, is_set: bool) -> tuple[tuple[int, int]]:
    if is_set:
        return ((agent_of(flag), NUMBERS[flag[0]]),)
    return ((NUMBERS[flag[1]], agent_of(flag)),)


@cache
def _flag_attrs(flag: Flag) -> dict[str, Attr]:
    return SetFlag.of(*flag).attrs


@cache
def _barrier_attrs(pipe: Pipe) -> dict[str, Attr]:
    return Barrier(pipe=pipe.value).attrs


def _flag_node(kind: type[FlagOp], flag: Flag, beside: Op, before: Op | None) -> Node:
    """Inserts a set or a wait, with the location of the op that it is for."""
    assert beside.parent is not None
    op = beside.parent.insert(kind.create(attrs=dict(_flag_attrs(flag)), loc=beside.loc), before)
    return Node(op, op, (), (), _message(flag, kind is SetFlag), frozenset((flag,)))


def _barrier_node(pipe: Pipe, before: Op) -> Node:
    assert before.parent is not None
    op = Barrier.create(attrs=dict(_barrier_attrs(pipe)), loc=before.loc)
    before.parent.insert(op, before)
    return Node(op, op, (), (), ((NUMBERS[pipe], NUMBERS[pipe]),))
