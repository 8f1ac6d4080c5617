"""When on-chip bytes hold something that will be read.

A block is live where some path has written it and some path goes on to read it. So a buffer that
is written in parts is not live before its first part, and one that carries data round a loop is
live in the whole loop. Time counts along the text: an op has an even number, and the odd numbers
are the gaps between ops.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from tilec.analysis.effects import Access, Effects, Memory
from tilec.arch import BLOCK_BYTES, Space
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Allocation, BufferType, PipeOp, bindings_of, users_of
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.cores import Section
from tilec.dialects.scf import For, If
from tilec.dialects.tile import Discard
from tilec.ir import READ, SCRATCH, WRITE, Block, Op, Value

_EVERYTHING = -1

#: A first and a last time.
Period = tuple[int, int]


class Lifetime(NamedTuple):
    """Blocks that are in use from the time `start` to the time `end`, both included."""

    start: int
    end: int
    blocks: int


@dataclass(slots=True)
class _Event:
    """What an op does to one memory, or the start or end of a region, which does nothing."""

    time: int
    reads: int = 0
    writes: int = 0
    #: The blocks whose earlier contents are certainly gone.
    replaces: int = 0
    touches: int = 0
    #: Just after the event: the blocks that may have been written, and those that may be read
    #: later.
    held: int = 0
    needed: int = 0


@dataclass(slots=True)
class _Compound:
    """A branch or a loop. Each of its regions starts with an event that does nothing.

    It sums up its effect in the terms of an event, so that a pass over a loop knows what comes
    round from the last iteration without a second pass, however deep the loops are nested.
    """

    regions: list[list[_Event | _Compound]]
    end: _Event
    repeats: bool
    may_skip: bool
    #: The blocks that it may read before it replaces them, and those that it may leave written.
    reads: int = 0
    writes: int = 0
    replaces: int = 0

    def __post_init__(self) -> None:
        self.replaces = 0 if self.may_skip else _EVERYTHING
        for region in self.regions:
            writes = replaces = 0
            for item in region:
                self.reads |= item.reads & ~replaces
                writes = writes & ~item.replaces | item.writes
                replaces |= item.replaces
            self.writes |= writes
            self.replaces &= replaces


_Items = list[_Event | _Compound]


class Liveness:
    """The times at which each on-chip block of a function is live.

    By default the answer errs towards live, as planning needs. With `certain` it errs towards dead,
    as an error message needs: every write then counts as replacing all its blocks, and every loop
    as running.

    With `ignore_scratch`, calls are taken not to write their workspace. Whatever is then live in a
    workspace is data that the call would destroy.
    """

    def __init__(
        self, function: Func | Effects, *, certain: bool = False, ignore_scratch: bool = False
    ) -> None:
        self.effects = function if isinstance(function, Effects) else Effects(function)
        self._certain = certain
        self._ignore_scratch = ignore_scratch
        self._is_filled = cache(_is_filled)
        self.time: dict[Op, int] = {}
        #: The time at which each op that has regions is over.
        self.end_time: dict[Op, int] = {}
        self.duration = 0
        self._items = self._gather(self.effects.body)
        for op in self.effects.reservations:
            self._items.setdefault(op.space, []).insert(0, _Event(0))
        self._spans: dict[Memory, list[Lifetime]] = {}

    @property
    def memories(self) -> list[Memory]:
        return list(self._items)

    def spans(self, memory: Memory) -> list[Lifetime]:
        """When a memory's blocks are live, or touched by an op, in order."""
        if memory not in self._spans:
            items = self._items.get(memory, [])
            _forward(items, 0)
            _backward(items, 0)
            found = self._spans[memory] = []
            reserved = self.effects.reserved_blocks(memory) if isinstance(memory, Space) else 0
            for event, following in pairwise([*_flatten(items, []), _Event(self.duration)]):
                live = event.held & event.needed | reserved
                _extend(found, Lifetime(event.time, event.time, live | event.touches))
                _extend(found, Lifetime(event.time + 1, following.time - 1, live))
        return self._spans[memory]

    def lifetime(self, memory: Memory) -> Period | None:
        """From the first to the last time that any of a memory is in use, if it ever is."""
        spans = self.spans(memory)
        return (spans[0].start, spans[-1].end) if spans else None

    def blocks_at(self, memory: Memory, time: int) -> int:
        spans = self.spans(memory)
        number = bisect_right(spans, time, key=lambda span: span.start) - 1
        return spans[number].blocks if number >= 0 and time <= spans[number].end else 0

    def bytes_at(self, op: Op) -> int:
        """The bytes of UB that are in use during `op`. An unpinned buffer counts whole."""
        return self._ub_bytes[self.time[op]]

    @cached_property
    def _ub_bytes(self) -> list[int]:
        changes = [0] * (self.duration + 2)
        for memory in self._items:
            if space_of(memory) is Space.UB:
                for start, end, blocks in self.spans(memory):
                    size = blocks.bit_count() * BLOCK_BYTES
                    size = size if isinstance(memory, Space) else memory.type.nbytes
                    changes[start] += size
                    changes[end + 1] -= size
        return list(accumulate(changes))

    def _tick(self) -> int:
        self.duration += 2
        return self.duration - 2

    def _gather(self, block: Block) -> dict[Memory, _Items]:
        found: dict[Memory, _Items] = {}
        for op in block:
            time = self.time[op] = self._tick()
            if isinstance(op, PipeOp):
                events: dict[Memory, _Event] = {}
                for access in self.effects.accesses.get(op, ()):
                    memory = access.extent.memory
                    if space_of(memory) is not Space.GM:
                        if memory not in events:
                            events[memory] = _Event(time)
                            found.setdefault(memory, []).append(events[memory])
                        self._record(events[memory], access)
            elif isinstance(op, Allocation) and not op.is_pinned:
                found[op.results[0]] = [_Event(time, replaces=_EVERYTHING)]
            elif isinstance(op, Discard):
                for extent, exact in self.effects.extents(op.buffer):
                    event = _Event(time, replaces=extent.blocks if exact else 0)
                    found.setdefault(extent.memory, []).append(event)
            for extent in self.effects.opaque.get(op, ()):
                if space_of(extent.memory) is not Space.GM:
                    blocks = extent.blocks
                    event = _Event(time, reads=blocks, writes=blocks, touches=blocks)
                    found.setdefault(extent.memory, []).append(event)
            if op.regions:
                for memory, compound in self._compounds(op):
                    found.setdefault(memory, []).append(compound)
        return found

    def _record(self, event: _Event, access: Access) -> None:
        blocks, effect = access.extent.blocks, access.effect
        event.touches |= blocks
        if effect is SCRATCH and self._ignore_scratch:
            return
        if READ in effect:
            event.reads |= blocks
        if WRITE in effect:
            event.writes |= blocks
            if self._certain or (access.exact and self._is_filled(access.operand)):
                event.replaces |= blocks

    def _compounds(self, op: Op) -> Iterator[tuple[Memory, _Compound]]:
        regions = [(self._tick(), self._gather(region)) for region in op.regions]
        end = self.end_time[op] = self._tick()
        repeats = may_skip = not isinstance(op, If)
        if isinstance(op, Section):
            repeats = may_skip = False
        if isinstance(op, For):
            least, most = self.effects.arithmetic.trips(op)
            repeats, may_skip = most > 1, least == 0 and not self._certain
        for memory in {memory: None for _, found in regions for memory in found}:
            items = [[_Event(start), *found.get(memory, ())] for start, found in regions]
            yield memory, _Compound(items, _Event(end), repeats, may_skip)


