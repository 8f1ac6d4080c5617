"""The `array` and `mem` ops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects import array
from tilec.dialects.array.nest import Nest
from tilec.ir.types import Shape, spell_shape
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Memory, Window
from tilec.sim.numerics import maximum, minimum

MAX_TEMPORARY_BYTES = 4 << 30

_UNWRITTEN = object()
_COMBINERS: dict[str, Any] = {"sum": np.add, "max": maximum, "min": minimum}


def _spell(shape: Shape) -> str:
    return spell_shape(shape, "")[:-1]


def _require_written(window: Window, run: Run) -> None:
    if run.state.get(window.memory) is _UNWRITTEN:
        raise run.machine.trap(f"reads {window.memory.name} before anything is stored to it")


def mark_written(window: Window, run: Run) -> None:
    run.state.pop(window.memory, None)


def _widened(values: Array) -> Array:
    """Floats are combined in float64, so that the result does not depend on an order."""
    return values.astype(np.float64) if is_float(values.dtype) else values


def _shape(op: array.Sized, run: Run) -> tuple[int, ...]:
    type, given = op.result.type, (run[extent] for extent in op.extents)
    shape = tuple(next(given) if extent is None else extent for extent in type.shape)
    size = math.prod(max(extent, 1) for extent in shape) * type.element.size
    if min(shape, default=0) < 0 or size > MAX_TEMPORARY_BYTES:
        raise run.machine.trap(f"cannot allocate {_spell(shape)} elements")
    return shape


@executes
def empty(op: array.Empty, run: Run) -> Array:
    return np.broadcast_to(np.zeros((), dtype_of(op.result.type.element)), _shape(op, run))


@executes
def nest(op: Nest, run: Run) -> None:
    """Runs the body on whole tensors, and holds each of them to the loops that it lies along."""
    run.region(op.body)
    extents = [run[extent] for extent in op.extents]
    for value, placement in op.placements().items():
        wanted = tuple(1 if loop is None else extents[loop] for loop in placement)
        if isinstance(found := run.values.pop(value, None), np.ndarray) and found.shape != wanted:
            run.machine.begin(op, None)
            raise run.machine.trap(
                f"has loops of {_spell(wanted)} along {value}, which has {_spell(found.shape)}"
            )


@executes
def allocate(op: array.Alloc, run: Run) -> Window:
    type, shape = op.result.type, _shape(op, run)
    size = math.prod(shape) * type.element.size
    memory = Memory(str(op.result), Space.GM, np.zeros(size, np.uint8))
    run.state[memory] = _UNWRITTEN
    return Window.dense(memory, 0, dtype_of(type.element), shape)


@executes
def load(op: array.Load, run: Run) -> Array:
    window = run[op.buffer]
    _require_written(window, run)
    if not array.may_be_equal(window.shape, op.result.type.shape):
        raise run.machine.trap(f"cannot give {op.result.type} of {_spell(window.shape)} elements")
    return run.machine.read(window).values


@executes
def write(op: array.Sink, run: Run) -> None:
    values, window = run[op.value], run[op.buffer]
    if values.shape != window.shape:
        raise run.machine.trap(
            f"writes {_spell(values.shape)} elements to {op.buffer}, "
            f"which has {_spell(window.shape)}"
        )
    if isinstance(op, array.AtomicAdd):
        _require_written(window, run)
        values = _widened(run.machine.read(window).values) + _widened(values)
    run.machine.write(window, values)
    mark_written(window, run)


@executes
def reduce(op: array.Reduce, run: Run) -> Array:
    if getattr(op, "kind", "") not in _COMBINERS:
        raise op.error("cannot be executed by the simulator")
    values = _widened(run[op.source])
    identity: Any = values.dtype.type(op.identity)
    combined = _COMBINERS[op.kind].reduce(
        values, op.normalised_axis, values.dtype, initial=identity
    )
    return np.asarray(combined).astype(dtype_of(op.result.type.element))


@executes
def broadcast(op: array.Broadcast, run: Run) -> Array:
    source = np.asarray(run[op.source], dtype_of(op.result.type.element))
    shape = run[op.like].shape
    if source.shape != tuple(shape[axis] for axis in op.kept_axes):
        raise run.machine.trap(
            f"cannot repeat {_spell(source.shape)} elements to {_spell(shape)} "
            f"by adding {list(op.added_axes)}"
        )
    return np.broadcast_to(np.expand_dims(source, op.added_axes), shape)


@executes
def iota(op: array.Iota, run: Run) -> Array:
    shape = run[op.like].shape
    indices = np.indices(shape, sparse=True)[op.normalised_axis]
    return np.broadcast_to(indices.astype(dtype_of(op.result.type.element)), shape)
