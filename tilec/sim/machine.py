"""The strict machine: one core's memories and pipes, which trap on what the chip would get wrong.

Ops execute in program order. `tilec.sim.units` has the clocks by which two of them are known to race.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tilec.arch import Arch, Pipe, Space
from tilec.dialects.pto.common import Flag, spell_flag
from tilec.dialects.pto.cores import CUBE, VECTOR
from tilec.ir import CompileError, Op, Value
from tilec.sim.blocks import BlockLog, Use
from tilec.sim.dtypes import Array
from tilec.sim.memory import Data, Memory, Place
from tilec.sim.units import Clock, Signal, Unit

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


class Seat(NamedTuple):
    """Which core of a launch a machine is, if several run together."""

    #: "cube" or "vector". Nothing for a core that runs alone, and has the units of both.
    kind: str = ""
    lane: int = 0
    block: int = 0
    #: Whether its block must be named to tell it from the other cores.
    among_blocks: bool = False

    @property
    def label(self) -> str:
        """Its name within its block."""
        return (
            f"vector core {self.lane}" if self.kind == VECTOR else f"the {self.kind or 'only'} core"
        )

    def __str__(self) -> str:
        return f"{self.label} of block {self.block}" if self.among_blocks else self.label


_ALONE = Seat()


class Machine:
    """One simulated core: its memories, its flags, and the clocks with which it finds races.

    `ordered` makes every op wait for the one before it, so that only other cores can race it.
    """

    def __init__(self, arch: Arch, kernel: Op, *, ordered: bool, seat: Seat = _ALONE) -> None:
        self.arch = arch
        self.ordered = ordered
        self.seat = seat
        #: The other cores of its block, or itself, where the block has them.
        self.cube: Machine | None = None
        self.lanes: list[Machine] = []
        #: The op that is executing, which a trap points at.
        self.op = kernel
        #: Set when several blocks run in turn, which may then race with each other.
        self.blocks: BlockLog | None = None
        #: The memories of the buffers that have no address yet, and that another core can name.
        self.shared_buffers: dict[Value[Any], Memory] = {}
        self._begun = 0
        self._unit: Unit | None = None
        self._is_checked = not ordered or seat is not _ALONE
        #: Recorded once the op is over, or one that works in place would hide the read before it.
        self._reads: list[Place] = []
        self._steps: list[Op] = [kernel]
        self._memories: dict[Space, Memory] = {}
        self._units = {pipe: Unit(pipe, str(seat), self._steps) for pipe in _PIPES}
        if ordered:
            self._units = dict.fromkeys(_PIPES, self._units[Pipe.S])
        self._raised: dict[Flag, tuple[Clock, Op]] = {}
        #: Per pipe, its last step that it has waited for through another pipe, or with all pipes.
        self.drained = dict.fromkeys(_PIPES, 0)

    def trap(self, message: str) -> Trap:
        return Trap(self.op, self._begun, message)

    def home_of(self, space: Space) -> Machine:
        """The core that has the memory which this one means by `space`. The cube core's UB is lane
        0's, and a lane's L1 is the cube core's."""
        if self.seat.kind == CUBE and space is Space.UB and self.lanes:
            return self.lanes[0]
        return self.cube if self.cube and space is not Space.UB else self

    def memory(self, space: Space) -> Memory:
        memories = self.home_of(space)._memories
        if space not in memories:
            memories[space] = Memory.on_chip(space.name, space, self.arch.memories[space].size)
        return memories[space]

    def begin(self, op: Op, pipe: Pipe | None) -> None:
        """Starts an op. The accesses of one with no pipe are not checked for races."""
        while self._reads:
            place = self._reads.pop()
            self._record(place, place.memory.reads)
        self.op = op
        self._begun += 1
        self._unit = unit = self._units[pipe] if pipe and self._is_checked else None
        if unit is not None:
            if unit.pipe in self.arch.ordered_pipes:
                unit.clock[unit] = unit.issued
            unit.issued = len(self._steps)
            self._steps.append(op)

    def end_block(self) -> None:
        """Checks what a block leaves behind, and clears the core for the next."""
        for flag, (_, op) in self._raised.items():
            self.op = op
            raise self.trap(f"raises the flag {spell_flag(flag)}, and nothing waits for it")
        self.barrier(Pipe.ALL)
        self._memories.clear()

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

    def last_step(self, pipe: Pipe) -> int:
        return self._units[pipe].issued

    def progress(self, pipe: Pipe) -> Clock:
        """What is done once the ops that `pipe` has been given so far are."""
        return self._units[pipe].progress()

    def wait_for(self, waiter: Pipe, done: Clock) -> None:
        unit = self._units[waiter]
        unit.learn(done)
        self.drained[waiter] = max(self.drained[waiter], done.get(unit, 0))

    def barrier(self, pipe: Pipe) -> None:
        if pipe is not Pipe.ALL:
            unit = self._units[pipe]
            unit.clock[unit] = unit.issued
            return
        first = self._units[Pipe.S]
        for unit in self._units.values():
            first.learn(unit.progress())
        for pipe, unit in self._units.items():
            unit.clock, self.drained[pipe] = dict(first.clock), unit.issued

    def signal(self, pipe: Pipe) -> Signal:
        """A word for another core, which leaves once the ops that `pipe` has been given are done."""
        if pipe is Pipe.ALL:
            self.barrier(pipe)
        return Signal(self.op, self.progress(Pipe.S if pipe is Pipe.ALL else pipe))

    def receive(self, pipe: Pipe, signal: Signal) -> None:
        """Makes the later ops of a pipe, or of all pipes, wait for another core's signal."""
        for waiter in _PIPES if pipe is Pipe.ALL else [pipe]:
            self.wait_for(waiter, signal.done)

    # Memory.

    def require_aligned(self, address: int, alignment: int, what: str = "an operand") -> None:
        if address % alignment:
            raise self.trap(
                f"has {what} at address {address}, but needs {alignment}-byte alignment"
            )

    def require_inside(self, place: Place, verb: str) -> None:
        memory, (start, end) = place.memory, place.extent()
        if start < 0 or end > memory.size:
            message = f"{verb} bytes {start}..{end} of {memory.name}, which has {memory.size}"
            trap = OutOfBounds(self.op, self._begun, message)
            trap.memory, trap.start, trap.end = memory, start, end
            raise trap

    def read(self, place: Place) -> Data:
        """A copy of the elements. Reading undefined ones is no fault."""
        if not self._touch(place, writes=False):
            return Data(np.zeros(place.shape, place.dtype), np.ones(place.shape, np.bool_))
        memory, values = place.memory, _elements(place)
        if memory.space is Space.GM:
            self._share(place, Use.READ, "reads")
        if memory.defined is None:
            return Data(values, np.ones(place.shape, np.bool_))
        return Data(values, _all_bytes(place.take(memory.defined)))

    def write(self, place: Place, values: Any, defined: Any = True) -> None:
        """Stores `values`, cast to the place's dtype. They and `defined` broadcast to its shape."""
        if self._touch(place, writes=True):
            self._store(place, values, defined, Use.WRITE)

    def _store(self, place: Place, values: Any, defined: Any, use: Use) -> None:
        memory, is_shared = place.memory, self.blocks or self.seat is not _ALONE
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
        elif is_shared and memory.space is Space.GM:
            self._share(place, use, "changes", place.take(memory.data) != data)
        place.put(memory.data, data)

    def _share(self, place: Place, use: Use, verb: str, changed: Array | None = None) -> None:
        """Checks an access to global memory against those of other cores, and of other blocks."""
        if (unit := self._unit) and self.seat is not _ALONE:
            if use is Use.ADD:
                unit.atomic_steps.add(unit.issued)
            self._check_cores(place, verb, place.memory.writes, "wrote", changed)
            if use is not Use.READ:
                self._check_cores(place, verb, place.memory.reads, "read", changed)
        if self.blocks and (rival := self.blocks.visit(self.op, place, use, changed)):
            raise self.trap(
                f"races with another block: block {self.blocks.block} {verb} byte {rival.address} "
                f"of {place.memory.name}, which block {rival.block} {rival.use}"
            ).note(rival.op.loc, f"'{rival.op.name}' {rival.use} it here")

    def accumulate(
        self, place: Place, values: Any, defined: Any = True, combine: Any = np.add
    ) -> None:
        """Combines `values` with global memory atomically, in the place's dtype."""
        if self._touch(place, writes=True):
            total = combine(_elements(place), np.asarray(values).astype(place.dtype))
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
        self.require_inside(place, verb)
        if memory.expiry or memory.reserved:
            self._check_loans(place, verb)
        memory.is_written |= writes
        if self._unit is not None:
            self._check_order(place, verb, memory.writes, "wrote")
            if writes:
                self._check_order(place, verb, memory.reads, "read")
                self._record(place, memory.writes)
            else:
                self._reads.append(place)
        return True

    def _check_loans(self, place: Place, verb: str) -> None:
        memory, (start, end) = place.memory, place.extent()
        if memory.expiry:
            reason, op = memory.expiry
            raise self.trap(f"{verb} a popped tile after {reason}").note(op.loc, "that was here")
        for span, op in memory.reserved:
            if start < span.stop and span.start < end:
                addresses = place.addresses()
                inside = addresses[(addresses >= span.start) & (addresses < span.stop)]
                if inside.size:
                    raise self.trap(
                        f"{verb} byte {inside.min()} of {memory.name}, but bytes "
                        f"{span.start}..{span.stop} are reserved for the slots of a pipe"
                    ).note(op.loc, "they are reserved here")

    def _record(self, place: Place, history: dict[Unit, Array]) -> None:
        assert self._unit is not None
        if self._unit not in history:
            history[self._unit] = np.zeros(place.memory.size, np.int32)
        place.put(history[self._unit], self._unit.issued)

    def _unordered(self, place: Place, unit: Unit, per_byte: Array) -> Array | None:
        """Of each byte, the step at which `unit` touched it if that may not be done yet, or else 0."""
        assert self._unit is not None
        done = self._unit.clock.get(unit, 0)
        if unit.issued <= done or (steps := place.take(per_byte)).max() <= done:
            return None
        is_this_op = unit is self._unit and steps == unit.issued
        return np.where((steps <= done) | is_this_op, 0, steps)

    def _check_order(self, place: Place, verb: str, history: dict[Unit, Array], did: str) -> None:
        assert self._unit is not None
        for unit, per_byte in history.items():
            if unit.steps is not self._steps:
                continue
            if (steps := self._unordered(place, unit, per_byte)) is not None and steps.any():
                earlier, pipe = self._steps[int(steps.max())], unit.pipe
                address = int(place.addresses()[steps.any(axis=-1)].min())
                cure = f"barrier on {pipe}" if unit is self._unit else f"flag from {pipe}"
                raise self.trap(
                    f"races: it {verb} byte {address} of {place.memory.name} on {self._unit.pipe}, "
                    f"with no {cure} after the op that {did} it"
                ).note(earlier.loc, f"'{earlier.name}' {did} it here, on {pipe}")
        if self.seat is not _ALONE and place.memory.space is not Space.GM:
            self._check_cores(place, verb, history, did)

    def _check_cores(
        self,
        place: Place,
        verb: str,
        history: dict[Unit, Array],
        did: str,
        changed: Array | None = None,
    ) -> None:
        """Traps if an access to `place` races with one that another core has made.

        As between blocks, two atomic adds do not race, nor does a write that changes nothing.
        """
        assert self._unit is not None
        is_atomic = self._unit.issued in self._unit.atomic_steps
        for unit, per_byte in history.items():
            steps = None if unit.steps is self._steps else self._unordered(place, unit, per_byte)
            if steps is None:
                continue
            were_atomic = np.isin(steps, list(unit.atomic_steps))
            if is_atomic:
                steps[were_atomic] = 0
            elif changed is not None:
                steps[~changed & ~were_atomic] = 0
            if steps.any():
                earlier = unit.steps[int(steps.max())]
                address = int(place.addresses()[steps.any(axis=-1)].min())
                raise self.trap(
                    f"races with another core: {self.seat} {verb} byte {address} of "
                    f"{place.memory.name}, with no signal from {unit.core} after it {did} that byte"
                ).note(earlier.loc, f"'{earlier.name}' {did} it here")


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
