"""The strict machine: one core's memories and pipes, which trap on what the chip would get wrong.

Ops execute in program order, and each gets the next step number. For every pair of pipes a clock
holds the last step of one that is known to be done when the other starts its next op. Two accesses
to a byte race if one writes and the clocks do not order them, whatever order they ran in here.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.arch import Arch, Pipe, Space
from tilec.dialects.pto.common import Flag, spell_flag
from tilec.ir import CompileError, Op
from tilec.sim.blocks import BlockLog, Use
from tilec.sim.dtypes import Array
from tilec.sim.memory import Data, Memory, Place

Clock = dict[Pipe, int]

_PIPES: list[Pipe] = [pipe for pipe in Pipe if pipe is not Pipe.ALL]


class Trap(CompileError):
    """A fault found by executing a kernel, at the `step`th op that it ran."""

    def __init__(self, op: Op, step: int, message: str) -> None:
        super().__init__(op.loc, f"'{op.name}' op {message}")
        self.op = op
        self.step = step


class OutOfBounds(Trap):
    """An access to the bytes `start..end`, which `memory` does not all have."""

    memory: Memory
    start: int
    end: int


class Machine:
    """`ordered` makes every op wait for the one before it, so that nothing can race."""

    def __init__(self, arch: Arch, kernel: Op, *, ordered: bool) -> None:
        self.arch = arch
        self.ordered = ordered
        #: The op that is executing, which a trap points at.
        self.op = kernel
        #: Set when several blocks run, which may then race with each other.
        self.blocks: BlockLog | None = None
        self._begun = 0
        self._pipe: Pipe | None = None
        #: Recorded once the op is over, or one that works in place would hide the read before it.
        self._reads: list[Place] = []
        self._steps: list[Op] = [kernel]
        self._memories: dict[Space, Memory] = {}
        self._issued: Clock = dict.fromkeys(_PIPES, 0)
        self._clocks = {pipe: dict(self._issued) for pipe in _PIPES}
        self._raised: dict[Flag, tuple[Clock, Op]] = {}
        #: Per pipe, its last step that it has waited for through another pipe, or with all pipes.
        self.drained: Clock = dict(self._issued)

    def trap(self, message: str) -> Trap:
        return Trap(self.op, self._begun, message)

    def memory(self, space: Space) -> Memory:
        if space not in self._memories:
            size = self.arch.memories[space].size
            self._memories[space] = Memory.on_chip(space.name, space, size)
        return self._memories[space]

    def begin(self, op: Op, pipe: Pipe | None) -> None:
        """Starts an op. The accesses of one with no pipe are not checked for races."""
        while self._reads:
            place = self._reads.pop()
            self._record(place, place.memory.reads)
        self.op = op
        self._begun += 1
        self._pipe = None if self.ordered else pipe
        if self._pipe is not None:
            if self._pipe in self.arch.ordered_pipes:
                self.barrier(self._pipe)
            self._issued[self._pipe] = len(self._steps)
            self._steps.append(op)

    def end_block(self) -> None:
        """Checks what a block leaves behind, and clears the core for the next."""
        for flag, (_, op) in self._raised.items():
            self.op = op
            raise self.trap(f"raises the flag {spell_flag(flag)}, and nothing waits for it")
        self.barrier(Pipe.ALL)
        self._memories.clear()
        if self.blocks:
            self.blocks.next_block()

    # Synchronisation.

    def set_flag(self, flag: Flag) -> None:
        if flag in self._raised:
            trap = self.trap(
                f"sets the flag {spell_flag(flag)} again, before a wait has lowered it"
            )
            raise trap.note(self._raised[flag][1].loc, "it was set here")
        self._raised[flag] = self.progress(flag[0]), self.op

    def wait_flag(self, flag: Flag) -> None:
        if flag not in self._raised:
            raise self.trap(
                f"waits for the flag {spell_flag(flag)}, which is not set, so it would hang"
            )
        self.wait_for(flag[1], self._raised.pop(flag)[0])

    def progress(self, pipe: Pipe) -> Clock:
        """What is done once the ops that `pipe` has been given so far are."""
        return {**self._clocks[pipe], pipe: self._issued[pipe]}

    def wait_for(self, waiter: Pipe, done: Clock) -> None:
        clock = self._clocks[waiter]
        for pipe, step in done.items():
            clock[pipe] = max(clock[pipe], step)
        self.drained[waiter] = max(self.drained[waiter], done[waiter])

    def barrier(self, pipe: Pipe) -> None:
        if pipe is Pipe.ALL:
            self._clocks = {each: dict(self._issued) for each in _PIPES}
            self.drained = dict(self._issued)
        else:
            self._clocks[pipe][pipe] = self._issued[pipe]

    # Memory.

    def require_aligned(self, address: int, alignment: int, what: str = "an operand") -> None:
        if address % alignment:
            raise self.trap(
                f"has {what} at address {address}, but needs {alignment}-byte alignment"
            )

    def read(self, place: Place) -> Data:
        """A copy of the elements. Reading undefined ones is no fault."""
        if not self._touch(place, writes=False):
            return Data(np.zeros(place.shape, place.dtype), np.ones(place.shape, np.bool_))
        memory, values = place.memory, _elements(place)
        if memory.defined is None:
            self._share(place, Use.READ, "reads")
            return Data(values, np.ones(place.shape, np.bool_))
        return Data(values, _all_bytes(place.take(memory.defined)))

    def write(self, place: Place, values: Any, defined: Any = True) -> None:
        """Stores `values`, cast to the place's dtype. They and `defined` broadcast to its shape."""
        if self._touch(place, writes=True):
            self._store(place, values, defined, Use.WRITE)

    def _store(self, place: Place, values: Any, defined: Any, use: Use) -> None:
        memory = place.memory
        defined = np.asarray(defined, np.bool_)
        if memory.defined is not None:
            _define(place, defined[..., None])
        elif not defined.all():
            missing = ~np.broadcast_to(defined, place.shape)
            first = int(place.addresses()[missing].min()) // place.dtype.itemsize
            raise self.trap(
                f"writes undefined data to {memory.name}: {missing.sum()} of {missing.size} "
                f"elements, the first at element {first}"
            )
        data = np.asarray(values).astype(place.dtype, order="C")[..., None].view(np.uint8)
        if use is Use.ADD:
            self._share(place, use, "adds to")
        elif self.blocks and memory.defined is None:
            self._share(place, use, "changes", place.take(memory.data) != data)
        place.put(memory.data, data)

    def _share(self, place: Place, use: Use, verb: str, changed: Array | None = None) -> None:
        if self.blocks and (rival := self.blocks.visit(self.op, place, use, changed)):
            raise self.trap(
                f"races with another block: block {self.blocks.block} {verb} byte {rival.address} "
                f"of {place.memory.name}, which block {rival.block} {rival.use}"
            ).note(rival.op.loc, f"'{rival.op.name}' {rival.use} it here")

    def accumulate(self, place: Place, values: Any, defined: Any = True) -> None:
        """Adds `values` to global memory atomically, in the place's dtype."""
        if self._touch(place, writes=True):
            total = _elements(place) + np.asarray(values).astype(place.dtype)
            self._store(place, total, defined, Use.ADD)

    def clobber(self, place: Place) -> None:
        """A write that leaves the elements undefined, as a library does to workspace and padding."""
        if self._touch(place, writes=True):
            _define(place, False)

    def read_bits(self, place: Place) -> Data:
        """The bits of a place of bytes, lowest first along its last axis. Each bit of a mask is
        defined or not by itself."""
        values, defined = self.read(place)
        known = np.where(defined, np.uint8(0xFF), np.uint8(0))
        if place.memory.defined_bits is not None and values.size:
            known |= place.take(place.memory.defined_bits)[..., 0]
        unpacked = (np.unpackbits(each, axis=-1, bitorder="little") for each in (values, known))
        return Data(*(bits.view(np.bool_) for bits in unpacked))

    def write_bits(self, place: Place, bits: Array, defined: Array) -> None:
        """The reverse of `read_bits`. The spare bits of each last byte become 0."""
        unknown = np.packbits(~defined, axis=-1, bitorder="little")
        self.write(place, np.packbits(bits, axis=-1, bitorder="little"), unknown == 0)
        if unknown.any():
            if place.memory.defined_bits is None:
                place.memory.defined_bits = np.zeros(place.memory.size, np.uint8)
            place.put(place.memory.defined_bits, ~unknown[..., None])

    def _touch(self, place: Place, *, writes: bool) -> bool:
        """Checks an access and records it. Returns whether there is anything to access."""
        if 0 in place.shape:
            return False
        memory, verb = place.memory, "writes" if writes else "reads"
        start, end = place.extent()
        if start < 0 or end > memory.size:
            message = f"{verb} bytes {start}..{end} of {memory.name}, which has {memory.size}"
            trap = OutOfBounds(self.op, self._begun, message)
            trap.memory, trap.start, trap.end = memory, start, end
            raise trap
        memory.is_written |= writes
        if self._pipe is not None:
            self._check_order(place, verb, memory.writes, "wrote")
            if writes:
                self._check_order(place, verb, memory.reads, "read")
                self._record(place, memory.writes)
            else:
                self._reads.append(place)
        return True

    def _record(self, place: Place, history: dict[Pipe, Array]) -> None:
        assert self._pipe is not None
        if self._pipe not in history:
            history[self._pipe] = np.zeros(place.memory.size, np.int32)
        place.put(history[self._pipe], self._issued[self._pipe])

    def _check_order(self, place: Place, verb: str, history: dict[Pipe, Array], did: str) -> None:
        assert self._pipe is not None
        clock, now = self._clocks[self._pipe], self._issued[self._pipe]
        for pipe, per_byte in history.items():
            if self._issued[pipe] <= clock[pipe]:
                continue
            steps = place.take(per_byte)
            if steps.max() <= clock[pipe]:
                continue
            racing = (steps > clock[pipe]) & (steps != now)
            if racing.any():
                earlier = self._steps[int(steps[racing].max())]
                address = int(place.addresses()[racing.any(axis=-1)].min())
                cure = f"barrier on {pipe}" if pipe is self._pipe else f"flag from {pipe}"
                raise self.trap(
                    f"races: it {verb} byte {address} of {place.memory.name} on {self._pipe}, "
                    f"with no {cure} after the op that {did} it"
                ).note(earlier.loc, f"'{earlier.name}' {did} it here, on {pipe}")


def _elements(place: Place) -> Array:
    return np.array(place.take(place.memory.data), order="C").view(place.dtype)[..., 0]


def _define(place: Place, defined: Any) -> None:
    memory = place.memory
    assert memory.defined is not None
    place.put(memory.defined, defined)
    if memory.defined_bits is not None:
        place.put(memory.defined_bits, 0)


def _all_bytes(defined: Array) -> Array:
    """Whether all the bytes of each element are defined, tested a word at a time."""
    size = defined.shape[-1]
    if size > 8 or size & (size - 1):
        return np.asarray(defined.all(axis=-1))
    words = np.ascontiguousarray(defined).view(f"u{size}")[..., 0]
    return np.asarray(words == int.from_bytes(b"\x01" * size))
