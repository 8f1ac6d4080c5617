"""Runs several cores together, so that one can wait for another.

The interpreter is recursive, so a suspended run is a Python stack, and each core gets a thread to
hold it. Only one thread runs at any time, and the turn passes only when a core waits or ends. The
order is therefore fixed, and an ordinary run, which has no thread, pays nothing.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import copy_context
from threading import Semaphore, Thread
from typing import Any

import numpy as np

from tilec.arch import A5, Pipe
from tilec.dialects.func import Func
from tilec.dialects.pto.cores import CUBE, VECTOR
from tilec.dialects.pto.pipes import Link, PipeEnd
from tilec.sim.interpreter import Run
from tilec.sim.machine import Machine, Trap
from tilec.sim.units import Signal


class _Cancelled(BaseException):
    """Unwinds a suspended run, because another core has trapped."""


class Core:
    """One core's run of a kernel, which `resume` advances until it waits or ends."""

    def __init__(self, run: Run, kernel: Func, arguments: Sequence[Any]) -> None:
        self.run = run
        self.returned: list[Any] | None = None
        #: While it is suspended: what it waits for, as a test and in words.
        self.is_ready: Callable[[], object] = lambda: True
        self.reason = ""
        self._failure: BaseException | None = None
        self._is_cancelled = False
        self._turn, self._paused = Semaphore(0), Semaphore(0)
        work = self._work, kernel, arguments
        self._thread = Thread(target=copy_context().run, args=work, daemon=True)
        self._thread.start()

    def _work(self, kernel: Func, arguments: Sequence[Any]) -> None:
        try:
            self._await_turn()
            with np.errstate(all="ignore"):
                self.returned = self.run.call(kernel, arguments)
        except BaseException as failure:  # `resume` raises it in the caller's thread.
            self._failure = failure
        self._paused.release()

    def _await_turn(self) -> None:
        self._turn.acquire()
        if self._is_cancelled:
            raise _Cancelled

    def suspend(self, is_ready: Callable[[], object], reason: str) -> None:
        """Pauses this core, from inside its own run, and lets the others run until `is_ready` holds."""
        self.is_ready, self.reason = is_ready, reason
        self._paused.release()
        self._await_turn()

    def resume(self) -> None:
        self._turn.release()
        self._paused.acquire()
        if self._failure is not None:
            raise self._failure

    def cancel(self) -> None:
        """Ends its thread, whether or not the run is over."""
        self._is_cancelled = True
        if self.returned is None:
            self.run.steps_left = 0
        self._turn.release()
        self._thread.join()


class Cluster:
    """The cores that run at the same time: those of one block, or of all."""

    def __init__(self, runs: list[Run], links: Mapping[PipeEnd, Link]) -> None:
        self.links = links
        self.machines = [run.machine for run in runs]
        #: What the semantics of ops share between the cores, under keys of their own.
        self.shared: dict[Hashable, Any] = {}
        #: Called once every core has ended. They trap on what was left unbalanced.
        self.last_checks: list[Callable[[], None]] = []
        self._runs = runs
        self._awaited: set[tuple[Machine, Hashable]] = set()
        self._inboxes: dict[tuple[Machine, Hashable], deque[list[Signal]]] = defaultdict(deque)
        self._partial: dict[tuple[Machine, Hashable], deque[Signal]] = defaultdict(deque)
        for run in runs:
            machine = run.machine
            block = [each for each in self.machines if each.seat.block == machine.seat.block]
            machine.cube = next((each for each in block if each.seat.kind == CUBE), None)
            machine.lanes = [each for each in block if each.seat.kind == VECTOR]
            run.state[Cluster] = self

    @staticmethod
    def of(run: Run) -> Cluster:
        cluster: Cluster = run.state[Cluster]
        return cluster

    def execute(self, kernel: Func, arguments: Sequence[Any]) -> list[Any]:
        """Runs the kernel on every core, and returns what the last one returned."""
        cores: list[Core] = []
        trace, budget = self._runs[0].trace, self._runs[0].steps_left
        executed = 0
        try:
            for run in self._runs:
                run.trace = None if trace is None else []
                run.state[Core] = core = Core(run, kernel, arguments)
                cores.append(core)
            while unfinished := [core for core in cores if core.returned is None]:
                ready = next((core for core in unfinished if core.is_ready()), None)
                if ready is None:
                    raise _deadlock(unfinished)
                ready.run.steps_left = budget - executed
                try:
                    ready.resume()
                finally:
                    executed = budget - ready.run.steps_left
            for check in [*self.last_checks, self._require_received]:
                check()
        except Trap as trap:
            trap.step = executed
            raise
        finally:
            for core in cores:
                core.cancel()
                if trace is not None:
                    trace += core.run.trace or ()
        return cores[-1].returned or []

    def send(
        self,
        run: Run,
        pipe: Pipe,
        key: Hashable,
        receivers: Sequence[Machine],
        senders: Sequence[Machine] = (),
    ) -> int:
        """Signals once the ops given to `pipe` are done. With `senders`, the signal arrives only
        when each of those has sent it. Returns the most that any receiver now has waiting."""
        group = tuple(senders) or (run.machine,)
        queues = [self._partial[each, (key, group)] for each in group]
        queues[group.index(run.machine)].append(run.machine.signal(pipe))
        if all(queues):
            signals = [queue.popleft() for queue in queues]
            for receiver in receivers:
                self._inboxes[receiver, key].append(signals)
        return max((len(self._inboxes[each, key]) for each in receivers), default=0)

    def receive(self, run: Run, pipe: Pipe, key: Hashable, reason: str) -> None:
        """Waits for a signal, and orders the later ops of `pipe` after it."""
        inbox = self._inboxes[run.machine, key]
        self._awaited.add((run.machine, key))
        wait_until(run, lambda: inbox, reason)
        for signal in inbox.popleft():
            run.machine.receive(pipe, signal)

    def _require_received(self) -> None:
        """A flag that stays raised would let a wait of the next kernel pass too early. But on a5 it is
        usual to signal both lanes, where only lane 0 has work and waits."""
        for (machine, key), inbox in self._inboxes.items():
            is_idle = machine.seat.lane and (machine, key) not in self._awaited
            if inbox and not (is_idle and machine.arch is A5):
                raise Trap(
                    inbox[0][0].op, 0, f"signals to {machine.seat}, which never waits for it"
                )
        for (machine, _), queue in self._partial.items():
            if queue:
                message = f"signals from {machine.seat}, but the cores that must join in do not"
                raise Trap(queue[0].op, 0, message)


def wait_until(run: Run, is_ready: Callable[[], object], reason: str) -> None:
    """For an op's semantics: lets the other cores run until `is_ready` holds.

    `reason` completes "waits for". The op must be a `CrossCoreOp`.
    """
    if not is_ready():
        run.state[Core].suspend(is_ready, reason)


def _deadlock(waiting: list[Core]) -> Trap:
    first, *others = waiting
    machine = first.run.machine
    if len(Cluster.of(first.run).machines) == 1:
        return machine.trap(f"waits for {first.reason}, but no other core runs, so it would hang")
    trap = machine.trap(
        f"is in a deadlock: {machine.seat} waits for {first.reason}, and no core can go on"
    )
    for core in others:
        seat, op = core.run.machine.seat, core.run.machine.op
        trap.note(op.loc, f"{seat} waits for {core.reason} at this '{op.name}'")
    return trap