def space_of(memory: Memory) -> Space:
    if isinstance(memory, Space):
        return memory
    return memory.type.space if isinstance(memory.type, BufferType) else Space.GM


def is_private(buffer: Value[Any]) -> bool:
    """Whether a buffer has no address yet, and goes only to ops that state their effects on it.
    Such a buffer can be exchanged for another without any op noticing."""
    owner, users = buffer.owner, users_of(buffer)
    return (
        isinstance(owner, Allocation)
        and not owner.is_pinned
        and not bindings_of(buffer)
        and all(isinstance(user, PipeOp | Discard) for user in users)
        and not any(isinstance(each.type, PtrType) for user in users for each in user.results)
    )


def _is_filled(operand: Value[Any] | None) -> bool:
    """Whether a write to this operand replaces everything that can be read from it.

    That holds even for a tile that is only partly valid, if its valid part never changes and
    nothing else names its bytes.
    """
    if operand is None or not isinstance(owner := operand.owner, Allocation):
        return operand is None or bool(operand.type.is_full)
    is_alone = not owner.is_pinned and all(isinstance(user, PipeOp) for user in operand.users)
    return is_alone or owner.is_full()


def _forward(items: _Items, held: int) -> None:
    """Fills in `held`, given the blocks that may have been written before the first item."""
    for item in items:
        entry, held = held, held & ~item.replaces | item.writes
        if isinstance(item, _Event):
            item.held = held
            continue
        item.end.held = held
        for region in item.regions:
            _forward(region, entry | item.writes if item.repeats else entry)


def _backward(items: _Items, needed: int) -> None:
    """Fills in `needed`, given the blocks that may be read after the last item."""
    for item in reversed(items):
        if isinstance(item, _Event):
            item.needed = needed
        else:
            item.end.needed = needed
            for region in item.regions:
                _backward(region, needed | item.reads if item.repeats else needed)
        needed = needed & ~item.replaces | item.reads


def _flatten(items: _Items, events: list[_Event]) -> list[_Event]:
    """Appends the events to `events`, in the order of the text."""
    for item in items:
        if isinstance(item, _Event):
            events.append(item)
        else:
            for region in item.regions:
                _flatten(region, events)
            events.append(item.end)
    return events


def _extend(spans: list[Lifetime], span: Lifetime) -> None:
    if not span.blocks or span.end < span.start:
        return
    if spans and spans[-1].end + 1 == span.start and spans[-1].blocks == span.blocks:
        span = span._replace(start=spans.pop().start)
    spans.append(span)
