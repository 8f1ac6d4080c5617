"""Runs several cores together, so that one can wait for another.

The interpreter is recursive, so a suspended run is a Python stack, and each core gets a thread to
hold it. Only one thread runs at any time, and the turn passes only when a core waits or ends. The
order is therefore fixed, and an ordinary run, which has no thread, pays nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import copy_context
from copy import copy
from dataclasses import replace
from threading import Semaphore, Thread
from typing import Any

import numpy as np

from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.ir import Module
from tilec.sim.interpreter import MAX_STEPS, Run
from tilec.sim.machine import Machine, Trap
from tilec.sim.memory import Memory, Pointer, Window


class _Cancelled(BaseException):
    """Unwinds a suspended run, because another core has trapped."""


class Core:
    """One core's run of a kernel, which `resume` advances until it waits or ends."""

    def __init__(self, number: int, run: Run, kernel: Func, arguments: Sequence[Any]) -> None:
        #: Its place among the cores that run together.
        self.number = number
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
                returned = self.run.call(kernel, arguments)
            self.run.machine.end_block()
            self.returned = returned
        except BaseException as failure:  # `resume` raises it in the caller's thread.
            self._failure = failure
        self._paused.release()

    def _await_turn(self) -> None:
        self._turn.acquire()
        if self._is_cancelled:
            raise _Cancelled

    def suspend(self, is_ready: Callable[[], object], reason: str) -> None:
        """Called by the core's own run. It returns once `is_ready` holds."""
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
        self._is_cancelled, self.run.steps_left = True, 0
        self._turn.release()
        self._thread.join()


def wait_until(run: Run, is_ready: Callable[[], object], reason: str) -> None:
    """For an op's semantics: lets the other cores run until `is_ready` holds.

    `reason` completes "waits for". A core that runs alone traps if it would have to wait.
    """
    if not is_ready():
        if Core not in run.state:
            raise run.machine.trap(f"waits for {reason}, but no other core runs, so it would hang")
        run.state[Core].suspend(is_ready, reason)


def execute_together(
    launches: Sequence[tuple[Func, Sequence[Any]]],
    *,
    shared: dict[object, Any] | None = None,
    max_steps: int = MAX_STEPS,
) -> list[list[Any]]:
    """Runs each kernel on a core of its own, as one block, and returns what each returned.

    The cores share global memory, and the values in `shared`, which each finds in `Run.state`.
    Each core's pipes are checked for races, but accesses of two cores are not compared.
    """
    cores: list[Core] = []
    try:
        for kernel, arguments in launches:
            machine = Machine(arch_of(kernel.enclosing(Module) or kernel), kernel, ordered=False)
            run = Run(machine, 0, 1, max_steps)
            cores.append(Core(len(cores), run, kernel, _with_own_history(arguments)))
            run.state |= {**(shared or {}), Core: cores[-1]}
        while unfinished := [core for core in cores if core.returned is None]:
            ready = next((core for core in unfinished if core.is_ready()), None)
            if ready is None:
                raise _deadlock(unfinished)
            ready.resume()
    finally:
        for core in cores:
            core.cancel()
    return [core.returned or [] for core in cores]


def _with_own_history(arguments: Sequence[Any]) -> list[Any]:
    """The same bytes, with no record of accesses: step numbers mean something on one core only."""
    memories: dict[Memory, Memory] = {}

    def own(memory: Memory) -> Memory:
        if memory not in memories:
            twin = memories[memory] = copy(memory)
            twin.reads, twin.writes = {}, {}
        return memories[memory]

    def moved(value: Any) -> Any:
        if isinstance(value, Pointer):
            return Pointer(own(value.memory), value.address)
        return replace(value, memory=own(value.memory)) if isinstance(value, Window) else value

    return list(map(moved, arguments))


def _deadlock(waiting: list[Core]) -> Trap:
    first, *others = waiting
    trap = first.run.machine.trap(
        f"is in a deadlock: core {first.number} waits for {first.reason}, and no core can go on"
    )
    for core in others:
        op = core.run.machine.op
        trap.note(op.loc, f"core {core.number} waits for {core.reason} at this '{op.name}'")
    return trap
