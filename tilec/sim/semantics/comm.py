"""The ops between chips, on one rank: a window of another chip is a window of this one's memory."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from tilec.arch import Pipe
from tilec.dialects.pto import comm
from tilec.ir import SCRATCH, Value
from tilec.ir.types import i32
from tilec.sim.cores import Cluster, wait_until
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Window
from tilec.sim.tiles import spell, valid_place, window_inside
from tilec.sim.units import Signal

_COMBINERS = {"sum": np.add, "max": np.maximum, "min": np.minimum}


@executes
def invalidate_cache(op: comm.CacheInvalid, run: Run) -> None:
    """The simulator has no cache."""


@executes
def fence(op: comm.Fence, run: Run) -> None:
    run.machine.barrier(Pipe.ALL)


def _load(op: comm.StagedCopy, run: Run, views: list[Value[Any]]) -> list[Array]:
    """The first half of a staged copy. The second half, which stores, then runs on MTE3."""
    machine = run.machine
    machine.begin(op, Pipe.MTE2)
    loaded = [machine.read(window_inside(run, view)).values for view in views]
    for tile in (each for each, effect in op.effects() if effect is SCRATCH):
        if 0 in run[tile].valid:
            raise machine.trap(f"cannot stage through {tile}, which has no valid element")
        machine.clobber(valid_place(run[tile]))
    machine.receive(Pipe.MTE3, machine.signal(Pipe.MTE2))
    machine.begin(op, Pipe.MTE3)
    return loaded


def _store(run: Run, parts: list[tuple[Value[Any], Array]], *, adds: bool = False) -> None:
    machine = run.machine
    for view, values in parts:
        window = window_inside(run, view)
        if window.shape != values.shape:
            raise machine.trap(
                f"has {spell(values.shape)} elements for {view}, which is {spell(window.shape)}"
            )
        (machine.accumulate if adds else machine.write)(window, values)
    machine.receive(Pipe.MTE2, machine.signal(Pipe.MTE3))


@executes
def copy(op: comm.RemoteCopy, run: Run) -> None:
    (values,) = _load(op, run, [op.src])
    _store(run, [(op.dst, values)], adds=isinstance(op, comm.TPut) and op.atomic == "atomic_add")


@executes
def distribute(op: comm.Distribution, run: Run) -> None:
    (values,), ranks = _load(op, run, [op.own]), len(op.group)
    if op.is_stacked:
        shape = op.group[0].type.shape
        rows, cols = (1, *shape)[-2:]
        if values.size != ranks * np.prod(shape) or values.shape[-1] not in (cols, ranks * cols):
            raise run.machine.trap(f"needs {ranks} times the rows of {spell(shape)} in {op.own}")
        parts = [
            each.reshape(shape)
            for each in np.split(values.reshape(-1, ranks * rows, cols), ranks, 1)
        ]
    else:
        parts = [values] * ranks
    _store(run, list(zip(op.group, parts, strict=True)))


@executes
def gather(op: comm.CommTGather, run: Run) -> None:
    parts = _load(op, run, list(op.group))
    _store(run, [(op.own, np.concatenate(parts, -min(2, parts[0].ndim)))])


@executes
def combine(op: comm.TReduce, run: Run) -> None:
    parts = _load(op, run, list(op.group))
    _store(run, [(op.own, reduce(_COMBINERS[op.combiner], [parts.pop(op.root), *parts]))])


def _signal_values(run: Run, window: Window) -> Array:
    """A view of a signal's elements. Signals are meant to be raced on, so nothing is recorded."""
    run.machine.require_inside(window, "uses")
    data = window.memory.data
    return np.ndarray(window.shape, window.dtype, data.data, window.address, window.strides)


def _notifications(run: Run, window: Window) -> list[Signal]:
    sent: list[Signal] = Cluster.of(run).shared.setdefault((comm.TNotify, window.memory), [])
    return sent


@executes
def notify(op: comm.TNotify, run: Run) -> None:
    window = window_inside(run, op.signal)
    first = _signal_values(run, replace(window, shape=(), strides=()))
    first[...] = i32.wrap(run[op.value] + (int(first) if op.action == "atomic_add" else 0))
    window.memory.is_written = True
    _notifications(run, window).append(run.machine.signal(Pipe.S))
    run.machine.barrier(Pipe.ALL)


@executes
def compare(op: comm.SignalComparison, run: Run) -> Any:
    window, value = window_inside(run, op.signal), i32.wrap(run[op.value])
    values = _signal_values(run, window)

    def holds() -> bool:
        return bool(getattr(operator, op.cmp)(values, value).all())

    if isinstance(op, comm.TWait):
        wait_until(
            run, holds, f"another rank to make its signal {op.cmp} {value} (one rank is simulated)"
        )
    for signal in _notifications(run, window) if holds() else ():
        run.machine.receive(Pipe.ALL, signal)
    return int(holds())


@executes
def session(op: comm.AsyncOp, run: Run) -> Any:
    """A session and an event are only names here. A prefetch changes no value."""
    return object()


@executes
def start_copy(op: comm.AsyncCopy, run: Run) -> Any:
    """The copy is over at once, so a missing wait for it is not found."""
    values = run.machine.read(window_inside(run, op.src)).values
    run.machine.write(window_inside(run, op.dst), values)
    return object()


@executes
def copy_is_over(op: comm.AsyncEventOp, run: Run) -> int:
    return 1
