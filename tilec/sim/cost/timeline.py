"""Gives each executed op a start and an end, in model cycles."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tilec.arch import Arch, Pipe, Space
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import Flag
from tilec.ir import Op
from tilec.sim.cost.figures import SYNC_CYCLES
from tilec.sim.cost.recipes import Access, instructions
from tilec.sim.machine import Machine, Seat
from tilec.sim.memory import Place
from tilec.sim.units import Signal


@dataclass(eq=False)
class Event:
    """One execution of an op. `cause` is the event that it had to wait for last."""

    op: Op
    pipe: Pipe
    start: float
    end: float
    cause: Event | None
    seat: Seat

    @property
    def track(self) -> str:
        """Its pipe, and if the kernel runs on several cores, its core."""
        core = self.seat.label.removeprefix("the ")
        return f"{core}: {self.pipe}" if self.seat.kind else self.pipe.value


@dataclass
class Timeline:
    """The events of one block, in program order for each of its cores."""

    events: list[Event] = field(default_factory=list)
    #: The end of the highest access to UB.
    ub_bytes: int = 0

    @property
    def cycles(self) -> float:
        return max((event.end for event in self.events), default=0)

    def busy(self) -> dict[str, float]:
        """The cycles for which each pipe works, by its `Event.track`."""
        totals: dict[str, float] = {}
        for event in self.events:
            totals[event.track] = totals.get(event.track, 0) + event.end - event.start
        return totals

    def critical_path(self) -> list[Event]:
        """The chain of events, each held up by the one before, that ends last."""
        path = []
        event = max(self.events, key=lambda each: each.end, default=None)
        while event is not None:
            path.append(event)
            event = event.cause
        return path[::-1]


@dataclass
class _Queue:
    """One pipe. It starts its ops in order, and a dependent op waits at a barrier."""

    free_at: float = 0
    cause: Event | None = None
    #: The last event while its results are still in the pipeline, and the cycles that they need.
    in_flight: Event | None = None
    tail: int = 0

    def drain(self) -> None:
        if self.in_flight is not None:
            self.in_flight.end += self.tail
            self.free_at, self.in_flight = max(self.free_at, self.in_flight.end), None

    def hold_until(self, time: float, cause: Event | None) -> None:
        if time > self.free_at:
            self.drain()
        if time > self.free_at:
            self.free_at, self.cause = time, cause


class TimedMachine(Machine):
    """The strict machine, which also fills in a `Timeline` for each block."""

    def __init__(self, arch: Arch, kernel: Op, timelines: list[Timeline], **settings: Any) -> None:
        super().__init__(arch, kernel, **settings)
        self._timelines = timelines
        self._timeline = Timeline()
        self._queues = {pipe: _Queue() for pipe in Pipe}
        self._signals: dict[Flag, tuple[float, Event | None]] = {}
        self._open: tuple[Op, Pipe] | None = None
        self._accesses: tuple[list[Access], list[Access]] = [], []
        self._is_clobbering = False

    def begin(self, op: Op, pipe: Pipe | None) -> None:
        self._finish_op()
        super().begin(op, pipe)
        pipe = Pipe.V if isinstance(op, vpto.Instruction) else pipe
        self._open = None if pipe is None else (op, pipe)

    def _touch(self, place: Place, *, writes: bool) -> bool:
        touched = super()._touch(place, writes=writes)
        if touched and not self._is_clobbering:
            self._accesses[writes].append(Access.of(place))
        if touched and place.memory.space is Space.UB:
            self._timeline.ub_bytes = max(self._timeline.ub_bytes, place.extent()[1])
        return touched

    def clobber(self, place: Place) -> None:
        self._is_clobbering = True
        super().clobber(place)
        self._is_clobbering = False

    def _finish_op(self) -> None:
        accesses, self._accesses = self._accesses, ([], [])
        if self._open is None:
            return
        (op, pipe), self._open = self._open, None
        queue, cycles = self._queues[pipe], 0.0
        is_empty, tail = queue.in_flight is None, queue.tail
        for figure, repeats, waits in instructions(op, pipe, *accesses):
            if waits and not is_empty:
                cycles += tail + SYNC_CYCLES
            cycles += figure.head * (waits or is_empty) + figure.slope * repeats
            is_empty, tail = False, figure.tail
        if cycles:
            event = Event(op, pipe, queue.free_at, queue.free_at + cycles, queue.cause, self.seat)
            self._timeline.events.append(event)
            queue.free_at, queue.cause, queue.in_flight, queue.tail = event.end, event, event, tail

    def set_flag(self, flag: Flag) -> None:
        super().set_flag(flag)
        queue = self._queues[flag[0]]
        queue.drain()
        self._signals[flag] = queue.free_at + SYNC_CYCLES, queue.cause

    def wait_flag(self, flag: Flag) -> None:
        super().wait_flag(flag)
        self._queues[flag[1]].hold_until(*self._signals.pop(flag))

    def signal(self, pipe: Pipe) -> Signal:
        self._finish_op()
        signal, queue = super().signal(pipe), self._queues[pipe]
        queue.drain()
        signal.time, signal.cause = queue.free_at + SYNC_CYCLES, queue.cause
        return signal

    def receive(self, pipe: Pipe, signal: Signal) -> None:
        super().receive(pipe, signal)
        for queue in self._queues.values() if pipe is Pipe.ALL else [self._queues[pipe]]:
            queue.hold_until(signal.time, signal.cause)

    def barrier(self, pipe: Pipe) -> None:
        super().barrier(pipe)
        if pipe in self.arch.ordered_pipes:
            return  # The pipe orders itself, for nothing.
        queues = list(self._queues.values()) if pipe is Pipe.ALL else [self._queues[pipe]]
        for queue in queues:
            queue.drain()
        last = max(queues, key=lambda queue: queue.free_at)
        time, cause = last.free_at + SYNC_CYCLES, last.cause
        for queue in queues:
            queue.hold_until(time, cause)

    def end_block(self) -> None:
        self._finish_op()
        super().end_block()
        if self.seat.kind and self is not (self.cube or self.lanes[0]):  # It joins its block's.
            first = self._timelines[-1]
            first.events += self._timeline.events
            first.ub_bytes = max(first.ub_bytes, self._timeline.ub_bytes)
        else:
            self._timelines.append(self._timeline)
        self._timeline, self._queues = Timeline(), {pipe: _Queue() for pipe in Pipe}
